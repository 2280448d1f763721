"""Corpora with one token a line, in columns: IOB2 and its kin."""

import re
from collections import Counter
from itertools import pairwise

from gallae.files.corpora.schemes import BEGIN, OUTSIDE, marks_spans, span_tag
from gallae.files.corpora.source import Line, Source, TaggedCorpus
from gallae.files.formats.delimited import unquoted
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.reporter import warn

_COMMENT = re.compile(r"#+ *(newdoc|newpar|[^\t]*\w =)|#+ \S[^\t]*\t")
_NUMBER = re.compile(r"\d{1,9}(\.0*)?([eE]\+\d\d)?")
_WORD_NAME = re.compile(r"(word|token|form|단어|토큰)s?", re.I)
_TAG_NAME = re.compile(r"(ner[_ ]?)?(tag|label|[ux]?pos|ner|chunk|태그|품사)s?", re.I)


def read_columns(source: Source, column: str | None, token_width: int | None) -> TaggedCorpus:
    """With no ``token_width``, a token is all the columns before that of the tags."""
    table = _table(source)
    header = table[0].pop(0) if table and _is_header(table[0][0][1]) else None
    table = [block for block in table if block]
    if not table:
        return source.finish("columns", [], -1)
    width = len(table[0][0][1])
    skip = int(width > (token_width or 2) and _is_numbered(source, table))
    if width < (token_width or 2):
        needed = (
            Message("the tagger needs {width}", width=token_width)
            if token_width
            else Message("so no tag")
        )
        raise source.fault(
            table[0][0][0],
            Message(
                "{text!r} has {width} column(s), and {needed}. Put a tab or a space between "
                "columns.",
                text=table[0][0][0].text[:60],
                width=width,
                needed=needed,
            ),
        )
    index = width - 1
    if column is not None:
        if column not in map(str, range(skip + 2, width + 1)):
            raise GallaeValueError(
                Message(
                    "{name} has no tag column {column!r}. Give --column a number from {skip} to "
                    "{width}.",
                    name=source.name,
                    column=column,
                    skip=skip + 2,
                    width=width,
                )
            )
        index = int(column) - 1
    end = skip + token_width if token_width else index
    if header and not _WORD_NAME.fullmatch(header[1][skip]):
        raise source.fault(
            header[0],
            Message(
                "{header!r} stands before the words. Put their column first.",
                header=header[1][skip],
            ),
        )
    if token_width is None:
        if column is None:
            _check_last_column(source, [row for block in table for _, row in block], header)
        _check_tags(source, [(line, row[index]) for block in table for line, row in block])
        if len(table) == 1 and len(table[0]) > 1000:
            warn(
                Message(
                    "{name} is read as one sentence. Put a blank line between sentences.",
                    name=source.name,
                )
            )
    rows = [
        [
            (row[skip] if end == skip + 1 else tuple(row[skip:end]), row[index], line.number)
            for line, row in block
        ]
        for block in table
    ]
    return source.finish("columns", rows, index)


def _table(source: Source) -> list[list[tuple[Line, list[str]]]]:
    """The sentences of a file in columns, each line with its cells, all of one width."""
    tabs = 2 * sum("\t" in line.text for line in source.filled) > len(source.filled)
    # A spreadsheet saves the token " as """", so a bare one shows that nothing is quoted.
    quoted = tabs and not any(line.text.startswith('"\t') for line in source.filled)

    def cells(text: str) -> list[str]:
        if not tabs:
            # A character corpus has a space as a token, and so a line that starts with two.
            found = re.split(r"[ \t]+", text.strip(" \t"))
            return [" ", *found] if text.startswith("  ") and len(found) == 1 else found
        found = [cell.strip() or cell[:1] for cell in text.rstrip().split("\t")]
        # No token is empty, so a cell of two quotes stands for itself.
        return [unquoted(cell) or cell for cell in found] if quoted and '"' in text else found

    blocks = []
    for block in source.blocks(all(len(line.text) == 1 for line in source.filled)):
        first = next((i for i, line in enumerate(block) if not _COMMENT.match(line.text)), None)
        kept = [] if first is None else block[first:]
        blocks.append([(line, cells(line.text) if line.text != " " else [" "]) for line in kept])
    widths = Counter(len(row) for block in blocks for _, row in block)
    width = max(widths, key=lambda w: (widths[w], w), default=0)
    sentences = []
    for rows in blocks:
        sentence: list[tuple[Line, list[str]]] = []
        for line, row in rows:
            comment = not sentence and len(row) != width and line.text.startswith("#")
            if comment or row[0] == "-DOCSTART-":
                continue
            if len(row) != width or not all(row):
                raise source.fault(
                    line,
                    Message(
                        "{text!r} has {count} column(s), and most lines have {width}. Give each "
                        "token a line, with every column filled.",
                        text=line.text[:60],
                        count=sum(map(bool, row)),
                        width=width,
                    ),
                )
            sentence.append((line, row))
        if sentence:
            sentences.append(sentence)
    return sentences


def _is_numbered(source: Source, table: list[list[tuple[Line, list[str]]]]) -> bool:
    """Whether the first column counts each sentence's tokens, from 1 or from 0."""
    cells = [(line, row[0], at) for block in table for at, (line, row) in enumerate(block)]
    numbers = [float(cell) for _, cell, _ in cells if _NUMBER.fullmatch(cell)]
    # Words can be numbers too, but don't keep rising by one.
    rising = sum(b - a == 1 for a, b in pairwise(numbers))
    if 5 * len(numbers) <= 4 * len(cells) or 2 * rising < len(cells) - len(table):
        return False
    first = int(cells[0][1] != "0")
    for line, cell, at in cells:
        if not _NUMBER.fullmatch(cell) or float(cell) != first + at:
            raise source.fault(
                line,
                Message(
                    "{cell!r} stands where token number {number} belongs. Number each sentence's "
                    "tokens in order, with a blank line only between sentences.",
                    cell=cell[:40],
                    number=first + at,
                ),
            )
    return True


def _is_header(row: list[str]) -> bool:
    return any(map(_WORD_NAME.fullmatch, row)) and any(map(_TAG_NAME.fullmatch, row))


def _check_last_column(
    source: Source, rows: list[list[str]], header: tuple[Line, list[str]] | None
) -> None:
    """Refuse to take the last column for the tags when another looks like them instead."""
    if header:
        likely = [bool(_TAG_NAME.fullmatch(name)) for name in header[1]]
    else:
        values = [set(cells) for cells in zip(*rows, strict=True)]
        likely = [len(v) > 1 and marks_spans(v) and not v <= set("BIMELSUWO") for v in values]
        likely[-1] = any((tag := span_tag(v)) and tag.role == BEGIN for v in values[-1])
    if any(likely) and not likely[-1]:
        number = len(likely) - likely[::-1].index(True)
        remedy = (
            Message("Give --column {number}.", number=number)
            if number > 1
            else Message("Put the words first.")
        )
        raise GallaeValueError(
            Message(
                "{name} seems to have its tags in column {number}, not in the last. {remedy}",
                name=source.name,
                number=number,
                remedy=remedy,
            )
        )


def _check_tags(source: Source, tags: list[tuple[Line, str]]) -> None:
    """Where nearly all tags mark spans in one way, the others are slips, such as 0 for O."""
    counts = Counter(tag for _, tag in tags)
    spellings: Counter[str] = Counter()
    for tag, count in counts.items():
        if (found := span_tag(tag)) and found.spelling:
            spellings[found.spelling] += count
    if not spellings:
        return
    ((usual, marked),), outside = spellings.most_common(1), max(OUTSIDE, key=counts.__getitem__)
    odd = {t for t in counts if not ((found := span_tag(t)) and found.spelling in (usual, ""))}
    slips = [(line, tag) for line, tag in tags if tag in odd and tag != outside]
    if slips and 2 * len(slips) < marked:
        line, tag = slips[0]
        begin, inside = (usual.replace("B", role).replace("X", "TYPE") for role in "BI")
        raise source.fault(
            line,
            Message(
                "{tag!r} is not an IOB2 tag like the others. Write {outside}, {begin} or {inside}.",
                tag=tag,
                outside=outside,
                begin=begin,
                inside=inside,
            ),
        )
