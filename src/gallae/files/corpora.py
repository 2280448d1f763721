"""Tagged corpora: CoNLL-U, one token a line in columns, and one sentence a line as word/TAG."""

import re
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from gallae.errors import GallaeValueError, warn
from gallae.files.atomic import PathLike
from gallae.files.decoding import decode, read_text

FORMATS = ("conllu", "columns", "slash", "text")

_CONLLU_COLUMNS = {"upos": 3, "xpos": 4, "feats": 5, "deprel": 7}
_CONLLU_ID = re.compile(r"[0-9]{1,9}([-.][0-9]{1,9})?")
_COLUMN_ENDINGS = (".iob2", ".iob", ".bio", ".conll", ".tsv")
_COMMENT = re.compile(r"#+ *(newdoc|newpar|[^\t]*\w =)|#+ \S[^\t]*\t")
_WORD_NAME = re.compile(r"(word|token|form|단어|토큰)s?", re.I)
_TAG_NAME = re.compile(r"(ner[_ ]?)?(tag|label|[ux]?pos|ner|chunk|태그|품사)s?", re.I)
_SPAN_TAG = re.compile(r"O|[BIES]-\S+")
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')


class _Line(NamedTuple):
    number: int
    text: str


@dataclass(frozen=True)
class Corpus:
    """Sentences and their tags. A token with extra columns is a tuple that starts with the word."""

    sentences: list[list[Any]]
    tags: list[list[str]]
    format: str
    # The file's lines, and for each sentence the index of each token's line.
    _lines: list[str]
    _places: list[list[int]]
    _column: int = -1

    def retagged(self, tags: Sequence[Sequence[str]]) -> Iterator[str]:
        """The corpus's lines with new ``tags``. Columns gain one, and plain text is word/TAG."""
        if self.format in ("slash", "text"):
            for words, row in zip(self.sentences, tags, strict=True):
                yield " ".join(f"{word}/{tag}" for word, tag in zip(words, row, strict=True))
            return
        lines = list(self._lines)
        tabs = any("\t" in line for line in lines)
        for places, row in zip(self._places, tags, strict=True):
            for place, tag in zip(places, row, strict=True):
                if self.format == "conllu":
                    fields = lines[place].strip().split("\t")
                    fields[self._column] = tag
                    lines[place] = "\t".join(fields)
                else:
                    line = lines[place].rstrip() or " "
                    lines[place] = line + ("\t" if tabs or " " not in line[1:] else " ") + tag
        yield from lines


def read_corpus(
    path: PathLike,
    format: str | None = None,
    column: str | None = None,
    encoding: str | None = None,
    *,
    usual_column: str | None = None,
) -> Corpus:
    """Read a tagged corpus. ``column`` is a CoNLL-U column's name, or a column's number.

    ``usual_column`` stands in for it in a file whose format has such columns.
    """
    source = _Source(path, encoding)
    format = source.check(format) or source.guess()
    named = usual_column in _CONLLU_COLUMNS
    if format == "conllu":
        return source.conllu(column or (usual_column if named else None), tagged=True)
    if format == "columns":
        return source.columns(column or (None if named else usual_column), None)
    if format == "text":
        raise GallaeValueError(f"{path} is given as plain text, which has no tags to read.")
    if column is not None:
        raise GallaeValueError(f"{path} holds word/TAG lines, which have no column {column!r}.")
    return source.slash()


def read_to_tag(
    path: PathLike,
    tags: Collection[str],
    width: int = 1,
    characters: bool = False,
    *,
    format: str | None = None,
    column: str | None = None,
    encoding: str | None = None,
) -> Corpus:
    """Read a file, tagged or not, for a tagger that has these ``tags``.

    The tagger's tokens have ``width`` columns, and may be ``characters``.
    """
    source = _Source(path, encoding)
    format = source.check(format) or ("columns" if width > 1 else source.guess(tags))
    if format == "conllu":
        return source.conllu(column if column in _CONLLU_COLUMNS else None, tagged=False)
    if format == "columns":
        return source.columns(None, width)
    return source.slash() if format == "slash" else source.text(characters)


def _unquoted(cell: str) -> str:
    match = _QUOTED.fullmatch(cell)
    return match[1].replace('""', '"') if match else cell


def _is_header(row: list[str]) -> bool:
    return any(map(_WORD_NAME.fullmatch, row)) and any(map(_TAG_NAME.fullmatch, row))


class _Source:
    def __init__(self, path: PathLike, encoding: str | None) -> None:
        if path == "-":
            self.name = "Standard input"
            text = "".join(decode(sys.stdin.buffer, self.name, encoding, []))
        else:
            self.name, text = str(path), read_text(path, encoding)
        # Joined files keep a byte order mark in the middle, and DOS editors end with Ctrl-Z.
        self.lines = re.split(r"(?:\r*\n|\r)\ufeff?", text.rstrip("\x1a").rstrip("\r\n"))
        self.filled = [_Line(n, line) for n, line in enumerate(self.lines, 1) if line.strip()]
        if not self.filled:
            raise GallaeValueError(f"{self.name} is empty. Give a file with at least one sentence.")
        if "\0" in text:
            raise GallaeValueError(f"{self.name} is not text. Save the corpus as UTF-8 text.")

    def fault(self, line: _Line, cause: str) -> GallaeValueError:
        return GallaeValueError(f"{self.name}, line {line.number}: {cause}")

    def check(self, format: str | None) -> str | None:
        if format not in (None, *FORMATS):
            raise GallaeValueError(
                f"There is no corpus format {format!r}. Choose one of {', '.join(FORMATS)}."
            )
        return format

    def guess(self, tags: Collection[str] | None = None) -> str:
        """The format that most lines fit. Plain text is possible only given a tagger's ``tags``."""
        ending = Path(self.name).suffix.lower()
        sample = [line.text for line in self.filled if not line.text.startswith("#")][:200]
        rows = [line.split() for line in sample]
        items = [item.rpartition("/") for row in rows for item in row]

        def most(votes: list[Any]) -> bool:
            return 2 * sum(map(bool, votes)) > len(votes)

        numbered = [line.count("\t") >= 8 and _CONLLU_ID.match(line) for line in sample]
        if ending == ".conllu" or most(numbered):
            return "conllu"
        if most([word and (tags is None or tag in tags) for word, _, tag in items]):
            return "slash"
        if tags is None or ending in _COLUMN_ENDINGS or most(["\t" in line for line in sample]):
            return "columns"
        one_a_line = len(rows) > 1 and all(len(row) == 1 for row in rows)
        return "columns" if one_a_line or most([row[-1] in tags for row in rows]) else "text"

    def blocks(self, spaces_are_tokens: bool = False) -> Iterator[list[_Line]]:
        lines = (_Line(number, line) for number, line in enumerate(self.lines, 1))
        for filled, block in groupby(
            lines, lambda line: bool(line.text.strip()) or (spaces_are_tokens and line.text == " ")
        ):
            if filled:
                yield list(block)

    def finish(self, format: str, rows: list[list[tuple[Any, str, int]]], column: int) -> Corpus:
        """``rows`` holds each token with its tag and the number of its line."""
        rows = [row for row in rows if row]
        if not rows:
            raise GallaeValueError(f"{self.name} has only comments or a header. Add sentences.")
        return Corpus(
            [[token for token, _, _ in row] for row in rows],
            [[tag for _, tag, _ in row] for row in rows],
            format,
            self.lines,
            [[number - 1 for _, _, number in row] for row in rows],
            column,
        )

    def conllu(self, column: str | None, tagged: bool) -> Corpus:
        name = (column or "upos").lower()
        if name not in _CONLLU_COLUMNS:
            raise GallaeValueError(
                f"{self.name} is CoNLL-U, which has no column {column!r} to learn. "
                f"Choose one of {', '.join(_CONLLU_COLUMNS)}."
            )
        index = _CONLLU_COLUMNS[name]
        rows: list[list[tuple[Any, str, int]]] = []
        for block in self.blocks():
            rows.append([])
            for line in block:
                if line.text.lstrip().startswith("#"):
                    continue
                fields = [field.strip() for field in line.text.strip().split("\t")]
                if len(fields) != 10 or not _CONLLU_ID.fullmatch(fields[0]):
                    raise self.fault(
                        line,
                        f"it has {len(fields)} column(s) and starts with {fields[0][:40]!r}. "
                        "A CoNLL-U line has 10, with tabs between, and starts with a number.",
                    )
                if not fields[0].isdigit():
                    continue  # A range such as 3-4 repeats its words, and 5.1 is not in the text.
                if int(fields[0]) != len(rows[-1]) + 1:
                    raise self.fault(
                        line,
                        f"word {fields[0]} stands where word {len(rows[-1]) + 1} belongs. Number "
                        "the words from 1, with a blank line only between sentences.",
                    )
                if tagged and fields[index] in ("", "_") and name != "feats":
                    raise self.fault(
                        line,
                        f"{fields[1]!r} has no {name.upper()} tag. "
                        "Fill it in, or name another column with --column.",
                    )
                rows[-1].append((fields[1], fields[index], line.number))
        return self.finish("conllu", rows, index)

    def table(self) -> list[list[tuple[_Line, list[str]]]]:
        """The sentences of a file in columns, each line with its cells, all of one width."""
        tabs = 2 * sum("\t" in line.text for line in self.filled) > len(self.filled)
        # A spreadsheet saves the token " as """", so a bare one shows that nothing is quoted.
        quoted = tabs and not any(line.text.startswith('"\t') for line in self.filled)

        def cells(text: str) -> list[str]:
            if not tabs:
                # A character corpus has a space as a token, and so a line that starts with two.
                found = re.split(r"[ \t]+", text.strip(" \t"))
                return [" ", *found] if text.startswith("  ") and len(found) == 1 else found
            found = [cell.strip() or cell[:1] for cell in text.rstrip().split("\t")]
            return list(map(_unquoted, found)) if quoted and '"' in text else found

        blocks = []
        for block in self.blocks(all(len(line.text) == 1 for line in self.filled)):
            first = next((i for i, line in enumerate(block) if not _COMMENT.match(line.text)), None)
            kept = [] if first is None else block[first:]
            blocks.append(
                [(line, cells(line.text) if line.text != " " else [" "]) for line in kept]
            )
        widths = Counter(len(row) for block in blocks for _, row in block)
        width = max(widths, key=lambda w: (widths[w], w), default=0)
        sentences = []
        for rows in blocks:
            sentence: list[tuple[_Line, list[str]]] = []
            for line, row in rows:
                comment = not sentence and len(row) != width and line.text.startswith("#")
                if comment or row[0] == "-DOCSTART-":
                    continue
                if len(row) != width or not all(row):
                    raise self.fault(
                        line,
                        f"{line.text[:60]!r} has {sum(map(bool, row))} column(s), and most lines "
                        f"have {width}. Give each token a line, with every column filled.",
                    )
                sentence.append((line, row))
            if sentence:
                sentences.append(sentence)
        return sentences

    def columns(self, column: str | None, token_width: int | None) -> Corpus:
        """With no ``token_width``, a token is all the columns before that of the tags."""
        table = self.table()
        header = table[0].pop(0) if table and _is_header(table[0][0][1]) else None
        table = [block for block in table if block]
        if not table:
            return self.finish("columns", [], -1)
        width = len(table[0][0][1])
        # A first column that counts each sentence's tokens is not the words.
        skip = int(
            width > (token_width or 2)
            and all(row[0] == str(n) for block in table for n, (_, row) in enumerate(block, 1))
        )
        if width < (token_width or 2):
            needed = f"the tagger needs {token_width}" if token_width else "so no tag"
            raise self.fault(
                table[0][0][0],
                f"{table[0][0][0].text[:60]!r} has {width} column(s), and {needed}. "
                "Put a tab or a space between columns.",
            )
        index = width - 1
        if column is not None:
            if column not in map(str, range(skip + 2, width + 1)):
                raise GallaeValueError(
                    f"{self.name} has no tag column {column!r}. "
                    f"Give --column a number from {skip + 2} to {width}."
                )
            index = int(column) - 1
        end = skip + token_width if token_width else index
        if header and not _WORD_NAME.fullmatch(header[1][skip]):
            raise self.fault(
                header[0], f"{header[1][skip]!r} stands before the words. Put their column first."
            )
        if token_width is None:
            if column is None:
                self.check_last_column([row for block in table for _, row in block], header)
            self.check_tags([(line, row[index]) for block in table for line, row in block])
            if len(table) == 1 and len(table[0]) > 1000:
                warn(f"{self.name} is read as one sentence. Put a blank line between sentences.")
        rows = [
            [
                (row[skip] if end == skip + 1 else tuple(row[skip:end]), row[index], line.number)
                for line, row in block
            ]
            for block in table
        ]
        return self.finish("columns", rows, index)

    def check_last_column(
        self, rows: list[list[str]], header: tuple[_Line, list[str]] | None
    ) -> None:
        """Refuse to take the last column for the tags when another looks like them instead."""
        if header:
            likely = [bool(_TAG_NAME.fullmatch(name)) for name in header[1]]
        else:
            values = [set(cells) for cells in zip(*rows, strict=True)]
            likely = [len(v) > 1 and all(map(_SPAN_TAG.fullmatch, v)) for v in values]
            likely[-1] = any(value.startswith("B-") for value in values[-1])
        if any(likely) and not likely[-1]:
            number = len(likely) - likely[::-1].index(True)
            remedy = f"Give --column {number}." if number > 1 else "Put the words first."
            raise GallaeValueError(
                f"{self.name} seems to have its tags in column {number}, not in the last. {remedy}"
            )

    def check_tags(self, tags: list[tuple[_Line, str]]) -> None:
        """Where nearly all tags are IOB2, the others are slips, such as 0 for O or B_PER."""
        odd = {tag for tag in {tag for _, tag in tags} if not _SPAN_TAG.fullmatch(tag)}
        slips = [(line, tag) for line, tag in tags if tag in odd]
        if slips and 2 * len(slips) < sum(tag[1:2] == "-" and tag not in odd for _, tag in tags):
            line, tag = slips[0]
            raise self.fault(line, f"{tag!r} is not an IOB2 tag. Write O, B-TYPE or I-TYPE.")

    def slash(self) -> Corpus:
        rows = []
        for line in self.filled:
            if line.text.startswith("# "):
                continue
            row = []
            for item in line.text.split():
                word, _, tag = item.rpartition("/")
                if not word or not tag:
                    raise self.fault(line, f"{item[:40]!r} has no tag. Write it as word/TAG.")
                row.append((word, tag, line.number))
            rows.append(row)
        return self.finish("slash", rows, -1)

    def text(self, characters: bool) -> Corpus:
        if characters:
            # A space can't be written as word/TAG, so the characters become a column.
            texts = [" ".join(line.text.split()) for line in self.filled]
            self.lines = [character for text in texts for character in [*text, ""]][:-1]
            blocks = self.blocks(spaces_are_tokens=True)
            return self.finish("columns", [[(t, "", n) for n, t in block] for block in blocks], -1)
        rows = [[(word, "", line.number) for word in line.text.split()] for line in self.filled]
        return self.finish("text", rows, -1)
