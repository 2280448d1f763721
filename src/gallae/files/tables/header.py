"""Finding the header among the first rows of a sheet, below any title, or that there is none."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median

from gallae.files.tables import names
from gallae.files.tables.cells import tidy
from gallae.files.tables.table import ReadOptions

SAMPLE_ROWS = 1000
TITLE_ROWS = 30
_NAMED_CELLS = 2000
_FIGURES = re.compile(r"[-+]?\d[\d.,:/T +-]*")

Rows = Sequence[Sequence[str]]


def name_score(row: Sequence[str], options: ReadOptions) -> int:
    """The evidence that a row is a header. Two points settle it; a given name is worth two."""
    given = {names.key(name) for name in (*options.named, *options.preferred) if not name.isdigit()}
    keys = {names.key(cell) for cell in set(row[:_NAMED_CELLS]) if len(cell) <= 200}
    return sum(2 if key in given else names.is_known(key) for key in keys)


def usual(counts: Sequence[int]) -> int:
    tally = Counter(counts)
    return max(tally, key=lambda count: (tally[count], count))


def find_header(rows: Rows, options: ReadOptions) -> int | None:
    """The header's index among these non-empty rows, or None if the first row is data."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    width = usual(filled)
    top = range(min(len(rows), TITLE_ROWS))
    first = next((i for i in top if filled[i] > width / 2), 0)
    scores = {
        i: name_score(rows[i], options)
        for i in top
        if i <= first or (filled[i] > 1 and not _recurs(rows[i], rows[i + 1 :], known_only=True))
    }
    # A lone cell above a wider table is a title, whatever it says.
    best = max(scores, key=lambda i: (scores[i] * (i >= first or filled[i] > 1), -i))
    if scores[best] >= 2:
        return best
    if any(names.is_positional(name) for name in options.named) and all(rows[first]):
        return None
    if width == 1 and len(rows) > 1 and scores.get(1) and filled[1] > 1:
        return 1
    return first if _is_header(rows[first], rows[first + 1 :]) else None


def _is_header(row: Sequence[str], body: Rows) -> bool:
    if _recurs(row, body, known_only=True):
        return False
    if any(map(names.is_known, row)):
        return True
    pairs = [(cell.strip(), _column(body, i)) for i, cell in enumerate(row) if cell.strip()]
    pairs = [(cell, column) for cell, column in pairs if column]
    if len(pairs) < 2:
        return any(names.is_likely(cell) and " " not in cell.strip() for cell in row)
    over_figures = [cell for cell, column in pairs if all(map(_FIGURES.fullmatch, column))]
    if over_figures:
        return not all(map(_FIGURES.fullmatch, over_figures))
    if _recurs(row, body):
        return False
    if any(map(names.is_likely, row)):
        return True
    # A value that never comes again, above a column of a few repeated ones, is its name.
    if any(min(Counter(column).values()) >= 5 for _, column in pairs):
        return True
    cell, column = max(pairs, key=lambda pair: median(map(len, pair[1])))
    return " " not in cell and median(text.count(" ") for text in column) >= 2


def _column(rows: Rows, index: int) -> list[str]:
    return [cell for row in rows if index < len(row) and (cell := row[index].strip())]


def _recurs(row: Sequence[str], body: Rows, known_only: bool = False) -> bool:
    """Whether a cell comes again in its column, as a label does and a name doesn't."""
    cells = [
        (i, cell.strip())
        for i, cell in enumerate(row)
        if cell.strip() and (not known_only or names.is_known(cell))
    ]
    if not cells:
        return False
    others = [other for other in body if other != row]
    found = [cell in _column(others, i) for i, cell in cells]
    return all(found) if known_only else any(found)


def column_names(header: Sequence[str]) -> list[str]:
    """Tidy, unique names. A column with none is named for its position."""
    cells = [tidy(cell) or names.positional(i) for i, cell in enumerate(header)]
    taken = set(cells)
    seen: Counter[str] = Counter()
    result = []
    for cell in cells:
        seen[cell] += 1
        name = cell
        while seen[cell] > 1 and (name := f"{cell}_{seen[cell]}") in taken:
            seen[cell] += 1
        taken.add(name)
        result.append(name)
    return result
