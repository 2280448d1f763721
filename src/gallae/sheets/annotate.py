"""Copying tables row for row, with new columns worked out from each row's text."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from gallae.files.atomic import PathLike, as_path
from gallae.files.formats.frames import NamedFrame
from gallae.files.tables.cells import encodable
from gallae.files.tables.reading import STDIN, Sources, expand_sources, open_table
from gallae.files.tables.table import BATCH_ROWS, Batch, ReadOptions, Table
from gallae.files.tables.writing import output_format, write_batches
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, listed
from gallae.runtime.reporter import collecting_notes, note
from gallae.sheets.choosing import choose_columns
from gallae.sheets.columns import ColumnRoles, LabelNeed, TableReading
from gallae.sheets.reading import read_texts
from gallae.sheets.sheet import FileRows, Sheet

#: From a batch of rows, and the names that the table's own columns take, to the columns to add.
Compute = Callable[[Sheet, Collection[str]], Mapping[str, Any]]


def annotate(
    source: Sources,
    output: PathLike | None,
    compute: Compute,
    reading: TableReading,
    *,
    raw: bool = False,
    stdout_format: str = "csv",
    batch_rows: int = BATCH_ROWS,
) -> int:
    """Write every row and column of ``source`` and then ``compute``'s, and count the rows.

    A table with no rows gives ``compute`` an empty sheet, for the names of its columns.
    """
    paths, format = expand_sources(source), output_format(output, stdout_format)
    options = replace(reading.layout(batch_rows), every_file=True, among_others=len(paths) > 1)
    columns = _survey(paths, options)
    titles: dict[str, str] = {}
    added: list[str] = []
    count = 0

    def batches() -> Iterator[Batch]:
        nonlocal count
        for path in paths:
            with open_table(path, options) as table:
                first = next(table.batches)
                roles = choose_columns(FileRows(table, [first]), reading, LabelNeed.NONE)
                titles.update(table.titles)
                for batch in chain([first], table.batches):
                    late = [name for name in table.columns if name not in columns]
                    if late and added and (format != "jsonl" or set(late) & {*added}):
                        raise GallaeValueError(
                            Message(
                                "{name} has a column {late!r} that the earlier rows lack. Save "
                                "the input as a file and give its name.",
                                name=table.name,
                                late=late[0],
                            )
                        )
                    columns.update(dict.fromkeys(late))
                    added[:] = new = compute(batch_sheet(table, batch, roles), columns)
                    count += len(batch)
                    if format == "xlsx" and table.format in ("folder", "document"):
                        batch = _fitting_cells(batch)
                    yield extended(batch, new)

    rest = batches()
    first = next(rest)
    header, every = [*columns, *added], chain([first], rest)
    write_batches(output, header, every, raw=raw, titles=titles, stdout_format=stdout_format)
    return count


def batch_sheet(table: Table, batch: Batch, roles: ColumnRoles) -> Sheet:
    """A batch's texts and other evidence."""
    rows = FileRows(table, [batch])
    used = {name: rows.values(name) for name in roles.use}
    texts, totals = read_texts(rows, roles.text), frozenset(rows.totals)
    return Sheet(texts, used=used or None, roles=roles, parts=[rows], totals=totals)


def _survey(paths: list[str], options: ReadOptions) -> dict[str, None]:
    """Every column of every file, where the first batch might not show them all."""
    columns: dict[str, None] = {}
    for path in paths:
        file = as_path(path)
        # A pipe can be read only once, and a workbook is slow to open.
        if path == STDIN or not (isinstance(path, NamedFrame) or file.is_file() or file.is_dir()):
            continue
        if len(paths) == 1 and file.suffix.lower() in (".xlsx", ".xls", ".parquet", ".csv", ".tsv"):
            continue
        with collecting_notes(), open_table(path, options) as table:
            if table.open_ended:
                for _ in table.batches:
                    pass
            columns.update(dict.fromkeys(table.columns))
    return columns


def extended(batch: Batch, new: Mapping[str, Any]) -> Batch:
    lists = {name: x.tolist() if hasattr(x, "tolist") else list(x) for name, x in new.items()}
    if any(len(values) != len(batch) for values in lists.values()):
        raise ValueError("Each new column needs one value for each text.")
    records = batch.records and [
        record | {name: values[i] for name, values in lists.items()}
        for i, record in enumerate(batch.records)
    ]
    return Batch(batch.columns | lists, batch.numbers, records)


def _fitting_cells(batch: Batch) -> Batch:
    """Documents with their texts cut to what a cell holds. Their files keep the whole."""
    from gallae.files.formats.workbook import MAX_CELL

    texts = batch.values("text")
    # Excel counts in UTF-16.
    cut = [
        encodable(x[:MAX_CELL]).encode("utf-16-le")[: 2 * MAX_CELL].decode("utf-16-le", "ignore")
        for x in texts
    ]
    long = [
        file for file, a, b in zip(batch.values("file"), texts, cut, strict=True) if len(a) > len(b)
    ]
    if long:
        note(
            Message(
                "A cell holds {limit:,} characters, so the output shows only the start of these "
                "documents, which were read whole: {files}.",
                limit=MAX_CELL,
                files=listed(long, 5),
            )
        )
    return Batch(batch.columns | {"text": cut}, batch.numbers)
