"""Dual coordinate descent over shards that are never in memory together.

One chain of shards is block coordinate descent. Several chains run side by side and add up their
changes after each round, which is safe because each moves as if all the others moved with it
(CoCoA+).
"""

from collections.abc import Callable
from operator import getitem
from typing import Any, NamedTuple, Protocol

import numpy as np

from gallae.classify.rows import Rows
from gallae.training.streaming.engine import Engine, Handle

# Every further chain shortens the steps, so that more of them are needed.
_MOST_CHAINS = 8


class Block(NamedTuple):
    """A shard's terms. ``truth`` is as in ``Dataset``."""

    rows: Rows
    truth: np.ndarray

    def members(self, labels: np.ndarray) -> np.ndarray:
        """``[row, label]``, for the labels with these numbers."""
        return self.truth[:, labels] if self.truth.ndim == 2 else self.truth[:, None] == labels


class Step(NamedTuple):
    """``excess`` is at most 0, once added up over all shards, wherever descent has converged."""

    state: Any
    weights: np.ndarray
    excess: np.ndarray


class Solver(Protocol):
    def start(self) -> np.ndarray:
        """Zero ``weights[term, column]``, with one more row for the bias."""

    def step(self, block: Block, state: Any, weights: np.ndarray, chains: int, seed: int) -> Step:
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


def _step(solver: Solver, *arguments: Any) -> Step:
    return solver.step(*arguments)


def _mean(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    return sum(others, first) / (len(others) + 1) if others else first
