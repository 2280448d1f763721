"""A shallow network over bags of terms, which learns what terms mean together."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gallae.classify.network_kernels import pass_over
from gallae.classify.rows import Rows
from gallae.runtime.lanes import LANES, aligned_zeros


@dataclass(frozen=True)
class Shape:
    """``width`` is a multiple of 8. Each pass sees one in ``gap`` of a row's terms."""

    width: int = 32
    passes: int = 8
    rate: float = 0.1
    gap: int = 5
    seed: int = 0


class Network(NamedTuple):
    """The scores are ``max(hidden_bias + sum of scaled vectors, 0) @ weights.T``."""

    vectors: list[np.ndarray]
    hidden_bias: np.ndarray
    weights: np.ndarray


class Bags:
    """Several matrices of presence over the same rows, each with its own ``min_df``."""

    def __init__(self, parts: list[Rows], min_dfs: list[int]) -> None:
        self.parts, self.min_dfs = parts, min_dfs
        self.firsts = np.cumsum([0, *(part.terms for part in parts)])
        starts = np.cumsum([0, *(len(part.indices) for part in parts)])
        self.indptr = np.array([part.indptr for part in parts]) + starts[:-1, None]
        self.indices = np.empty(starts[-1], np.int32)
        for part, first, start in zip(parts, self.firsts.tolist(), starts, strict=False):
            np.add(part.indices, first, out=self.indices[start : start + len(part.indices)])

    def fit(
        self,
        members: np.ndarray,
        exclusive: bool,
        trains: np.ndarray,
        scored: np.ndarray,
        shape: Shape,
    ) -> tuple[Network, np.ndarray]:
        """Learn from the rows where ``trains`` is true, and score the rows ``scored``."""
        lanes = np.broadcast_to(trains[:, None], (len(trains), LANES))
        known = [
            p.totals(lanes) >= least for p, least in zip(self.parts, self.min_dfs, strict=True)
        ]
        sizes = np.array([p.times(k)[:, 0] for p, k in zip(self.parts, known, strict=True)])
        scales = np.maximum(sizes, 1) ** -0.5
        usable = np.concatenate([each[:, 0] for each in known])
        speeds = np.where(usable, 1e-4, -1).astype(np.float32)
        random = np.random.default_rng(shape.seed)
        vectors = aligned_zeros(len(speeds), shape.width)
        top = random.standard_normal((members.shape[1] + 1, shape.width), np.float32)
        top *= shape.width**-0.5
        top[-1] = 0.05
        top_speeds = np.ones(len(top), np.float32)

        def run(order: np.ndarray, rate: float, gap: int) -> np.ndarray:
            data = (self.indptr, self.indices, scales, order, members, exclusive)
            seed = int(random.integers(2**32))
            return pass_over(*data, vectors, speeds, top, top_speeds, rate, gap, seed)

        for done in range(shape.passes):
            slowing = min(1, 2 * (1 - done / shape.passes))
            run(random.permutation(np.flatnonzero(trains)), shape.rate * slowing, shape.gap)
        network = Network(np.split(vectors, self.firsts[1:-1]), top[-1], top[:-1])
        return network, run(scored, 0.0, 1)
