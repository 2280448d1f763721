"""Kernels that find a corpus's n-grams, and count them in texts.

An n-gram is a node of a trie: its parent is the n-gram without its last symbol. So no n-gram is
ever a string, one look-up extends it by a symbol, and extension stops at the first miss.
The edges are kept in a hash table from 64-bit keys to their positions in a list. Small jobs sort
and search with NumPy instead.
"""

from itertools import pairwise

import numpy as np

from gallae.runtime.kernels import kernel, worth_compiling
from gallae.runtime.lanes import prefetch

AHEAD = 32  # how many look-ups ahead a kernel prefetches
ROOT = -1
# The columns of the nodes that ``grow`` returns.
PARENT, SYMBOL, DEPTH, DOCUMENTS = range(4)
# What ``grow`` tallies for each symbol that follows an n-gram.
_PLACES, _ROWS, _LAST_ROW, _NEXT = range(4)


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


@kernel(pace=3e-7)
def look_up(table: np.ndarray, keys: np.ndarray, found: np.ndarray) -> None:
    """Write each key's position to ``found``, or -1.

    All keys try their first slot, then the unsettled ones their second, and so on. A loop without
    branches keeps many memory reads in flight, which is three times as fast as one key at a time.
    """
    size = len(keys)
    waiting = np.empty((size, 2), np.uint32)
    for at in range(size):
        waiting[at, 0] = at
        waiting[at, 1] = slot = home(keys[at], len(table))
        if at < AHEAD:
            prefetch(table, 2 * slot)
    while size:
        kept = np.uint64(0)
        for at in range(size):
            prefetch(table, 2 * waiting[np.uint64(min(at + AHEAD, size - 1)), 1])
            position, slot = waiting[at, 0], waiting[at, 1]
            found[position] = table[slot, 1] - 1
            prefetch(table, 2 * slot + 2)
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


@kernel
def _sort(values: np.ndarray) -> None:
    """Shell sort, because Numba's own sort takes seconds to compile."""
    gap = size = len(values)
    while gap > 1:
        gap = gap // 3 + 1 if gap > 8 else 1
        for position in range(gap, size):
            value = values[position]
            while position >= gap and values[position - gap] > value:
                values[position] = values[position - gap]
                position -= gap
            values[position] = value


def _grow_by_levels(
    symbols: np.ndarray,
    offsets: np.ndarray,
    lowest: int,
    highest: int,
    longest: int,
    min_df: int,
    places: np.ndarray,
    alphabet: int,
) -> np.ndarray:
    rows = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    starts = np.flatnonzero((symbols >= lowest) & (symbols < highest))
    parents, levels, size = np.full(len(starts), ROOT), [], 0
    for depth in range(1, longest + 1):
        keys = edge_keys(parents, symbols[starts + depth - 1])
        edges, edge = np.unique(keys, return_inverse=True)
        pairs = np.sort(edge << 32 | rows[starts])
        documents = np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] >> 32)
        kept = documents >= min_df
        columns = edges >> 32, edges & 0xFFFFFFFF, np.full(len(edges), depth), documents
        levels.append(np.column_stack(columns)[kept])
        going = kept[edge] & (symbols[starts + depth] >= 0)
        starts, parents = starts[going], (size + np.cumsum(kept) - 1)[edge[going]]
        size += len(levels[-1])
    nodes = np.concatenate(levels)
    # A node follows its parent and the whole branches of its elder siblings.
    branches, places = np.ones(size + 1, np.int64), np.full(size + 1, ROOT)
    spans = list(pairwise(np.cumsum([0, *map(len, levels)])))
    for start, stop in reversed(spans):
        np.add.at(branches, nodes[start:stop, PARENT], branches[start:stop].copy())
    for start, stop in spans:
        above, before = nodes[start:stop, PARENT], np.cumsum(branches[start:stop])
        before -= branches[start:stop]
        places[start:stop] = places[above] + 1 + before - before[np.searchsorted(above, above)]
    nodes[:, PARENT] = places[nodes[:, PARENT]]
    return nodes[np.argsort(places[:-1])].astype(np.int32)


@kernel(pace=1.5e-6, plain=_grow_by_levels)
def grow(
    symbols: np.ndarray,
    offsets: np.ndarray,
    lowest: int,
    highest: int,
    longest: int,
    min_df: int,
    places: np.ndarray,
    alphabet: int,
) -> np.ndarray:
    """List, in sorted order, the n-grams whose first symbol is in ``[lowest, highest)``.

    ``places`` has two rows, each with room for those symbols' occurrences and one more.
    The places where an n-gram occurs are split by their next symbol, depth first.
    """
    # A place is its row in the high half and its position in the low half.
    size = 0
    for row in range(len(offsets) - 1):
        for position in range(offsets[row], offsets[row + 1]):
            places[0, np.uint64(size)] = (row << 32) | position
            size += np.uint64(symbols[np.uint64(position)] - lowest) < np.uint64(highest - lowest)
    # A symbol is numbered one higher here, so that a break is counted like any other.
    following, seen = np.empty(size, np.uint32), np.empty(alphabet + 2, np.uint32)
    kept, tallies = np.empty(alphabet + 1, np.uint32), np.empty((alphabet + 1, 4), np.int32)
    for symbol in range(alphabet + 1):
        tallies[symbol, _PLACES] = tallies[symbol, _ROWS] = tallies[symbol, _LAST_ROW] = 0
    nodes = np.empty((size * longest // min_df + 1, 4), np.int32)
    stack = np.empty((min(size, alphabet * longest) + 1, 6), np.int64)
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
        for at in range(np.uint64(start), np.uint64(stop)):
            following[at] = symbols[np.uint64((places[source, at] & 0xFFFFFFFF) + depth)] + 1
        distinct = 0
        for at in range(np.uint64(start), np.uint64(stop)):
            symbol, row = following[at], (places[source, at] >> 32) + 1
            seen[np.uint64(distinct)] = symbol
            distinct += tallies[symbol, _PLACES] == 0
            tallies[symbol, _PLACES] += 1
            tallies[symbol, _ROWS] += tallies[symbol, _LAST_ROW] != row
            tallies[symbol, _LAST_ROW] = row
        children = 0
        for index in range(distinct):
            kept[np.uint64(children)] = symbol = seen[index]
            children += (tallies[symbol, _ROWS] >= min_df) & (symbol != 0)
        if children > 1:
            _sort(kept[:children])
        if children and depth + 1 < longest:
            end = start
            for index in range(distinct):
                tallies[seen[index], _NEXT] = end
                end += tallies[seen[index], _PLACES]
            for at in range(np.uint64(start), np.uint64(stop)):
                place = np.uint64(tallies[following[at], _NEXT])
                places[target, place] = places[source, at]
                tallies[following[at], _NEXT] = place + np.uint64(1)
        for index in range(children - 1, -1, -1):
            symbol = kept[index]
            stack[pending, 0] = tallies[symbol, _NEXT] - tallies[symbol, _PLACES]
            stack[pending, 1], stack[pending, 2] = tallies[symbol, _NEXT], depth + 1
            stack[pending, 3], stack[pending, 4] = node, symbol - 1
            stack[pending, 5] = tallies[symbol, _ROWS]
            pending += 1
        for index in range(distinct):
            symbol = seen[index]
            tallies[symbol, _PLACES] = tallies[symbol, _ROWS] = tallies[symbol, _LAST_ROW] = 0
    return nodes[:count]


def edge_keys(parents: np.ndarray, symbols: np.ndarray) -> np.ndarray:
    """The keys under which ``walk`` looks nodes up."""
    return (parents.astype(np.int64) << 32) | symbols


def walk_by_search(
    symbols: np.ndarray, parents: np.ndarray, last_symbols: np.ndarray, longest: int
) -> np.ndarray:
    """What ``walk`` gives, without a table, whose making would outlast a small job."""
    nodes = np.full((longest, len(symbols)), -1, np.int32)
    starts = np.flatnonzero(symbols >= 0)
    above = np.full(len(starts), ROOT, np.int32)
    possible = np.flatnonzero(_among(last_symbols, symbols[starts]))
    their_parents = parents[possible] + 1
    for depth in range(longest):
        edges = possible[_among(their_parents, above + 1)]
        keys = edge_keys(parents[edges], last_symbols[edges])
        found = np.append(edges, -1)[search(keys, edge_keys(above, symbols[starts + depth]))]
        nodes[depth, starts] = found
        going = (found >= 0) & (symbols[starts + depth + 1] >= 0)
        starts, above = starts[going], found[going]
    return nodes


def _among(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Like ``np.isin`` for numbers of 0 or more, in one pass."""
    marks = np.zeros(chosen.max(initial=0) + 2, bool)
    marks[chosen] = True
    return marks.take(values, mode="clip")


@kernel(pace=1.5e-6)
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


def _tally_by_sorting(
    nodes: np.ndarray, offsets: np.ndarray, shortest: int, terms: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    nodes = nodes[shortest - 1 :]
    counted = (nodes >= 0) & (nodes < terms)
    rows = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))[np.nonzero(counted)[1]]
    cells, first, counts = np.unique(rows << 32 | nodes[counted], True, False, True)
    order = np.argsort(cells >> 32 << 32 | first)
    indptr = np.searchsorted(cells >> 32, np.arange(len(offsets))).astype(np.int64)
    return counts[order].astype(np.float32), (cells[order] & 0xFFFFFFFF).astype(np.int32), indptr


@kernel(pace=1.5e-6, plain=_tally_by_sorting)
def tally(
    nodes: np.ndarray, offsets: np.ndarray, shortest: int, terms: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Count each row's nodes below ``terms``. Returns a CSR matrix's data, indices and indptr."""
    indices = np.empty((len(nodes) - shortest + 1) * nodes.shape[1], np.int32)
    counts = np.empty(len(indices), np.float32)
    indptr = np.empty(len(offsets), np.int64)
    slots = 2048 if len(offsets) > 2 else 512
    for row in range(len(offsets) - 1):
        while slots < 4 * (offsets[row + 1] - offsets[row]):
            slots *= 2
    # A slot that points before ``first`` is stale, so the table is never cleared.
    table = np.empty(slots, np.int64)
    for at in range(slots):
        table[at] = -1
    indptr[0] = size = 0
    for row in range(len(offsets) - 1):
        repeats = True
        for depth in range(shortest - 1, len(nodes)):
            # The terms are gathered first, without a branch that a CPU would guess wrong.
            first = end = size
            others = False
            for position in range(offsets[row], offsets[row + 1]):
                indices[np.uint64(end)] = node = nodes[depth, np.uint64(position)]
                end += (node >= 0) & (node < terms)
                others |= node >= terms
            if not repeats:
                # An n-gram can recur only where its beginning does.
                for at in range(first, end):
                    counts[np.uint64(at)] = 1
                size = end
                continue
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
            repeats = others or size < end
        indptr[row + 1] = size
    return counts[:size], indices[:size], indptr
