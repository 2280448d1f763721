"""How well each tag of a learnt grammar fits a word, seen in the treebank or not."""

from collections.abc import Sequence

import numpy as np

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


class Lexicon:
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
