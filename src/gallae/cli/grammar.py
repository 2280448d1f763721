"""``gallae grammar``: learn a grammar from a treebank, and score it."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from gallae.cli.app import JsonFlag, Threads, new_app
from gallae.cli.console import say, say_json, say_table
from gallae.runtime.messages import Message
from gallae.syntax.tree import MAX_WORDS

app = new_app()

Treebanks = Annotated[
    list[Path], typer.Argument(metavar="TREEBANK...", help=Message("Files of bracketed trees."))
]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help=Message("The treebank's encoding."))
]
_HEADER = [
    Message("precision"),
    Message("recall"),
    "f1",
    Message("tag accuracy"),
    Message("sentences"),
    Message("partial"),
    Message("skipped"),
]


@app.command(help=Message("Learn a probabilistic grammar from bracketed trees."))
def train(
    treebanks: Treebanks,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="GRAMMAR", help=Message("The grammar's file."))
    ],
    encoding: Encoding = None,
    as_json: JsonFlag = False,
) -> None:
    from gallae.jobs.parsing import train_grammar

    sizes = train_grammar(treebanks, output, encoding)
    if as_json:
        say_json(sizes)
    else:
        say(
            Message(
                "Learnt {rules:,} rules and {words:,} words from {trees:,} trees: {output}",
                output=output,
                **sizes,
            )
        )


@app.command(help=Message("Give labelled bracket precision, recall and F1."))
def evaluate(
    grammar: Annotated[
        Path, typer.Argument(help=Message("A grammar that `gallae grammar train` saved."))
    ],
    treebanks: Treebanks,
    gold_tags: Annotated[
        bool, typer.Option("--gold-tags", help=Message("Give the parser the treebank's tags."))
    ] = False,
    max_words: Annotated[
        int, typer.Option(min=1, max=MAX_WORDS, metavar="N", help=Message("Skip longer sentences."))
    ] = MAX_WORDS,
    encoding: Encoding = None,
    threads: Threads = None,
    as_json: JsonFlag = False,
) -> None:
    from gallae.jobs.parsing import score_grammar
    from gallae.runtime.threads import limit_threads

    with limit_threads(threads):
        scores = asdict(score_grammar(grammar, treebanks, gold_tags, max_words, encoding))
    if as_json:
        say_json(scores)
    else:
        say_table(_HEADER, [list(scores.values())])
