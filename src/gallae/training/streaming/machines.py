"""One shard's turn in fitting support vector machines."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gallae.classify import descent
from gallae.classify.rows import Rows
from gallae.runtime.lanes import LANES, aligned_zeros
from gallae.runtime.threads import parallel_map
from gallae.training.streaming.rounds import Block, Step


def row_scales(rows: Rows) -> np.ndarray:
    """A column that divides rows of presence by the root of their number of terms."""
    if len(rows.values):
        return np.ones((len(rows.indptr) - 1, 1), np.float32)
    return np.maximum(np.diff(rows.indptr), 1).astype(np.float32)[:, None] ** -0.5


def lane_blocks(columns: int) -> list[np.ndarray]:
    """The columns by eights. The last one fills the lanes that are left."""
    return [np.minimum(np.arange(i, i + LANES), columns - 1) for i in range(0, columns, LANES)]


@dataclass(frozen=True, eq=False)
class Machines:
    """Machine ``m`` sets the label ``problems[m]`` against the rest, as ``classify.svm`` does.

    ``squares[term, m]`` are the squared scales of its terms. ``costs[0, m]`` is the cost of other
    rows, and ``costs[1, m]`` that of the label's own.
    """

    problems: np.ndarray
    squares: np.ndarray
    costs: np.ndarray
    bias_scale: float
    tolerance: float

    def start(self) -> np.ndarray:
        return np.zeros((len(self.squares) + 1, len(self.problems)), np.float32)

    def step(self, block: Block, state: Any, weights: np.ndarray, chains: int, seed: int) -> Step:
        rows, count = block.rows, len(block.truth)
        scales, order = row_scales(rows), np.random.default_rng(seed).permutation(count)
        # Each row's squared length and dual variable.
        kept = np.empty((2, count, len(self.problems)), np.float32)
        moved, excess = np.empty_like(weights), np.empty(len(self.problems))
        bias_square = chains * self.bias_scale**2

        def sweep(lanes: np.ndarray) -> None:
            own = slice(lanes[0], lanes[-1] + 1)
            width = own.stop - own.start
            if state is None:
                squared = rows._replace(values=rows.values**2)
                lengths, duals = squared.times(self.squares[:, lanes]) * scales**2, 0
            else:
                lengths, duals = state[:, :, lanes]
            members = block.members(self.problems[lanes])
            costs = np.where(members, self.costs[1, lanes], self.costs[0, lanes])
            work = aligned_zeros(count, 4, LANES)
            work[:, 0] = np.where(members, scales, -scales)
            work[:, 1] = 0.5 / np.where(costs > 0, costs, 1)
            work[:, 2] = (costs > 0) / (chains * lengths + bias_square + work[:, 1])
            work[:, 2, width:] = 0
            work[:, 3] = duals
            table = aligned_zeros(rows.terms, 2, LANES)
            table[:, 0, :width] = weights[:-1, own]
            np.multiply(self.squares[:, own], chains, out=table[:, 1, :width])
            bias, slack = weights[-1, lanes], np.empty(count, np.bool_)
            change = descent.sweep(*rows[:3], order, work, table, bias, bias_square, slack)
            kept[0, :, own], kept[1, :, own] = lengths[:, :width], work[:, 3, :width]
            moved[:-1, own], moved[-1, own] = table[:, 0, :width], bias[:width]
            supports = np.count_nonzero(work[:, 3], axis=0)
            excess[own] = (change - self.tolerance**2 * supports)[:width]

        parallel_map(sweep, lane_blocks(len(self.problems)))
        return Step(kept, moved, excess)
