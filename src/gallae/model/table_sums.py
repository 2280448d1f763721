"""Scoring texts with several tables of term weights, and the hidden layer that they may feed.

There are two ways, which give the same bits. One kernel takes the texts all the way to their
scores, since for a short text the calls would cost more than the work. Views of analysed tokens,
and jobs too small to repay loading that kernel, take the same steps one call at a time.
"""

from collections.abc import Sequence
from functools import cached_property, partial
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
from gallae.runtime.scratch import NO_SCRATCH, borrow, new_scratch
from gallae.runtime.threads import parallel_map, thread_count
from gallae.text.masking import CUES, SPACER, cue_table, find_stretches, mask_texts
from gallae.text.normalize import (
    CODE_POINTS,
    character_kinds,
    compose,
    encode_composed,
    fold,
    folding,
)
from gallae.text.packing import encode

# A plan is a table of numbers, in which an array is its address and then its size. Its first row
# describes the whole, and each further row one view.
_CUES, _FOLDING, _KINDS, _BIAS, _HIDDEN_BIAS, _WEIGHTS, _UNITS, _PADDED = range(8)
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
        self._tables, self._views = tables, len(tables)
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
        unmasked = batch.masked is None
        texts = batch.shown if batch.masked is None else batch.masked
        rows = len(texts)
        size = len(texts[0]) if rows == 1 else _rough_size(texts)
        score = self._fusable and compiled_form(_score_texts, size * self._views + _CALL_COST)
        if not score:
            return self._stepwise(batch)
        plan, scores = self._plan, np.empty((rows, self.labels))
        if rows != 1:
            parts = max(size // _SHARE + 1, min(size // _STEP // 2, 4 * thread_count()))
            step = rows // parts + 1
            work = partial(_score_part, score, plan[0], unmasked)
            parallel_map(
                work,
                [(texts[at : at + step], scores[at : at + step]) for at in range(0, rows, step)],
            )
            return scores
        # Few texts hold a trace of a personal detail, so the same call looks for one. Masking comes
        # before composing, and the spacers that it needs are normalised away.
        if (text := compose(texts[0])) is not texts[0] or not score(
            encode(f"{SPACER}{text}{SPACER}"), _ONE_TEXT, plan[0], scores, unmasked
        ):
            score(encode(compose(batch.texts[0])), _ONE_TEXT, plan[0], scores, False)
        return scores

    def sums(self, batch: TextBatch) -> np.ndarray:
        """``[text, column]``, before the hidden layer, one step at a time."""
        sums = np.zeros((len(batch), self.labels + self.units), np.float32)
        for view, vocabulary, table in self._tables:
            _, indices, indptr = vocabulary.count(view.read(batch))
            add_present(indices, indptr, table, sums, NO_SCRATCH)
        return sums

    def _stepwise(self, batch: TextBatch) -> np.ndarray:
        if not self.units:
            return self._bias + self.sums(batch)
        scores = np.empty((len(batch), self.labels))
        add_through(
            self.sums(batch), self._hidden_bias, self._weights, self._bias, scores, NO_SCRATCH
        )
        return scores

    @cached_property
    def _plan(self) -> tuple[np.ndarray, list[np.ndarray]]:
        """The plan, and the arrays that must live as long as it does."""
        plan, alive = np.zeros((len(self._tables) + 1, _WIDTH + 1), np.int64), []

        def address(array: np.ndarray) -> int:
            alive.append(np.ascontiguousarray(array))
            return alive[-1].ctypes.data

        lowercase = self._tables[0].view.lowercase
        characters = cue_table(), folding(lowercase), character_kinds()
        shared = *characters, self._bias, self._hidden_bias, self._weights
        plan[0, : _PADDED + 1] = *map(address, shared), *self._weights.shape
        for row, (view, vocabulary, table) in zip(plan[1:], self._tables, strict=True):
            ngrams, lexicon = view.ngrams, vocabulary.lexicon
            row[:_REACH] = view.crop, MODES.get(ngrams.unit, -1), ngrams.edges, ngrams.punctuation
            row[_REACH:_WORDS] = PAIR_REACH.get(ngrams.unit, 0), ngrams.shortest, ngrams.longest
            arrays = np.empty(0) if lexicon is None else lexicon.table, *vocabulary.index, table
            row[_WORDS:_WIDTH] = [n for array in arrays for n in (address(array), len(array))]
            row[_WIDTH] = table.shape[1]
        return plan, alive


def _rough_size(texts: list[str]) -> int:
    """The work in characters, from a sample, since even reading every length takes time."""
    step = len(texts) // 500 + 1
    return sum(map(len, texts[::step])) * step + _ROW_COST * len(texts)


def _score_part(
    score: Any, plan: np.ndarray, unmasked: bool, part: tuple[list[str], np.ndarray]
) -> None:
    """One thread's masking and encoding, which hold the GIL, overlap with another's kernel."""
    texts, scores = part
    score(*encode_composed(mask_texts(texts) if unmasked else texts), plan, scores, False)


@kernel(pace=2e-6)
def _score_texts(
    encoded: bytes, offsets: np.ndarray, plan: np.ndarray, scores: np.ndarray, unmasked: bool
) -> bool:
    """Fill ``scores`` from composed texts, unless they are ``unmasked`` and may need masking.

    One text needs no ``offsets``, which take Python longer to make than its terms take to add up.
    """
    scratch = new_scratch()
    cues = array_at(plan[0, _CUES], (CUES,), np.uint16)
    if unmasked and find_stretches(encoded, cues, array_at(0, (0, 4), np.int64)):
        return False
    codes, whole = borrow(scratch, (len(encoded) // 4,), np.int32), plan[0]
    if not len(offsets):
        offsets = borrow(scratch, (2,), np.int64)
        offsets[0], offsets[1] = 0, len(codes)
    # Neither origins nor counts are wanted.
    no_origins, no_counts = array_at(0, (0,), np.int64), array_at(0, (0,), np.float32)
    fold(codes, encoded, offsets, array_at(whole[_FOLDING], (CODE_POINTS,), np.int32), no_origins)
    kinds = array_at(whole[_KINDS], (CODE_POINTS,), np.uint8)
    sums = borrow(scratch, (len(scores), scores.shape[1] + whole[_UNITS]), np.float32)
    for row in range(len(sums)):
        for column in range(sums.shape[1]):
            sums[row, column] = 0
    free = scratch[0]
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
            # Each step borrows the same memory again.
            scratch[0] = free
            values, ends = codes, offsets[start : stop + 1]
            if view[_CROP]:
                values, ends = crop(values, ends, view[_CROP], scratch)
            if view[_MODE] >= 0:
                values, ends, _ = spell_letters(
                    values, ends, view[_MODE], view[_EDGES] > 0, scratch
                )
            else:
                hashes, ends, _ = split_words(
                    values,
                    ends,
                    kinds,
                    view[_PUNCTUATION] > 0,
                    view[_EDGES] > 0,
                    view[_REACH] > 0,
                    scratch,
                )
                values = borrow(scratch, (len(hashes),), np.int32)
                look_up(words, hashes, values)
            following = values[1:]
            if view[_REACH]:
                values, ends, following = pair_columns(values, ends, view[_REACH], scratch)
            nodes = walk(values, following, firsts, trie, view[_SHORTEST], view[_LONGEST], scratch)
            indices, indptr = tally(nodes, ends, len(table), no_counts, scratch)
            add_present(indices, indptr, table, sums[start:stop], scratch)
    hidden_bias = array_at(whole[_HIDDEN_BIAS], (whole[_UNITS],), np.float32)
    weights = array_at(whole[_WEIGHTS], (whole[_UNITS], whole[_PADDED]), np.float32)
    bias = array_at(whole[_BIAS], (scores.shape[1],), np.float64)
    add_through(sums, hidden_bias, weights, bias, scores, scratch)
    return True
