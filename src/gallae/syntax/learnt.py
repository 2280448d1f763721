"""A grammar learnt from a treebank, and the search for a sentence's best tree."""

import math
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from gallae.runtime.errors import GallaeValueError
from gallae.syntax.lexicon import Lexicon
from gallae.syntax.limits import checked_words
from gallae.syntax.partial import fewest_spans
from gallae.syntax.recursion import Call, run
from gallae.syntax.tree import PARTIAL, Tree
from gallae.syntax.viterbi import cell, fill_cell, fill_cells

START = 0
_MAX_CHART_BYTES = 2 << 30


class LearntGrammar:
    """Binary and unary rules over numbered symbols, of which 0 is the start.

    ``labels`` holds what each symbol prints as. A symbol that binarising made has the empty label.
    ``rules`` has rows of parent, left child and right child, which is -1 in a unary rule.
    """

    def __init__(
        self, labels: Sequence[str], rules: np.ndarray, probabilities: np.ndarray, lexicon: Lexicon
    ) -> None:
        unary = rules[:, 2] < 0
        order = np.lexsort((rules[:, 1], unary))
        self.labels = list(labels)
        self.rules = rules[order].astype(np.int32)
        self.probabilities = probabilities[order]
        self.lexicon = lexicon
        lefts = self.rules[: np.count_nonzero(~unary), 1]
        self._tables = (
            self.rules,
            -np.log(self.probabilities).astype(np.float32),
            np.searchsorted(lefts, np.arange(len(labels) + 1)),
            np.unique(lefts),
        )

    def __contains__(self, word: str) -> bool:
        return unicodedata.normalize("NFC", word) in self.lexicon

    def best(self, tokens: Iterable[str]) -> Tree:
        """The most probable tree, or else the largest phrases under the label ``PARTIAL``."""
        tree = self.best_rooted(checked_words(tokens))
        if tree.label != PARTIAL and len(tree.children) == 1:
            (top,) = tree.children
            assert isinstance(top, Tree)
            return Tree(top.label, top.children, tree.probability)
        return tree

    def best_rooted(self, words: Sequence[str], tags: Sequence[str] | None = None) -> Tree:
        """The best tree under its start symbol, keeping to ``tags`` where the grammar has them."""
        if not words:
            raise GallaeValueError("The sentence is empty. Give at least one word.")
        shape = (len(words) * (len(words) + 1) // 2, len(self.labels))
        if 4 * math.prod(shape) > _MAX_CHART_BYTES:
            raise GallaeValueError(
                f"{len(words)} words and {len(self.labels):,} symbols need a chart past the limit "
                f"of {_MAX_CHART_BYTES >> 30} GiB. Split the sentence into shorter ones."
            )
        leaves = self.leaf_costs(words, tags)
        chart = np.empty(shape, np.float32)
        back = np.empty((len(self.labels), 2), np.int32)
        fill_cells(chart, leaves, *self._tables, back)

        def build(symbol: int, start: int, end: int, filled: bool = False) -> Call[list[Tree]]:
            # Filling the tree's few cells again costs less than keeping pointers for every cell.
            if not filled:
                fill_cell(chart, start, end, leaves, *self._tables, back)
            rule, split = back[symbol].tolist()
            if rule < 0:
                return [Tree(tags[start] if tags else self.labels[symbol], [words[start]])]
            _, left, right = self.rules[rule].tolist()
            if right < 0:
                children = yield build(left, start, end, filled=True)
            else:
                children = (yield build(left, start, split)) + (yield build(right, split, end))
            return [Tree(self.labels[symbol], children)] if self.labels[symbol] else children

        if (cost := float(chart[cell(0, len(words)), START])) < math.inf:
            (tree,) = run(build(START, 0, len(words)))
            tree.probability = math.exp(-cost)
            return tree
        phrases = self._largest_phrases(chart, len(words))
        return Tree(PARTIAL, [tree for phrase in phrases for tree in run(build(*phrase))])

    def leaf_costs(self, words: Sequence[str], tags: Sequence[str] | None = None) -> np.ndarray:
        """-log P(word | symbol), by word and symbol."""
        leaves = np.full((len(words), len(self.labels)), np.inf, np.float32)
        for position, word in enumerate(words):
            leaves[position, self.lexicon.symbols] = self.lexicon.costs(
                unicodedata.normalize("NFC", word), tags[position] if tags else None
            )
        return leaves

    def _largest_phrases(self, chart: np.ndarray, length: int) -> list[tuple[int, int, int]]:
        # A rare symbol has few rules, and so cheap ones: weigh each by how many rules use it.
        uses = np.bincount(self.rules[:, 1:][self.rules[:, 1:] >= 0], minlength=len(self.labels))
        prior = -np.log((uses + 1) / (uses + 1).sum())
        prior[[START, *(symbol for symbol, label in enumerate(self.labels) if not label)]] = np.inf
        symbols, costs = {}, {}
        for end in range(1, length + 1):
            for start in range(end):
                row = chart[cell(start, end)] + prior
                if row[symbol := int(row.argmin())] < np.inf:
                    symbols[start, end], costs[start, end] = symbol, float(row[symbol])
        return [(symbols[span], *span) for span in fewest_spans(costs, length)]
