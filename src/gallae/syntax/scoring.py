"""Labelled bracket scores, by the conventions of EVALB with Collins's parameters."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, count

from gallae.runtime.errors import GallaeValueError
from gallae.runtime.threads import parallel_map
from gallae.syntax.learnt import LearntGrammar
from gallae.syntax.limits import MAX_WORDS
from gallae.syntax.tree import PARTIAL, Tree

_PUNCTUATION = {",", ":", ".", "``", "''"}
_SAME = {"PRT": "ADVP"}

Bracket = tuple[str, int, int]


@dataclass(frozen=True)
class Scores:
    precision: float
    recall: float
    f1: float
    tag_accuracy: float
    sentences: int
    partial: int
    skipped: int


def brackets(tree: Tree, gold_tags: Sequence[str]) -> Counter[Bracket]:
    """The phrases below the root, with spans that don't count punctuation."""
    position = [0, *accumulate(tag not in _PUNCTUATION for tag in gold_tags)]
    words = count()
    found: Counter[Bracket] = Counter()

    def word(_: str) -> tuple[int, int]:
        number = next(words)
        return position[number], position[number + 1]

    def phrase(node: Tree, spans: list[tuple[int, int]]) -> tuple[int, int]:
        start, end = spans[0][0], spans[-1][1]
        if node is not tree and node.word is None and start < end:
            found[_SAME.get(node.label, node.label), start, end] += 1
        return start, end

    tree.fold(word, phrase)
    return found


def score_trees(gold: Sequence[Tree], parsed: Sequence[Tree], skipped: int = 0) -> Scores:
    """Compare trees that have the same words, each under a root that is not scored."""
    matched = wanted = given = right_tags = words = 0
    for truth, guess in zip(gold, parsed, strict=True):
        tags = truth.tags()
        expected, found = brackets(truth, tags), brackets(guess, tags)
        matched += (expected & found).total()
        wanted += expected.total()
        given += found.total()
        right_tags += sum(a == b for a, b in zip(tags, guess.tags(), strict=True))
        words += len(tags)
    return Scores(
        precision=matched / max(given, 1),
        recall=matched / max(wanted, 1),
        f1=2 * matched / max(given + wanted, 1),
        tag_accuracy=right_tags / words,
        sentences=len(gold),
        partial=sum(tree.label == PARTIAL for tree in parsed),
        skipped=skipped,
    )


def evaluate_grammar(
    grammar: LearntGrammar, trees: Sequence[Tree], gold_tags: bool, max_words: int = MAX_WORDS
) -> Scores:
    """Parse the sentences of up to ``max_words`` words. One with a partial parse still counts."""
    gold = [tree for tree in trees if len(tree.leaves()) <= max_words]
    if not gold:
        raise GallaeValueError(
            f"Every sentence is longer than the limit of {max_words} words. "
            "Raise --max-words, or give shorter sentences."
        )
    parsed = parallel_map(
        lambda tree: grammar.best_rooted(tree.leaves(), tree.tags() if gold_tags else None), gold
    )
    return score_trees(gold, parsed, skipped=len(trees) - len(gold))
