"""Scoring texts with several tables of term weights, and the hidden layer that they may feed.

There are two ways, which give the same bits. One kernel takes the texts all the way to their
scores, since for a short text the calls would cost more than the work. Views of analysed tokens,
and jobs too small to repay loading that kernel, take the same steps one call at a time.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from gallae.classify.quantized import add_present, add_through
from gallae.features.hash_table import look_up
from gallae.features.ngrams import PAIR_REACH
from gallae.features.symbols import MODES, crop, pair_columns, spell_letters, split_words
from gallae.features.trie import tally, walk
from gallae.features.vocabulary import Vocabulary
from gallae.model.batch import TextBatch
from gallae.model.views import View
from gallae.runtime.kernels import compiled_form, kernel
from gallae.runtime.lanes import WIDE, array_at
from gallae.runtime.threads import balanced_ranges, parallel_map, thread_count
from gallae.text.normalize import (
    CODE_POINTS,
    character_kinds,
    compose,
    encode_composed,
    fold,
    folding,
)
from gallae.text.packing import encode, offsets_of

# A plan is a table of numbers, in which an array is its address and then its size. Its first row
# describes the whole, and each further row one view.
_FOLDING, _KINDS, _BIAS, _HIDDEN_BIAS, _WEIGHTS, _UNITS, _PADDED = range(7)
_CROP, _MODE, _EDGES, _PUNCTUATION, _REACH, _SHORTEST, _LONGEST = range(7)
_WORDS, _FIRSTS, _TRIE, _TABLE, _WIDTH = range(7, 16, 2)
# A row costs about as much as this many characters even if it is empty, and a call this many.
_ROW_COST, _CALL_COST = 10, 2000
# A thread takes up to so many characters through one view after another, so that the view's
# tables stay in the cache. It takes them a step at a time, so that its working arrays do too.
_SHARE, _STEP = 200_000, 4000
_ONE_TEXT = np.empty(0, np.int64)


class TermTable(NamedTuple):
    """``weights`` has a row for each term: a byte for each column, and then their exponent."""

    view: View
    vocabulary: Vocabulary
    weights: np.ndarray


class TableSums:
    """Adds up the tables' scores. A narrower table adds to the last columns.

    With ``weights[unit, label]``, the columns after the labels' own are inputs of hidden units.
    ``bias`` is added to the scores.
    """

    def __init__(
        self,
        tables: Sequence[TermTable],
        hidden_bias: np.ndarray | None = None,
        weights: np.ndarray | None = None,
        bias: np.ndarray | None = None,
    ) -> None:
        if hidden_bias is None or weights is None:
            hidden_bias, weights = np.empty(0), np.empty((0, tables[0].weights.shape[1] - 1))
        self.units, self.labels = weights.shape
        self._tables = tables
        self._hidden_bias = np.ascontiguousarray(hidden_bias, np.float32)
        self._bias = np.zeros(self.labels) if bias is None else np.array(bias, np.float64)
        self._weights = np.zeros((self.units, -(-self.labels // WIDE) * WIDE), np.float32)
        self._weights[:, : self.labels] = weights
        self._fusable = all(
            view.tokens is None
            and not view.ngrams.stop_words
            and view.ngrams.unit in (*MODES, "word", "pair")
            and (view.ngrams.unit != "pair" or view.ngrams.longest <= 2)
            and view.lowercase == tables[0].view.lowercase
            for view, _, _ in self._tables
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_plan"}

    def scores(self, batch: TextBatch) -> np.ndarray:
        texts = batch.texts
        size = len(texts[0]) if len(texts) == 1 else sum(map(len, texts)) + _ROW_COST * len(texts)
        score = self._fusable and compiled_form(_score_texts, size * len(self._tables) + _CALL_COST)
        if not score:
            return self._stepwise(batch)
        plan, scores = self._plan, np.empty((len(texts), self.labels))
        if len(texts) == 1:
            score(encode(compose(texts[0])), _ONE_TEXT, plan[0], scores)
            return scores
        costs = offsets_of(texts) + _ROW_COST * np.arange(len(texts) + 1)
        share = min(max(size // (4 * thread_count()), 2 * _STEP), _SHARE)
        parallel_map(
            lambda rows: score(*encode_composed(texts[rows]), plan[0], scores[rows]),
            starmap(slice, balanced_ranges(costs, share)),
        )
        return scores

    def sums(self, batch: TextBatch) -> np.ndarray:
        """``[text, column]``, before the hidden layer, one step at a time."""
        sums = np.zeros((len(batch), self.labels + self.units), np.float32)
        for view, vocabulary, table in self._tables:
            _, indices, indptr = vocabulary.count(view.read(batch))
            add_present(indices, indptr, table, sums)
        return sums

    def _stepwise(self, batch: TextBatch) -> np.ndarray:
        if not self.units:
            return self._bias + self.sums(batch)
        scores = np.empty((len(batch), self.labels))
        add_through(self.sums(batch), self._hidden_bias, self._weights, self._bias, scores)
        return scores

    @cached_property
    def _plan(self) -> tuple[np.ndarray, list[np.ndarray]]:
        """The plan, and the arrays that must live as long as it does."""
        plan, alive = np.zeros((len(self._tables) + 1, _WIDTH + 1), np.int64), []

        def address(array: np.ndarray) -> int:
            alive.append(np.ascontiguousarray(array))
            return alive[-1].ctypes.data

        lowercase = self._tables[0].view.lowercase
        shared = folding(lowercase), character_kinds(), self._bias, self._hidden_bias, self._weights
        plan[0, : _PADDED + 1] = *map(address, shared), *self._weights.shape
        for row, (view, vocabulary, table) in zip(plan[1:], self._tables, strict=True):
            ngrams, lexicon = view.ngrams, vocabulary.lexicon
            row[:_REACH] = view.crop, MODES.get(ngrams.unit, -1), ngrams.edges, ngrams.punctuation
            row[_REACH:_WORDS] = PAIR_REACH.get(ngrams.unit, 0), ngrams.shortest, ngrams.longest
            arrays = np.empty(0) if lexicon is None else lexicon.table, *vocabulary.index, table
            row[_WORDS:_WIDTH] = [n for array in arrays for n in (address(array), len(array))]
            row[_WIDTH] = table.shape[1]
        return plan, alive


@kernel(pace=2e-6)
def _score_texts(encoded: bytes, offsets: np.ndarray, plan: np.ndarray, scores: np.ndarray) -> None:
    """Fill ``scores`` from composed texts.

    One text needs no ``offsets``, which take Python longer to make than its terms take to add up.
    """
    codes, whole = np.empty(len(encoded) // 4, np.int32), plan[0]
    if not len(offsets):
        offsets = np.empty(2, np.int64)
        offsets[0], offsets[1] = 0, len(codes)
    # Neither origins nor counts are wanted.
    no_origins, no_counts = array_at(0, (0,), np.int64), array_at(0, (0,), np.float32)
    fold(codes, encoded, offsets, array_at(whole[_FOLDING], (CODE_POINTS,), np.int32), no_origins)
    kinds = array_at(whole[_KINDS], (CODE_POINTS,), np.uint8)
    sums = np.empty((len(scores), scores.shape[1] + whole[_UNITS]), np.float32)
    for row in range(len(sums)):
        for column in range(sums.shape[1]):
            sums[row, column] = 0
    for number in range(1, len(plan)):
        view, stop = plan[number], 0
        words = array_at(view[_WORDS], (view[_WORDS + 1],), np.uint64)
        firsts = array_at(view[_FIRSTS], (view[_FIRSTS + 1],), np.int32)
        trie = array_at(view[_TRIE], (view[_TRIE + 1],), np.uint64)
        table = array_at(view[_TABLE], (view[_TABLE + 1], view[_WIDTH]), np.int8)
        while stop < len(sums):
            start, stop = stop, stop + 1
            while stop < len(sums) and offsets[stop] - offsets[start] < _STEP:
                stop += 1
            values, ends = codes, offsets[start : stop + 1]
            if view[_CROP]:
                values, ends = crop(values, ends, view[_CROP])
            if view[_MODE] >= 0:
                values, ends, _ = spell_letters(values, ends, view[_MODE], view[_EDGES] > 0)
            else:
                hashes, ends, _ = split_words(
                    values, ends, kinds, view[_PUNCTUATION] > 0, view[_EDGES] > 0, view[_REACH] > 0
                )
                values = np.empty(len(hashes), np.int32)
                look_up(words, hashes, values)
            following = values[1:]
            if view[_REACH]:
                values, ends, following = pair_columns(values, ends, view[_REACH])
            nodes = walk(values, following, firsts, trie, view[_SHORTEST], view[_LONGEST])
            indices, indptr = tally(nodes, ends, len(table), no_counts)
            add_present(indices, indptr, table, sums[start:stop])
    hidden_bias = array_at(whole[_HIDDEN_BIAS], (whole[_UNITS],), np.float32)
    weights = array_at(whole[_WEIGHTS], (whole[_UNITS], whole[_PADDED]), np.float32)
    bias = array_at(whole[_BIAS], (scores.shape[1],), np.float64)
    add_through(sums, hidden_bias, weights, bias, scores)
