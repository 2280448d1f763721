"""Kernels that work on eight linear problems at once, one in each lane, over the same sparse rows.

A lane is one class against the rest, in one fold. The time of a sparse product goes into fetching
each term's weight, and eight weights arrive as fast as one.

A row is made of parts, one for each view of its text: part ``p`` of row ``i`` is the entries from
``spans[i, p, 0]`` to ``spans[i, p, 1]``. Values are capped at ``cap``, so that 1 gives presence.
"""

import numpy as np

from gallae.runtime.kernels import kernel
from gallae.runtime.lanes import LANES, load, maximum, prefetch, spread, store, total

_AHEAD = 24


@kernel
def sum_rows(
    spans: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    cap: float,
    table: np.ndarray,
    squared: bool,
) -> np.ndarray:
    """For each part of each row, the sum of ``value * table[term]``, or with the value squared."""
    sums = np.empty((spans.shape[0], spans.shape[1], LANES), np.float32)
    last = len(indices) - 1
    for part in range(spans.shape[1]):
        for row in range(spans.shape[0]):
            result = spread(0)
            for at in range(spans[row, part, 0], spans[row, part, 1]):
                prefetch(table, indices[np.uint64(min(at + _AHEAD, last))] * LANES)
                value = min(values[np.uint64(at)], np.float32(cap))
                value = value * value if squared else value
                result = result + load(table, indices[np.uint64(at)] * LANES) * value
            store(sums, (row * spans.shape[1] + part) * LANES, result)
    return sums


@kernel
def sum_columns(
    spans: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    cap: float,
    factors: np.ndarray,
    table: np.ndarray,
) -> None:
    """Add ``value * factors[row, part]`` to ``table[term]``, for every entry."""
    last = len(indices) - 1
    for part in range(spans.shape[1]):
        for row in range(spans.shape[0]):
            factor = load(factors, (row * spans.shape[1] + part) * LANES)
            if total(factor * factor) == 0:
                continue
            for at in range(spans[row, part, 0], spans[row, part, 1]):
                prefetch(table, indices[np.uint64(min(at + _AHEAD, last))] * LANES)
                place = indices[np.uint64(at)] * LANES
                value = min(values[np.uint64(at)], np.float32(cap))
                store(table, place, load(table, place) + factor * value)


@kernel
def sweep(
    spans: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    cap: float,
    order: np.ndarray,
    row_scales: np.ndarray,
    state: np.ndarray,
    table: np.ndarray,
    bias: np.ndarray,
    bias_scale: float,
    slack: np.ndarray,
) -> np.ndarray:
    """One pass of dual coordinate descent on the squared hinge loss (Hsieh et al., 2008).

    ``state[row]`` holds the row's sign, the loss's curvature, the step size and the dual variable.
    ``table[term]`` holds its weight, already multiplied by its scale, and that scale squared.
    ``slack[row]`` becomes 1 if the row is a support vector, or nearly one, in some lane.
    Returns each lane's sum of squared projected gradients.
    """
    parts = spans.shape[1]
    change = spread(0)
    for turn in range(len(order)):
        row = order[turn]
        coming = order[min(turn + 1, len(order) - 1)]
        later = order[min(turn + 2, len(order) - 1)]
        prefetch(spans, order[min(turn + 3, len(order) - 1)] * parts * 2)
        prefetch(state, coming * 4 * LANES)
        prefetch(state, (coming * 4 + 2) * LANES)
        prefetch(row_scales, coming * parts * LANES)
        score = load(bias, 0)
        for part in range(parts):
            for at in range(spans[later, part, 0], spans[later, part, 1], 16):
                prefetch(indices, at)
                prefetch(values, at)
            # The next row's weights are fetched while this row's are added up.
            ahead, stop = spans[coming, part, 0], spans[coming, part, 1]
            result = spread(0)
            for at in range(spans[row, part, 0], spans[row, part, 1]):
                if ahead < stop:
                    prefetch(table, indices[np.uint64(ahead)] * 2 * LANES)
                    ahead += 1
                value = min(values[np.uint64(at)], np.float32(cap))
                result = result + load(table, indices[np.uint64(at)] * 2 * LANES) * value
            for at in range(ahead, stop):
                prefetch(table, indices[np.uint64(at)] * 2 * LANES)
            score = score + result * load(row_scales, (row * parts + part) * LANES)
        sign = load(state, row * 4 * LANES)
        step = load(state, (row * 4 + 2) * LANES)
        dual = load(state, (row * 4 + 3) * LANES)
        gradient = sign * score - 1 + dual * load(state, (row * 4 + 1) * LANES)
        updated = maximum(dual - gradient * step, 0)
        slack[row] = total(updated + maximum(0.1 - gradient, 0) * step) > 0
        move = (updated - dual) * sign
        if total(move * move) == 0:
            continue
        store(state, (row * 4 + 3) * LANES, updated)
        projected = move / maximum(step, 1e-30)
        change = change + projected * projected
        store(bias, 0, load(bias, 0) + move * bias_scale)
        for part in range(parts):
            scaled = move * load(row_scales, (row * parts + part) * LANES)
            for at in range(spans[row, part, 0], spans[row, part, 1]):
                place = indices[np.uint64(at)] * 2 * LANES
                value = min(values[np.uint64(at)], np.float32(cap))
                store(
                    table, place, load(table, place) + load(table, place + LANES) * scaled * value
                )
    changes = np.empty(LANES, np.float32)
    store(changes, 0, change)
    return changes
