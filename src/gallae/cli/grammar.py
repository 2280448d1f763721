"""``gallae grammar``: learn a grammar from a treebank, and score it."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from gallae.cli.app import JsonFlag, Threads, new_app
from gallae.cli.console import note, say, say_json, say_table
from gallae.files.atomic import check_output
from gallae.files.decoding import read_text
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.threads import limit_threads
from gallae.syntax.grammar import is_archive
from gallae.syntax.tree import MAX_WORDS, Tree
from gallae.syntax.treebank import read_trees
from gallae.syntax.treebank_grammar import (
    evaluate_grammar,
    learn_grammar,
    load_grammar,
    save_grammar,
)

app = new_app()
app.info.help = "Learn a grammar from a treebank, and evaluate it."

Treebanks = Annotated[
    list[Path], typer.Argument(metavar="TREEBANK...", help="Files of bracketed trees.")
]
Encoding = Annotated[str | None, typer.Option(help="The treebank's encoding.")]


@app.command()
def train(
    treebanks: Treebanks,
    output: Annotated[Path, typer.Option("--output", "-o", help="The grammar's file.")],
    encoding: Encoding = None,
    as_json: JsonFlag = False,
) -> None:
    """Learn a probabilistic grammar from bracketed trees."""
    check_output(output, treebanks)
    trees = _read(treebanks, encoding)
    grammar = learn_grammar(trees)
    save_grammar(grammar, output)
    rules, words = len(grammar.rules), len(grammar.lexicon.words)
    if as_json:
        say_json({"trees": len(trees), "rules": rules, "words": words})
    else:
        say(f"Learnt {rules:,} rules and {words:,} words from {len(trees):,} trees: {output}")


@app.command()
def evaluate(
    grammar: Annotated[Path, typer.Argument(help="A grammar that `gallae grammar train` saved.")],
    treebanks: Treebanks,
    gold_tags: Annotated[
        bool, typer.Option("--gold-tags", help="Give the parser the treebank's tags.")
    ] = False,
    max_words: Annotated[
        int, typer.Option(min=1, max=MAX_WORDS, help="Skip longer sentences.")
    ] = MAX_WORDS,
    encoding: Encoding = None,
    threads: Threads = None,
    as_json: JsonFlag = False,
) -> None:
    """Give labelled bracket precision, recall and F1."""
    if not is_archive(grammar):
        raise GallaeValueError(
            f"{grammar} is not a learnt grammar. "
            "Give a file that `gallae grammar train` saved, and then the treebank."
        )
    learnt, trees = load_grammar(grammar), _read(treebanks, encoding)
    with limit_threads(threads):
        scores = evaluate_grammar(learnt, trees, gold_tags, max_words)
    if scores.skipped:
        note(f"Sentences skipped for having more than {max_words} words: {scores.skipped:,}")
    if as_json:
        say_json(asdict(scores))
    else:
        say_table([name.replace("_", " ") for name in vars(scores)], [list(vars(scores).values())])


def _read(paths: list[Path], encoding: str | None) -> list[Tree]:
    trees = []
    for path in paths:
        if is_archive(path):
            raise GallaeValueError(f"{path} is a zip file. Give a text file of bracketed trees.")
        trees += read_trees(read_text(path, encoding), str(path))
    return trees
