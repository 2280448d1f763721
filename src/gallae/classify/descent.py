"""Kernels that work on eight linear problems at once, one in each lane, over the same sparse rows.

A lane is one class against the rest, in one fold. The time of a sparse product goes into fetching
each term's weight, and eight weights arrive as fast as one.

The rows are a CSR matrix's arrays. Empty ``values`` mean that every entry is 1.
"""

import numpy as np

from gallae.runtime.kernels import kernel
from gallae.runtime.lanes import LANES, load, maximum, prefetch, spread, store, total

_AHEAD = 24
_ONE = np.float32(1)


@kernel
def sum_rows(
    indptr: np.ndarray, indices: np.ndarray, values: np.ndarray, table: np.ndarray
) -> np.ndarray:
    """For each row, the sum of ``value * table[term]``."""
    sums = np.empty((len(indptr) - 1, LANES), np.float32)
    last = len(indices) - 1
    for row in range(len(sums)):
        result = spread(0)
        for at in range(indptr[row], indptr[row + 1]):
            prefetch(table, indices[np.uint64(min(at + _AHEAD, last))] * LANES)
            value = values[np.uint64(at)] if len(values) else _ONE
            result = result + load(table, indices[np.uint64(at)] * LANES) * value
        store(sums, row * LANES, result)
    return sums


@kernel
def sum_columns(
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    factors: np.ndarray,
    table: np.ndarray,
) -> None:
    """Add ``value * factors[row]`` to ``table[term]``, for every entry."""
    last = len(indices) - 1
    for row in range(len(indptr) - 1):
        factor = load(factors, row * LANES)
        if total(factor * factor) == 0:
            continue
        for at in range(indptr[row], indptr[row + 1]):
            prefetch(table, indices[np.uint64(min(at + _AHEAD, last))] * LANES)
            place = indices[np.uint64(at)] * LANES
            value = values[np.uint64(at)] if len(values) else _ONE
            store(table, place, load(table, place) + factor * value)


@kernel
def sweep(
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    order: np.ndarray,
    state: np.ndarray,
    table: np.ndarray,
    bias: np.ndarray,
    bias_scale: float,
    slack: np.ndarray,
) -> np.ndarray:
    """One pass of dual coordinate descent on the squared hinge loss (Hsieh et al., 2008).

    ``state[row]`` holds the row's scale times its sign, the loss's curvature, the step size and
    the dual variable. ``table[term]`` holds its weight, already multiplied by its scale, and that
    scale squared. ``slack[row]`` becomes 1 if the row is a support vector, or nearly one, in some
    lane. Returns each lane's sum of squared projected gradients.
    """
    change = spread(0)
    last = len(order) - 1
    for turn in range(len(order)):
        row, coming, later = order[turn], order[min(turn + 1, last)], order[min(turn + 2, last)]
        prefetch(indptr, order[min(turn + 3, last)])
        prefetch(state, coming * 4 * LANES)
        prefetch(state, (coming * 4 + 2) * LANES)
        for at in range(indptr[later], indptr[later + 1], 16):
            prefetch(indices, at)
            if len(values):
                prefetch(values, at)
        # The next row's weights are fetched while this row's are added up.
        ahead, stop = indptr[coming], indptr[coming + 1]
        result = spread(0)
        for at in range(indptr[row], indptr[row + 1]):
            if ahead < stop:
                prefetch(table, indices[np.uint64(ahead)] * 2 * LANES)
                ahead += 1
            value = values[np.uint64(at)] if len(values) else _ONE
            result = result + load(table, indices[np.uint64(at)] * 2 * LANES) * value
        for at in range(ahead, stop):
            prefetch(table, indices[np.uint64(at)] * 2 * LANES)
        scale = load(state, row * 4 * LANES)
        sign = scale / maximum(scale, 0 - scale)
        step = load(state, (row * 4 + 2) * LANES)
        dual = load(state, (row * 4 + 3) * LANES)
        margin = result * scale + load(bias, 0) * sign
        gradient = margin - 1 + dual * load(state, (row * 4 + 1) * LANES)
        updated = maximum(dual - gradient * step, 0)
        slack[row] = total(updated + maximum(0.1 - gradient, 0) * step) > 0
        move = updated - dual
        if total(move * move) == 0:
            continue
        store(state, (row * 4 + 3) * LANES, updated)
        projected = move / maximum(step, 1e-30)
        change = change + projected * projected
        store(bias, 0, load(bias, 0) + move * sign * bias_scale)
        move = move * scale
        for at in range(indptr[row], indptr[row + 1]):
            place = indices[np.uint64(at)] * 2 * LANES
            value = values[np.uint64(at)] if len(values) else _ONE
            store(table, place, load(table, place) + load(table, place + LANES) * move * value)
    changes = np.empty(LANES, np.float32)
    store(changes, 0, change)
    return changes
