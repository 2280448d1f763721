"""The default learners, on the presence of terms, for every class and fold of one matrix.

A lane is one class against the rest, fitted on one set of rows. Each lane takes its vocabulary,
its weights and its row lengths from its own training rows.
"""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gallae.classify.rows import Rows
from gallae.classify.svm import solve
from gallae.runtime.lanes import LANES

_RUN = 256


@dataclass(frozen=True)
class LinearSettings:
    C: float = 1.0
    min_df: int = 2
    ratio_smoothing: float = 0.25
    bayes_smoothing: float = 0.25
    tolerance: float = 0.1
    passes: int = 20
    seed: int = 0


class KnownTerms(NamedTuple):
    """What eight fits know of the terms before they look at any label.

    ``known`` and ``frequencies`` are ``[term, lane]``. ``counted`` is how much each row counts in
    each lane, and ``row_scales`` is one over the root of its number of known terms.
    """

    known: np.ndarray
    frequencies: np.ndarray
    counted: np.ndarray
    row_scales: np.ndarray

    @classmethod
    def of(
        cls, rows: Rows, trains: np.ndarray, min_df: int, weights: np.ndarray | None = None
    ) -> "KnownTerms":
        counted = np.ascontiguousarray(trains, np.float32)
        frequencies = rows.totals(counted)
        known = (frequencies >= min_df).astype(np.float32)
        if weights is not None:
            frequencies = rows.totals(counted := counted * weights.astype(np.float32)[:, None])
        frequencies *= known
        return cls(known, frequencies, counted, 1 / np.sqrt(np.maximum(rows.times(known), 1)))


class OneVsRest:
    """``trains[row, fit]`` says which rows each fit learns from; ``members[row, problem]`` is 0/1.

    ``complement`` makes naive Bayes weigh a term by its rarity in the other classes alone, which
    suits three or more classes that exclude each other. A row counts ``weights[row]`` times.
    """

    def __init__(
        self,
        rows: Rows,
        trains: np.ndarray,
        members: np.ndarray,
        complement: bool,
        tuning: LinearSettings,
        weights: np.ndarray | None = None,
    ) -> None:
        self.rows, self.trains, self.members = rows, trains, members
        self.complement, self.tuning = complement, tuning
        self.weights = weights
        self._shared: tuple[KnownTerms, np.ndarray] | None = None
        self._lock = threading.Lock()

    @cached_property
    def blocks(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each block's problems and fits. A class's fits lie together and share support rows."""
        fits = self.trains.shape[1]
        width = 1 << (fits - 1).bit_length() if fits <= LANES else fits
        lanes = np.arange(-(-self.members.shape[1] * width // LANES) * LANES).reshape(-1, LANES)
        problems = np.minimum(lanes // width, self.members.shape[1] - 1)
        return list(zip(problems, np.minimum(lanes % width, fits - 1), strict=True))

    def _base(self, fits: np.ndarray) -> tuple[KnownTerms, np.ndarray]:
        """With up to eight fits, all blocks know the same, so the first to ask works it out."""
        if self.trains.shape[1] > LANES:
            return self._know(fits)
        with self._lock:
            self._shared = self._shared or self._know(fits)
            return self._shared

    def forget(self) -> None:
        """Free what the blocks shared, once all are fitted."""
        self._shared = None

    def _know(self, fits: np.ndarray) -> tuple[KnownTerms, np.ndarray]:
        """Also gives the part that each term has in the mean training row's squared length."""
        base = KnownTerms.of(self.rows, self.trains[:, fits], self.tuning.min_df, self.weights)
        shares = base.counted / np.maximum(_column_sums(base.counted), 1)
        return base, self.rows.totals(shares * base.row_scales**2)

    def fit(self, block: int, learners: Iterable[str]) -> Iterator[tuple[np.ndarray, ...]]:
        """For each learner, ``weights[term, lane]``, ``bias[lane]`` and ``scores[row, lane]``."""
        problems, fits = self.blocks[block]
        (base, presence), members = self._base(fits), self.members.take(problems, axis=1)
        inside = self.rows.totals(members * base.counted)
        inside *= base.known
        outside = np.maximum(base.frequencies - inside, 0)
        for learner in learners:
            if learner == "nb":
                above = base.frequencies if self.complement else inside
                weights = log_count_ratios(above, outside, self.tuning.bayes_smoothing, base.known)
                bias = np.zeros(LANES, np.float32)
            else:
                if learner == "svm":
                    rarity = np.log((_column_sums(base.counted) + 1) / (base.frequencies + 1)) + 1
                    squares = rarity * rarity * base.known
                else:
                    smoothing = self.tuning.ratio_smoothing
                    squares = np.abs(log_count_ratios(inside, outside, smoothing, base.known))
                # The mean training row gets length 1, which lets one C suit every view.
                squares /= np.maximum(_column_sums(squares * presence), 1e-6)
                weights, bias = solve(
                    self.rows,
                    np.where(members, base.row_scales, -base.row_scales),
                    base.counted * np.float32(self.tuning.C),
                    squares,
                    bias_scale=0.5,
                    tolerance=self.tuning.tolerance,
                    passes=self.tuning.passes,
                    seed=self.tuning.seed,
                )
            yield weights, bias, self.rows.times(weights) * base.row_scales + bias


def _column_sums(table: np.ndarray) -> np.ndarray:
    """NumPy is slow at short rows, so they are first added up as runs of rows, side by side."""
    width, whole = table.shape[1], len(table) // _RUN * _RUN
    runs = table[:whole].reshape(-1, _RUN * width).sum(axis=0).reshape(_RUN, width)
    return np.vstack([runs, table[whole:]]).sum(axis=0, dtype=np.float64).astype(table.dtype)


def log_count_ratios(
    inside: np.ndarray, outside: np.ndarray, alpha: float, known: np.ndarray | None = None
) -> np.ndarray:
    """The log of each term's smoothed share of ``inside`` over its share of ``outside``.

    Both are ``[term, problem]``, or have one column for all problems. Where ``known`` is 0, a term
    must have no counts: it then takes no share of the smoothing, and its ratio is 0.
    """
    room = alpha * (len(inside) if known is None else _column_sums(known)) + 1e-12
    ratios = (inside + alpha) / (outside + alpha)
    ratios *= ((_column_sums(outside) + room) / (_column_sums(inside) + room)).astype(ratios.dtype)
    np.log(ratios, out=ratios)
    if known is not None:
        ratios *= known
    return ratios
