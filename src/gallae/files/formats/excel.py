"""Reading workbooks: each cell with its own type, merged cells filled in, error values as text."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from typing import Any, NamedTuple, TypeVar

from gallae.files.formats.locks import check_unlocked
from gallae.files.formats.spreadsheets import RawSheet, open_book
from gallae.files.isolation import TooDemanding, isolated
from gallae.files.limits import READ_WHOLE, Malformed, Unreadable, UnreadableFile
from gallae.files.tables import names
from gallae.files.tables.cells import cell_text
from gallae.files.tables.grid import TITLE_ROWS, Row, empty_file, grid_table, is_blank, name_score
from gallae.files.tables.table import ReadOptions, SheetPlace, SheetValues, Table
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, joined, listed
from gallae.runtime.reporter import note

Result = TypeVar("Result")

# Longer runs of empty rows or columns than these are no part of a table.
_ROW_GAP, _COLUMN_GAP = 1000, 26
_STRAY_CELLS = 5


class SheetSummary(NamedTuple):
    name: str
    #: The filled rows, with the header and any title.
    rows: int


def read_excel(name: str, data: bytes, options: ReadOptions) -> Table:
    sheet, places, rows = _parsed(_chosen_rows, name, data, options)
    table = grid_table(name, "excel", rows, options)
    positions = {column: place + 1 for column, place in zip(table.columns, places, strict=True)}
    table.sheet = SheetPlace(sheet, table.header_row, positions)
    return table


def table_sheets(name: str, data: bytes) -> list[SheetSummary]:
    """The visible sheets that hold a table, and not just a title or a line of notes."""
    return _parsed(_summaries, name, data)


def sheet_values(name: str, data: bytes) -> dict[str, SheetValues]:
    return _parsed(_all_values, name, data)


def _parsed(parser: Callable[..., Result], name: str, data: bytes, *more: Any) -> Result:
    try:
        check_unlocked(data)
        return isolated(len(data), parser, name, data, *more)
    except TooDemanding as error:
        remedy = Message(
            "Delete any stray cell far from the table (Ctrl+End finds it), or save it as CSV."
        )
        raise UnreadableFile(joined([error.naming(name).args[0], remedy])) from None
    except Malformed:
        raise UnreadableFile(
            Message(
                "{name} can't be read as a workbook. It is damaged, protected by a password or "
                "DRM, or another kind of file. Open it and save a plain copy as XLSX or CSV.",
                name=name,
            )
        ) from None
    except Unreadable as error:
        raise error.naming(name) from None


def _summaries(name: str, data: bytes) -> list[SheetSummary]:
    book, found = open_book(data), []
    for sheet in filter(None, map(book.sheet, book.names)):
        rows = sum(not is_blank(row) for _, row in sheet.rows())
        _, score, wide = _merit(sheet, ReadOptions())
        if sheet.visible and rows > 1 and (score or wide or rows > _STRAY_CELLS):
            found.append(SheetSummary(sheet.name, rows))
    return found


def _all_values(name: str, data: bytes) -> dict[str, SheetValues]:
    book = open_book(data)
    values = {sheet: SheetValues({}) for sheet in book.names}
    characters = cells = 0
    for sheet in filter(None, map(book.sheet, book.names)):
        values[sheet.name] = SheetValues({}, sheet.visible)
        for index, row in sheet.rows():
            filled = {(index, i): x for i, x in zip(sheet.columns, row, strict=False) if x != ""}
            values[sheet.name].cells.update({at: _typed(cell) for at, cell in filled.items()})
            characters += sum(len(cell) for cell in row if type(cell) is str)
            READ_WHOLE.check(len(data), characters, cells=(cells := cells + len(filled)))
    return values


def _chosen_rows(name: str, data: bytes, options: ReadOptions) -> tuple[str, list[int], list[Row]]:
    """The sheet's name, the columns that are read, and the rows."""
    sheet = _without_strays(name, _choose_sheet(name, data, options))
    rows: list[Row] = []
    characters = cells = 0
    for row in _filled_rows(sheet):
        rows.append(row)
        characters, cells = characters + row[3], cells + len(row[2])
        READ_WHOLE.check(len(data), characters, len(rows), cells)
    return sheet.name, list(sheet.columns), rows


def _choose_sheet(name: str, data: bytes, options: ReadOptions) -> RawSheet:
    """The sheet asked for, or else the first visible one that looks most like labelled text."""
    book = open_book(data)
    asked = None if options.sheet is None else _find_sheet(book.names, name, options.sheet)
    best: tuple[tuple[bool, int, bool], RawSheet] | None = None
    filled = []
    for sheet in filter(None, map(book.sheet, book.names if asked is None else [asked])):
        merit = _merit(sheet, options)
        filled.append(sheet.name)
        if best is None or merit > best[0]:
            best = merit, sheet
    if best is None:
        part = Message("The sheet {sheet!r} of {name}", sheet=asked, name=name)
        raise empty_file(name if asked is None else part)
    chosen = best[1].name
    if others := [other for other in filled if other != chosen]:
        note(
            Message(
                "{name}: read the sheet {chosen!r}, not {others}. Choose with --sheet.",
                name=name,
                chosen=chosen,
                others=listed(others),
            )
        )
    return best[1]


def _merit(sheet: RawSheet, options: ReadOptions) -> tuple[bool, int, bool]:
    """Whether it is visible, how well its columns are named, and whether it has several."""
    rows = (row for _, row in sheet.rows() if not is_blank(row))
    top = [list(map(cell_text, row)) for row in islice(rows, TITLE_ROWS)]
    score = max((name_score(row, options) for row in top), default=0)
    wide = sum(len(row) - row.count("") > 1 for row in top)
    return sheet.visible, min(score, 2), len(top) > 2 and wide > 0


def _find_sheet(sheets: list[str], name: str, asked: str | int) -> str:
    if asked in sheets:
        return str(asked)
    for sheet in sheets:
        if isinstance(asked, str) and names.key(sheet) == names.key(asked):
            return sheet
    if str(asked).isdecimal() and 1 <= int(asked) <= len(sheets):
        return sheets[int(asked) - 1]
    raise GallaeValueError(
        Message(
            "{name} has no sheet {asked!r}. Its sheets are {sheets}. Name one with --sheet.",
            name=name,
            asked=asked,
            sheets=listed(sheets),
        )
    )


def _without_strays(name: str, sheet: RawSheet) -> RawSheet:
    """The sheet without its long runs of empty columns, and the few cells that lie beyond one."""
    if sheet.columns[-1] - sheet.columns[0] < min(len(sheet.columns), _COLUMN_GAP):
        return sheet
    counts: Counter[int] = Counter()
    for _, row in sheet.rows():
        counts.update([i for i, cell in zip(sheet.columns, row, strict=False) if cell != ""])
    if not (used := sorted(counts)):
        return sheet
    blocks = [[used[0]]]
    for before, column in pairwise(used):
        if column - before > _COLUMN_GAP:
            blocks.append([column])
        else:
            blocks[-1] += range(before + 1, column + 1)
    sizes = [sum(counts[column] for column in block) for block in blocks]
    least = min(max(sizes), _STRAY_CELLS + 1)
    kept = [i for block, size in zip(blocks, sizes, strict=True) if size >= least for i in block]
    places = {column: place for place, column in enumerate(sheet.columns)}
    if strays := sorted(counts.keys() - set(kept)):
        from xlsxwriter.utility import xl_rowcol_to_cell

        cells = [(n, i) for n, row in sheet.rows() for i in strays if row[places[i]] != ""]
        note(
            Message(
                "{name}: passed over these cells, which lie far from the table: {cells}.",
                name=name,
                cells=listed([xl_rowcol_to_cell(*cell) for cell in cells], 5),
            )
        )

    def rows() -> Iterator[tuple[int, list[Any]]]:
        for index, row in sheet.rows():
            yield index, [row[places[i]] if i in places else "" for i in kept]

    return sheet._replace(rows=rows, columns=kept)


def _filled_rows(sheet: RawSheet) -> Iterator[Row]:
    """The rows, with a merged cell's value in each row that it spans and that holds anything."""
    places = {column: place for place, column in enumerate(sheet.columns)}
    starting = defaultdict(list)
    for top, bottom, left in sheet.merges:
        if bottom > top and left in places:
            starting[top].append((places[left], bottom))
    spanning: dict[int, tuple[int, Any]] = {}
    empty, last = (None,) * len(places), 0
    for index, row in sheet.rows():
        if row.count("") == len(row):
            continue
        if index - last <= _ROW_GAP:
            yield from ((n, n, empty, 0) for n in range(last + 1, index + 1))
        cells = [(cell or None) if type(cell) is str else _typed(cell) for cell in row]
        if spanning and not is_blank(cells):
            spanning = {place: span for place, span in spanning.items() if span[0] >= index}
            for place, (_, value) in spanning.items():
                cells[place] = value
        for place, bottom in starting.pop(index, ()):
            spanning[place] = bottom, cells[place]
        size = sum([len(cell) for cell in cells if type(cell) is str], len(cells))
        last = index + 1
        yield last, last, tuple(cells), size


def _typed(value: Any) -> Any:
    """A sheet holds every number as a float, and the label 1 must not become 1.0."""
    if type(value) is float:
        return int(value) if value.is_integer() and abs(value) < 1e15 else value
    return value.value if type(value).__name__ == "CellError" else value
