"""The default learners, on the presence of terms, for every class and fold of one matrix.

A lane is one class against the rest, fitted on one set of rows. Each lane takes its vocabulary,
its weights and its row lengths from its own training rows.
"""

import threading
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gallae.classify.rows import Rows
from gallae.classify.svm import solve
from gallae.runtime.lanes import LANES


@dataclass(frozen=True)
class LinearSettings:
    C: float = 1.0
    min_df: int = 2
    ratio_smoothing: float = 0.25
    bayes_smoothing: float = 0.25
    tolerance: float = 0.1
    passes: int = 20
    seed: int = 0


class _Known(NamedTuple):
    """What a block of lanes knows of the terms before it looks at any label."""

    known: np.ndarray
    frequencies: np.ndarray
    row_scales: np.ndarray
    trains: np.ndarray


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
        self.weights = None if weights is None else weights.astype(np.float32)[:, None]
        self._shared: _Known | None = None
        self._lock = threading.Lock()

    @cached_property
    def blocks(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each block's problems and fits. A class's fits lie together and share support rows."""
        fits = self.trains.shape[1]
        width = 1 << (fits - 1).bit_length() if fits <= LANES else fits
        lanes = np.arange(-(-self.members.shape[1] * width // LANES) * LANES).reshape(-1, LANES)
        problems = np.minimum(lanes // width, self.members.shape[1] - 1)
        return list(zip(problems, np.minimum(lanes % width, fits - 1), strict=True))

    def _base(self, fits: np.ndarray) -> _Known:
        """With up to eight fits, all blocks know the same, so the first to ask works it out."""
        if self.trains.shape[1] > LANES:
            return self._know(fits)
        with self._lock:
            self._shared = self._shared or self._know(fits)
            return self._shared

    def forget(self) -> None:
        """Free what the blocks shared, once all are fitted."""
        self._shared = None

    def _know(self, fits: np.ndarray) -> _Known:
        trains = self.trains[:, fits]
        frequencies = self.rows.totals(trains)
        known = (frequencies >= self.tuning.min_df).astype(np.float32)
        if self.weights is not None:
            frequencies = self.rows.totals(trains := trains * self.weights)
        frequencies *= known
        return _Known(known, frequencies, np.maximum(self.rows.times(known), 1) ** -0.5, trains)

    def fit(self, block: int, learner: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return ``weights[term, lane]``, ``bias[lane]`` and every row's ``scores[row, lane]``."""
        problems, fits = self.blocks[block]
        base, members = self._base(fits), self.members[:, problems]
        if learner == "svm":
            rows = base.trains.sum(axis=0, dtype=np.float32)
            squares = np.log((rows + 1) / (base.frequencies + 1)) + 1
            weights, bias = self._svm(base, members, squares * squares * base.known)
        else:
            inside = self.rows.totals(members * base.trains) * base.known
            outside = base.frequencies - inside
            if self.weights is not None:
                np.maximum(outside, 0, out=outside)
            if learner == "nbsvm":
                ratios = log_count_ratios(inside, outside, self.tuning.ratio_smoothing, base.known)
                del inside, outside
                weights, bias = self._svm(base, members, np.abs(ratios, out=ratios))
            else:
                above = base.frequencies if self.complement else inside
                weights = log_count_ratios(above, outside, self.tuning.bayes_smoothing, base.known)
                bias = np.zeros(LANES, np.float32)
        return weights, bias, self.rows.times(weights) * base.row_scales + bias

    def _svm(
        self, base: _Known, members: np.ndarray, squares: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        lengths = self.rows.times(squares) * base.row_scales**2
        # Scaled so that the mean training row has length 1, which lets one C suit every view.
        mean = _column_sums(lengths * base.trains) / np.maximum(base.trains.sum(0, np.float32), 1)
        mean = np.maximum(mean, 1e-6)
        return solve(
            self.rows,
            np.where(members, base.row_scales, -base.row_scales),
            base.trains * np.float32(self.tuning.C),
            np.divide(squares, mean, out=squares),
            lengths / mean,
            bias_scale=0.5,
            tolerance=self.tuning.tolerance,
            passes=self.tuning.passes,
            seed=self.tuning.seed,
        )


def _column_sums(table: np.ndarray) -> np.ndarray:
    return np.einsum("tl->l", table, dtype=np.float64).astype(table.dtype)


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
