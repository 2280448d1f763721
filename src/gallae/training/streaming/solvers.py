"""Dual coordinate descent over shards that are never in memory together.

One chain of shards is block coordinate descent. Several chains run side by side and add up their
changes after each round, which is safe because each moves as if all the others moved with it
(CoCoA+).
"""

from collections.abc import Callable
from dataclasses import dataclass
from operator import getitem
from typing import Any, NamedTuple, Protocol

import numpy as np

from gallae.classify import svm
from gallae.classify.logistic import sweep
from gallae.classify.rows import Rows, lane_blocks
from gallae.runtime.lanes import LANES, aligned_zeros
from gallae.runtime.threads import parallel_map
from gallae.training.streaming.engine import Engine, Handle

# Every further chain shortens the steps, so that more of them are needed.
_MOST_CHAINS = 8


class ShardRows(NamedTuple):
    """A shard's terms. ``truth`` is as in ``Dataset``."""

    rows: Rows
    truth: np.ndarray

    def members(self, labels: np.ndarray) -> np.ndarray:
        """``[row, label]``, for the labels with these numbers."""
        return self.truth[:, labels] if self.truth.ndim == 2 else self.truth[:, None] == labels


class SolverStep(NamedTuple):
    """``excess`` is at most 0, once added up over all shards, wherever descent has converged."""

    state: Any
    weights: np.ndarray
    excess: np.ndarray


class Solver(Protocol):
    def start(self) -> np.ndarray:
        """Zero ``weights[term, column]``, with one more row for the bias."""

    def step(
        self, block: ShardRows, state: Any, weights: np.ndarray, chains: int, seed: int
    ) -> SolverStep:
        """Visit the block's rows. ``state`` is None at first. No argument may be changed."""


def descend(
    engine: Engine,
    solver: Handle,
    blocks: list[Handle],
    passes: int,
    seed: int,
    report: Callable[[float], None],
) -> Handle:
    """The weights after ``passes`` rounds, or more with several chains, or at convergence."""
    chains = min(engine.slots, len(blocks), _MOST_CHAINS)
    rounds = passes * (chains + 1) // 2
    random = np.random.default_rng(seed)
    states: list[Handle] = [None] * len(blocks)
    weights = engine.run(_start, solver)
    for number in range(rounds):
        report(number / rounds)
        ends, excesses = [], []
        for chain in range(chains):
            own = weights
            for shard in random.permutation(range(chain, len(blocks), chains)).tolist():
                shuffle = int(random.integers(2**32))
                done = engine.run(_step, solver, blocks[shard], states[shard], own, chains, shuffle)
                states[shard] = engine.store(getitem, done, 0)
                own = engine.run(getitem, done, 1)
                excesses.append(engine.run(getitem, done, 2))
            ends.append(own)
        weights = engine.run(_mean, *ends)
        if np.all(engine.fetch(engine.run(_mean, *excesses)) <= 0):
            break
    return weights


def _start(solver: Solver) -> np.ndarray:
    return solver.start()


def _step(solver: Solver, *arguments: Any) -> SolverStep:
    return solver.step(*arguments)


def _mean(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    return sum(others, first) / (len(others) + 1) if others else first


def row_scales(rows: Rows) -> np.ndarray:
    """A column that divides rows of presence by the root of their number of terms."""
    if len(rows.values):
        return np.ones((len(rows.indptr) - 1, 1), np.float32)
    return np.maximum(np.diff(rows.indptr), 1).astype(np.float32)[:, None] ** -0.5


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

    def step(
        self, block: ShardRows, state: Any, weights: np.ndarray, chains: int, seed: int
    ) -> SolverStep:
        rows, count = block.rows, len(block.truth)
        scales, order = row_scales(rows), np.random.default_rng(seed).permutation(count)
        next_state = np.empty((count, len(self.problems)), np.float32)
        moved, excess = np.empty_like(weights), np.empty(len(self.problems))
        bias_square = chains * self.bias_scale**2

        def sweep(lanes: np.ndarray) -> None:
            own = slice(lanes[0], lanes[-1] + 1)
            width = own.stop - own.start
            members = block.members(self.problems[lanes])
            work = np.empty((3, count, LANES), np.float32)
            signed, costs, duals = work
            signed[:] = np.where(members, scales, -scales)
            costs[:] = np.where(members, self.costs[1, lanes], self.costs[0, lanes])
            duals[:] = 0 if state is None else state[:, lanes]
            work[1:, :, width:] = 0
            table = aligned_zeros(rows.terms, 2, LANES)
            table[:, 0, :width] = weights[:-1, own]
            np.multiply(self.squares[:, own], chains, out=table[:, 1, :width])
            bias, slack = weights[-1, lanes], np.empty(count, np.bool_)
            change, supports = svm.sweep(
                *rows.arrays, order, signed, costs, duals, table, bias, bias_square, slack
            )
            next_state[:, own] = duals[:, :width]
            moved[:-1, own], moved[-1, own] = table[:, 0, :width], bias[:width]
            excess[own] = (change - self.tolerance**2 * supports)[:width]

        parallel_map(sweep, lane_blocks(len(self.problems)))
        return SolverStep(next_state, moved, excess)


_GAP_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class Regressions:
    """``costs[regression, class]`` is the cost of that class's rows.

    Labels that exclude each other are one regression. Otherwise each label has its own, of two
    classes. The weights hold the classes of one regression after another.
    """

    terms: int
    costs: np.ndarray
    bias_square: float

    def start(self) -> np.ndarray:
        return np.zeros((self.terms + 1, self.costs.size), np.float32)

    def step(
        self, block: ShardRows, state: Any, weights: np.ndarray, chains: int, seed: int
    ) -> SolverStep:
        rows, count, classes = block.rows, len(block.truth), self.costs.shape[1]
        targets = block.truth.reshape(count, -1).T.astype(np.int64)
        beliefs = np.array(
            targets[:, :, None] == np.arange(classes) if state is None else state,
            np.float32,
            order="C",
        )
        # With stretched rows, the kernel moves the weights as far as all the chains would.
        stretch = np.float32(chains**0.5)
        values, order = rows.values * stretch, np.random.default_rng(seed).permutation(count)
        moved, excess = np.empty_like(weights), np.empty(len(targets))
        work, lanes = np.empty((5, classes)), np.empty(classes, np.float32)
        for number, truth in enumerate(targets):
            own, costs = slice(number * classes, (number + 1) * classes), self.costs[number, truth]
            coef = np.ascontiguousarray(weights[:-1, own] / stretch)
            bias = weights[-1, own].astype(np.float64)
            gap = sweep(
                rows.indptr, rows.indices, values, order[costs[order] > 0], costs, beliefs[number],
                coef, bias, chains * self.bias_square, 0.0, work, lanes,
            )  # fmt: skip
            moved[:-1, own], moved[-1, own] = coef * stretch, bias
            errors = 2 * costs @ (1 - beliefs[number, np.arange(count), truth])
            excess[number] = gap - _GAP_TOLERANCE * errors
        return SolverStep(beliefs, moved, excess)
