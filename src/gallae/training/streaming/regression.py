"""One shard's turn in fitting logistic regression."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gallae.classify.logistic_kernels import sweep
from gallae.training.streaming.rounds import Block, Step

_TOLERANCE = 0.01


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

    def step(self, block: Block, state: Any, weights: np.ndarray, chains: int, seed: int) -> Step:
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
            excess[number] = gap - _TOLERANCE * errors
        return Step(beliefs, moved, excess)
