"""A hash table from 64-bit keys to their positions in a list, for kernels."""

import numpy as np

from gallae.runtime.kernels import kernel
from gallae.runtime.lanes import prefetch

AHEAD = 32  # how many look-ups ahead a kernel prefetches


@kernel
def home(key: int, slots: int) -> int:
    """The slot at which the search for ``key`` starts."""
    mixed = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return np.int64(((mixed >> np.uint64(32)) * np.uint64(slots)) >> np.uint64(32))  # type: ignore[return-value]


@kernel
def _insert(table: np.ndarray, keys: np.ndarray, first: np.ndarray) -> None:
    for position in range(len(keys)):
        if position + AHEAD < len(keys):
            prefetch(table, 2 * home(keys[position + AHEAD], len(table)))
        slot = home(keys[position], len(table))
        while table[slot, 1] != 0 and table[slot, 0] != keys[position]:
            slot = slot + 1 if slot + 1 < len(table) else 0
        if table[slot, 1] == 0:
            table[slot, 0] = keys[position]
            table[slot, 1] = position + 1
        first[position] = table[slot, 1] - 1


@kernel
def look_up(table: np.ndarray, keys: np.ndarray, found: np.ndarray) -> None:
    """Write each key's position to ``found``, or -1.

    All keys try their first slot, then the unsettled ones their second, and so on. A loop without
    branches keeps many memory reads in flight, which is three times as fast as one key at a time.
    """
    size = len(keys)
    waiting = np.empty((size, 2), np.uint32)
    for at in range(size):
        waiting[at, 0] = at
        waiting[at, 1] = home(keys[at], len(table))
    while size:
        kept = np.uint64(0)
        for at in range(size):
            prefetch(table, 2 * waiting[np.uint64(min(at + AHEAD, size - 1)), 1])
            position, slot = waiting[at, 0], waiting[at, 1]
            found[position] = table[slot, 1] - 1
            waiting[kept, 0] = position
            waiting[kept, 1] = (slot + 1) * (slot + 1 < len(table))
            kept += np.uint64((table[slot, 0] != keys[position]) & (table[slot, 1] != 0))
        size = int(np.int64(kept))


def build_table(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the table, and for each key the position of its first occurrence."""
    table = np.zeros((2 * len(keys) + 1, 2), np.int64)
    first = np.empty(len(keys), np.int32)
    _insert(table, keys, first)
    return table, first
