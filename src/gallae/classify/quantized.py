"""Term weights in one byte each, and their sums over rows.

A term's row holds a byte for each label and then one that picks its step from ``STEPS``, so that
scoring a term costs one read from memory.
"""

import numpy as np

from gallae.runtime.kernels import kernel
from gallae.runtime.lanes import LANES, load, prefetch, store

STEPS = (2.0 ** (np.arange(-128, 128) / 4)).astype(np.float32)
_AHEAD = 16


def quantize(weights: np.ndarray, finest: float = 0.0) -> np.ndarray:
    """From ``weights[term, label]``. No step is below ``finest``, so small weights compress."""
    steps = np.maximum(np.abs(weights).max(axis=1) / 127, finest)
    levels = np.minimum(np.searchsorted(STEPS, steps), len(STEPS) - 1)
    table = np.empty((len(weights), weights.shape[1] + 1), np.int8)
    table[:, :-1] = np.rint(weights / STEPS[levels, None])
    table[:, -1] = levels - 128
    return table


def restore(table: np.ndarray) -> np.ndarray:
    return table[:, :-1] * STEPS[table[:, -1].astype(np.int64) + 128, None]


@kernel
def sum_present(indices: np.ndarray, indptr: np.ndarray, table: np.ndarray) -> np.ndarray:
    """For each row, its terms' weights added up and divided by the root of their number."""
    width = table.shape[1]
    labels = width - 1
    scores = np.empty((len(indptr) - 1, labels), np.float32)
    sums = np.empty(labels + LANES, np.float32)
    # Vectors read past a row's end, which for the last rows would be past the table's.
    safe = len(table) - LANES
    for row in range(len(scores)):
        for label in range(len(sums)):
            sums[label] = 0
        for at in range(indptr[row], indptr[row + 1]):
            coming = np.int64(indices[min(at + _AHEAD, len(indices) - 1)]) * width
            for line in range(0, width + 32, 64):
                prefetch(table, coming + line)
            term = np.int64(indices[at])
            step = STEPS[table[term, labels] + 128]
            if term < safe:
                for label in range(0, labels, LANES):
                    store(sums, label, load(sums, label) + load(table, term * width + label) * step)
            else:
                for label in range(labels):
                    sums[label] += np.float32(table[term, label]) * step
        scale = max(indptr[row + 1] - indptr[row], 1) ** -0.5
        for label in range(labels):
            scores[row, label] = sums[label] * scale
    return scores


@kernel
def through(hidden: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """``hidden @ weights``. Unlike BLAS, it gives a row the same result in any batch."""
    scores = np.empty((len(hidden), weights.shape[1]), np.float32)
    for row in range(len(hidden)):
        sums = scores[row]
        for label in range(len(sums)):
            sums[label] = 0
        for unit in range(len(weights)):
            value, own = hidden[row, unit], weights[unit]
            if value != 0:
                for label in range(len(sums)):
                    sums[label] += value * own[label]
    return scores
