"""Tagged corpora: CoNLL-U, one token a line in columns, and one sentence a line as word/TAG."""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from gallae.files.atomic import PathLike
from gallae.files.corpora.columns import read_columns
from gallae.files.corpora.source import Source, TaggedCorpus
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message

FORMATS = ("conllu", "columns", "slash", "text")

_CONLLU_COLUMNS = {"upos": 3, "xpos": 4, "feats": 5, "deprel": 7}
_CONLLU_ID = re.compile(r"[0-9]{1,9}([-.][0-9]{1,9})?")
_COLUMN_ENDINGS = (".iob2", ".iob", ".bio", ".conll", ".tsv")


def read_corpus(
    path: PathLike,
    format: str | None = None,
    column: str | None = None,
    encoding: str | None = None,
    *,
    usual_column: str | None = None,
) -> TaggedCorpus:
    """Read a tagged corpus. ``column`` is a CoNLL-U column's name, or a column's number.

    ``usual_column`` stands in for it in a file whose format has such columns.
    """
    source = Source(path, encoding)
    format = _checked(format) or _guess_format(source)
    named = usual_column in _CONLLU_COLUMNS
    if format == "conllu":
        return _read_conllu(source, column or (usual_column if named else None), tagged=True)
    if format == "columns":
        return read_columns(source, column or (None if named else usual_column), None)
    if format == "text":
        raise GallaeValueError(
            Message("{path} is given as plain text, which has no tags to read.", path=path)
        )
    if column is not None:
        raise GallaeValueError(
            Message(
                "{path} holds word/TAG lines, which have no column {column!r}.",
                path=path,
                column=column,
            )
        )
    return _read_slash(source)


def read_to_tag(
    path: PathLike,
    tags: Collection[str],
    width: int = 1,
    split: Callable[[str], list[str]] | None = str.split,
    *,
    format: str | None = None,
    column: str | None = None,
    encoding: str | None = None,
) -> TaggedCorpus:
    """Read a file, tagged or not, for a tagger that has these ``tags``.

    The tagger's tokens have ``width`` columns, and ``split`` cuts a line of plain text into
    them. Without it, they are characters.
    """
    source = Source(path, encoding)
    format = _checked(format) or ("columns" if width > 1 else _guess_format(source, tags))
    if format == "conllu":
        return _read_conllu(source, column if column in _CONLLU_COLUMNS else None, tagged=False)
    if format == "columns":
        return read_columns(source, None, width)
    return _read_slash(source) if format == "slash" else _read_text(source, split)


def _checked(format: str | None) -> str | None:
    if format not in (None, *FORMATS):
        raise GallaeValueError(
            Message(
                "There is no corpus format {format!r}. Choose one of {choices}.",
                format=format,
                choices=", ".join(FORMATS),
            )
        )
    return format


def _guess_format(source: Source, tags: Collection[str] | None = None) -> str:
    """The format that most lines fit. Plain text is possible only given a tagger's ``tags``."""
    ending = Path(source.name).suffix.lower()
    sample = [line.text for line in source.filled if not line.text.startswith("#")][:200]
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


def _read_conllu(source: Source, column: str | None, tagged: bool) -> TaggedCorpus:
    name = (column or "upos").lower()
    if name not in _CONLLU_COLUMNS:
        raise GallaeValueError(
            Message(
                "{name} is CoNLL-U, which has no column {column!r} to learn. Choose one of "
                "{choices}.",
                name=source.name,
                column=column,
                choices=", ".join(_CONLLU_COLUMNS),
            )
        )
    index = _CONLLU_COLUMNS[name]
    rows: list[list[tuple[Any, str, int]]] = []
    for block in source.blocks():
        rows.append([])
        for line in block:
            if line.text.lstrip().startswith("#"):
                continue
            fields = [field.strip() for field in line.text.strip().split("\t")]
            if len(fields) != 10 or not _CONLLU_ID.fullmatch(fields[0]):
                raise source.fault(
                    line,
                    Message(
                        "it has {count} column(s) and starts with {fields!r}. A CoNLL-U line has "
                        "10, with tabs between, and starts with a number.",
                        count=len(fields),
                        fields=fields[0][:40],
                    ),
                )
            if not fields[0].isdigit():
                continue  # A range such as 3-4 repeats its words, and 5.1 is not in the text.
            if int(fields[0]) != len(rows[-1]) + 1:
                raise source.fault(
                    line,
                    Message(
                        "word {fields} stands where word {count} belongs. Number the words from "
                        "1, with a blank line only between sentences.",
                        fields=fields[0],
                        count=len(rows[-1]) + 1,
                    ),
                )
            if tagged and fields[index] in ("", "_") and name != "feats":
                raise source.fault(
                    line,
                    Message(
                        "{fields!r} has no {name} tag. Fill it in, or name another column with "
                        "--column.",
                        fields=fields[1],
                        name=name.upper(),
                    ),
                )
            rows[-1].append((fields[1], fields[index], line.number))
    return source.finish("conllu", rows, index)


def _read_slash(source: Source) -> TaggedCorpus:
    rows = []
    for line in source.filled:
        if line.text.startswith("# "):
            continue
        row = []
        for item in line.text.split():
            word, _, tag = item.rpartition("/")
            if not word or not tag:
                raise source.fault(
                    line, Message("{item!r} has no tag. Write it as word/TAG.", item=item[:40])
                )
            row.append((word, tag, line.number))
        rows.append(row)
    return source.finish("slash", rows, -1)


def _read_text(source: Source, split: Callable[[str], list[str]] | None) -> TaggedCorpus:
    if split is None:
        # A space can't be written as word/TAG, so the characters become a column.
        texts = [" ".join(line.text.split()) for line in source.filled]
        source.lines = [character for text in texts for character in [*text, ""]][:-1]
        blocks = source.blocks(spaces_are_tokens=True)
        return source.finish("columns", [[(t, "", n) for n, t in block] for block in blocks], -1)
    rows = [[(word, "", line.number) for word in split(line.text)] for line in source.filled]
    return source.finish("text", rows, -1)
