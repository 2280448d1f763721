"""``gallae parse``: the trees of one sentence."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gallae.cli.app import JsonFlag, new_app
from gallae.cli.console import say, say_json
from gallae.runtime.messages import Message, joined
from gallae.syntax.chart import ParseStep

if TYPE_CHECKING:
    from gallae.jobs.parsing import ParseResult

app = new_app()

_AMBIGUITIES_SHOWN = 10
_MAX_TREES = 10_000


@app.command()
def parse(
    context: typer.Context,
    sentence: Annotated[
        str, typer.Argument(metavar="SENTENCE", help=Message("One sentence, in quotes."))
    ],
    grammar: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help=Message("Rules in NLTK's format, or a learnt grammar. Default: a bundled one."),
        ),
    ] = None,
    direction: Annotated[
        str | None, typer.Option(help=Message("top-down (default) or bottom-up."))
    ] = None,
    search: Annotated[
        str | None, typer.Option(help=Message("depth-first (default) or breadth-first."))
    ] = None,
    trace: Annotated[
        bool, typer.Option("--trace", help=Message("Show each step of the parser."))
    ] = False,
    max_trees: Annotated[
        int,
        typer.Option(
            min=0,
            max=_MAX_TREES,
            metavar="N",
            help=Message(
                "The most trees to give. Without this flag, a bundled grammar gives only "
                "its likely readings."
            ),
        ),
    ] = 10,
    brackets: Annotated[
        bool,
        typer.Option("--brackets", help=Message("Print bracketed lists in place of drawings.")),
    ] = False,
    svg: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=Message("Also draw the trees in this SVG file.")),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(help=Message("The grammar file's encoding."))
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    from gallae.jobs.parsing import parse_sentence

    steps: list[ParseStep] = []
    source = context.get_parameter_source("max_trees")
    result = parse_sentence(
        sentence,
        grammar,
        direction=direction,
        search=search,
        trace=(steps.append if as_json else lambda step: say(str(step))) if trace else None,
        max_trees=max_trees if source and source.name != "DEFAULT" else None,
        encoding=encoding,
        svg=svg,
    )
    if as_json:
        say_json(result.to_dict() | ({"trace": [s._asdict() for s in steps]} if trace else {}))
    else:
        _show(result, brackets)


def _show(result: "ParseResult", brackets: bool) -> None:
    say(_summary(result))
    width = shutil.get_terminal_size().columns
    for number, tree in enumerate(result.trees, 1):
        if brackets:
            say(str(tree))
            continue
        say()
        if number <= len(result.readings) and (said := result.readings[number - 1].differences):
            say(
                Message(
                    "Reading {number}: {differences}", number=number, differences=joined(said, "; ")
                )
            )
        elif result.count > 1 and tree.probability:
            say(
                Message(
                    "Tree {number}, probability {odds:.3g}", number=number, odds=tree.probability
                )
            )
        elif result.count > 1:
            say(Message("Tree {number}", number=number))
        say(tree.draw(width))
    if result.ambiguities:
        say()
        say(Message("Ambiguities"))
    for ambiguity in result.ambiguities[:_AMBIGUITIES_SHOWN]:
        say(joined([" ", ambiguity.describe()]))
    if (more := len(result.ambiguities) - _AMBIGUITIES_SHOWN) > 0:
        say(joined([" ", Message("and {more:,} more, which --json lists", more=more)]))


def _summary(result: "ParseResult") -> str:
    if result.failure:
        return result.failure.message
    if result.partial:
        return Message(
            "Partial parse: the grammar has no tree for the whole, so these are its phrases."
        )
    parts, shown = [Message("{count:,} {count:tree|trees}", count=result.count)], len(result.trees)
    if 0 < len(result.readings) == shown < result.count:
        parts.append(
            Message("with {shown} likely {shown:reading|readings} (see --max-trees)", shown=shown)
        )
    elif shown < result.count:
        parts.append(Message("{shown:,} shown (see --max-trees)", shown=shown))
    if result.cyclic:
        parts.append(Message("not counting those that repeat a category over the same words"))
    return joined(parts, ", ")
