"""A shallow network over bags of terms, which learns what terms mean together.

``parts[p]`` holds the addresses of a matrix's indptr and indices, its number of entries and its
first term. Its terms count ``scales[p, row]`` times each.
``vectors[term]`` is the term's vector and ``speeds[term]`` its sum of squared gradients,
which is negative for a term that this fit must not use.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gallae.classify.rows import Rows
from gallae.runtime.kernels import kernel
from gallae.runtime.lanes import (
    LANES,
    aligned_zeros,
    array_at,
    load,
    maximum,
    prefetch,
    spread,
    store,
    total,
)

_AHEAD = 8
# The labels' weights are shared by all rows, so they move more slowly than a term's vector.
_TOP_RATE = 0.3
# The exponential of anything less counts as 0.
_NEGLIGIBLE = -14


@dataclass(frozen=True)
class NetworkSettings:
    """``width`` is a multiple of 8. Each pass sees one in ``gap`` of a row's terms."""

    width: int = 32
    passes: int = 8
    rate: float = 0.1
    gap: int = 5
    seed: int = 0


class NetworkWeights(NamedTuple):
    """The scores are ``max(hidden_bias + sum of scaled vectors, 0) @ weights.T``."""

    vectors: list[np.ndarray]
    hidden_bias: np.ndarray
    weights: np.ndarray


class TermBags:
    """Several matrices of presence over the same rows, each with its own ``min_df``."""

    def __init__(self, parts: list[Rows], min_dfs: list[int]) -> None:
        self.parts, self.min_dfs = parts, min_dfs
        self.firsts = np.cumsum([0, *(part.terms for part in parts)])
        self.longest = int(np.diff(sum(part.indptr for part in parts)).max(initial=0))

    def fit(
        self,
        members: np.ndarray,
        exclusive: bool,
        trains: np.ndarray,
        scored: np.ndarray,
        shape: NetworkSettings,
        row_weights: np.ndarray | None = None,
    ) -> tuple[NetworkWeights, np.ndarray]:
        """Learn from the rows where ``trains`` is true, and score the rows ``scored``.

        A pass visits a row as often as its weight says, rounded at random.
        """
        lanes = np.repeat(trains.astype(np.float32)[:, None], LANES, axis=1)
        scales, speeds = np.empty((len(self.parts), len(trains)), np.float32), []
        for number, (part, least) in enumerate(zip(self.parts, self.min_dfs, strict=True)):
            known = part.totals(lanes) >= least
            scales[number] = np.maximum(part.times(known)[:, 0], 1) ** -0.5
            speeds.append(np.where(known[:, 0], np.float32(1e-4), np.float32(-1)))
        random = np.random.default_rng(shape.seed)
        vectors = aligned_zeros(self.firsts[-1], shape.width)
        top = random.standard_normal((members.shape[1] + 1, shape.width), np.float32)
        top *= shape.width**-0.5
        top[-1] = 0.05
        weights = vectors, np.concatenate(speeds), top, np.ones(len(top), np.float32)
        # The parts are the largest thing in memory, so the kernel reads them where they lie.
        places = [(part.indptr.ctypes.data, part.indices.ctypes.data) for part in self.parts]
        sizes = [len(part.indices) for part in self.parts]
        parts = np.column_stack([places, sizes, self.firsts[:-1]]).astype(np.int64, order="C")
        terms = np.empty(self.longest + 1, np.int64)
        work = np.empty((4, max(len(terms), *top.shape)), np.float32)

        def run(order: np.ndarray, rate: float, gap: int) -> np.ndarray:
            scores = np.empty((len(order), members.shape[1]), np.float32)
            data, seed = (parts, scales, order, members, exclusive), int(random.integers(2**32))
            pass_over(*data, *weights, rate, gap, seed, terms, work, scores)
            return scores

        for done in range(shape.passes):
            slowing = min(1, 2 * (1 - done / shape.passes))
            rows = np.flatnonzero(trains)
            if row_weights is not None:
                visits = row_weights[rows] + random.random(len(rows))
                rows = np.repeat(rows, visits.astype(np.int64))
            run(random.permutation(rows), shape.rate * slowing, shape.gap)
        network = NetworkWeights(np.split(vectors, self.firsts[1:-1]), top[-1], top[:-1])
        return network, run(scored, 0.0, 1)


@kernel
def _add_up(
    terms: np.ndarray, factors: np.ndarray, vectors: np.ndarray, hidden: np.ndarray
) -> None:
    size, width = len(terms), vectors.shape[1]
    for at in range(size):
        for line in range(0, width, 16):
            prefetch(vectors, terms[min(at + _AHEAD, size - 1)] * width + line)
        for unit in range(0, width, LANES):
            vector = load(vectors, terms[at] * width + unit)
            store(hidden, unit, load(hidden, unit) + vector * factors[at])


@kernel
def _mean_square(values: np.ndarray, width: int) -> float:
    squares = spread(0)
    for unit in range(0, width, LANES):
        squares = squares + load(values, unit) * load(values, unit)
    return total(squares) / width


@kernel
def pass_over(
    parts: np.ndarray,
    scales: np.ndarray,
    order: np.ndarray,
    members: np.ndarray,
    exclusive: bool,
    vectors: np.ndarray,
    speeds: np.ndarray,
    top: np.ndarray,
    top_speeds: np.ndarray,
    rate: float,
    gap: int,
    state: int,
    terms: np.ndarray,
    work: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Fill in the scores of the rows in ``order`` and, unless ``rate`` is 0, learn from each.

    ``top[label]`` holds a label's weights, and ``top[-1]`` the hidden layer's bias. One term in
    each ``gap`` is seen, drawn from the random ``state``. The steps are AdaGrad's, with one size
    for a whole vector.
    """
    width, labels = vectors.shape[1], len(top) - 1
    last = len(order) - 1
    hidden, error, chances, factors = work[0], work[1], work[2], work[3]
    for turn in range(len(order)):
        row, size = order[turn], 0
        # Rows come in random order, so each one's place and then its terms are fetched ahead.
        coming, later = order[min(turn + 1, last)], order[min(turn + 2, last)]
        prefetch(members, coming * labels)
        for part in range(len(parts)):
            indptr = array_at(parts[part, 0], (len(members) + 1,), np.int64)
            indices = array_at(parts[part, 1], (parts[part, 2],), np.int32)
            prefetch(indptr, later)
            prefetch(scales, part * len(members) + coming)
            for at in range(indptr[coming], indptr[coming + 1] + 15, 16):
                prefetch(indices, at)
            for first in range(indptr[row], indptr[row + 1], gap):
                state = (state * 1664525 + 1013904223) & 0xFFFFFFFF
                at = first + (state * gap >> 32)
                if at < indptr[row + 1]:
                    terms[size] = parts[part, 3] + indices[at]
                    factors[size] = scales[part, row] * gap
                    prefetch(speeds, terms[size])
                    prefetch(vectors, terms[size] * width)
                    size += 1
        for unit in range(width):
            hidden[unit], error[unit] = top[labels, unit], 0
        _add_up(terms[:size], factors, vectors, hidden)
        for unit in range(0, width, LANES):
            store(hidden, unit, maximum(load(hidden, unit), 0))
        largest = -np.inf
        for label in range(labels):
            result = spread(0)
            for unit in range(0, width, LANES):
                result = result + load(hidden, unit) * load(top, label * width + unit)
            scores[turn, label] = total(result)
            if scores[turn, label] > largest:
                largest = scores[turn, label]
        if rate == 0:
            continue
        mass, activity = 0.0, _mean_square(hidden, width)
        for label in range(labels):
            power = scores[turn, label] - largest if exclusive else -scores[turn, label]
            chances[label] = np.exp(power) if power > _NEGLIGIBLE else 0
            mass += chances[label]
        for label in range(labels):
            miss = members[row, label] - (
                chances[label] / mass if exclusive else 1 / (1 + chances[label])
            )
            if abs(miss) > 1e-3:
                top_speeds[label] += miss * miss * activity
                step = _TOP_RATE * rate * miss / np.sqrt(top_speeds[label])
                for unit in range(0, width, LANES):
                    weights = load(top, label * width + unit)
                    store(error, unit, load(error, unit) + weights * miss)
                    store(top, label * width + unit, weights + load(hidden, unit) * step)
        for unit in range(width):
            error[unit] *= hidden[unit] > 0
        energy = _mean_square(error, width)
        if energy == 0:
            continue
        top_speeds[labels] += energy
        step = rate / np.sqrt(top_speeds[labels])
        for unit in range(0, width, LANES):
            place = labels * width + unit
            store(top, place, load(top, place) + load(error, unit) * step)
        for at in range(size):
            if speeds[terms[at]] > 0:
                speeds[terms[at]] += energy * factors[at] ** 2
                step = rate * factors[at] / np.sqrt(speeds[terms[at]])
                for unit in range(0, width, LANES):
                    place = terms[at] * width + unit
                    store(vectors, place, load(vectors, place) + load(error, unit) * step)
