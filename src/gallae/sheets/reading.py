"""From files to a ``Sheet``. Each file is opened once, and its rows keep their places in it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain
from typing import Any

from gallae.files.formats.zipped_tables import zipped_tables
from gallae.files.project.records import ProjectContents
from gallae.files.project.table import project_table
from gallae.files.tables.cells import cell_text, unguard
from gallae.files.tables.reading import Sources, expand_sources, open_table
from gallae.files.tables.spelling import label_key
from gallae.files.tables.table import BATCH_ROWS, Batch, ReadOptions
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.reporter import collecting_notes, note, warn
from gallae.sheets.added_columns import PREDICTED, AddedColumns, usual_name
from gallae.sheets.choosing import choose_columns, other_roles
from gallae.sheets.coded_rows import one_row_a_text
from gallae.sheets.coders import choose_with_coders, with_table_votes
from gallae.sheets.column_finder import no_rows
from gallae.sheets.columns import ColumnRoles, LabelNeed, Names, TableReading
from gallae.sheets.corrections import with_corrections
from gallae.sheets.disputes import holds_disputes, only_disputes, settled_by
from gallae.sheets.label_cells import filled_cells, spelling_notes
from gallae.sheets.levels import PATH_SEPARATOR, complete_paths, level_cells
from gallae.sheets.pasting import without_pasted
from gallae.sheets.projects import with_project_labels
from gallae.sheets.record import Author, LabelRecord
from gallae.sheets.recovery import RecordReader, Recovered
from gallae.sheets.shapes import renamed, renamed_record, shape_of
from gallae.sheets.sheet import FileRows, Sheet


def read_documents(
    source: Sources,
    text: Names = None,
    label: Names = None,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    label_separator: str | None = None,
    labelled: bool | None = None,
    prefer_text: Names = None,
    prefer_label: Names = None,
) -> Sheet:
    """Read a file, a folder, a data frame, a pattern such as ``"data/*.csv"``, or a list of these.

    ``text`` and ``label`` name one column or several; left out, they are found by name or
    content. ``prefer_text`` and ``prefer_label`` are used where the file has them, and another
    column stands in for ``prefer_text`` only if it plainly holds the texts. ``labelled``
    is True to insist on labels, False to look for none, and None to read them if they are there.
    gallae's own guesses are no labels, unless ``label`` names the column ``predicted``.
    """
    reading = TableReading(
        text,
        label,
        label_separator=label_separator,
        sheet=sheet,
        encoding=encoding,
        separator=separator,
        remembered={"text": prefer_text, "label": prefer_label},
    )
    need = LabelNeed.REQUIRED if labelled else LabelNeed.IF_ANY
    if any(usual_name(name) == PREDICTED for name in reading.asked("label")):
        need = LabelNeed.AS_WRITTEN
    elif labelled is False and not label:
        need = LabelNeed.NONE
    with collecting_notes() as notes:
        found = read_sheet(source, reading, need)
    return replace(found, notes=notes)


def read_sheet(
    source: Sources,
    reading: TableReading,
    need: LabelNeed,
    *,
    to_write_back: bool = False,
    watch: Callable[[Batch], None] | None = None,
) -> Sheet:
    """Read every row. ``watch`` sees each batch as it comes, and may stop a file that won't fit."""
    sheets, settling, asked = [], [], need
    # A table that is written back, or answered row by row, has to keep its rows.
    merging = not to_write_back and (need.is_required or need == LabelNeed.IN_PROGRESS)
    for path, options in _opening(source, reading, BATCH_ROWS, unzip=merging):
        with open_table(path, replace(options, keep_source=to_write_back)) as table:
            batches = []
            for batch in table.batches:
                if watch:
                    watch(batch)
                batches.append(batch)
        rows = FileRows(replace(table, batches=iter(())), batches)
        if merging and (options.among_others or need == LabelNeed.CODED) and holds_disputes(rows):
            settling.append(rows)
            continue
        ours = AddedColumns(rows)
        roles = choose_with_coders(rows, reading, need, ours, alone=not options.among_others)
        sheets.append(with_table_votes(sheet_of(rows, roles, need, ours), exports=merging))
        if len(sheets) == 1:
            reading, need = following(roles, reading, need)
    if not sheets:
        raise only_disputes(settling[0].table.name)
    whole = joined_sheets(sheets)
    if merging and whole.texts:
        by_file = asked == LabelNeed.CODED or bool(settling or reading.coder)
        whole = reduce(settled_by, settling, one_row_a_text(whole, by_file))
    return _accounted_for(whole, asked)


def whole_sheet(rows: FileRows, reading: TableReading, need: LabelNeed) -> Sheet:
    """As ``read_sheet``, for one table whose rows are at hand."""
    roles = choose_columns(rows, reading, need, ours := AddedColumns(rows))
    return _accounted_for(sheet_of(rows, roles, need, ours), need)


def project_sheet(name: str, contents: ProjectContents) -> Sheet:
    """An open project, as ``read_sheet`` would read its file."""
    table = project_table(name, contents)
    return whole_sheet(FileRows(table, list(table.batches)), TableReading(), LabelNeed.IN_PROGRESS)


def _accounted_for(whole: Sheet, need: LabelNeed) -> Sheet:
    if not whole.texts:
        raise no_rows(whole.parts[0].table.name)
    _account_for_guesses(whole, need)
    for line in spelling_notes(whole.labels):
        note(line)
    return whole


def stream_sheets(
    source: Sources, reading: TableReading, need: LabelNeed, batch_rows: int = BATCH_ROWS
) -> Iterator[Sheet]:
    """Like ``read_sheet``, a batch at a time. A file's columns are chosen from its first batch."""
    multilabel = False
    for place, (path, options) in enumerate(_opening(source, reading, batch_rows)):
        with open_table(path, options) as table:
            first = next(table.batches)
            roles = choose_columns(FileRows(table, [first]), reading, need)
            for batch in filter(len, chain([first], table.batches)):
                part = sheet_of(FileRows(table, [batch]), roles, need)
                multilabel |= part.multilabel
                yield _as_lists(part) if multilabel else part
        if place == 0:
            reading, need = following(roles, reading, need)


def _opening(
    source: Sources, reading: TableReading, batch_rows: int, unzip: bool = False
) -> Iterator[tuple[str, ReadOptions]]:
    paths = expand_sources(source)
    if unzip:
        paths = [each for path in paths for each in zipped_tables(path) or [path]]
    options = replace(reading.layout(batch_rows), among_others=len(paths) > 1)
    return ((path, options) for path in paths)


def following(
    first: ColumnRoles, reading: TableReading, need: LabelNeed
) -> tuple[TableReading, LabelNeed]:
    """Later files prefer the columns of the first, and must have labels if it has."""
    remembered = {**reading.remembered, "text": first.text, "label": first.label}
    if first.label_separator:
        remembered["label_separator"] = first.label_separator
    need = LabelNeed.REQUIRED if first.label and need == LabelNeed.IF_ANY else need
    return replace(reading, remembered=remembered), need


def read_texts(rows: FileRows, columns: Sequence[str]) -> list[str]:
    """Each row's text. Several columns are joined by a line break."""
    table = rows.table
    columns = [each for first in columns for each in (first, *table.repeats.get(first, ()))]
    parts = [[x for batch in rows.batches for x in filled_cells(table, batch, c)] for c in columns]
    if table.format == "delimited":
        parts = [[unguard(x) if x.startswith("'") else x for x in part] for part in parts]
    else:
        parts = [list(map(cell_text, part)) for part in parts]
    if len(parts) < 2:
        return parts[0] if parts else [""] * len(rows)
    return ["\n".join(filter(None, cells)) for cells in zip(*parts, strict=True)]


def note_totals(rows: FileRows) -> None:
    for row in rows.totals:
        said = {"name": rows.table.name, "row": rows.numbers[row]}
        note(Message("{name}: row {row} is a total, not a text.", **said))


def sheet_of(
    rows: FileRows, roles: ColumnRoles, need: LabelNeed, ours: AddedColumns | None = None
) -> Sheet:
    """One table's rows, once its columns have their roles."""
    texts, ours = read_texts(rows, roles.text), ours or AddedColumns(rows)
    for row in rows.totals:
        texts[row] = ""
    note_totals(rows)
    sheet = Sheet(
        texts,
        [None] * len(texts),
        roles=roles,
        parts=[rows],
        totals=frozenset(rows.totals),
    )
    sheet = _with_values(sheet)
    if not roles.label:
        return sheet
    if rows.table.project and (labelled := with_project_labels(sheet, rows.table.project)):
        return labelled
    reader = RecordReader(rows, ours, texts)
    shape = shape_of(roles, rows.values)
    if need == LabelNeed.AS_WRITTEN:
        levels, record, added = Recovered([reader.labels(shape.parts[-1])], sheet.record, {})
    else:
        levels, record, added = reader.read(shape)
    if names := {label_key(code): name for code, name in roles.codebook}:
        levels, record = [[renamed(x, names) for x in levels[0]]], renamed_record(record, names)
    for column in levels:
        for row in rows.totals:
            column[row] = None
    sheet = replace(sheet, labels=levels[0], record=record, added=added)
    if roles.level:
        paths = complete_paths(cells := list(zip(*levels, strict=True)))
        labels = [PATH_SEPARATOR.join(map(str, paths[row])) or None for row in cells]
        sheet = replace(sheet, labels=labels, levels=dict(zip(roles.level, levels, strict=True)))
    if need != LabelNeed.AS_WRITTEN:
        sheet = without_pasted(sheet, ours)
        sheet = with_corrections(sheet, reader, ours, need) if ours.predicted else sheet
    several = len(roles.label) > 1 or (roles.label_separator and not roles.level)
    return _as_lists(sheet) if several or list in set(map(type, sheet.labels)) else sheet


def with_other_columns(sheet: Sheet, reading: TableReading) -> Sheet:
    """A sheet that was read already, with the columns that ``reading`` names for other roles."""
    return _with_values(
        replace(sheet, roles=replace(sheet.roles, **other_roles(sheet.parts[0], reading)))
    )


def _with_values(sheet: Sheet) -> Sheet:
    roles = sheet.roles
    return replace(
        sheet,
        used={name: sheet.cells(name) for name in roles.use} or None,
        group=roles.group and sheet.column(roles.group),
        time=roles.time and sheet.cells(roles.time),
        weights=roles.weight and sheet.column(roles.weight),
    )


def _as_lists(sheet: Sheet) -> Sheet:
    labels = [[label] if isinstance(label, str) else label for label in sheet.labels]
    return replace(sheet, labels=labels, multilabel=True)


def joined_sheets(sheets: Sequence[Sheet]) -> Sheet:
    """Several files' rows as one sheet, whose columns are named as in the first that has them."""
    if len(sheets) == 1:
        return sheets[0]
    labelled = max(sheets, key=lambda sheet: len(sheet.roles.labelled) * (1 + bool(sheet.levels)))
    parts = {x: getattr(labelled.roles, x) for x in ("label", "level", "codes", "codebook")}
    roles = replace(sheets[0].roles, **parts)
    record, totals, size = LabelRecord(), set[int](), 0
    for sheet in sheets:
        if sheet.record.entries or sheet.record.draws:
            record = record.followed_by(sheet.record, size)
        totals |= {size + row for row in sheet.parts[0].totals}
        size += len(sheet)

    def gathered(columns: Iterator[Any]) -> list[Any]:
        return list(chain.from_iterable(columns))

    def level(sheet: Sheet, depth: int) -> list[Any]:
        if len(sheet.levels or ()) == len(roles.level):
            return list((sheet.levels or {}).values())[depth]
        return [level_cells(label, len(roles.level))[depth] for label in sheet.labels]

    def used(place: int) -> list[Any]:
        return gathered([*(sheet.used or {}).values()][place] for sheet in sheets)

    whole = Sheet(
        gathered(sheet.texts for sheet in sheets),
        gathered(sheet.labels for sheet in sheets),
        {x: gathered(level(own, n) for own in sheets) for n, x in enumerate(roles.level)} or None,
        {name: used(place) for place, name in enumerate(roles.use)} or None,
        group=roles.group and gathered(sheet.group for sheet in sheets),
        time=roles.time and gathered(sheet.time for sheet in sheets),
        weights=roles.weight and gathered(sheet.weights for sheet in sheets),
        record=record,
        roles=roles,
        parts=gathered(sheet.parts for sheet in sheets),
        totals=totals,
    )
    return _as_lists(whole) if any(sheet.multilabel for sheet in sheets) else whole


def _account_for_guesses(sheet: Sheet, need: LabelNeed) -> None:
    unknown = sorted(sheet.record.by(Author.UNKNOWN))
    if unknown:
        warn(
            Message(
                "{count:,} {count:label|labels} may be gallae's guesses or a person's ({places}): "
                "the record is missing, predictions were pasted in, a whole class was changed, or "
                "a mark is unclear. They are neither learnt nor replaced. Put O in a column named "
                "checked beside those that are right, and clear those that should be guessed "
                "again.",
                count=len(unknown),
                places=sheet.place_names(unknown),
            )
        )
    guessed = unknown or sheet.record.by(Author.MODEL, Author.RULE)
    if need.is_required and guessed and all(label is None for label in sheet.labels):
        raise GallaeValueError(
            Message(
                "{file} holds only gallae's own guesses, which can teach it nothing. Correct the "
                "wrong ones in {column!r}, and mark the right ones in a column named 'checked'.",
                file=sheet.files[0],
                column=sheet.roles.label[-1],
            )
        )
