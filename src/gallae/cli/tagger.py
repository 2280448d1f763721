"""``gallae tagger``: train a sequence tagger, score it, run it, and read its rules."""

import sys
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gallae.cli.app import JsonFlag, Seed, Threads, new_app
from gallae.cli.console import note, say, say_json, say_table
from gallae.cli.inputs import Encoding
from gallae.files.atomic import atomic_write, check_output
from gallae.files.corpora.source import TaggedCorpus
from gallae.files.corpora.tagged import read_corpus, read_to_tag
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.reporter import warn

if TYPE_CHECKING:
    from gallae.tagging.tagger import Tagger

app = new_app()
app.info.help = "Train, evaluate and run sequence taggers."

Model = Annotated[str, typer.Argument(metavar="MODEL", help="A tagger's file.")]
Tagged = Annotated[
    str,
    typer.Argument(metavar="CORPUS", help="CoNLL-U, a token a line in columns, or word/TAG lines."),
]
Format = Annotated[
    str | None,
    typer.Option("--format", metavar="NAME", help="conllu, columns or slash. Default: detected."),
]
Column = Annotated[
    str | None,
    typer.Option(
        "--column",
        metavar="COL",
        help="Where the tags are: upos, xpos, feats or deprel, or a column's number from 1.",
    ),
]
_METHODS = "crf, hmm, maxent, svm, tree, brill, window, sentence, rnn or bilstm-cnn-crf."


@app.command()
def train(
    corpus: Tagged,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="MODEL", help="The tagger's file.")
    ],
    method: Annotated[str, typer.Option(metavar="NAME", help=_METHODS)] = "crf",
    pairs: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="One of the method's settings."),
    ] = None,
    dev: Annotated[
        str | None,
        typer.Option(metavar="CORPUS", help="What a neural method scores to stop early."),
    ] = None,
    vectors: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Word vectors, as text, for a neural method."),
    ] = None,
    layout: Format = None,
    column: Column = None,
    encoding: Encoding = None,
    seed: Seed = 0,
    threads: Threads = None,
    as_json: JsonFlag = False,
) -> None:
    """Train a tagger on a tagged corpus."""
    from gallae.runtime.threads import limit_threads
    from gallae.tagging.train import checked_settings, train_tagger

    check_output(output, [corpus, dev, vectors])
    settings = checked_settings(method, dict(map(_setting, pairs or [])))
    rows = read_corpus(corpus, layout, column, encoding)
    held_out = None if dev is None else read_corpus(dev, layout, column, encoding)
    sentences, tokens = len(rows.sentences), sum(map(len, rows.sentences))
    note(f"Read {corpus} as {rows.format}: {sentences:,} sentences, {tokens:,} tokens.")
    with limit_threads(threads):
        tagger = train_tagger(
            rows.sentences,
            rows.tags,
            method,
            dev=None if held_out is None else (held_out.sentences, held_out.tags),
            vectors=vectors,
            seed=seed,
            progress=note,
            **settings,
        )
    replace(tagger, source_column=column and column.lower()).save(output)
    if as_json:
        sizes = {"sentences": sentences, "tokens": tokens}
        say_json({"method": method, **sizes, "tags": tagger.tags, "settings": settings})
    else:
        say(f"Learnt {len(tagger.tags)} tags from {tokens:,} tokens by {method}: {output}")


@app.command()
def evaluate(
    model: Model,
    corpus: Tagged,
    layout: Format = None,
    column: Column = None,
    encoding: Encoding = None,
    threads: Threads = None,
    as_json: JsonFlag = False,
) -> None:
    """Give accuracy, accuracy on unknown words, and span F1 for IOB2 tags."""
    from gallae.runtime.threads import limit_threads
    from gallae.tagging.tagger import load_tagger
    from gallae.tagging.train import score_tagger

    tagger = load_tagger(model)
    rows = read_corpus(corpus, layout, column, encoding, usual_column=tagger.source_column)
    _check_tags(tagger, rows, corpus)
    with limit_threads(threads):
        scores = score_tagger(tagger, rows.sentences, rows.tags)
    if as_json:
        say_json(scores)
        return
    overall = {name: value for name, value in scores.items() if not name.startswith("span_")}
    say_table([name.replace("_", " ") for name in overall], [list(overall.values())])
    if "span_types" in scores:
        names = ["precision", "recall", "f1", "support"]
        kinds = [[kind, *map(row.get, names)] for kind, row in scores["span_types"].items()]
        say()
        say_table(["spans", *names], [*kinds, ["all", *(scores[f"span_{n}"] for n in names)]])


@app.command()
def tag(
    model: Model,
    corpus: Annotated[
        str,
        typer.Argument(
            metavar="CORPUS", help="A corpus, or a sentence a line; - is standard input."
        ),
    ],
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="OUT", help="Default: standard output.")
    ] = None,
    layout: Annotated[
        str | None,
        typer.Option(
            "--format", metavar="NAME", help="conllu, columns, slash or text. Default: detected."
        ),
    ] = None,
    encoding: Encoding = None,
    threads: Threads = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a corpus again with the tagger's tags."""
    import json

    from gallae.runtime.threads import limit_threads
    from gallae.tagging.tagger import load_tagger

    if output is not None:
        check_output(output, [model, corpus])
    tagger = load_tagger(model)
    rows = read_to_tag(
        corpus,
        set(tagger.tags),
        tagger.columns + 1,
        tagger.of_characters,
        format=layout,
        column=tagger.source_column,
        encoding=encoding,
    )
    with limit_threads(threads):
        tags = tagger.tag(rows.sentences)
    if as_json:
        pairs = zip(rows.sentences, tags, strict=True)
        lines = [json.dumps({"tokens": a, "tags": b}, ensure_ascii=False) for a, b in pairs]
    else:
        lines = list(rows.retagged(tags))
    if output is not None:
        with atomic_write(output) as temporary:
            text = "\n".join([*lines, ""])
            temporary.write_text(text, "utf-8", errors="backslashreplace", newline="\n")
        note(f"Wrote {output}.")
    elif sys.stdout.isatty():
        say("\n".join(lines).expandtabs())
    else:
        print("\n".join(lines))


@app.command()
def rules(model: Model, as_json: JsonFlag = False) -> None:
    """Print a brill tagger's rules, in the order in which they apply."""
    from gallae.tagging.tagger import load_tagger

    tagger = load_tagger(model)
    if tagger.method != "brill":
        raise GallaeValueError(
            f"{model} was trained by {tagger.method}, which learns no rules. "
            "Train one with --method brill."
        )
    if as_json:
        say_json(tagger.rules())
    elif tagger.rules():
        say("\n".join(tagger.rules()))
    else:
        note(f"{model} has no rules: none mended enough tags. Train on more, or lower min_gain.")


def _setting(pair: str) -> tuple[str, Any]:
    name, equals, text = (part.strip() for part in pair.partition("="))
    if not (name and equals and text):
        raise GallaeValueError(f"--set {pair!r} is not KEY=VALUE. Write it as in --set epochs=10.")
    for number in (int, float):
        with suppress(ValueError):
            return name, number(text)
    return name, text


def _check_tags(tagger: "Tagger", rows: TaggedCorpus, name: str) -> None:
    """A low score is otherwise the only sign of a wrong column or another tag set."""
    known = set(tagger.tags)
    strange = [tag for row in rows.tags for tag in row if tag not in known]
    if 2 * len(strange) > sum(map(len, rows.tags)):
        warn(
            f"Most tags in {name}, such as {strange[0]!r}, are not the tagger's, such as "
            f"{tagger.tags[0]!r}. Name the right column with --column."
        )
