"""A trend as a workbook, with charts that Excel draws from its cells."""

from collections.abc import Sequence
from typing import Any

import xlsxwriter
from xlsxwriter.exceptions import XlsxWriterException

from gallae.exploration.trends import COLUMNS, Trend, change_message, drift_message
from gallae.files.atomic import PathLike, atomic_write
from gallae.files.formats.workbook import write_text
from gallae.runtime.errors import GallaeError
from gallae.runtime.messages import Message, listed, localized

_CHARTED = 10
# A chart lies above its table, where it is in view however many periods and classes there are.
_CHART_ROWS = 22
_COLOURS = (
    *("#2760c4", "#e0701c", "#1d9a78", "#b8478f", "#7a5cc9"),
    *("#b39400", "#3aa5d6", "#c4413a", "#6b8e23", "#6b7686"),
)


def write_trend_workbook(path: PathLike, trend: Trend) -> None:
    """Every figure comes first, as a plain table. The workbook opens at the chart of shares."""
    with atomic_write(path) as temporary:
        try:
            with xlsxwriter.Workbook(temporary, {"in_memory": True}) as book:
                _figures(book, trend)
                _charted(book, trend, "share", Message("Shares")).activate()
                _charted(book, trend, "count", Message("Counts"))
                _findings(book, trend)
        except XlsxWriterException as error:
            raise GallaeError(
                Message("{path} can't be written: {cause}", path=str(path), cause=str(error))
            ) from error


def _sheet(
    book: Any, name: str, header: Sequence[str], width: int, *, top: int = 0, words: int = 1
) -> Any:
    """The first ``words`` columns hold text, and the others figures."""
    sheet = book.add_worksheet(localized(name))
    look = {"bold": True, "bottom": 1, "text_wrap": True, "valign": "top"}
    left, right = (book.add_format(look | {"align": side}) for side in ("left", "right"))
    for place, title in enumerate(header):
        write_text(sheet, top, place, localized(title), left if place < words else right)
    sheet.set_column(0, len(header) - 1, width)
    if not top:
        sheet.freeze_panes(1, 0)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    return sheet


def _formats(book: Any) -> dict[str, Any]:
    whole, percent = (book.add_format({"num_format": code}) for code in ("#,##0", "0.0%"))
    return {key: percent if key in ("share", "low", "high") else whole for key in COLUMNS[2:]}


def _figures(book: Any, trend: Trend) -> None:
    sheet, formats = _sheet(book, Message("Figures"), COLUMNS, 12, words=2), _formats(book)
    sheet.set_column(1, 1, 28)
    for number, row in enumerate(trend, 1):
        write_text(sheet, number, 0, row["period"])
        write_text(sheet, number, 1, str(row["label"]))
        for place, key in enumerate(COLUMNS[2:], 2):
            if row[key] is not None:
                sheet.write_number(number, place, row[key], formats[key])
    sheet.autofilter(0, 0, len(trend), len(COLUMNS) - 1)


def _charted(book: Any, trend: Trend, key: str, title: str) -> Any:
    shown = trend.leading(_CHARTED)
    order = list(dict.fromkeys(shown + trend.leading(len(trend.labels))))
    header = [Message("period"), *(str(trend.labels[number]) for number in order)]
    top = _CHART_ROWS
    sheet, style = _sheet(book, title, header, 15, top=top), _formats(book)[key]
    for number, (period, values) in enumerate(zip(trend.periods, trend.grid(key), strict=True), 1):
        write_text(sheet, top + number, 0, period)
        sheet.write_row(top + number, 1, [values[label] for label in order], style)

    last, lines = len(trend.periods), key == "share"
    chart = book.add_chart({"type": "line"} if lines else {"type": "column", "subtype": "stacked"})
    for place, colour in zip(range(1, len(shown) + 1), _COLOURS, strict=False):
        look: dict[str, Any] = {"fill": {"color": colour}, "gap": 60}
        if lines:
            dot = {"type": "circle", "fill": {"color": colour}, "border": {"color": colour}}
            look = {"line": {"color": colour, "width": 2}, "marker": dot if last <= 31 else None}
        cells = {
            "name": [sheet.name, top, place],
            "categories": [sheet.name, top + 1, 0, top + last, 0],
            "values": [sheet.name, top + 1, place, top + last, place],
        }
        chart.add_series(cells | look)
    chart.set_title({"name": localized(title), "name_font": {"size": 13}})
    grid = {"visible": True, "line": {"color": "#dde2e9"}}
    chart.set_y_axis({"num_format": "0%" if lines else "#,##0", "min": 0, "major_gridlines": grid})
    chart.set_size({"width": 860, "height": 420})
    sheet.insert_chart(0, 0, chart)
    return sheet


def _findings(book: Any, trend: Trend) -> None:
    sheet = _sheet(book, Message("Findings"), [Message("Rises and falls beyond chance")], 110)
    lines: list[str] = [change_message(change, str(change["label"])) for change in trend.changes]
    lines = lines or [Message("No class rose or fell beyond chance.")]
    if trend.drifted:
        lines += ["", drift_message(listed(trend.drifted))]
    wrapped = book.add_format({"text_wrap": True})
    for number, line in enumerate(lines, 1):
        write_text(sheet, number, 0, localized(line), wrapped)
