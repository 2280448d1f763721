"""Term weights in one byte each, and their sums over rows.

A term's row holds a byte for each label and then one that picks its step from ``STEPS``, so that
scoring a term costs one read from memory.
"""

from typing import Any

import numpy as np

from gallae.runtime.kernels import kernel
from gallae.runtime.lanes import WIDE, load_wide, prefetch, store
from gallae.runtime.scratch import borrow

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
def _step(level: Any) -> Any:
    return STEPS[np.uint64(np.int64(level) + 128)]


@kernel
def _add_four(
    sums: np.ndarray,
    blocks: int,
    table: np.ndarray,
    places: tuple[int, ...],
    factors: tuple[float, ...],
) -> None:
    """Add four rows of ``table``, each times its factor. Four at a time spare loads and stores."""
    for block in range(blocks):
        at = block * WIDE
        total = load_wide(sums, at) + load_wide(table, places[0] + at) * factors[0]
        total = total + load_wide(table, places[1] + at) * factors[1]
        total = total + load_wide(table, places[2] + at) * factors[2]
        store(sums, at, total + load_wide(table, places[3] + at) * factors[3])


@kernel(pace=1e-5)
def add_present(
    indices: np.ndarray,
    indptr: np.ndarray,
    table: np.ndarray,
    scores: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Add to each row's last scores its terms' weights, divided by the root of their number."""
    width = table.shape[1]
    labels, blocks = width - 1, (width + WIDE - 2) // WIDE
    sums = borrow(scratch, (blocks * WIDE,), np.float32)
    # Vectors read past a row's end, which for the last rows would be past the table's.
    safe, last = len(table) - WIDE, len(indices) - 1
    for at in range(min(4 * _AHEAD, len(indices))):
        prefetch(table, np.int64(indices[at]) * width)
    for row in range(len(scores)):
        for label in range(len(sums)):
            sums[label] = 0
        at, stop = indptr[row], indptr[row + 1]
        if blocks == 1:
            # Few labels fit in a register.
            total = load_wide(sums, 0)
            while at < stop and indices[np.uint64(at)] < safe:
                term = np.int64(indices[np.uint64(at)])
                prefetch(table, indices[np.uint64(min(at + 4 * _AHEAD, last))] * width)
                step = _step(table[np.uint64(term), np.uint64(labels)])
                total = total + load_wide(table, term * width) * step
                at += 1
            store(sums, 0, total)
        while at < stop:
            for ahead in range(at + _AHEAD, min(at + _AHEAD + 4, len(indices))):
                for line in range((width + 95) >> 6):
                    prefetch(table, np.int64(indices[ahead]) * width + 64 * line)
            a, b = np.int64(indices[at]), np.int64(indices[min(at + 1, stop - 1)])
            c, d = (
                np.int64(indices[min(at + 2, stop - 1)]),
                np.int64(indices[min(at + 3, stop - 1)]),
            )
            if at + 4 <= stop and max(a, b, c, d) < safe:
                steps = (
                    _step(table[a, labels]),
                    _step(table[b, labels]),
                    _step(table[c, labels]),
                    _step(table[d, labels]),
                )
                _add_four(sums, blocks, table, (a * width, b * width, c * width, d * width), steps)
                at += 4
            else:
                weights, step = table[a], _step(table[a, labels])
                for label in range(labels):
                    sums[label] += np.float32(weights[label]) * step
                at += 1
        scale = np.float32(1 / np.sqrt(max(stop - indptr[row], 1)))
        own = scores[row, scores.shape[1] - labels :]
        for label in range(labels):
            own[label] += sums[label] * scale


@kernel(pace=3e-6)
def add_through(
    sums: np.ndarray,
    hidden_bias: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    scores: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Set ``scores`` to ``bias``, the labels' columns of ``sums`` and its units times weights.

    ``weights[unit]`` is padded to whole vectors. Unlike BLAS, this gives a row the same result in
    any batch.
    """
    (units, width), labels = weights.shape, scores.shape[1]
    gained = borrow(scratch, (width,), np.float32)
    places, values = (
        borrow(scratch, (units + 4,), np.int64),
        borrow(scratch, (units + 4,), np.float32),
    )
    for row in range(len(sums)):
        for label in range(width):
            gained[label] = 0
        size = 0
        for unit in range(units):
            places[size], values[size] = unit * width, sums[row, labels + unit] + hidden_bias[unit]
            size += values[size] > 0
        for spare in range(size, size + 4):
            places[spare], values[spare] = 0, 0
        for at in range(0, size, 4):
            four = places[at], places[at + 1], places[at + 2], places[at + 3]
            factors = values[at], values[at + 1], values[at + 2], values[at + 3]
            _add_four(gained, width // WIDE, weights, four, factors)
        for label in range(labels):
            scores[row, label] = bias[label] + (sums[row, label] + gained[label])
