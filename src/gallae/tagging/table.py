"""A hash table from feature keys to their numbers."""

import numpy as np

from gallae.runtime.kernels import kernel
from gallae.runtime.lanes import prefetch

_SHIFT = np.uint64(20)
_AHEAD = 16


@kernel
def _probe(slots: np.ndarray, keys: np.ndarray, insert: bool) -> np.ndarray:
    """Find each key by linear probing. A slot holds a key and its number plus one."""
    mask = len(slots) - 1
    numbers = np.full(len(keys), -1, np.int32)
    for index in range(len(keys)):
        key = keys[index]
        prefetch(slots, 2 * (np.int64(keys[min(index + _AHEAD, len(keys) - 1)] >> _SHIFT) & mask))
        if key:
            slot = np.int64(key >> _SHIFT) & mask
            while slots[slot, 0] and slots[slot, 0] != key:
                slot = (slot + 1) & mask
            if insert:
                slots[slot, 0] = key
                slots[slot, 1] = index + 1
            numbers[index] = np.int64(slots[slot, 1]) - 1
    return numbers


class KeyTable:
    """Numbers ``keys`` by their position."""

    def __init__(self, keys: np.ndarray) -> None:
        self.keys = keys
        self._slots = np.zeros((1 << (2 * len(keys)).bit_length(), 2), np.uint64)
        _probe(self._slots, np.array(keys), True)

    def __len__(self) -> int:
        return len(self.keys)

    def find(self, keys: np.ndarray) -> np.ndarray:
        """The number of each key, or -1, in an array of the same shape."""
        return _probe(self._slots, keys.ravel(), False).reshape(keys.shape)


def frequent_keys(keys: np.ndarray, min_count: int = 1, most: int | None = None) -> KeyTable:
    """A table of the keys that occur ``min_count`` times, cut to the ``most`` frequent."""
    distinct, counts = np.unique(keys[keys != 0], return_counts=True)
    kept = np.flatnonzero(counts >= min_count)
    if most is not None:
        kept = np.sort(kept[np.argsort(-counts[kept], kind="stable")[:most]])
    return KeyTable(distinct[kept])
