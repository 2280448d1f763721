"""A shallow network over bags of terms, which learns what terms mean together.

``parts[p]`` holds the addresses of a matrix's indptr and indices, its number of entries and its
first term. Its terms count ``scales[p, row]`` times each.
``vectors[term]`` is the term's vector and ``speeds[term]`` its sum of squared gradients,
which is infinite for a term that this fit must not use.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gallae.classify.one_vs_rest import KnownTerms
from gallae.classify.rows import Rows, lane_blocks
from gallae.runtime.kernels import kernel
from gallae.runtime.lanes import (
    LANES,
    WIDE,
    aligned_zeros,
    array_at,
    load,
    load_wide,
    maximum,
    prefetch,
    spread,
    store,
    total,
)
from gallae.runtime.threads import parallel_map

# The labels' weights are shared by all rows, so they move more slowly than a term's vector.
_TOP_RATE = 0.3
# The exponential of anything less counts as 0.
_NEGLIGIBLE = -14
_ONE = np.float32(1)


@dataclass(frozen=True)
class NetworkSettings:
    """``width`` is a multiple of 16. Each pass sees one in ``gap`` of a row's terms."""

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
    """Several matrices of presence over the same rows, each with its own ``min_df``.

    ``trains[row, fit]`` says which rows each fit learns from.
    """

    def __init__(self, parts: list[Rows], min_dfs: list[int], trains: np.ndarray) -> None:
        self.parts, self.trains = parts, trains
        self.firsts = np.cumsum([0, *(part.terms for part in parts)])
        self.longest = int(np.diff(sum(part.indptr for part in parts)).max(initial=0))
        self.known = np.empty((trains.shape[1], self.firsts[-1]), bool)
        self.scales = np.empty((trains.shape[1], len(parts), len(trains)), np.float32)

        def know(part: int) -> None:
            for fits in lane_blocks(trains.shape[1]):
                found = KnownTerms.of(parts[part], trains[:, fits], min_dfs[part])
                self.known[fits, self.firsts[part] : self.firsts[part + 1]] = found.known.T
                self.scales[fits, part] = found.row_scales.T

        parallel_map(know, range(len(parts)))

    def fit(
        self,
        members: np.ndarray,
        exclusive: bool,
        fit: int,
        shape: NetworkSettings,
        row_weights: np.ndarray | None = None,
    ) -> tuple[NetworkWeights, np.ndarray]:
        """Learn from one fit's rows, and score the others.

        A pass visits a row as often as its weight says, rounded at random.
        """
        trains, scales = self.trains[:, fit], self.scales[fit]
        speeds = np.where(self.known[fit], np.float32(1e-4), np.float32(np.inf))
        random = np.random.default_rng(shape.seed)
        vectors = aligned_zeros(self.firsts[-1], shape.width)
        top = aligned_zeros(members.shape[1] + 1, shape.width)
        random.standard_normal(dtype=np.float32, out=top)
        top *= shape.width**-0.5
        top[-1] = 0.05
        weights = vectors, speeds, top, np.ones(len(top), np.float32)
        # The parts are the largest thing in memory, so the kernel reads them where they lie.
        places = [(part.indptr.ctypes.data, part.indices.ctypes.data) for part in self.parts]
        sizes = [len(part.indices) for part in self.parts]
        parts = np.column_stack([places, sizes, self.firsts[:-1]]).astype(np.int64, order="C")
        terms = np.empty((2, self.longest + 1), np.int64)
        work = aligned_zeros(6, (max(self.longest, *top.shape) // WIDE + 1) * WIDE)

        def run(order: np.ndarray, rate: float, gap: int) -> np.ndarray:
            scores = np.empty((1 if rate else len(order), members.shape[1]), np.float32)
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
        return network, run(np.flatnonzero(~trains), 0.0, 1)


@kernel
def _mean_square(values: np.ndarray, width: int) -> float:
    squares = spread(0)
    for unit in range(0, width, LANES):
        squares = squares + load(values, unit) * load(values, unit)
    return total(squares) / width


@kernel
def _score(hidden: np.ndarray, top: np.ndarray, scores: np.ndarray, sums: np.ndarray) -> None:
    """Multiply ``hidden`` by each label's weights. Four labels at a time share its loads."""
    width, last = top.shape[1], len(scores) - 1
    for first in range(0, len(scores), 4):
        a, b = first * width, min(first + 1, last) * width
        c, d = min(first + 2, last) * width, min(first + 3, last) * width
        one = two = three = four = load_wide(hidden, 0) * 0
        for unit in range(0, width, WIDE):
            units = load_wide(hidden, unit)
            one = one + units * load_wide(top, a + unit)
            two = two + units * load_wide(top, b + unit)
            three = three + units * load_wide(top, c + unit)
            four = four + units * load_wide(top, d + unit)
        store(sums, 0, one)
        store(sums, WIDE, two)
        store(sums, 2 * WIDE, three)
        store(sums, 3 * WIDE, four)
        for at in range(min(4, len(scores) - first)):
            halves = load(sums, at * WIDE) + load(sums, at * WIDE + LANES)
            scores[np.uint64(first + at)] = total(halves)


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
    """Learn from each of the rows in ``order`` or, if ``rate`` is 0, fill in their scores.

    ``top[label]`` holds a label's weights, and ``top[-1]`` the hidden layer's bias. One term in
    each ``gap`` is seen, drawn from the random ``state``. The steps are AdaGrad's, with one size
    for a whole vector.
    """
    width, labels = vectors.shape[1], len(top) - 1
    last, drawn = len(order) - 1, 0
    hidden, error, chances, steps, factors = work[0], work[1], work[2], work[3], work[4:]
    sums = np.empty((4, WIDE), np.float32)
    # Each turn draws the next row's terms, whose vectors then arrive while this row is learnt.
    for turn in range(-1 if len(order) else 0, len(order)):
        now, after, size, drawn = turn & 1, 1 - (turn & 1), drawn, 0
        row, coming = order[min(turn + 1, last)], order[min(turn + 2, last)]
        prefetch(members, row * labels)
        for part in range(len(parts)):
            indptr = array_at(parts[part, 0], (len(members) + 1,), np.int64)
            indices = array_at(parts[part, 1], (parts[part, 2],), np.int32)
            prefetch(indptr, order[min(turn + 3, last)])
            prefetch(scales, part * len(members) + coming)
            for at in range(indptr[coming], indptr[coming + 1] + 15, 16):
                prefetch(indices, at)
            stop, factor = indptr[row + 1], scales[part, row] * gap
            for first in range(indptr[row], stop, gap):
                state = (state * 1664525 + 1013904223) & 0xFFFFFFFF
                at = first + (state * gap >> 32)
                term = parts[part, 3] + indices[np.uint64(min(at, stop - 1))]
                terms[after, np.uint64(drawn)], factors[after, np.uint64(drawn)] = term, factor
                drawn += at < stop
        if turn < 0:
            continue
        row = order[turn]
        for unit in range(0, width, WIDE):
            result = load_wide(top, labels * width + unit)
            for at in range(max(size, drawn)):
                if at < drawn:
                    prefetch(vectors, terms[after, at] * width + unit)
                    prefetch(speeds, terms[after, at])
                if at < size:
                    vector = load_wide(vectors, terms[now, at] * width + unit)
                    result = result + vector * factors[now, at]
            store(hidden, unit, maximum(result, 0))
        own = scores[turn if rate == 0 else 0]
        _score(hidden, top, own, sums)
        if rate == 0:
            continue
        largest, mass, activity = own[0], np.float32(0), _mean_square(hidden, width)
        for label in range(labels):
            largest = max(largest, own[label])
        for label in range(labels):
            power = own[label] - largest if exclusive else -own[label]
            chances[label] = np.exp(power) if power > _NEGLIGIBLE else np.float32(0)
            mass += chances[label]
        for label in range(labels):
            chance = chances[label] / mass if exclusive else _ONE / (_ONE + chances[label])
            chances[label] = np.float32(members[row, label]) - chance
        for unit in range(width):
            error[unit] = 0
        for label in range(labels):
            miss = chances[label]
            if abs(miss) > 1e-3:
                top_speeds[label] += miss * miss * activity
                step = _TOP_RATE * rate * miss / np.sqrt(top_speeds[label])
                for unit in range(0, width, WIDE):
                    weights = load_wide(top, label * width + unit)
                    store(error, unit, load_wide(error, unit) + weights * miss)
                    store(top, label * width + unit, weights + load_wide(hidden, unit) * step)
        for unit in range(width):
            error[unit] *= hidden[unit] > 0
        energy = np.float32(_mean_square(error, width))
        if energy == 0:
            continue
        top_speeds[labels] += energy
        step = rate / np.sqrt(top_speeds[labels])
        for unit in range(0, width, WIDE):
            place = labels * width + unit
            store(top, place, load_wide(top, place) + load_wide(error, unit) * step)
        for at in range(size):
            term, factor = np.uint64(terms[now, at]), factors[now, at]
            speeds[term] = steps[at] = speeds[term] + energy * factor * factor
        for at in range(size):
            steps[at] = np.float32(rate) * factors[now, at] / np.sqrt(steps[at])
        for unit in range(0, width, WIDE):
            result = load_wide(error, unit)
            for at in range(size):
                place = terms[now, at] * width + unit
                store(vectors, place, load_wide(vectors, place) + result * steps[at])
