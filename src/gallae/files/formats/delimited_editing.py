"""Writing into a user's own CSV or TSV file, so that all else in it stays as it was."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise

from gallae.files.decoding import decode_whole, split_lines
from gallae.files.formats.delimited import ONE_COLUMN, delimited_rows, quoted, unquoted
from gallae.files.tables.cells import cell_text, encodable, guard, tidy
from gallae.files.tables.grid import is_blank
from gallae.files.tables.table import Dialect, Table
from gallae.files.xlsx.sheet import Cell, SheetEdit
from gallae.runtime.messages import Message
from gallae.runtime.reporter import note

_MARK = "\ufeff"


def edit_delimited(table: Table, data: bytes, edit: SheetEdit, *, raw: bool = False) -> bytes:
    """The file ``data``, which was read as ``table``, with the edit made.

    ``raw`` leaves the new cells that look like formulas unguarded.
    """
    assert table.dialect
    text, encoding = decode_whole(data, table.name, table.dialect.encoding)
    lines = list(split_lines([text.removeprefix(_MARK)], table.name))
    mark = _MARK * text.startswith(_MARK)
    edited = "".join(_edited_rows(table, table.dialect, lines, edit, raw))
    try:
        return (mark + edited).encode(encoding)
    except UnicodeEncodeError:
        if encoding != "ascii":
            note(
                Message(
                    "The result is saved as UTF-8, because {encoding} lacks some letters of what "
                    "was added to {name}.",
                    encoding=encoding,
                    name=table.name,
                )
            )
        # Without the mark, Excel reads UTF-8 in the local code page and garbles Hangul.
        return (_MARK + edited).encode()


def _edited_rows(
    table: Table, dialect: Dialect, lines: list[str], edit: SheetEdit, raw: bool
) -> Iterator[str]:
    separator = "," if dialect.separator == ONE_COLUMN else dialect.separator
    width = len(table.columns)
    spaced = dialect.spaced and f"{separator} " in next(x for x in lines if separator in x)

    def field(value: object, column: int) -> str:
        text = encodable(cell_text(value))
        space = " " * (spaced and column > 0)
        return space + quoted(text if raw else guard(text), separator)

    headings = {column: Cell(heading) for column, heading in edit.added.items()}
    if not edit.header:
        names = (field(x, n) for n, x in enumerate([*table.columns, *edit.added.values()]))
        yield separator.join(names) + (lines[0][len(lines[0].rstrip("\r\n")) :] or "\r\n")
    header: list[str] = []
    rows = chain(delimited_rows(table.name, iter(lines), dialect), [(0, len(lines) + 1, (), 0)])
    for (number, first, cells, _), (_, following, _, _) in pairwise(rows):
        record = "".join(lines[first - 1 : following - 1])
        if number < edit.header or (is_blank(cells) and number not in edit.cells):
            yield record
            continue
        body = record.rstrip("\r\n")
        fields = _fields(body, len(cells), dialect)[:width]
        fields += [field(None, n) for n in range(len(fields), width + len(headings))]
        if number == edit.header:
            header = list(map(tidy, cells))
        # Files that were joined repeat their header, and are read so only if the repeats match.
        repeats = width > 1 and list(map(tidy, cells)) == header
        changes = headings if repeats or number == edit.header else edit.cells.get(number, {})
        for column, (value, _) in changes.items():
            if value is not ...:
                fields[column] = field(value, column)
        yield separator.join(fields) + record[len(body) :]


def _fields(record: str, count: int, dialect: Dialect) -> list[str]:
    """A record's ``count`` cells as they were written, with their quotes."""
    if dialect.separator == ONE_COLUMN:
        # A comma in a lone column needed no quotes.
        return [record if unquoted(record) != record else quoted(record, ",")]
    if len(fields := record.split(dialect.separator)) == count:
        return fields
    separator, space = re.escape(dialect.separator), " *" * dialect.spaced
    pattern = rf'({space}"(?>[^"]++|"")*+"|[^{separator}]*+){separator}'
    return re.findall(pattern, record + dialect.separator)
