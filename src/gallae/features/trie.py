"""Kernels that find a corpus's n-grams, and count them in texts.

An n-gram is a node of a trie: its parent is the n-gram without its last symbol. So no n-gram is
ever a string, one look-up extends it by a symbol, and extension stops at the first miss.
The edges are kept in a hash table from 64-bit keys to their positions in a list.
"""

import numpy as np

from gallae.runtime.kernels import kernel
from gallae.runtime.lanes import prefetch

AHEAD = 32  # how many look-ups ahead a kernel prefetches
ROOT = -1
# The columns of the nodes that ``grow`` returns.
PARENT, SYMBOL, DEPTH, DOCUMENTS = range(4)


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


@kernel
def _sort(values: np.ndarray, size: int) -> None:
    """Shell sort, because Numba's own sort takes seconds to compile."""
    gap = size
    while gap > 1:
        gap = gap // 3 + 1 if gap > 8 else 1
        for position in range(gap, size):
            value = values[position]
            while position >= gap and values[position - gap] > value:
                values[position] = values[position - gap]
                position -= gap
            values[position] = value


@kernel
def grow(
    symbols: np.ndarray,
    offsets: np.ndarray,
    lowest: int,
    highest: int,
    occurrences: int,
    longest: int,
    min_df: int,
    tallies: np.ndarray,
) -> np.ndarray:
    """List, in sorted order, the n-grams whose first symbol is in ``[lowest, highest)``.

    ``occurrences`` is how often those symbols occur, and ``tallies`` has a zero for every symbol.
    The places where an n-gram occurs are split by their next symbol, depth first.
    """
    # A place is its row in the high half and its position in the low half.
    places = np.empty((2, occurrences + 1), np.int64)
    size = 0
    for row in range(len(offsets) - 1):
        for position in range(offsets[row], offsets[row + 1]):
            places[0, size] = (row << 32) | position
            size += (symbols[position] >= lowest) & (symbols[position] < highest)
    following = np.empty(size, np.int32)
    seen = np.empty(len(tallies), np.int32)
    nodes = np.empty((size * longest // min_df + 1, 4), np.int32)
    stack = np.empty((min(size, len(tallies) * longest) + 1, 6), np.int64)
    stack[0, 0], stack[0, 1], stack[0, 2] = 0, size, 0
    pending, count = 1, 0
    while pending:
        pending -= 1
        start, stop, depth = stack[pending, 0], stack[pending, 1], stack[pending, 2]
        node = ROOT
        if depth:
            node = count
            nodes[node, PARENT], nodes[node, SYMBOL] = stack[pending, 3], stack[pending, 4]
            nodes[node, DEPTH], nodes[node, DOCUMENTS] = depth, stack[pending, 5]
            count += 1
        if depth == longest:
            continue
        source, target = depth & 1, 1 - (depth & 1)
        for at in range(start, stop):
            following[at] = symbols[(places[source, at] & 0xFFFFFFFF) + depth]
        distinct = 0
        for at in range(start, stop):
            symbol = following[at]
            if symbol >= 0:
                if tallies[symbol] == 0:
                    seen[distinct] = symbol
                    distinct += 1
                tallies[symbol] += 1
        if distinct > 1:
            _sort(seen, distinct)
        end = start
        for index in range(distinct):
            end += tallies[seen[index]]
            tallies[seen[index]] = end - tallies[seen[index]]
        for at in range(start, stop):
            symbol = following[at]
            if symbol >= 0:
                places[target, tallies[symbol]] = places[source, at]
                tallies[symbol] += 1
        for index in range(distinct - 1, -1, -1):
            begin = tallies[seen[index - 1]] if index else start
            documents = 1
            for at in range(begin + 1, end):
                documents += places[target, at] >> 32 != places[target, at - 1] >> 32
            if documents >= min_df:
                stack[pending, 0], stack[pending, 1], stack[pending, 2] = begin, end, depth + 1
                stack[pending, 3], stack[pending, 4] = node, seen[index]
                stack[pending, 5] = documents
                pending += 1
            tallies[seen[index]] = 0
            end = begin
    return nodes[:count]


def edge_keys(parents: np.ndarray, symbols: np.ndarray) -> np.ndarray:
    """The keys under which ``walk`` looks nodes up."""
    return (parents.astype(np.int64) << 32) | symbols


@kernel
def walk(symbols: np.ndarray, firsts: np.ndarray, table: np.ndarray, longest: int) -> np.ndarray:
    """Give the node of the n-gram of each length (row) that starts at each position, or -1."""
    nodes = np.empty((longest, len(symbols)), np.int32)
    alive = np.empty(len(symbols), np.uint32)
    found = np.empty(len(symbols), np.int32)
    keys = np.empty(len(symbols), np.int64)
    size, last = 0, len(symbols) - 1
    for position in range(len(symbols)):
        first = int(np.uint32(symbols[position]))  # a break wraps round, past the end
        nodes[0, position] = node = firsts[np.uint64(min(first, len(firsts) - 1))]
        symbol = symbols[np.uint64(min(position + 1, last))]
        alive[np.uint64(size)], keys[np.uint64(size)] = position, (np.int64(node) << 32) | symbol
        size += (node >= 0) & (symbol >= 0)
    for depth in range(1, longest):
        for position in range(len(symbols)):
            nodes[depth, position] = -1
        look_up(table, keys[:size], found)
        tried, size = size, 0
        for at in range(tried):
            start, node = alive[at], found[at]
            nodes[depth, start] = node
            symbol = symbols[np.uint64(start + depth + 1)]
            alive[np.uint64(size)], keys[np.uint64(size)] = start, (np.int64(node) << 32) | symbol
            size += (node >= 0) & (symbol >= 0)
    return nodes


@kernel
def tally(
    nodes: np.ndarray, offsets: np.ndarray, shortest: int, terms: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Count each row's nodes below ``terms``. Returns a CSR matrix's data, indices and indptr."""
    indices = np.empty((len(nodes) - shortest + 1) * nodes.shape[1], np.int32)
    counts = np.empty(len(indices), np.float32)
    indptr = np.empty(len(offsets), np.int64)
    slots = 2048
    for row in range(len(offsets) - 1):
        while slots < 4 * (offsets[row + 1] - offsets[row]):
            slots *= 2
    # A slot that points before ``first`` is stale, so the table is never cleared.
    table = np.empty(slots, np.int64)
    for at in range(slots):
        table[at] = -1
    indptr[0] = size = 0
    for row in range(len(offsets) - 1):
        for depth in range(shortest - 1, len(nodes)):
            # The terms are gathered first, without a branch that a CPU would guess wrong.
            first = end = size
            for position in range(offsets[row], offsets[row + 1]):
                indices[np.uint64(end)] = node = nodes[depth, np.uint64(position)]
                end += (node >= 0) & (node < terms)
            for at in range(first, end):
                node = indices[np.uint64(at)]
                slot = np.uint64((node * 0x9E3779B1 >> 12) & (slots - 1))
                while table[slot] >= first and indices[np.uint64(table[slot])] != node:
                    slot = np.uint64((np.int64(slot) + 1) & (slots - 1))
                if table[slot] >= first:
                    counts[np.uint64(table[slot])] += 1
                else:
                    table[slot] = size
                    indices[np.uint64(size)] = node
                    counts[np.uint64(size)] = 1
                    size += 1
        indptr[row + 1] = size
    return counts[:size], indices[:size], indptr
