"""Analyse one text or a file of texts, and write the documents in one of four formats."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gallae.files.atomic import PathLike, atomic_write
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.reporter import note

if TYPE_CHECKING:
    from gallae.analysis.document import Document

_ENDINGS = {
    ".txt": "table",
    ".jsonl": "jsonl",
    ".conllu": "conllu",
    ".html": "html",
    ".htm": "html",
}
# JSON allows these raw, but they would command a terminal or split a line.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def analyze_source(
    data: str | None,
    text: str | None,
    settings: Mapping[str, Any],
    reading: Mapping[str, Any],
    output: str | None = None,
) -> Iterator["Document"]:
    """A document for ``text``, or for each row of ``data``, as they are asked for.

    ``settings`` are Analyzer's and ``reading`` is TableReading's. Files that can't be read, and
    an ``output`` that would replace one, fail before any document is given.
    """
    from gallae.analysis.analyzer import Analyzer

    if (data is None) == (text is None):
        raise GallaeValueError(Message("Give one of DATA, - for standard input, or --say TEXT."))
    if output is not None:
        from gallae.jobs.outputs import check_text_output

        files = ("user_words", "rules", "entity_tagger", "phrase_tagger")
        check_text_output(output, [data, *map(settings.get, files)], ".txt")
    analyzer = Analyzer(**{name: value for name, value in settings.items() if value is not None})
    texts = iter([text or ""]) if data is None else _texts(data, reading)
    if (first := next(texts, None)) is None:
        raise GallaeValueError(
            Message("{data} has no texts. Give a file that has rows of text.", data=data)
        )
    return analyzer._stream(chain([first], texts))


def _texts(data: str, reading: Mapping[str, Any]) -> Iterator[str]:
    from gallae.sheets.columns import LabelNeed, TableReading
    from gallae.sheets.reading import stream_sheets

    for batch in stream_sheets(data, TableReading(**reading), LabelNeed.NONE):
        yield from batch.texts


def choose_format(given: str | None, as_json: bool, output: str | None) -> str:
    if as_json and given not in (None, "jsonl"):
        raise GallaeValueError(
            Message("--json and --format {format} disagree. Give one of them.", format=given)
        )
    if as_json or given or output is None:
        return "jsonl" if as_json else given or "table"
    if (ending := Path(output).suffix.lower()) not in _ENDINGS:
        raise GallaeValueError(
            Message(
                "{output} has an ending that names no format. "
                "Use .jsonl, .conllu, .html or .txt, or give --format.",
                output=output,
            )
        )
    return _ENDINGS[ending]


def formatted(
    documents: Iterable["Document"], format: str, table: Callable[[int, "Document"], str]
) -> Iterator[str]:
    """The documents as pieces of text. ``table`` lays one out for a person to read."""
    from gallae.analysis.formats import conllu, html_page

    rows = enumerate(documents, 1)
    if format == "html":
        return html_page(rows)
    if format == "conllu":
        return (conllu(document, str(number)) for number, document in rows)
    if format == "jsonl":
        lines = (json.dumps(document.to_dict(), ensure_ascii=False) for document in documents)
        return (_UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", x) + "\n" for x in lines)
    return (table(*row) for row in rows)


def write_lines(path: PathLike, pieces: Iterable[str]) -> None:
    with (
        atomic_write(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file,
    ):
        file.writelines(pieces)
    note(Message("Wrote {path}.", path=path))
