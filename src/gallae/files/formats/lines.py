"""Files with one text a line: plain, or with fastText's ``__label__`` marks."""

import re
from collections.abc import Iterable, Iterator

from gallae.files.tables.table import Batch, ReadOptions, Table, batched

_MARK = re.compile(r"(?<!\S)__label__(\S+)[ \t]*")


def is_fasttext(head: list[str]) -> bool:
    marked = [_MARK.search(line) is not None for line in head if line.strip()]
    return marked[0] or sum(marked) > len(marked) / 2


def read_lines(name: str, lines: Iterable[str], options: ReadOptions, notes: list[str]) -> Table:
    """Every line is a row, the empty ones too, so that results line up with the input."""
    sized = (((n, line.rstrip("\r\n")), len(line)) for n, line in enumerate(lines, 1))
    batches = (
        Batch({"text": [text for _, text in group]}, [number for number, _ in group])
        for group in batched(sized, options.batch_rows)
    )
    return Table(name, "lines", ["text"], batches, notes)


def read_fasttext(name: str, lines: Iterable[str], options: ReadOptions, notes: list[str]) -> Table:
    def batches() -> Iterator[Batch]:
        sized = (((n, line), len(line)) for n, line in enumerate(lines, 1) if line.strip())
        for group in batched(sized, options.batch_rows):
            marks = [_MARK.findall(line) for _, line in group]
            columns = {
                "text": [_MARK.sub("", line).strip() for _, line in group],
                "label": [found if len(found) > 1 else "".join(found) for found in marks],
            }
            yield Batch(columns, [number for number, _ in group])

    return Table(name, "fasttext", ["text", "label"], batches(), notes)
