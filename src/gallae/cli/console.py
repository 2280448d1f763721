"""What commands print: results to standard output, progress and warnings to standard error."""

import json
import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from gallae.runtime.messages import localized
from gallae.runtime.reporter import Reporter

_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Replace control characters, with which a user's text could command the terminal."""
    return _CONTROLS.sub(" ", text)


def say(text: str = "") -> None:
    print(printable(localized(text)))


def note(text: str) -> None:
    print(printable(localized(text)), file=sys.stderr, flush=True)


class TerminalReporter(Reporter):
    def note(self, message: str) -> None:
        note(message)


def say_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False, allow_nan=False))


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "" if value is None else printable(localized(value)).replace("\n", " ")


def say_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print aligned columns, numbers to the right. No cell is cut or read as markup."""
    values = list(rows)
    numeric = [any(type(row[i]) in (int, float) for row in values) for i in range(len(header))]
    lines = [[_cell(value) for value in row] for row in [header, *values]]
    widths = [max(_width(line[i]) for line in lines) for i in range(len(header))]
    lines.insert(1, ["─" * width for width in widths])
    for line in lines:
        cells = []
        for cell, width, right in zip(line, widths, numeric, strict=True):
            padding = " " * (width - _width(cell))
            cells.append(padding + cell if right else cell + padding)
        print("  ".join(cells).rstrip())
