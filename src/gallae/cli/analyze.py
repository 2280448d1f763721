"""gallae analyze: sentences, tokens, entities and noun phrases."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gallae.cli.app import JsonFlag, Threads, new_app
from gallae.cli.console import note, say, say_table
from gallae.cli.inputs import Encoding, OptionalData, Separator, Sheet, Text
from gallae.runtime.errors import GallaeValueError

if TYPE_CHECKING:
    from gallae.analysis.analyzer import Analyzer
    from gallae.analysis.document import Document

app = new_app()

Rows = Iterable[tuple[int, "Document"]]


class Format(StrEnum):
    table = "table"
    jsonl = "jsonl"
    conllu = "conllu"
    html = "html"


_ENDINGS = {".txt": Format.table, ".htm": Format.html, **{f".{f}": f for f in list(Format)[1:]}}
# JSON allows these raw, but they would command a terminal or split a line.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def _file(name: str, purpose: str) -> Any:
    return typer.Option(name, metavar="FILE", help=purpose)


@app.command()
def analyze(
    data: OptionalData = None,
    said: Annotated[
        str | None, typer.Option("--say", metavar="TEXT", help="One text to analyse.")
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(
            "-o", "--output", metavar="OUT", help="A .jsonl, .conllu, .html or .txt file."
        ),
    ] = None,
    style: Annotated[
        Format | None, typer.Option("--format", help="Default: by the ending of OUT, or table.")
    ] = None,
    as_json: JsonFlag = False,
    tokenizer: Annotated[
        str, typer.Option(metavar="NAME", help="default, whitespace or letters.")
    ] = "default",
    user_words: Annotated[str | None, _file("--user-words", "A Korean user dictionary.")] = None,
    rules: Annotated[str | None, _file("--rules", "Name lists and patterns, in TOML.")] = None,
    entity_tagger: Annotated[str | None, _file("--entity-tagger", "Your entity tagger.")] = None,
    phrase_tagger: Annotated[str | None, _file("--phrase-tagger", "Your NP tagger.")] = None,
    only_own: Annotated[
        bool, typer.Option("--no-builtin-entities", help="Find only your own entities.")
    ] = False,
    text: Text = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    separator: Separator = None,
    threads: Threads = None,
) -> None:
    """Find the sentences, tokens, entities and noun phrases of Korean or English texts."""
    from gallae.analysis.analyzer import Analyzer
    from gallae.files.atomic import atomic_write, check_output
    from gallae.runtime.threads import limit_threads

    if (data is None) == (said is None):
        raise GallaeValueError("Give one of DATA, - for standard input, or --say TEXT.")
    style = _choose_format(style, as_json, output)
    if output is not None:
        check_output(output, [data, user_words, rules, entity_tagger, phrase_tagger])
    analyzer = Analyzer(
        tokenizer=tokenizer,
        user_words=() if user_words is None else user_words,
        rules=rules,
        entity_tagger=entity_tagger,
        phrase_tagger=phrase_tagger,
        builtin_entities=not only_own,
    )
    with limit_threads(threads):
        if data is None:
            rows: Rows = [(1, analyzer.analyze(said or ""))]
        else:
            options = {"sheet": sheet, "encoding": encoding, "separator": separator}
            rows = _analysed(analyzer, data, text, options)
        if output is None:
            _print(rows, style)
            return
        with (
            atomic_write(output) as temporary,
            temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file,
            redirect_stdout(file),
        ):
            _print(rows, style)
    note(f"Wrote {output}.")


def _choose_format(style: Format | None, as_json: bool, output: str | None) -> Format:
    if as_json and style not in (None, Format.jsonl):
        raise GallaeValueError(f"--json and --format {style} disagree. Give one of them.")
    if as_json or style or output is None:
        return Format.jsonl if as_json else style or Format.table
    if (ending := Path(output).suffix.lower()) not in _ENDINGS:
        raise GallaeValueError(
            f"{output} has an ending that names no format. "
            "Use .jsonl, .conllu, .html or .txt, or give --format."
        )
    return _ENDINGS[ending]


def _analysed(
    analyzer: "Analyzer", data: str, columns: list[str] | None, options: dict[str, Any]
) -> Rows:
    """Each text's number and document. A file that can't be read fails before any output."""
    from gallae.files.tables.documents import stream_documents

    def texts() -> Iterator[str]:
        noted = 0
        for batch in stream_documents(data, columns, labelled=False, **options):
            for line in batch.notes[noted:]:
                note(line)
            noted = len(batch.notes)
            yield from batch.texts

    stream = texts()
    if (first := next(stream, None)) is None:
        raise GallaeValueError(f"{data} has no texts. Give a file that has rows of text.")
    return enumerate(analyzer._stream(chain([first], stream)), 1)


def _print(rows: Rows, style: Format) -> None:
    from gallae.analysis.formats import conllu, html_page

    if style is Format.html:
        sys.stdout.writelines(html_page(rows))
        return
    for number, document in rows:
        if style is Format.jsonl:
            line = json.dumps(document.to_dict(), ensure_ascii=False)
            print(_UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", line))
        elif style is Format.conllu:
            sys.stdout.write(conllu(document, str(number)))
        else:
            _print_tables(number, document)


def _print_tables(number: int, document: "Document") -> None:
    from gallae.analysis.formats import one_line

    if not document.sentences:
        say(f"Text {number} is empty.\n")
    for count, sentence in enumerate(document.sentences, 1):
        say(f"Text {number}, sentence {count} ({sentence.language}): {one_line(sentence.text)}\n")
        say_table(
            ["start", "end", "form", "stem", "lemma", "pos", "tag"],
            [[t.start, t.end, t.form, t.stem, t.lemma, t.pos, t.tag] for t in sentence.tokens],
        )
        entities = [f"{one_line(entity.text)} ({entity.label})" for entity in sentence.entities]
        phrases = [one_line(phrase.text) for phrase in sentence.noun_phrases]
        say(f"\nEntities: {' | '.join(entities) or 'none'}")
        say(f"Noun phrases: {' | '.join(phrases) or 'none'}\n")
