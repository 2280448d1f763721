"""From numbered rows of cells, as in a CSV file or a sheet, to a table with a header."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, tee, zip_longest
from statistics import median
from typing import Any

from gallae.files.tables import names
from gallae.files.tables.cells import cell_text, tidy
from gallae.files.tables.table import (
    BATCH_CHARACTERS,
    FOOT_ROWS,
    Batch,
    ReadOptions,
    Table,
    batched,
)
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, cell_excerpt
from gallae.runtime.reporter import note

MAX_COLUMNS = 16_384

#: The row's number in Excel, its first line in an editor, its cells, and its length in characters.
#: Readers give the cells as a tuple, which the garbage collector soon stops visiting.
Row = tuple[int, int, Sequence[Any], int]
SAMPLE_ROWS = 1000
TITLE_ROWS = 30
_NAMED_CELLS = 2000
# Short rows under a header of thousands of empty cells would otherwise fill the memory.
_FREE_PADDING, _MOST_PADDING = 50, 5_000_000
_FIGURES = re.compile(r"[-+]?\d[\d.,:/T +-]*")

Rows = Sequence[Sequence[str]]


def empty_file(name: str) -> GallaeValueError:
    return GallaeValueError(
        Message("{name} is empty. Give a file that has rows of text.", name=name)
    )


def is_blank(cells: Sequence[Any]) -> bool:
    for cell in cells:
        if cell is not None and (not isinstance(cell, str) or cell.strip()):
            return False
    return True


def grid_table(name: str, format: str, rows: Iterable[Row], options: ReadOptions) -> Table:
    rows = iter(rows)
    head: list[Row] = []
    held = 0
    for row in rows:
        if head or not is_blank(row[2]):
            head.append(row)
            held += row[3]
        if len(head) >= SAMPLE_ROWS or held > BATCH_CHARACTERS:
            break
    if not head:
        raise empty_file(name)
    places = [i for i, row in enumerate(head) if not is_blank(row[2])]
    sample = [[cell_text(cell) for cell in head[i][2]] for i in places]
    if max(map(len, sample)) > MAX_COLUMNS:
        raise GallaeValueError(
            Message(
                "{name} has more than the limit of {limit:,} columns. Check --separator.",
                name=name,
                limit=MAX_COLUMNS,
            )
        )
    if options.headless:
        return _bare(name, format, [*head, *rows])
    found = find_header(sample, options)
    common = usual([len(row) for row in sample[found or 0 :]])
    header: list[str] | None = None
    last = 0
    if found is None:
        columns, titles, body = column_names([""] * common), {}, head
        note(
            Message("{name} seems to have no header, so its first row is read as data.", name=name)
        )
    else:
        top, bottom, header = _whole_header(sample, found)
        first, last, body = (
            head[places[top]][0],
            head[places[bottom]][0],
            head[places[bottom] + 1 :],
        )
        columns = column_names(header)
        titles = {new: old for new, old in zip(columns, header, strict=True) if new != old}
        if bottom > top:
            note(
                Message(
                    "{name}: rows {first} to {last} are read as the header.",
                    name=name,
                    first=first,
                    last=last,
                )
            )
        elif top:
            note(
                Message(
                    "{name}: row {first} is read as the header, below {rows:,} {rows:title "
                    "row|title rows}.",
                    name=name,
                    first=first,
                    rows=top,
                )
            )
        elif len(header) == 1 or not name_score(header, options):
            note(Message("{name}: row {first} is read as the header.", name=name, first=first))
    checked = _checked(name, chain(body, rows), len(columns), common, header)
    batches = _batches(columns, checked, options.batch_rows)
    return Table(name, format, columns, batches, titles, header_row=last)


def _bare(name: str, format: str, rows: list[Row]) -> Table:
    width = min(max(len(row[2]) for row in rows), MAX_COLUMNS)
    columns = column_names([""] * width)
    cells = {c: [r[2][i] if i < len(r[2]) else "" for r in rows] for i, c in enumerate(columns)}
    return Table(name, format, columns, iter([Batch(cells, [row[0] for row in rows])]))


def _batches(columns: list[str], sized: Iterator[tuple[Row, int]], most: int) -> Iterator[Batch]:
    # A tee of a tee looks ahead without taking any row from it.
    (sized,) = tee(sized, 1)
    for rows in batched(sized, most):
        values = {name: [row[2][i] for row in rows] for i, name in enumerate(columns)}
        following = len(list(islice(tee(sized)[1], FOOT_ROWS)))
        yield Batch(values, [row[0] for row in rows], following=following)


def _checked(
    name: str,
    rows: Iterator[Row],
    width: int,
    common: int,
    header: list[str] | None,
) -> Iterator[tuple[Row, int]]:
    """Rows of the table's width, without the empty ones and the repeats of the header."""
    named = max(i for i, cell in enumerate(header) if cell.strip()) + 1 if header else width
    titles = list(map(tidy, header)) if header and width > 1 else None
    last = header[-1] if header else None
    waiting = empty = repeats = padding = 0
    for row in rows:
        number, line, cells, size = row
        if is_blank(cells) and not (width == 1 and list(cells) == [""]):
            waiting += 1
            continue
        if waiting:
            if width == 1:
                # With one column, an empty row is an empty text.
                yield from (((n, line, [""], 0), 0) for n in range(number - waiting, number))
            else:
                empty += waiting
            waiting = 0
        if len(cells) != width:
            if not (named <= len(cells) < width or (len(cells) == common > width)):
                raise _ragged(name, line, cells, width)
            padding += max(width - len(cells) - _FREE_PADDING, 0)
            if not is_blank(cells[width:]) or padding > _MOST_PADDING:
                raise _ragged(name, line, cells, width)
            row = (number, line, [*cells[:width], *[""] * (width - len(cells))], size)
        elif cells[-1] == last and titles and [tidy(cell_text(c)) for c in cells] == titles:
            repeats += 1
            continue
        yield row, size
    if empty:
        note(
            Message(
                "{name}: passed over {rows:,} {rows:empty row|empty rows}.", name=name, rows=empty
            )
        )
    if repeats:
        note(
            Message(
                "{name}: passed over {repeats:,} {repeats:repeat|repeats} of the header.",
                name=name,
                repeats=repeats,
            )
        )


def _ragged(name: str, line: int, cells: Sequence[Any], width: int) -> GallaeValueError:
    remedy = (
        Message(
            "Put double quotes around a text that holds the separator, "
            "or name another separator with --separator."
        )
        if len(cells) > width
        else Message(
            "Add the missing cells, put double quotes around a text that spans lines, "
            "or name another separator with --separator."
        )
    )
    return GallaeValueError(
        Message(
            "{name}, line {line} ({start!r}) has {cells:,} {cells:cell|cells} where the table "
            "has {width}. {remedy}",
            name=name,
            line=line,
            start=cell_excerpt(cell_text(cells[0])),
            cells=len(cells),
            width=width,
            remedy=remedy,
        )
    )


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
    if (survey := _survey_header(rows)) is not None:
        return survey[0]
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
    if _is_header(rows[first], rows[first + 1 :]):
        return first
    return first - 1 if first and width == 2 and _names_one(rows[first - 1], rows[first:]) else None


def _names_one(row: Sequence[str], body: Rows) -> bool:
    """Whether a lone cell names one of two columns, as over the texts beside pandas's index."""
    columns = [_column(body, 0), _column(body, 1)]
    if len(row) != 2 or not all(columns) or _recurs(row, body):
        return False
    at = int(not row[0].strip())
    if at and len(set(columns[0])) == len(body) and all(map(str.isdecimal, columns[0])):
        return True
    longer = median(map(len, columns[at])) > median(map(len, columns[1 - at]))
    return names.is_known(row[at]) and (names.text_rank(row[at]) is not None) == longer


def _survey_header(rows: Rows) -> tuple[int, int] | None:
    """The first and last rows of the header that Qualtrics or SurveyMonkey writes.

    Qualtrics has names, questions and, in CSV, import ids. SurveyMonkey has questions and kinds.
    """
    for index, row in enumerate(rows[:TITLE_ROWS]):
        if index >= 2 and any(cell.startswith('{"ImportId"') for cell in row):
            return index - 2, index
        if index and "Open-Ended Response" in row and "Open-Ended Response" not in rows[index - 1]:
            return index - 1, index
    for index, row in enumerate(rows[:TITLE_ROWS]):
        if "ResponseId" in row:
            below = _column(rows[index + 1 : index + 3], list(row).index("ResponseId"))
            if [cell.startswith("R_") for cell in below] == [False, True]:
                return index, index + 1
    return None


def _whole_header(rows: Rows, found: int) -> tuple[int, int, list[str]]:
    """The first and last rows of the header that the row ``found`` is part of, and its names.

    Under a heading that spans several columns, each column goes by its own name. The heading
    comes before a name only where two columns would share one.
    """
    if (survey := _survey_header(rows)) is not None:
        stacked = zip_longest(*rows[found : survey[1] + 1], fillvalue="")
        return *survey, [next(filter(None, stack), "") for stack in stacked]
    top = bottom = found
    while top and _heads(rows[top - 1], rows[top], rows[top + 1 :]):
        top -= 1
    while bottom + 1 < len(rows) and _heads(rows[bottom], rows[bottom + 1], rows[bottom + 2 :]):
        bottom += 1
    if top == bottom:
        return top, top, list(rows[top])
    stacks = list(zip_longest(*rows[top : bottom + 1], fillvalue=""))
    own = [next((cell for cell in reversed(stack) if cell.strip()), "") for stack in stacks]
    shared, heading, header = Counter(own), "", []
    for name, stack in zip(own, stacks, strict=True):
        heading = stack[-2].strip() or heading
        header.append(f"{heading} {name}" if name and shared[name] > 1 else name)
    return top, bottom, header


def _heads(upper: Sequence[str], lower: Sequence[str], body: Rows) -> bool:
    """Whether ``upper`` has headings over names in ``lower``, and names columns that it doesn't.

    A merged heading leaves the cells to its right blank, in a sheet and in the CSV saved from it.
    """
    pairs = [(a.strip(), b.strip()) for a, b in zip_longest(upper, lower, fillvalue="")]
    # A name that is merged down shows in both rows.
    pairs = [(a, "" if a == b else b) for a, b in pairs]
    spanned = [bool(b and not a and i and pairs[i - 1][1]) for i, (a, b) in enumerate(pairs)]
    headings = [bool(a and b) for a, b in pairs]
    if not any(headings) or any(
        x and not y for x, y in zip(headings, [*spanned[1:], False], strict=True)
    ):
        return False
    own = [b for _, b in pairs]
    if any(map(_FIGURES.fullmatch, own)):
        return False
    if any(a and not b for a, b in pairs):
        return not _recurs(own, body)
    return sum(headings) > 1 and len(set(own)) < len(own) and not _recurs(own, body)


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
