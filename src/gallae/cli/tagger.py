"""``gallae tagger``: train a sequence tagger, score it, run it, and read its rules."""

import sys
from contextlib import suppress
from typing import Annotated, Any

import typer

from gallae.cli.app import JsonFlag, Seed, Threads, new_app
from gallae.cli.console import note, say, say_json, say_table
from gallae.cli.inputs import Encoding
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, joined

app = new_app()

Model = Annotated[str, typer.Argument(metavar="MODEL", help=Message("A tagger's file."))]
Tagged = Annotated[
    str,
    typer.Argument(
        metavar="CORPUS", help=Message("CoNLL-U, a token a line in columns, or word/TAG lines.")
    ),
]
Format = Annotated[
    str | None,
    typer.Option(
        "--format", metavar="NAME", help=Message("conllu, columns or slash. Default: detected.")
    ),
]
Column = Annotated[
    str | None,
    typer.Option(
        "--column",
        metavar="COL",
        help=Message(
            "Where the tags are: upos, xpos, feats or deprel, or a column's number from 1."
        ),
    ),
]
_METHODS = Message("crf, hmm, maxent, svm, tree, brill, window, sentence, rnn or bilstm-cnn-crf.")
_OVERALL = {
    "sentences": Message("sentences"),
    "tokens": Message("tokens"),
    "accuracy": Message("accuracy"),
    "unknown_tokens": Message("unknown tokens"),
    "unknown_accuracy": Message("unknown accuracy"),
}
_SPANS = {
    "precision": Message("precision"),
    "recall": Message("recall"),
    "f1": "f1",
    "support": Message("support"),
}


@app.command(help=Message("Train a tagger on a tagged corpus."))
def train(
    corpus: Tagged,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="MODEL", help=Message("The tagger's file."))
    ],
    method: Annotated[str, typer.Option(metavar="NAME", help=_METHODS)] = "crf",
    pairs: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help=Message("One of the method's settings.")),
    ] = None,
    dev: Annotated[
        str | None,
        typer.Option(metavar="CORPUS", help=Message("What a neural method scores to stop early.")),
    ] = None,
    vectors: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help=Message("Word vectors: builtin, or a text file of them.")
        ),
    ] = None,
    layout: Format = None,
    column: Column = None,
    encoding: Encoding = None,
    seed: Seed = 0,
    threads: Threads = None,
    as_json: JsonFlag = False,
) -> None:
    from gallae.jobs.tagging import CorpusFile, train_on_file
    from gallae.runtime.threads import limit_threads

    source, settings = (
        CorpusFile(corpus, layout, column, encoding),
        dict(map(_setting, pairs or [])),
    )
    with limit_threads(threads):
        facts = train_on_file(source, output, method, settings, dev=dev, vectors=vectors, seed=seed)
    if as_json:
        say_json(facts)
        return
    say(
        Message(
            "Learnt {tags} tags from {tokens:,} tokens by {method}: {output}",
            tags=len(facts["tags"]),
            tokens=facts["tokens"],
            method=method,
            output=output,
        )
    )


@app.command(
    help=Message("Give accuracy, accuracy on unknown words, and span F1 for tags that mark spans.")
)
def evaluate(
    model: Model,
    corpus: Tagged,
    layout: Format = None,
    column: Column = None,
    encoding: Encoding = None,
    threads: Threads = None,
    as_json: JsonFlag = False,
) -> None:
    from gallae.jobs.tagging import CorpusFile, evaluate_on_file
    from gallae.runtime.threads import limit_threads

    with limit_threads(threads):
        scores = evaluate_on_file(model, CorpusFile(corpus, layout, column, encoding))
    if as_json:
        say_json(scores)
        return
    say_table([*_OVERALL.values()], [[scores[name] for name in _OVERALL]])
    if "span_types" in scores:
        kinds = [[kind, *map(row.get, _SPANS)] for kind, row in scores["span_types"].items()]
        total = [Message("all"), *(scores[f"span_{name}"] for name in _SPANS)]
        say()
        say_table([Message("spans"), *_SPANS.values()], [*kinds, total])


@app.command(help=Message("Write a corpus again with the tagger's tags."))
def tag(
    model: Model,
    corpus: Annotated[
        str,
        typer.Argument(
            metavar="CORPUS", help=Message("A corpus, or a sentence a line; - is standard input.")
        ),
    ],
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="OUT", help=Message("Default: standard output.")),
    ] = None,
    layout: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="NAME",
            help=Message("conllu, columns, slash or text. Default: detected."),
        ),
    ] = None,
    encoding: Encoding = None,
    threads: Threads = None,
    as_json: JsonFlag = False,
) -> None:
    from gallae.jobs.tagging import CorpusFile, tag_file
    from gallae.runtime.threads import limit_threads

    with limit_threads(threads):
        lines = tag_file(model, CorpusFile(corpus, layout, None, encoding), output, as_json)
    if output is None and sys.stdout.isatty():
        say("\n".join(lines).expandtabs())
    elif output is None:
        print("\n".join(lines))


@app.command(help=Message("Print a brill tagger's rules, in the order in which they apply."))
def rules(model: Model, as_json: JsonFlag = False) -> None:
    from gallae.jobs.tagging import brill_rules

    learnt = brill_rules(model)
    if as_json:
        say_json(learnt)
    elif learnt:
        say(joined(learnt, "\n"))
    else:
        note(
            Message(
                "{model} has no rules: none mended enough tags. Train on more, or lower min_gain.",
                model=model,
            )
        )


def _setting(pair: str) -> tuple[str, Any]:
    name, equals, text = (part.strip() for part in pair.partition("="))
    if not (name and equals and text):
        raise GallaeValueError(
            Message("--set {pair!r} is not KEY=VALUE. Write it as in --set epochs=10.", pair=pair)
        )
    for number in (int, float):
        with suppress(ValueError):
            return name, number(text)
    return name, text
