"""Learning a vocabulary from texts, and counting them in the same pass."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from gallae.features import symbols, trie
from gallae.features.ngrams import WORD_UNITS, Ngrams
from gallae.features.vocabulary import Counts, Vocabulary
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.threads import balanced_ranges, parallel_map, thread_count
from gallae.text.packing import Packed

# Positions are 32-bit numbers inside the kernels.
MOST_SYMBOLS = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Learnt:
    """Terms in sorted order, the rows that hold each, and the texts as symbols."""

    vocabulary: Vocabulary
    document_frequencies: np.ndarray
    encoded: Packed

    @property
    def entries(self) -> int:
        return int(self.document_frequencies.sum(dtype=np.int64))

    def select(self, terms: np.ndarray) -> "Learnt":
        vocabulary = self.vocabulary.select(terms, keep_words=True)
        return Learnt(vocabulary, self.document_frequencies[terms], self.encoded)

    def count(self, presence: bool = False, dtype: DTypeLike = np.float32) -> Counts:
        """Count the texts. With ``presence``, the result's ``data`` is empty."""
        entries = self.entries
        room = np.empty(0 if presence else entries, dtype), np.empty(entries, np.int32)
        return self.vocabulary.count_symbols(self.encoded, lambda chunk: chunk, room)


def learn_vocabulary(ngrams: Ngrams, texts: Packed, min_df: int = 1) -> Learnt:
    """Find the n-grams that occur in at least ``min_df`` of the texts. There may be none."""
    lexicon = None
    if ngrams.unit in WORD_UNITS:
        lexicon, encoded = symbols.learn_words(ngrams, texts, min_df)
    else:
        encoded = symbols.learn_letters(ngrams, texts)
    if len(encoded.values) > MOST_SYMBOLS:
        raise GallaeValueError(
            f"The texts hold {len(encoded.values):,} units, and {MOST_SYMBOLS:,} is the most that "
            "can be counted at once. Use fewer rows, or train with --stream."
        )
    nodes = _grow(encoded, ngrams.longest, min_df)
    parents, last_symbols = nodes[:, trie.PARENT].copy(), nodes[:, trie.SYMBOL].copy()
    vocabulary = Vocabulary(ngrams, parents, last_symbols, len(nodes), lexicon)
    learnt = Learnt(vocabulary, nodes[:, trie.DOCUMENTS].copy(), encoded)
    if ngrams.shortest == 1:
        return learnt
    return learnt.select(np.flatnonzero(nodes[:, trie.DEPTH] >= ngrams.shortest))


def _grow(encoded: Packed, longest: int, min_df: int) -> np.ndarray:
    """Grow the trie in branches: n-grams with different first symbols share no work."""
    alphabet = int(encoded.values.max(initial=0)) + 1
    before = np.zeros(alphabet + 1, np.int64)
    for start in range(0, len(encoded.values), 1 << 20):
        before += np.bincount(encoded.values[start : start + (1 << 20)] + 1, minlength=alphabet + 1)
    before = np.cumsum(before) - before[0]

    def branch(first: tuple[int, int]) -> np.ndarray:
        size = int(before[first[1]] - before[first[0]])
        tallies = np.zeros(alphabet, np.int32)
        return trie.grow(*encoded, *first, size, longest, min_df, tallies).copy()

    share = max(int(before[-1]) // (4 * thread_count()), symbols.CHUNK)
    branches = parallel_map(branch, balanced_ranges(before, share))
    start = 0
    for nodes in branches:
        nodes[:, trie.PARENT] += (nodes[:, trie.PARENT] != trie.ROOT) * np.int32(start)
        start += len(nodes)
    return np.concatenate(branches)
