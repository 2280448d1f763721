"""``gallae parse``: the trees of one sentence."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from gallae.cli.app import JsonFlag, new_app
from gallae.cli.console import note, say, say_json
from gallae.files.atomic import atomic_write, check_output
from gallae.runtime.errors import GallaeValueError
from gallae.syntax.chart import Failure, ParseStep
from gallae.syntax.forest import Ambiguity, Forest
from gallae.syntax.grammar import Grammar, split_sentence
from gallae.syntax.tree import PARTIAL, Tree, to_svg

app = new_app()

_AMBIGUITIES_SHOWN = 10
_MAX_TREES = 10_000


@dataclass
class _Result:
    tokens: Sequence[str]
    count: int
    trees: list[Tree]
    partial: bool = False
    cyclic: bool = False
    ambiguities: list[Ambiguity] = field(default_factory=list)
    failure: Failure | None = None


@app.command()
def parse(
    sentence: Annotated[str, typer.Argument(help="One sentence, in quotes.")],
    grammar: Annotated[
        Path | None,
        typer.Option(help="Rules in NLTK's format, or a learnt grammar. Default: a bundled one."),
    ] = None,
    direction: Annotated[str | None, typer.Option(help="top-down (default) or bottom-up.")] = None,
    search: Annotated[
        str | None, typer.Option(help="depth-first (default) or breadth-first.")
    ] = None,
    trace: Annotated[bool, typer.Option("--trace", help="Show each step of the parser.")] = False,
    max_trees: Annotated[int, typer.Option(min=0, max=_MAX_TREES, help="Trees to give.")] = 10,
    brackets: Annotated[
        bool, typer.Option("--brackets", help="Print bracketed lists in place of drawings.")
    ] = False,
    svg: Annotated[Path | None, typer.Option(help="Also draw the trees in this SVG file.")] = None,
    encoding: Annotated[str | None, typer.Option(help="The grammar file's encoding.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Parse a sentence into trees."""
    if svg:
        check_output(svg, [grammar])
    steps: list[ParseStep] = []
    record = (steps.append if as_json else lambda step: say(str(step))) if trace else None
    given = {"direction": direction, "search": search, "trace": record}
    strategy: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if grammar is None:
        result = _with_bundled(sentence, strategy, max_trees)
    else:
        result = _with_own(sentence, Grammar.from_file(grammar, encoding), strategy, max_trees)
    if svg and result.trees:
        with atomic_write(svg) as temporary:
            temporary.write_text(to_svg(result.trees), encoding="utf-8")
    elif svg:
        note(f"There is no tree to draw, so {svg} is not written.")
    if as_json:
        say_json(_plain(result) | ({"trace": [s._asdict() for s in steps]} if trace else {}))
    else:
        _show(result, brackets)


def _with_bundled(sentence: str, strategy: dict[str, Any], max_trees: int) -> _Result:
    from gallae.analysis.parsing import parse_text

    words, forest, partial = parse_text(sentence, **strategy)
    if partial is not None:
        return _Result(words, 0, [partial][:max_trees], partial=True)
    return _of_forest(words, forest, max_trees)


def _with_own(sentence: str, grammar: Grammar, strategy: dict[str, Any], max_trees: int) -> _Result:
    words = split_sentence(sentence, grammar)
    if not grammar.learnt:
        return _of_forest(words, grammar.parse(words, **strategy), max_trees)
    if strategy:
        raise GallaeValueError(
            f"--{next(iter(strategy))} applies to written rules. A learnt grammar has one parser, "
            "which finds the best tree. Leave the option out."
        )
    tree = grammar.best(words)
    partial = tree.label == PARTIAL
    return _Result(words, 0 if partial else 1, [tree][:max_trees], partial)


def _of_forest(words: Sequence[str], forest: Forest, max_trees: int) -> _Result:
    count, trees = forest.count(), list(islice(forest, max_trees))
    return _Result(words, count, trees, False, forest.cyclic, forest.ambiguities, forest.failure)


def _plain(result: _Result) -> dict[str, Any]:
    return vars(result) | {
        "trees": [tree.to_dict() for tree in result.trees],
        "ambiguities": [asdict(ambiguity) for ambiguity in result.ambiguities],
        "failure": result.failure and asdict(result.failure),
    }


def _show(result: _Result, brackets: bool) -> None:
    say(_summary(result))
    width = shutil.get_terminal_size().columns
    for number, tree in enumerate(result.trees, 1):
        if brackets:
            say(str(tree))
            continue
        say()
        if result.count > 1:
            odds = f", probability {tree.probability:.3g}" if tree.probability else ""
            say(f"Tree {number}{odds}")
        say(tree.draw(width))
    if result.ambiguities:
        say("\nAmbiguities")
    for ambiguity in result.ambiguities[:_AMBIGUITIES_SHOWN]:
        say(f"  {ambiguity}")
    if (more := len(result.ambiguities) - _AMBIGUITIES_SHOWN) > 0:
        say(f"  and {more:,} more, which --json lists")


def _summary(result: _Result) -> str:
    if result.failure:
        return str(result.failure)
    if result.partial:
        return "Partial parse: the grammar has no tree for the whole, so these are its phrases."
    text = f"{result.count:,} {'tree' if result.count == 1 else 'trees'}"
    if len(result.trees) < result.count:
        text += f", {len(result.trees):,} shown (see --max-trees)"
    if result.cyclic:
        text += ", not counting those that repeat a category over the same words"
    return text
