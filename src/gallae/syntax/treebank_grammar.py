"""A grammar learnt from a treebank by counting: its lexicon, its best tree and its file."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gallae.files.archive import read_archive, write_archive
from gallae.files.atomic import PathLike
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.threads import parallel_map
from gallae.syntax.tree import MAX_WORDS, PARTIAL, Call, Tree, checked_words, fewest_spans, run
from gallae.syntax.treebank import ROOT, BracketScores, score_trees
from gallae.syntax.viterbi import cell, fill_cell, fill_cells

# Words seen this rarely show how unseen words behave.
_RARE = 3
# Each is the number of observations that a coarser estimate is worth.
_CLASS_PRIOR, _WORD_PRIOR, _PARENT_PRIOR = 4.0, 0.3, 2.0
_NEGLIGIBLE = 1e-4


def word_classes(word: str) -> list[tuple[str, str]]:
    """Ever narrower classes: the word's shape, then the shape with each of its endings.

    Saved grammars hold counts of whole words only, so these may change between releases.
    """
    tests = (
        word[:1].isupper(),
        word.isupper(),
        any(map(str.isdigit, word)),
        any(map(str.isalpha, word)),
        "-" in word,
        word.isascii(),
    )
    shape = "".join("01"[test] for test in tests)
    return [(shape, word[len(word) - size :].lower()) for size in range(min(4, len(word) + 1))]


class TagLexicon:
    """Counts of words under symbols. A symbol here is a tag under one category of parent."""

    def __init__(self, labels: Sequence[str], words: Sequence[str], entries: np.ndarray) -> None:
        """``entries`` has rows of word, symbol and count, and ``labels`` each symbol's tag."""
        self.words, self.entries = list(words), entries
        self.symbols, columns = np.unique(entries[:, 1], return_inverse=True)
        tags = [labels[symbol] for symbol in self.symbols]
        self._tags = {tag: number for number, tag in enumerate(dict.fromkeys(tags))}
        self._tag_of = np.array([self._tags[tag] for tag in tags])
        self._totals = np.bincount(columns, entries[:, 2])
        self._share = self._totals / self._by_tag(self._totals)[self._tag_of]
        self._counts: dict[str, dict[int, int]] = {}
        for (word, _, count), column in zip(entries.tolist(), columns.tolist(), strict=True):
            self._counts.setdefault(words[word], {})[column] = count
        self._classes: dict[tuple[str, str], np.ndarray] = {}
        self._open = self._by_tag(self._totals) / self._totals.sum()
        for word, counts in self._counts.items():
            if sum(counts.values()) <= _RARE:
                found = self._by_tag(self._vector(word))
                self._open += found
                for name in word_classes(word):
                    self._classes[name] = self._classes.get(name, 0) + found
        self._open /= self._open.sum()

    def __contains__(self, word: str) -> bool:
        return word in self._counts

    def costs(self, word: str, tag: str | None = None) -> np.ndarray:
        """-log P(word | symbol) for each of ``symbols``. A known ``tag`` rules out the others."""
        counts = self._vector(word if word in self else word.lower())
        seen = counts.sum()
        by_tag = self._by_tag(counts)
        if tag in self._tags:
            tags = np.zeros(len(self._tags))
            tags[self._tags[tag]] = 1
        else:
            # A capitalised word that was seen only in lower case may well be a name.
            prior = _WORD_PRIOR if word in self else 1.0
            tags = (by_tag + prior * self._guess(word)) / (seen + prior)
            tags[tags < _NEGLIGIBLE * tags.max()] = 0
        parents = (counts + _PARENT_PRIOR * self._share) / (by_tag[self._tag_of] + _PARENT_PRIOR)
        # Bayes' rule turns P(symbol | word) around.
        likelihood = tags[self._tag_of] * parents * max(seen, 1) / self._totals
        with np.errstate(divide="ignore"):
            return -np.log(np.minimum(likelihood, 1))

    def _guess(self, word: str) -> np.ndarray:
        guess = self._open
        for name in word_classes(word):
            if (counts := self._classes.get(name)) is not None:
                guess = (counts + _CLASS_PRIOR * guess) / (counts.sum() + _CLASS_PRIOR)
        return guess

    def _vector(self, word: str) -> np.ndarray:
        vector = np.zeros(len(self.symbols))
        for column, count in self._counts.get(word, {}).items():
            vector[column] = count
        return vector

    def _by_tag(self, counts: np.ndarray) -> np.ndarray:
        return np.bincount(self._tag_of, counts, len(self._tags))


START = 0
_MAX_CHART_BYTES = 2 << 30


class TreebankGrammar:
    """Binary and unary rules over numbered symbols, of which 0 is the start.

    ``labels`` holds what each symbol prints as. A symbol that binarising made has the empty label.
    ``rules`` has rows of parent, left child and right child, which is -1 in a unary rule.
    """

    def __init__(
        self,
        labels: Sequence[str],
        rules: np.ndarray,
        probabilities: np.ndarray,
        lexicon: TagLexicon,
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
            raise GallaeValueError(Message("The sentence is empty. Give at least one word."))
        shape = (len(words) * (len(words) + 1) // 2, len(self.labels))
        if 4 * math.prod(shape) > _MAX_CHART_BYTES:
            raise GallaeValueError(
                Message(
                    "{count} words and {symbols:,} symbols need a chart past the limit of {limit} "
                    "GiB. Split the sentence into shorter ones.",
                    count=len(words),
                    symbols=len(self.labels),
                    limit=_MAX_CHART_BYTES >> 30,
                )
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


# The form of a phrase's verb, by Penn tag. With other tag sets, verb phrases stay unsplit.
_VERB_FORMS = {
    **dict.fromkeys(["VBZ", "VBP", "VBD", "MD"], "finite"),
    **{tag: tag for tag in ["VB", "VBG", "VBN", "TO"]},
}


class Symbol(NamedTuple):
    """A category in its context. With ``after``, the rest of a phrase after a child so labelled."""

    label: str
    parent: str = ""
    kind: str = ""
    after: str | None = None


def learn_grammar(trees: Sequence[Tree]) -> TreebankGrammar:
    """Estimate each rule's probability from trees that have ``ROOT`` at the top."""
    rules: Counter[tuple[Symbol, ...]] = Counter()
    entries: Counter[tuple[str, Symbol]] = Counter()
    for tree in trees:
        pending = [(tree, Symbol(ROOT))]
        while pending:
            node, symbol = pending.pop()
            if node.word is not None:
                entries[node.word, symbol] += 1
                continue
            children = [(c, _symbol(c, node)) for c in node.children if isinstance(c, Tree)]
            rules.update(_binarised(symbol, [child for _, child in children]))
            pending += children
    symbols = list(dict.fromkeys([Symbol(ROOT), *(symbol for rule in rules for symbol in rule)]))
    number = {symbol: i for i, symbol in enumerate(symbols)}
    labels = [symbol.label if symbol.after is None else "" for symbol in symbols]
    table = np.array([[*(number[symbol] for symbol in rule), -1][:3] for rule in rules])
    counts = np.array(list(rules.values()))
    probabilities = counts / np.bincount(table[:, 0], counts)[table[:, 0]]
    words = {word: i for i, word in enumerate(sorted({word for word, _ in entries}))}
    lexical = [(words[word], number[symbol], count) for (word, symbol), count in entries.items()]
    lexicon = TagLexicon(labels, list(words), np.array(sorted(lexical)))
    return TreebankGrammar(labels, table, probabilities, lexicon)


def _symbol(node: Tree, parent: Tree) -> Symbol:
    if node.word is not None:
        return Symbol(node.label, parent.label, "tag")
    tags = (child.label for child in node.children if isinstance(child, Tree))
    forms = (_VERB_FORMS[tag] for tag in tags if tag in _VERB_FORMS)
    return Symbol(node.label, parent.label, next(forms, "") if node.label == "VP" else "")


def _binarised(symbol: Symbol, children: list[Symbol]) -> Iterator[tuple[Symbol, ...]]:
    """Split off one child at a time. Remembering only the last lets unseen rules be built."""
    for child in children[:-2]:
        rest = symbol._replace(parent="", after=child.label)
        yield symbol, child, rest
        symbol = rest
    yield (symbol, *children[-2:])


_KIND = "grammar"
_FORMAT = 1


def evaluate_grammar(
    grammar: TreebankGrammar, trees: Sequence[Tree], gold_tags: bool, max_words: int = MAX_WORDS
) -> BracketScores:
    """Parse the sentences of up to ``max_words`` words. One with a partial parse still counts."""
    gold = [tree for tree in trees if len(tree.leaves()) <= max_words]
    if not gold:
        raise GallaeValueError(
            Message(
                "Every sentence is longer than the limit of {max_words} words. Raise --max-words, "
                "or give shorter sentences.",
                max_words=max_words,
            )
        )
    parsed = parallel_map(
        lambda tree: grammar.best_rooted(tree.leaves(), tree.tags() if gold_tags else None), gold
    )
    return score_trees(gold, parsed, skipped=len(trees) - len(gold))


def save_grammar(grammar: TreebankGrammar, path: PathLike) -> None:
    settings = {"labels": grammar.labels, "words": grammar.lexicon.words}
    arrays = {
        "rules": grammar.rules,
        "probabilities": grammar.probabilities,
        "lexicon": grammar.lexicon.entries.astype(np.int64),
    }
    write_archive(path, _KIND, _FORMAT, settings, arrays)


def load_grammar(path: PathLike) -> TreebankGrammar:
    """Read a grammar, checking every index, since the kernels don't."""
    archive = read_archive(path, _KIND, _FORMAT)
    with archive.checking():
        labels, words = archive.settings["labels"], archive.settings["words"]
        rules = archive.array("rules", np.int32, 2)
        probabilities = archive.array("probabilities", np.float64, 1)
        entries = archive.array("lexicon", np.int64, 2)
        if not all(isinstance(names, list) for names in (labels, words)) or not all(
            isinstance(name, str) for name in [*labels, *words]
        ):
            raise ValueError(Message("its labels and words are not lists of text"))
        if not _within(rules, [0, 0, -1], [len(labels)] * 3) or not labels[START]:
            raise ValueError(Message("a rule names a symbol that it lacks"))
        in_range = np.all((probabilities > 0) & (probabilities <= 1))
        if len(probabilities) != len(rules) or not in_range:
            raise ValueError(Message("its probabilities don't fit its rules"))
        if not _within(entries, [0, START + 1, 1], [len(words), len(labels), 2**53]) or not all(
            labels[symbol] for symbol in np.unique(entries[:, 1])
        ):
            raise ValueError(Message("its lexicon doesn't fit its words and symbols"))
        return TreebankGrammar(labels, rules, probabilities, TagLexicon(labels, words, entries))


def _within(table: np.ndarray, lowest: list[int], limits: list[int]) -> bool:
    if len(table) == 0 or table.shape[1] != len(limits):
        return False
    return bool(np.all((table >= lowest) & (table < limits)))
