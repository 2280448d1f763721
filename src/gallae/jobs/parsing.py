"""Parse a sentence with any kind of grammar, and learn and score a grammar on treebanks."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from gallae.files.atomic import atomic_write, check_output
from gallae.files.decoding import read_text
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.reporter import note
from gallae.syntax.chart import Failure, ParseStep
from gallae.syntax.forest import Ambiguity
from gallae.syntax.grammar import Grammar, is_archive, split_sentence
from gallae.syntax.readings import SentenceReading
from gallae.syntax.tree import PARTIAL, Tree, to_svg
from gallae.syntax.treebank import BracketScores, read_trees

_TREES = 10


@dataclass(frozen=True)
class ParseResult:
    """``count`` is the number of full trees. A bundled grammar's ``readings`` lead ``trees``."""

    tokens: Sequence[str]
    count: int
    trees: list[Tree]
    partial: bool = False
    cyclic: bool = False
    ambiguities: list[Ambiguity] = field(default_factory=list)
    failure: Failure | None = None
    readings: list[SentenceReading] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "trees": [tree.to_dict() for tree in self.trees],
            "ambiguities": [asdict(ambiguity) for ambiguity in self.ambiguities],
            "failure": self.failure and vars(self.failure),
            "readings": [list(reading.differences) for reading in self.readings],
        }


def parse_sentence(
    sentence: str,
    grammar: Path | None = None,
    *,
    direction: str | None = None,
    search: str | None = None,
    trace: Callable[[ParseStep], object] | None = None,
    max_trees: int | None = None,
    encoding: str | None = None,
    svg: Path | None = None,
) -> ParseResult:
    """Parse with the ``grammar`` in a file, or else with the bundled one for the language."""
    if svg:
        from gallae.jobs.outputs import check_text_output

        check_text_output(svg, [grammar], ".svg")
    given = {"direction": direction, "search": search, "trace": trace}
    strategy: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if grammar is None:
        result = _with_bundled(sentence, strategy, max_trees)
    else:
        most = _TREES if max_trees is None else max_trees
        result = _with_own(sentence, Grammar.from_file(grammar, encoding), strategy, most)
    if svg and result.trees:
        with atomic_write(svg) as temporary:
            temporary.write_text(to_svg(result.trees), encoding="utf-8")
    elif svg:
        note(Message("There is no tree to draw, so {svg} is not written.", svg=svg))
    return result


def _with_bundled(sentence: str, strategy: dict[str, Any], most: int | None) -> ParseResult:
    from gallae.analysis.parsing import Strategy, parse_text

    parsed = parse_text(sentence, Strategy(**strategy))
    if parsed.forest is None:
        return ParseResult(parsed.words, 0, [parsed.best][:most], partial=True)
    first = [reading.tree for reading in parsed.readings]
    rest = (tree for tree in parsed.forest if tree not in first)
    return ParseResult(
        parsed.words,
        parsed.forest.count(),
        first if most is None else list(islice(chain(first, rest), most)),
        ambiguities=parsed.ambiguities,
        readings=parsed.readings[:most],
    )


def _with_own(sentence: str, grammar: Grammar, strategy: dict[str, Any], most: int) -> ParseResult:
    words = split_sentence(sentence, grammar)
    if not grammar.learnt:
        forest = grammar.parse(words, **strategy)
        count, trees = forest.count(), list(islice(forest, most))
        return ParseResult(
            words, count, trees, False, forest.cyclic, forest.ambiguities, forest.failure
        )
    if strategy:
        raise GallaeValueError(
            Message(
                "--{flag} applies to written rules. A learnt grammar has one parser, which finds "
                "the best tree. Leave the option out.",
                flag=next(iter(strategy)),
            )
        )
    tree = grammar.best(words)
    partial = tree.label == PARTIAL
    return ParseResult(words, 0 if partial else 1, [tree][:most], partial)


def train_grammar(treebanks: list[Path], output: Path, encoding: str | None) -> dict[str, int]:
    """Learn a grammar, save it, and give how many trees, rules and words it has."""
    from gallae.jobs.outputs import check_model_output
    from gallae.syntax.treebank_grammar import learn_grammar, save_grammar

    check_output(output, treebanks)
    check_model_output(output, ".grammar")
    trees = _read(treebanks, encoding)
    grammar = learn_grammar(trees)
    save_grammar(grammar, output)
    return {"trees": len(trees), "rules": len(grammar.rules), "words": len(grammar.lexicon.words)}


def score_grammar(
    grammar: Path, treebanks: list[Path], gold_tags: bool, max_words: int, encoding: str | None
) -> BracketScores:
    from gallae.syntax.treebank_grammar import evaluate_grammar, load_grammar

    if not is_archive(grammar):
        raise GallaeValueError(
            Message(
                "{grammar} is not a learnt grammar. "
                "Give a file that `gallae grammar train` saved, and then the treebank.",
                grammar=grammar,
            )
        )
    scores = evaluate_grammar(
        load_grammar(grammar), _read(treebanks, encoding), gold_tags, max_words
    )
    if scores.skipped:
        note(
            Message(
                "Sentences skipped for having more than {words} words: {skipped:,}",
                words=max_words,
                skipped=scores.skipped,
            )
        )
    return scores


def _read(paths: list[Path], encoding: str | None) -> list[Tree]:
    trees = []
    for path in paths:
        if is_archive(path):
            raise GallaeValueError(
                Message("{path} is a zip file. Give a text file of bracketed trees.", path=path)
            )
        trees += read_trees(read_text(path, encoding), str(path))
    return trees
