"""gallae analyze: sentences, tokens, entities and noun phrases."""

import io
import sys
from contextlib import redirect_stdout
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gallae.cli.app import JsonFlag, Threads, new_app
from gallae.cli.console import say, say_table
from gallae.cli.inputs import Encoding, OptionalData, Separator, Sheet, Text
from gallae.runtime.messages import Message

if TYPE_CHECKING:
    from gallae.analysis.document import Document

app = new_app()


_HEADER = [
    Message("start"),
    Message("end"),
    Message("form"),
    Message("stem"),
    Message("lemma"),
    Message("pos"),
    Message("tag"),
]


class Format(StrEnum):
    table = "table"
    jsonl = "jsonl"
    conllu = "conllu"
    html = "html"


def _file(name: str, purpose: str) -> Any:
    return typer.Option(name, metavar="FILE", help=purpose)


@app.command()
def analyze(
    data: OptionalData = None,
    said: Annotated[
        str | None, typer.Option("--say", metavar="TEXT", help=Message("One text to analyse."))
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(
            "-o", "--output", metavar="OUT", help=Message("A .jsonl, .conllu, .html or .txt file.")
        ),
    ] = None,
    style: Annotated[
        Format | None,
        typer.Option("--format", help=Message("Default: by the ending of OUT, or table.")),
    ] = None,
    as_json: JsonFlag = False,
    tokenizer: Annotated[
        str, typer.Option(metavar="NAME", help=Message("default, whitespace or letters."))
    ] = "default",
    user_words: Annotated[
        str | None, _file("--user-words", Message("A Korean user dictionary."))
    ] = None,
    rules: Annotated[
        str | None, _file("--rules", Message("Name lists and patterns, in TOML."))
    ] = None,
    entity_tagger: Annotated[
        str | None, _file("--entity-tagger", Message("Your entity tagger."))
    ] = None,
    phrase_tagger: Annotated[
        str | None, _file("--phrase-tagger", Message("Your NP tagger."))
    ] = None,
    only_own: Annotated[
        bool, typer.Option("--no-builtin-entities", help=Message("Find only your own entities."))
    ] = False,
    text: Text = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    separator: Separator = None,
    threads: Threads = None,
) -> None:
    from gallae.jobs.analyzing import analyze_source, choose_format, formatted, write_lines
    from gallae.runtime.threads import limit_threads

    format = choose_format(style, as_json, output)
    settings = {
        "tokenizer": tokenizer,
        "user_words": user_words,
        "rules": rules,
        "entity_tagger": entity_tagger,
        "phrase_tagger": phrase_tagger,
        "builtin_entities": not only_own,
    }
    reading = {"text": text, "sheet": sheet, "encoding": encoding, "separator": separator}
    with limit_threads(threads):
        pieces = formatted(analyze_source(data, said, settings, reading, output), format, _tables)
        if output is None:
            sys.stdout.writelines(pieces)
        else:
            write_lines(output, pieces)


def _tables(number: int, document: "Document") -> str:
    from gallae.analysis.formats import one_line

    with redirect_stdout(io.StringIO()) as page:
        if not document.sentences:
            say(Message("Text {number} is empty.", number=number))
            say()
        for count, sentence in enumerate(document.sentences, 1):
            place = {"number": number, "count": count, "language": sentence.language}
            heading = Message(
                "Text {number}, sentence {count} ({language}): {text}",
                **place,
                text=one_line(sentence.text),
            )
            say(heading)
            say()
            tokens = sentence.tokens
            say_table(
                _HEADER, [[t.start, t.end, t.form, t.stem, t.lemma, t.pos, t.tag] for t in tokens]
            )
            entities = " | ".join(f"{one_line(e.text)} ({e.label})" for e in sentence.entities)
            phrases = " | ".join(one_line(phrase.text) for phrase in sentence.noun_phrases)
            say()
            say(Message("Entities: {found}", found=entities or Message("none")))
            say(Message("Noun phrases: {found}", found=phrases or Message("none")))
            say()
    return page.getvalue()
