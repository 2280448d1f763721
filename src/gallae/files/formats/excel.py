"""Reading Excel workbooks."""

import datetime
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

import fastexcel
import polars as pl

from gallae.files.tables import names
from gallae.files.tables.grid import TITLE_ROWS, Row, empty_file, grid_table, is_blank, name_score
from gallae.files.tables.table import ReadOptions, Table
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import listed

MAX_BYTES = 2 << 30
MAX_CELLS = 100_000_000
_DIMENSION = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^<>/]*>')
_FAULTS = (
    fastexcel.FastExcelError,
    pl.exceptions.PolarsError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
)


def read_excel(name: str, data: bytes, options: ReadOptions, notes: list[str]) -> Table:
    try:
        if data.startswith(b"PK"):
            _check_size(name, data)
        book = fastexcel.read_excel(data)
        sheet, frame = _choose_sheet(book, name, options, notes)
        columns = [column.to_list() for column in frame]
        if options.typed:
            columns = _typed(book, sheet, columns)
    except BaseException as error:
        # A truncated XLS can make the Rust reader panic, with a class that can't be imported.
        if not isinstance(error, _FAULTS) and type(error).__name__ != "PanicException":
            raise
        raise GallaeValueError(
            f"{name} can't be read as a workbook. It is damaged, protected by a password or DRM, "
            "or another kind of file. Open it and save a plain copy as XLSX or CSV."
        ) from error
    sizes = frame.select(pl.sum_horizontal(pl.all().str.len_chars())).to_series().to_list()
    rows: Iterator[Row] = (
        (number, number, cells, size)
        for number, (cells, size) in enumerate(
            zip(zip(*columns, strict=True), sizes, strict=True), 1
        )
    )
    return grid_table(name, "excel", rows, options, notes)


def _load(book: Any, sheet: str, dtype: str) -> Any:
    return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)


def _choose_sheet(
    book: Any, name: str, options: ReadOptions, notes: list[str]
) -> tuple[str, pl.DataFrame]:
    """The sheet asked for, or else the first visible one that looks most like labelled text."""
    asked = None if options.sheet is None else _find_sheet(book.sheet_names, name, options.sheet)
    best: tuple[tuple[bool, int, bool], str, pl.DataFrame] | None = None
    filled = []
    for sheet in book.sheet_names if asked is None else [asked]:
        loaded = _load(book, sheet, "string")
        if not loaded.width or not loaded.height:
            continue
        frame = loaded.to_polars()
        top = [row for row in frame.head(TITLE_ROWS).rows() if not is_blank(row)]
        score = max((name_score([c or "" for c in row], options) for row in top), default=0)
        merit = (loaded.visible == "visible", min(score, 2), frame.width > 1 and len(top) > 2)
        filled.append(sheet)
        if best is None or merit > best[0]:
            best = merit, sheet, frame
    if best is None:
        raise empty_file(name if asked is None else f"The sheet {asked!r} of {name}")
    if others := [sheet for sheet in filled if sheet != best[1]]:
        notes.append(
            f"{name}: read the sheet {best[1]!r}, not {listed(others)}. Choose with --sheet."
        )
    return best[1], best[2]


def _find_sheet(sheets: list[str], name: str, asked: str | int) -> str:
    if asked in sheets:
        return str(asked)
    for sheet in sheets:
        if isinstance(asked, str) and names.key(sheet) == names.key(asked):
            return sheet
    if str(asked).isdecimal() and 1 <= int(asked) <= len(sheets):
        return sheets[int(asked) - 1]
    raise GallaeValueError(
        f"{name} has no sheet {asked!r}. Its sheets are {listed(sheets)}. Name one with --sheet."
    )


def _typed(book: Any, sheet: str, columns: list[list[Any]]) -> list[list[Any]]:
    """Each cell with its own type.

    fastexcel gives a column one type, so the sheet is read as several. Only numbers and booleans
    convert to a boolean, and only dates and times to a duration; the text 007 does neither.
    """
    views = [
        _load(book, sheet, dtype).to_polars()
        for dtype in ("boolean", "float", "duration", "datetime")
    ]
    typed = []
    for texts, truths, numbers, spans, moments in zip(columns, *views, strict=True):
        # Any number converts to a date, which may lie beyond Python's last year.
        dated = spans.is_not_null() & moments.dt.year().is_between(1, 9999)
        spans, moments = (
            pl.select(pl.when(dated).then(column)).to_series() for column in (spans, moments)
        )
        typed.append(list(map(_value, texts, truths, numbers, spans, moments)))
    return typed


def _value(text: Any, truth: Any, number: Any, span: Any, moment: Any) -> Any:
    if truth is not None:
        if text in ("true", "false"):
            return truth
        return int(number) if number.is_integer() and abs(number) < 1e15 else number
    if moment is None:
        return text
    if moment.year <= 1900:
        return moment.time() if span.days == 0 else span
    return moment.date() if moment.time() == datetime.time() else moment


def _check_size(name: str, data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise GallaeValueError(
                f"{name} inflates past the limit of {MAX_BYTES >> 20:,} MiB. Save it as CSV."
            )
        for member in archive.namelist():
            if member.startswith("xl/worksheets/") and _area(archive, member) > MAX_CELLS:
                raise GallaeValueError(
                    f"{name} has a sheet that spans more than the limit of {MAX_CELLS:,} cells. "
                    "Delete any stray cell far from the table (Ctrl+End finds it), or save as CSV."
                )


def _area(archive: zipfile.ZipFile, member: str) -> int:
    """A bound on the cells that a sheet spans. The reader sets memory aside for each."""
    with archive.open(member) as stream:
        chunk = stream.read(4096)
        if (stated := _DIMENSION.search(chunk)) and (
            area := _column_number(stated[1]) * int(stated[2])
        ) <= MAX_CELLS:
            return area
        # The stated range also covers cells that have only a format.
        width = height = 0
        while chunk:
            for letters, row in _FILLED_CELL.findall(chunk):
                width, height = max(width, _column_number(letters)), max(height, int(row))
            more = stream.read(1 << 20)
            chunk = more and chunk[-200:] + more
    return width * height


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
