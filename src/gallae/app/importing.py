"""Taking a table into a project: as new rows, as corrections to rows that it has, or read anew."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from gallae.app.classes import (
    ClassPath,
    LabelResolver,
    class_label,
    drop_unused,
    successor,
    tree_of,
)
from gallae.app.labels import forget_answers, has_classes, put_label
from gallae.app.responses import ImportEffects, Role
from gallae.app.themes import set_coding
from gallae.files.project.history import Edit
from gallae.files.project.records import (
    NO_PERSON,
    OWNER,
    DrawRecord,
    FileRecord,
    ProjectContents,
    RowIndex,
    RowLabel,
    StoredRows,
    runs_of,
)
from gallae.files.tables.cells import cell_text, encodable, tidy
from gallae.files.tables.tones import split_tone
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.sheets.added_columns import AddedColumns
from gallae.sheets.columns import LabelNeed, TableReading
from gallae.sheets.levels import PATH_SEPARATOR, find_levels
from gallae.sheets.reading import read_texts
from gallae.sheets.record import Author, Choice, LabelEntry
from gallae.sheets.shapes import as_list
from gallae.sheets.sheet import FileRows, Sheet
from gallae.training.counted_texts import MOST_TEXTS

#: A row's position in a table, and the name under which a label of it is stored.
LabelPlace = tuple[int, str]


class ReadingRoles(BaseModel):
    """How a file is read, as the project stores it. ``documents`` says that each row is a file.

    The ``label`` columns are levels, unless they hold a row's themes ``side_by_side``.
    """

    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    date_order: str | None = None
    timezone: str | None = None
    documents: bool = False
    side_by_side: bool = False
    text: list[str] = []
    label: list[str] = []
    use: list[str] = []
    time: str | None = None

    @property
    def need(self) -> LabelNeed:
        return LabelNeed.IN_PROGRESS if self.label else LabelNeed.NONE

    def reading(self) -> TableReading:
        levels = len(self.label) > 1 and not self.side_by_side
        part: dict[str, Any] = {"level" if levels else "label": self.label or None}
        layout = self.model_dump(include={"sheet", "encoding", "separator"})
        return TableReading(self.text or None, **part, **layout, every_file=True)

    def remembered(self, rows: FileRows) -> dict[str, Any]:
        """What the chooser prefers in a later file, which may have other levels or other names."""
        columns = rows.table.columns
        label = [name for name in self.label if name in columns]
        text = self.text if set(self.text) <= set(columns) else []
        if self.side_by_side:
            return {"text": text}
        levels = label if len(label) > 1 else []
        if len(label) == 1:
            theirs = set(columns) - AddedColumns(rows).not_the_users
            levels = find_levels({name: rows.values(name) for name in theirs}, label[0])
        return {"text": text, "label": (levels or label)[-1:], "level": levels}

    def by_column(self) -> dict[str, Role]:
        named: dict[Role, list[str]] = {"text": self.text, "label": self.label, "use": self.use}
        named["time"] = [self.time] if self.time else []
        return {name: role for role, names in named.items() for name in names}


@dataclass(frozen=True, eq=False)
class ReadTable:
    """A table that was read with its roles. ``days`` are its dates, if they were plain days."""

    name: str
    content: bytes
    roles: ReadingRoles
    sheet: Sheet
    days: list[str | None] | None

    @cached_property
    def texts(self) -> list[str]:
        return list(map(encodable, self.sheet.texts))

    @cached_property
    def positions(self) -> list[int]:
        """A row with no text, such as a total, stays in the file and is no row of the project."""
        return [at for at, text in enumerate(self.texts) if text.strip()]

    @cached_property
    def entries(self) -> dict[LabelPlace, LabelEntry]:
        """Each label by its position and author. A row that coders voted on has theirs."""
        record, labels = self.sheet.record, self.sheet.labels
        voted, own = record.votes().keys() - record.settled(), record.by(Author.PERSON)
        found = {
            (at, OWNER): own.get(at, LabelEntry(at, None))._replace(label=labels[at])
            for at in self.positions
            if labels[at] not in (None, "") and at not in voted
        }
        found |= {(x.row, tidy(x.name)): x for x in record.entries if x.is_vote}
        return found | {(at, NO_PERSON): x for at, x in record.by(Author.UNKNOWN).items()}

    @cached_property
    def paths(self) -> dict[LabelPlace, list[ClassPath]]:
        """Each label's classes. A theme's tone is a class under it."""
        several = self.sheet.multilabel

        def path(label: Any) -> ClassPath:
            theme, tone = split_tone(label) if several else (label, None)
            return *str(theme).split(PATH_SEPARATOR), *filter(None, [tone])

        return {key: list(map(path, as_list(x.label))) for key, x in self.entries.items()}

    @property
    def themes(self) -> list[ClassPath]:
        """The themes that have a column each, though no row may have them yet."""
        named = self.roles.side_by_side and not self.sheet.roles.codes
        return [(*name.split(PATH_SEPARATOR),) for name in self.roles.label if named]

    def stored(self, positions: Sequence[int]) -> StoredRows:
        sheet, roles, cells = self.sheet, self.roles, {}
        ours = {*sheet.added.values(), *roles.label}
        for name in dict.fromkeys([*sheet.columns, *roles.by_column()]):
            # A lone column of texts would only be stored twice.
            if name not in ours and [name] != roles.text:
                own = self.days if self.days and name == roles.time else sheet.cells(name)
                cells[name] = [_storable(own[at]) for at in positions]
        numbers = sheet.parts[0].numbers
        return StoredRows(
            [numbers[x] for x in positions], [self.texts[x] for x in positions], cells
        )


def planned_effects(
    contents: ProjectContents | None, tables: list[ReadTable], file: FileRecord | None, as_new: bool
) -> ImportEffects:
    """What ``take_in`` would do, found by making its change without storing it."""
    start = contents or ProjectContents({}, {}, {}, {}, {}, {}, RowIndex([], []), lambda: ())
    unused = dict.fromkeys(("changes", "files", "rows", "classes", "draws"), 2**40)
    return take_in(Edit(start, unused), tables, file, as_new)


def take_in(
    edit: Edit, tables: list[ReadTable], file: FileRecord | None = None, as_new: bool = False
) -> ImportEffects:
    """Add tables to the project or, given its ``file``, read that one with other roles."""
    effects = ImportEffects()
    for table in tables:
        _follow_coding(edit, table)
        if file is not None:
            _reread(edit, table, file.id, effects)
        else:
            known = {} if as_new else _known_rows(edit.start, table)
            _add(edit, table, [at for at in table.positions if at not in known], known, effects)
    if len(edit.start.rows) + effects.added * (file is None) > MOST_TEXTS:
        raise GallaeValueError(
            Message(
                "A project holds up to {most:,} rows. Split the file, or remove an earlier one.",
                most=MOST_TEXTS,
            )
        )
    tree = tree_of(edit)
    named = tree.themes if any(table.sheet.multilabel for table in tables) else tree.leaves
    new = (number for number in named if number not in edit.start.classes)
    effects.new_classes = [class_label(tree, number) for number in new]
    edit.about = {"kind": "file" if file is None else "columns", "name": tables[0].name}
    return effects


def _follow_coding(edit: Edit, table: ReadTable) -> None:
    """A table with several themes a row makes the project one of themes."""
    if table.sheet.multilabel:
        toned = any(split_tone(x)[1] for label in table.sheet.labels for x in as_list(label))
        now = setting.value if (setting := edit.get("settings", "coding")) else "one"
        if now == "one" or (toned and now == "themes"):
            set_coding(edit, "tones" if toned else "themes")


def _resolved(
    edit: Edit,
    paths: dict[LabelPlace, list[ClassPath]],
    file: int | None,
    themes: Sequence[ClassPath] = (),
) -> dict[LabelPlace, list[int]]:
    """Each label's classes, unless all that it had have been deleted."""
    for theme in themes:
        LabelResolver(edit, [theme], file)
    classes = LabelResolver(edit, {path for own in paths.values() for path in own}, file).classes
    found = {at: [*dict.fromkeys(filter(None, map(classes.get, x)))] for at, x in paths.items()}
    return {at: own for at, own in found.items() if own or not paths[at]}


def _known_rows(contents: ProjectContents, table: ReadTable) -> dict[int, int]:
    """The project's row for each of the table's positions, if the table is mostly known.

    Next month's file shares only a few short texts with this month's, and its rows are all new.
    """
    texts = {table.texts[at] for at in table.positions}
    shared = [(file, part, texts.intersection(part.texts)) for file, part in contents.rows.parts]
    sources = [
        (x, part) for x, part, own in shared if 2 * len(own) > min(len(texts), len({*part.texts}))
    ]
    if 2 * len(set().union(*(own for *_, own in shared))) > len(texts) and not sources:
        sources = contents.rows.parts
    sources.sort(key=lambda source: source[0].sheet != table.roles.sheet)
    waiting: dict[str, dict[int, int]] = defaultdict(dict)
    in_place: dict[tuple[int, str], int] = {}
    for file, part in sources:
        for row, number, text in zip(file.rows, part.numbers, part.texts, strict=True):
            waiting[text][row] = row
            in_place.setdefault((number, text), row)
    known, numbers = {}, table.sheet.parts[0].numbers
    # Of several rows with one text, one that has not moved is matched first.
    for at in table.positions:
        if (row := in_place.pop((numbers[at], table.texts[at]), 0)) in waiting[table.texts[at]]:
            known[at] = waiting[table.texts[at]].pop(row)
    moved = {text: iter(rows) for text, rows in waiting.items()}
    for at in table.positions:
        if at not in known and (row := next(moved[table.texts[at]], 0)):
            known[at] = row
    return known


def _add(
    edit: Edit, table: ReadTable, fresh: list[int], known: dict[int, int], effects: ImportEffects
) -> None:
    """Add the rows at the ``fresh`` positions, and correct the labels of the ``known`` ones."""
    number = edit.new_ids("files") if fresh else None
    stale = _outdated(edit, table, known) if known else set()
    first = edit.new_ids("rows", len(fresh))
    rows = dict(zip(fresh, range(first, first + len(fresh)), strict=True))
    places = rows | known
    paths = {
        (at, name): own
        for (at, name), own in table.paths.items()
        # A label of unknown author stays in its own file, which a known row is not filled into.
        if at in rows or (at in known and name != NO_PERSON and (at not in stale or name != OWNER))
    }
    given = _resolved(edit, paths, number, table.themes)
    effects.dropped += len(paths) - len(given)
    effects.matched, effects.outdated = effects.matched + len(known), effects.outdated + len(stale)
    for at, row in known.items():
        if (own := given.pop((at, OWNER), None)) is not None and not _is_known(edit, row, own):
            put_label(edit, row, own, Choice.REVIEW, table.entries[at, OWNER].accepted)
    _put_labels(edit, table, given, places)
    after = edit.outcome()
    changed = (x for x in known.values() if after.classes_of(x) != edit.start.classes_of(x))
    effects.updated += len({*changed})
    effects.disputed += len(after.disputed.intersection(places.values()))
    if number is None:
        return
    blobs = edit.add_blob(table.content), edit.add_blob(table.stored(fresh).encoded())
    roles = table.roles
    edit.put(
        FileRecord(number, table.name, roles.sheet, roles.model_dump(), *blobs, first, len(fresh))
    )
    effects.added += len(fresh)
    effects.labelled += sum(row in after.standing for row in rows.values())
    for draw in table.sheet.record.draws:
        pool, drawn = ([rows[at] for at in part if at in rows] for part in draw)
        if drawn:
            edit.put(DrawRecord(edit.new_ids("draws"), runs_of(sorted(pool)), drawn))


def _is_known(edit: Edit, row: int, numbers: list[int]) -> bool:
    """Whether a row has these classes, or ones under them, so that the file says nothing new."""

    def above(own: int | None) -> int | None:
        while own is not None and own not in numbers:
            own = edit.get("classes", own).parent
        return own

    return row in edit.start.given and {*map(above, edit.start.classes_of(row))} == {*numbers}


def _outdated(edit: Edit, table: ReadTable, known: dict[int, int]) -> set[int]:
    """The positions whose label is one that their row had before, and lost here."""
    given = _resolved(Edit(edit.start, dict(edit.counters)), table.paths, None)
    earlier = {
        (label.row, frozenset(successor(edit, number) for number in label.classes))
        for label in edit.start.earlier_labels()
        if label.classes is not None and label.author == Author.PERSON
    }
    return {
        at
        for at, row in known.items()
        if (own := given.get((at, OWNER))) is not None
        and (row, frozenset(own)) in earlier
        and not has_classes(edit.start, row, own)
    }


def _reread(edit: Edit, table: ReadTable, number: int, effects: ImportEffects) -> None:
    """Labels that were given here stay. Those of another column go, with their unused classes."""
    if (file := edit.start.files.get(number)) is None:
        raise GallaeValueError(Message("That file is no longer in the project. Reload the page."))
    part = next(part for each, part in edit.start.rows.parts if each.id == number)
    numbers = table.sheet.parts[0].numbers
    places = {own: at for at, own in enumerate(numbers)}
    if len(places) < len(numbers) or not places.keys() >= set(part.numbers):
        if [numbers[at] for at in table.positions] != part.numbers:
            raise GallaeValueError(
                Message(
                    "Read in this way, the file has other rows than those that are in the project. "
                    "Drop it on the project again, as a new file."
                )
            )
        positions = table.positions
    else:
        positions = [places[own] for own in part.numbers]
    reading = edit.add_blob(table.stored(positions).encoded())
    edit.put(file._replace(roles=table.roles.model_dump(), reading=reading))
    rows = dict(zip(positions, file.rows, strict=True))
    if table.roles.text != file.roles["text"]:
        forget_answers(edit, file.rows)
    if table.roles.label != file.roles["label"]:
        for key, label in edit.table("labels").items():
            if label.row in file.rows and label.choice == Choice.FILE:
                edit.delete("labels", key)
        kept = edit.outcome().standing
        paths = {
            x: own for x, own in table.paths.items() if x[0] in rows and rows[x[0]] not in kept
        }
        given = _resolved(edit, paths, number, table.themes)
        _put_labels(edit, table, given, rows)
        effects.dropped = len(paths) - len(given)
        drop_unused(edit, number)
        _resolved(edit, {}, number, table.themes)
    after = edit.outcome()
    effects.added, effects.labelled = file.size, sum(row in after.standing for row in file.rows)
    effects.disputed = len(after.disputed.intersection(file.rows))
    same = (
        x
        for each, x in edit.start.rows.parts
        if (each.content, each.sheet) == (file.content, file.sheet)
    )
    taken = {own for each in same for own in each.numbers}
    before = read_texts(table.sheet.parts[0], file.roles["text"])
    # Rows that had no text in the earlier columns join the project now.
    if fresh := [x for x in table.positions if not before[x].strip() and numbers[x] not in taken]:
        _add(edit, table, fresh, {}, effects)


def _put_labels(
    edit: Edit, table: ReadTable, given: dict[LabelPlace, list[int]], rows: dict[int, int]
) -> None:
    """A sheet that gallae filled or sampled says how its labelled rows were chosen.

    A file never replaces what a coder has done in the project under the same name.
    """
    for (at, name), numbers in given.items():
        entry, old = table.entries[at, name], edit.get("labels", (rows[at], name))
        if name == OWNER or old is None or (old.choice == Choice.FILE and old.classes != numbers):
            label = RowLabel(rows[at], name, numbers, entry.author, entry.choice, entry.accepted)
            edit.put(label._replace(version=edit.id))


def _storable(value: Any) -> Any:
    return value if type(value) in (int, float) else encodable(cell_text(value)) or None
