"""Kernels that find a corpus's n-grams, and count them in texts.

An n-gram is a node of a trie: its parent is the n-gram without its last symbol. So no n-gram is
ever a string. A hash table finds a node by a hash of its symbols, which grows a symbol at a time.
Small jobs sort and search with NumPy instead.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from gallae.features.hash_table import NO_KEY, look_up, search
from gallae.runtime.kernels import kernel
from gallae.runtime.scratch import borrow

ROOT = -1
_ROOT_KEY, _KEY_FACTOR = 0x4BF29CE484222325, np.uint64(0x5851F42D4C957F2D)
# So many keys are looked up at a time, unless the n-grams of one length are more.
_TOGETHER = 2048
# The columns of the nodes that ``grow`` returns.
PARENT, SYMBOL, DEPTH, DOCUMENTS = range(4)
# What ``grow`` tallies for each symbol that follows an n-gram.
_PLACES, _ROWS, _LAST_ROW, _NEXT = range(4)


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
            above = np.uint64(symbols[np.uint64(position)] - lowest)
            size += int(above < np.uint64(highest - lowest))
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
    """A number for each pair of a parent and a symbol."""
    return (parents.astype(np.int64) << 32) | symbols


def walk_by_search(
    symbols: np.ndarray, parents: np.ndarray, last_symbols: np.ndarray, longest: int
) -> np.ndarray:
    """What ``walk`` gives from length 1 on, without a table, whose making outlasts a small job."""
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


@kernel
def _extended(key: Any, symbol: Any) -> Any:
    """The key of an n-gram, from that of its beginning. One that crosses a break has none."""
    # The compiler assumes that a signed product never overflows.
    mixed = np.int64(np.uint64(key ^ symbol) * _KEY_FACTOR)
    return NO_KEY if (key == NO_KEY) | (symbol < 0) else mixed


@kernel
def node_keys(parents: np.ndarray, last_symbols: np.ndarray, longest: int) -> np.ndarray:
    """The keys under which ``walk`` looks nodes up: a 64-bit hash of each one's symbols."""
    keys, path = np.empty(len(parents), np.int64), np.empty(longest, np.int32)
    for node in range(len(parents)):
        # A parent usually comes first, so its key is ready.
        above, depth = node, 0
        while above >= node and depth < longest:
            path[depth], above, depth = last_symbols[above], parents[above], depth + 1
        key = keys[above] if ROOT < above < node else _ROOT_KEY
        for step in range(depth - 1, -1, -1):
            key = _extended(key, path[step])
        keys[node] = key
    return keys


@kernel(pace=1.5e-6)
def walk(
    symbols: np.ndarray,
    following: np.ndarray,
    firsts: np.ndarray,
    table: np.ndarray,
    shortest: int,
    longest: int,
    scratch: np.ndarray,
) -> np.ndarray:
    """Give the node of the n-gram of each length (row) that starts at each position, or -1.

    The n-gram at ``symbols[i]`` goes on from ``following[i]``, so a stream passes ``symbols[1:]``.
    A short text looks up all its lengths together, and so waits for memory only once.
    """
    width = len(symbols)
    nodes = borrow(scratch, (longest - shortest + 1, width), np.int32)
    found, reached = nodes.ravel(), borrow(scratch, (width,), np.int64)
    keys = borrow(scratch, (max(min(len(found), _TOGETHER), width),), np.int64)
    for position in range(width):
        reached[position] = _extended(_ROOT_KEY, symbols[position])
    done, size = width if shortest == 1 else 0, 0
    for position in range(done):
        # A break wraps round, past the end.
        found[position] = firsts[min(np.uint32(symbols[position]), np.uint32(len(firsts) - 1))]
    for length in range(2, longest + 1):
        own, further = keys[size:], following[length - 2 :]
        for position in range(len(further)):
            own[position] = reached[position] = _extended(reached[position], further[position])
        for position in range(len(further), width):
            own[position] = NO_KEY
        size += width * (length >= shortest)
        if length == longest or size + width > len(keys):
            look_up(table, keys[:size], found[done:])
            done, size = done + size, 0
            last = found[done - width :]
            for position in range(width * (length < longest)):
                reached[position] = reached[position] if last[position] >= 0 else NO_KEY
    return nodes


def _tally_by_sorting(
    nodes: np.ndarray, offsets: np.ndarray, terms: int, counts: np.ndarray, _: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    counted = (nodes >= 0) & (nodes < terms)
    rows = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))[np.nonzero(counted)[1]]
    cells, first, totals = np.unique(rows << 32 | nodes[counted], True, False, True)
    order = np.argsort(cells >> 32 << 32 | first)
    if len(counts):
        counts[: len(order)] = totals[order]
    indptr = np.searchsorted(cells >> 32, np.arange(len(offsets))).astype(np.int64)
    return (cells[order] & 0xFFFFFFFF).astype(np.int32), indptr


@kernel(pace=1.5e-6, plain=_tally_by_sorting)
def tally(
    nodes: np.ndarray, offsets: np.ndarray, terms: int, counts: np.ndarray, scratch: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """List each row's distinct nodes below ``terms``, as a CSR matrix's indices and indptr.

    ``counts`` is empty, or holds a 1 for each cell of ``nodes`` and becomes the matrix's data.
    """
    indices = borrow(scratch, (nodes.size,), np.int32)
    indptr = borrow(scratch, (len(offsets),), np.int64)
    slots = 2048 if len(offsets) > 2 else 256
    for row in range(len(offsets) - 1):
        while slots < 4 * (offsets[row + 1] - offsets[row]):
            slots *= 2
    # A slot holds a node under the number of its row and length. One with an earlier number is
    # free, so the table is never cleared. The second half has each node's place in ``indices``.
    table = borrow(scratch, (2 * slots if len(counts) else slots,), np.int64)
    for slot in range(slots):
        table[slot] = 0
    indptr[0] = size = number = 0
    for row in range(len(offsets) - 1):
        start, stop, repeats = np.uint64(offsets[row]), np.uint64(offsets[row + 1]), True
        for depth in range(len(nodes)):
            # An n-gram can recur only where its beginning does.
            if not repeats:
                for position in range(start, stop):
                    indices[np.uint64(size)] = node = nodes[depth, position]
                    size += int(np.uint32(node) < np.uint32(terms))
                continue
            number, repeats = number + (1 << 32), False
            for position in range(start, stop):
                indices[np.uint64(size)] = node = nodes[depth, position]
                entry, slot = number | np.uint32(node), node * 0x9E3779B1 >> 12 & slots - 1
                # Only a collision takes a branch, since a CPU can't guess which nodes recur.
                while np.uint64((table[np.uint64(slot)] ^ entry) - 1) < np.uint64(0xFFFFFFFF):
                    slot = slot + 1 & slots - 1
                known, counted = table[np.uint64(slot)] == entry, np.uint32(node) < np.uint32(terms)
                table[np.uint64(slot)] = entry
                if len(counts):
                    place = table[np.uint64(slots + slot)] if known else size
                    table[np.uint64(slots + slot)] = place
                    if known & counted:
                        counts[np.uint64(place)] += 1
                size += int(counted > known)
                repeats |= known & (node >= 0)
        indptr[row + 1] = size
    return indices[:size], indptr
