"""Text files with a row a line: CSV, TSV, plain lines and fastText's ``__label__`` lines."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from gallae.files.decoding import MAX_LINE
from gallae.files.tables import names
from gallae.files.tables.grid import TITLE_ROWS, Row, grid_table, is_blank, name_score, usual
from gallae.files.tables.table import Batch, Dialect, ReadOptions, Table, batched
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message

#: Stands for the separator of a file with one column. No line holds it before its end.
ONE_COLUMN = "\n"
_SEPARATORS = ",\t;|"
_SPELLINGS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_INSIDE = re.compile(r'[^"]*+(?>""[^"]*+)*+')

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
_MARK = re.compile(r"(?<!\S)__label__(\S+)[ \t]*")


def parse_separator(given: str) -> str:
    separator = _SPELLINGS.get(given.lower(), given)
    if len(separator) != 1 or separator in '"\r\n':
        raise GallaeValueError(
            Message("The separator is {given!r}. Give one character, or the word tab.", given=given)
        )
    return separator


def find_separator(head: list[str], expected: str | None, options: ReadOptions) -> str | None:
    """The separator of these first lines. With none ``expected``, None means plain lines."""
    merits = {}
    for separator in dict.fromkeys((expected or "") + _SEPARATORS):
        rows = _sample(head, separator)
        if not rows and separator == expected:
            return separator
        if not any(len(row) > 1 for row in rows):
            continue
        width = usual([len(row) for row in rows])
        share = sum(len(row) == width for row in rows) / len(rows) if width > 1 else 0
        score = max((name_score(r, options) for r in rows[:TITLE_ROWS] if len(r) > 1), default=0)
        first = name_score(rows[0], options) if len(rows[0]) > 1 else 0
        even = share == 1 and len(rows) > 1
        if expected is None:
            # Prose has commas too, so only names or a tab on every line make a table of it.
            spaced = any(cell.startswith(" ") for cell in rows[0])
            headed = first >= 2 and not spaced
            fits = headed or (score >= 2 and share > 0.5) or (even and separator == "\t")
            fits = fits or (even and first > 0 and not spaced)
        else:
            fits = score >= 2 or first > 0 or share > (0.5 if separator == expected else 0.7)
            fits = fits or (separator == expected and not _is_prose(rows[0]))
        if fits:
            merits[separator] = (min(score, 2), first > 0, round(share, 1), separator == "\t")
    best = max(merits, key=lambda separator: merits[separator], default=None)
    if _heads_one_column(head, expected, options) and (best is None or merits[best][0] < 2):
        best = None
    elif best or not expected:
        return best
    return "\t" if expected == "\t" else ONE_COLUMN


def _heads_one_column(head: list[str], expected: str | None, options: ReadOptions) -> bool:
    title = next(line for line in head if line.strip()).strip()
    if any(separator in title for separator in _SEPARATORS):
        return False
    # In plain lines, a first line such as "review" may well be a text.
    usual_name = names.is_known(title) and names.text_rank(title) is not None
    asked = name_score([title], options) >= 2
    return asked or names.text_rank(title) == 0 or (expected is not None and usual_name)


def read_delimited(
    name: str,
    head: list[str],
    rest: Iterator[str],
    separator: str,
    options: ReadOptions,
) -> Table:
    if separator in ("\t", ONE_COLUMN):
        dialect = _line_dialect(head, separator, options)
    else:
        dialect = Dialect(separator, options.encoding, _is_spaced(head, separator))
    rows = delimited_rows(name, chain(head, rest), dialect)
    return replace(grid_table(name, "delimited", rows, options), dialect=dialect)


def delimited_rows(name: str, lines: Iterator[str], dialect: Dialect) -> Iterator[Row]:
    if dialect.separator in ("\t", ONE_COLUMN):
        return _line_rows(name, lines, dialect)
    return _csv_rows(name, lines, dialect.separator, dialect.spaced)


def _is_prose(row: list[str]) -> bool:
    return len(row) == 1 or any(cell.startswith(" ") for cell in row[1:])


def _is_spaced(head: list[str], separator: str) -> bool:
    """Whether a space follows the separator on every line, as in ``text, label``."""
    lines = [x for x in head[:TITLE_ROWS] if separator in x and f'"{separator}"' not in x]
    return bool(lines) and all(f"{separator} " in line for line in lines)


def _sample(head: list[str], separator: str) -> list[list[str]]:
    rows = [[unquoted(cell) for cell in line.rstrip("\r\n").split(separator)] for line in head]
    rows = [row for row in rows if not is_blank(row)]
    if len(set(map(len, rows))) > 1 or separator != "\t":
        reader = csv.reader(head, delimiter=separator, skipinitialspace=_is_spaced(head, separator))
        try:
            return [row for row in reader if not is_blank(row)]
        except csv.Error:
            return rows
    return rows


def _csv_rows(name: str, lines: Iterator[str], separator: str, spaced: bool) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=spaced)
    line = 1
    try:
        for number, cells in enumerate(reader, 1):
            yield number, line, tuple(cells), sum(map(len, cells), len(cells))
            line = reader.line_num + 1
    except csv.Error:
        raise _bad_quote(name, line) from None


def _line_dialect(head: list[str], separator: str, options: ReadOptions) -> Dialect:
    split = [line.rstrip("\r\n").split(separator) for line in head if line.strip()]
    top = range(min(len(split), TITLE_ROWS))
    wide = [i for i in top if len(split[i]) > 1] or [0]
    start = max(wide, key=lambda i: (name_score(split[i], options) >= 2, -i))
    width = len(split[start])
    quoting = separator == ONE_COLUMN or any(len(cells) != width for cells in split[start:])
    return Dialect(separator, options.encoding, width=width, quoting=quoting)


def _line_rows(name: str, lines: Iterator[str], dialect: Dialect) -> Iterator[Row]:
    """Rows of a TSV, where a stray quote is common and must not fuse lines.

    Each line is a row for as long as every line has the header's number of tabs. Once one
    doesn't, the file is one that quotes its tabs and line breaks, as Excel does.
    """
    separator, width, quoting = dialect.separator, dialect.width, dialect.quoting
    ahead: deque[str] = deque()

    def remaining() -> Iterator[str]:
        for text in lines:
            yield text
            while ahead:
                yield ahead.popleft()

    def next_is_uneven() -> bool:
        for text in lines:
            ahead.append(text)
            if text.strip():
                return text.count(separator) + 1 != width
        return False

    line, source = 1, remaining()
    for number, text in enumerate(source, 1):
        cells = text.rstrip("\r\n").split(separator)
        taken, size = 1, len(text)
        if '"' in text:
            opens = any(map(_opens, cells))
            quoting = quoting or (opens and (len(cells) != width or next_is_uneven()))
            if opens and quoting:
                cells, taken = _quoted_record(name, line, chain([text], source), separator)
                size = sum(map(len, cells))
            else:
                cells = [unquoted(cell) for cell in cells]
        elif cells == [""]:
            cells = []
        yield number, line, tuple(cells), size
        line += taken


def _quoted_record(
    name: str, line: int, lines: Iterator[str], separator: str
) -> tuple[list[str], int]:
    reader = csv.reader(lines, delimiter="\t", strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        raise _bad_quote(name, line) from None
    return ["\t".join(cells)] if separator == ONE_COLUMN else cells, reader.line_num


def _opens(cell: str) -> bool:
    return cell.startswith('"') and _INSIDE.fullmatch(cell, 1) is not None


def quoted(cell: str, separator: str) -> str:
    """The csv module would leave a lone CR unquoted when lines end in LF."""
    special = separator in cell or '"' in cell or "\n" in cell or "\r" in cell
    return '"' + cell.replace('"', '""') + '"' if special else cell


def unquoted(cell: str) -> str:
    if len(cell) > 1 and cell[0] == cell[-1] == '"' and _INSIDE.fullmatch(cell, 1, len(cell) - 1):
        return cell[1:-1].replace('""', '"')
    return cell


def _bad_quote(name: str, line: int) -> GallaeValueError:
    return GallaeValueError(
        Message(
            "{name}, line {line}: a cell opens with a double quote that doesn't close at the "
            "cell's end. Put the whole cell in quotes, and write each quote inside it twice "
            '("").',
            name=name,
            line=line,
        )
    )


def is_fasttext(head: list[str]) -> bool:
    marked = [_MARK.search(line) is not None for line in head if line.strip()]
    return marked[0] or sum(marked) > len(marked) / 2


def read_lines(name: str, lines: Iterable[str], options: ReadOptions) -> Table:
    """Every line is a row, the empty ones too, so that results line up with the input."""
    sized = (((n, line.rstrip("\r\n")), len(line)) for n, line in enumerate(lines, 1))
    batches = (
        Batch({"text": [text for _, text in group]}, [number for number, _ in group])
        for group in batched(sized, options.batch_rows)
    )
    return Table(name, "lines", ["text"], batches)


def read_fasttext(name: str, lines: Iterable[str], options: ReadOptions) -> Table:
    def batches() -> Iterator[Batch]:
        sized = (((n, line), len(line)) for n, line in enumerate(lines, 1) if line.strip())
        for group in batched(sized, options.batch_rows):
            marks = [_MARK.findall(line) for _, line in group]
            columns = {
                "text": [_MARK.sub("", line).strip() for _, line in group],
                "label": [found if len(found) > 1 else "".join(found) for found in marks],
            }
            yield Batch(columns, [number for number, _ in group])

    return Table(name, "fasttext", ["text", "label"], batches())
