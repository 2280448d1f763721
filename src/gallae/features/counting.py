"""Learning a vocabulary from texts, and cutting it by min_df, max_df and max_features."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gallae.features import symbols, trie
from gallae.features.ngrams import WORD_UNITS, Ngrams
from gallae.features.vocabulary import Counts, Vocabulary
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.threads import balanced_ranges, parallel_map, thread_count
from gallae.text.packing import Packed

# Positions are 32-bit numbers inside the kernels.
MOST_SYMBOLS = 2**31 - 1


@dataclass(frozen=True, eq=False)
class CorpusTerms:
    """Terms in sorted order, the rows that hold each, and the texts as symbols."""

    vocabulary: Vocabulary
    document_frequencies: np.ndarray
    encoded: Packed

    @property
    def entries(self) -> int:
        return int(self.document_frequencies.sum(dtype=np.int64))

    def select(self, terms: np.ndarray) -> "CorpusTerms":
        vocabulary = self.vocabulary.select(terms, keep_words=True)
        return CorpusTerms(vocabulary, self.document_frequencies[terms], self.encoded)

    def count(self, presence: bool = False, dtype: DTypeLike = np.float32) -> Counts:
        """Count the texts. With ``presence``, the result's ``data`` is empty."""
        entries = self.entries
        room = np.empty(0 if presence else entries, dtype), np.empty(entries, np.int32)
        return self.vocabulary.count_symbols(self.encoded, lambda chunk: chunk, room)


def learn_vocabulary(ngrams: Ngrams, texts: Packed, min_df: int = 1) -> CorpusTerms:
    """Find the n-grams that occur in at least ``min_df`` of the texts. There may be none."""
    lexicon = None
    if ngrams.unit in WORD_UNITS:
        lexicon, encoded = symbols.learn_words(ngrams, texts, min_df)
    else:
        encoded = symbols.learn_letters(ngrams, texts)
    if len(encoded.values) > MOST_SYMBOLS:
        raise GallaeValueError(
            Message(
                "The texts hold {units:,} units, and {most:,} is the most that can be counted "
                "at once. Use fewer rows, or train with --stream.",
                units=len(encoded.values),
                most=MOST_SYMBOLS,
            )
        )
    nodes = _grow(encoded, ngrams.longest, min_df)
    parents, last_symbols = nodes[:, trie.PARENT].copy(), nodes[:, trie.SYMBOL].copy()
    vocabulary = Vocabulary(ngrams, parents, last_symbols, len(nodes), lexicon)
    learnt = CorpusTerms(vocabulary, nodes[:, trie.DOCUMENTS].copy(), encoded)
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

    share = max(int(before[-1]) // (4 * thread_count()), symbols.CHUNK)
    firsts = balanced_ranges(before, share)
    largest = max(before[stop] - before[start] for start, stop in firsts)
    # Fresh memory is slow to touch, so each thread keeps its own from branch to branch.
    rooms = threading.local()

    def branch(first: tuple[int, int]) -> np.ndarray:
        if not hasattr(rooms, "places"):
            # NumPy asks for huge pages, which Numba doesn't.
            rooms.places = np.empty((2, largest + 1), np.int64)
        return trie.grow(*encoded, *first, longest, min_df, rooms.places, alphabet).copy()

    branches = parallel_map(branch, firsts)
    start = 0
    for nodes in branches:
        nodes[:, trie.PARENT] += (nodes[:, trie.PARENT] != trie.ROOT) * np.int32(start)
        start += len(nodes)
    return np.concatenate(branches)


@dataclass(frozen=True)
class TermLimits:
    """A whole ``min_df`` or ``max_df`` is a number of documents, and a float is a share."""

    min_df: float = 1
    max_df: float = 1.0
    max_features: int | None = None
    # 1 is one document and 1.0 is all of them, though the two compare equal.
    _counts: tuple[bool, bool] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_counts", (_is_count(self.min_df), _is_count(self.max_df)))
        for name in ("min_df", "max_df"):
            value = getattr(self, name)
            if not (_is_count(value) or _is_share(value)):
                raise GallaeValueError(
                    Message(
                        "{name} is {value!r}. Give a whole number of documents, such as 2, or a "
                        "share of them from 0.0 to 1.0.",
                        name=name,
                        value=value,
                    )
                )
        if self.max_features is not None and not _is_count(self.max_features):
            raise GallaeValueError(
                Message(
                    "max_features is {value!r}. Give a whole number of 1 or more, or None.",
                    value=self.max_features,
                )
            )

    @property
    def floor(self) -> int:
        """The least documents that a term needs, however many documents there are."""
        return min(int(self.min_df), 2**31 - 1) if _is_count(self.min_df) else 1

    def least(self, documents: int) -> int:
        return max(math.ceil(_documents(self.min_df, documents)), 1)

    def keep(
        self, frequencies: np.ndarray, documents: int, totals: Callable[[], np.ndarray]
    ) -> np.ndarray:
        """The terms within the limits. ``totals`` counts each term's uses, for max_features."""
        least, most = self.least(documents), _documents(self.max_df, documents)
        kept = np.flatnonzero((frequencies >= least) & (frequencies <= most))
        if self.max_features is None or len(kept) <= self.max_features:
            return kept
        return np.sort(kept[np.argsort(-totals()[kept], kind="stable")[: self.max_features]])

    def learn(self, ngrams: Ngrams, texts: Packed) -> CorpusTerms:
        """The terms within the limits, in sorted order. It is an error if there are none."""
        learnt = learn_vocabulary(ngrams, texts, min(self.least(texts.rows), texts.rows + 1))

        def totals() -> np.ndarray:
            counts = learnt.count()
            return np.bincount(counts.indices, counts.data, learnt.vocabulary.size)

        kept = self.keep(learnt.document_frequencies, texts.rows, totals)
        if not len(kept):
            raise self._nothing_left(ngrams, texts, learnt.vocabulary.size)
        return learnt if len(kept) == learnt.vocabulary.size else learnt.select(kept)

    def _nothing_left(self, ngrams: Ngrams, texts: Packed, frequent: int) -> GallaeValueError:
        name, before = "max_df", frequent
        if not frequent:
            name, before = "min_df", learn_vocabulary(ngrams, texts).vocabulary.size
        if not before:
            return GallaeValueError(
                Message(
                    "The texts hold no terms: they are empty, shorter than ngram_range, or all "
                    "filtered out by stop_words or pos. Check the texts and those settings."
                )
            )
        remedy = Message("Raise max_df.") if frequent else Message("Lower min_df.")
        return GallaeValueError(
            Message(
                "{name}={value} leaves no terms in the {rows:,} documents: {before:,} before "
                "it and 0 after. {remedy}",
                name=name,
                value=getattr(self, name),
                rows=texts.rows,
                before=before,
                remedy=remedy,
            )
        )


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1


def _is_share(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, Integral) and 0 <= float(value) <= 1


def _documents(limit: Any, rows: int) -> float:
    # Without the rounding, 0.07 of 100 documents would be more than 7.
    return min(int(limit), 2**31 - 1) if _is_count(limit) else round(float(limit) * rows, 6)
