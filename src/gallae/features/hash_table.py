"""A hash table from 64-bit keys to their positions in a list, with one cache line to a look-up.

A key is scrambled into a tag, and its entry is that tag plus its position. Tags are spread over 64
bits, so an entry that lies just above a tag is that key's own, as surely as a word's hash is that
word's. A bucket holds eight entries in rising order, and one instruction compares them all with a
tag. The largest entry of a full bucket spills into the next (ordered hashing: Amble and Knuth).
"""

from typing import Any

import numpy as np

from gallae.runtime.kernels import kernel, worth_compiling
from gallae.runtime.lanes import LANES, aligned_zeros, count_below, prefetch

#: A key whose search always ends at once, since its tag is 0.
NO_KEY = -1
_EMPTY = np.uint64(2**64 - 1)
# The keys of a bucket on average. One key in a hundred then spills.
_LOAD = 4
# How many keys ahead a kernel prefetches.
_AHEAD = 64


@kernel
def _tag_and_bucket(key: Any, size: int) -> tuple[Any, Any]:
    """The bucket, given by its first entry, is the one at which the search starts."""
    tag = (np.uint64(key) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (tag ^ tag >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    entry = (mixed >> np.uint64(32)) * np.uint64(np.uint32(size)) >> np.uint64(32)
    return tag, np.int64(entry) & -LANES


@kernel
def _least_from(table: np.ndarray, bucket: Any, tag: Any) -> Any:
    """The first entry that is not below ``tag``."""
    while True:
        below = count_below(table, bucket, tag)
        if below < LANES:
            return table[np.uint64(bucket + below)]
        bucket = bucket + LANES if bucket + LANES < len(table) else 0


@kernel
def _insert(table: np.ndarray, keys: np.ndarray, first: np.ndarray) -> None:
    for at in range(len(keys)):
        prefetch(table, _tag_and_bucket(keys[min(at + _AHEAD, len(keys) - 1)], len(table))[1])
        tag, bucket = _tag_and_bucket(keys[at], len(table))
        first[at] = min(_least_from(table, bucket, tag) - tag, np.uint64(at))
        carried = tag + np.uint64(at) if first[at] == at else _EMPTY
        while carried != _EMPTY:
            for lane in range(LANES):
                entry = table[np.uint64(bucket + lane)]
                table[np.uint64(bucket + lane)], carried = min(entry, carried), max(entry, carried)
            bucket = bucket + LANES if bucket + LANES < len(table) else 0


@kernel(pace=3e-7)
def look_up(table: np.ndarray, keys: np.ndarray, found: np.ndarray) -> None:
    """Write each key's position to ``found``, or -1. This overwrites ``keys``.

    The arithmetic has loops of its own, which handle several keys in each instruction.
    """
    for at in range(len(keys)):
        keys[at], found[at] = _tag_and_bucket(keys[at], len(table))
    for at in range(min(_AHEAD, len(keys))):
        prefetch(table, found[at])
    for at in range(len(keys)):
        if at + _AHEAD < len(keys):
            prefetch(table, found[at + _AHEAD])
        tag = np.uint64(keys[at])
        keys[at] = _least_from(table, np.int64(found[at]), tag) - tag
    for at in range(len(keys)):
        found[at] = keys[at] if np.uint64(keys[at]) < np.uint64(len(table)) else -1


def build_table(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the table, and for each key the position of its first occurrence."""
    table = aligned_zeros(len(keys) // _LOAD + 1, 2 * LANES).view(np.uint64).ravel()
    table.fill(_EMPTY)
    first = np.empty(len(keys), np.int32)
    _insert(table, keys, first)
    return table, first


def first_occurrences(keys: np.ndarray) -> np.ndarray:
    """For each key, the position at which it first occurs."""
    return build_table(keys)[1] if worth_compiling(look_up, len(keys)) else search(keys, keys)


def search(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """What ``look_up`` finds, without a table: the first position of each wanted key, or -1."""
    distinct, places = np.unique(wanted, return_inverse=True)
    found = np.full(len(distinct), len(keys), np.int32)
    if len(distinct):
        nearest = np.searchsorted(distinct[:-1], keys)
        hits = np.flatnonzero(distinct[nearest] == keys).astype(np.int32)
        np.minimum.at(found, nearest[hits], hits)
    return np.where(found < len(keys), found, np.int32(-1))[places]
