"""A fixed list of n-grams, and the counting of them in new texts."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gallae.features import symbols, trie
from gallae.features.hash_table import build_table
from gallae.features.ngrams import PAIR_REACH, WORD_UNITS, Ngrams
from gallae.features.symbols import Lexicon
from gallae.files.archive import Damaged, saved_array
from gallae.runtime.kernels import worth_compiling
from gallae.runtime.messages import Message
from gallae.runtime.scratch import NO_SCRATCH
from gallae.runtime.threads import balanced_ranges, parallel_stream
from gallae.text.normalize import CODE_POINTS
from gallae.text.packing import Packed, unpack

if TYPE_CHECKING:
    from scipy import sparse


class Counts(NamedTuple):
    """A CSR matrix's arrays. A row's indices are distinct, but not sorted."""

    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray

    def matrix(self, columns: int, binary: bool = False) -> "sparse.csr_matrix":
        """A matrix that shares these arrays. Entries are 1 if ``binary``, or if there's no data."""
        from scipy import sparse  # the default model predicts without it

        data = self.data if len(self.data) else np.ones(len(self.indices), self.data.dtype)
        if binary:
            data.fill(1)
        return sparse.csr_matrix((data, *self[1:]), (len(self.indptr) - 1, columns))


class Occurrences(NamedTuple):
    """Every place in one text where a term occurs.

    ``positions[occurrence]`` says where in the packed text each of its symbols starts, with -1
    for an edge of the text and after the term's end.
    """

    terms: np.ndarray
    positions: np.ndarray


class Vocabulary:
    """A trie whose first ``size`` nodes are the terms. The others only lead to terms."""

    def __init__(
        self,
        ngrams: Ngrams,
        parents: np.ndarray,
        last_symbols: np.ndarray,
        size: int,
        lexicon: Lexicon | None,
    ) -> None:
        self.ngrams = ngrams
        self.parents = parents
        self.last_symbols = last_symbols
        self.size = size
        self.lexicon = lexicon

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "index"}

    @cached_property
    def index(self) -> tuple[np.ndarray, np.ndarray]:
        """Each symbol's own node, with -1 at the end for all higher ones, and the nodes' table."""
        nodes = np.flatnonzero(self.parents == trie.ROOT)
        firsts = np.full(self.last_symbols[nodes].max(initial=0) + 2, -1, np.int32)
        firsts[self.last_symbols[nodes]] = nodes
        keys = trie.node_keys(self.parents, self.last_symbols, self.ngrams.longest)
        return firsts, build_table(keys)[0]

    def is_edge(self) -> np.ndarray:
        """For each term, whether it is a lone space or edge, which every text has."""
        edge = ord(" ") if self.lexicon is None else 0
        return ((self.parents == trie.ROOT) & (self.last_symbols == edge))[: self.size]

    def encode(self, texts: Packed, placed: bool = False) -> tuple[np.ndarray, ...]:
        """Return the texts' symbols, their row offsets and, if ``placed``, each one's origin."""
        if self.lexicon is None:
            return symbols.spell(self.ngrams, texts)[: 2 + placed]
        hashes, offsets, spans = symbols.split(self.ngrams, texts)
        numbers = self.lexicon.number(hashes)
        words: slice | np.ndarray = slice(None)
        if self.ngrams.unit in PAIR_REACH:
            numbers, offsets, words = symbols.pair_up(self.ngrams, Packed(numbers, offsets))
        return (numbers, offsets, spans[words, 0]) if placed else (numbers, offsets)

    def _walker(self, symbols: int) -> Callable[[np.ndarray], np.ndarray]:
        """The way to find the nodes in this many symbols. Threads may share it."""
        shortest, longest = self.ngrams.shortest, self.ngrams.longest
        if worth_compiling(trie.walk, symbols + len(self.parents) // 200):
            index = self.index
            return lambda values: trie.walk(
                values, values[1:], *index, shortest, longest, NO_SCRATCH
            )
        edges = self.parents, self.last_symbols
        return lambda values: trie.walk_by_search(values, *edges, longest)[shortest - 1 :]

    def count(self, texts: Packed) -> Counts:
        """Count the terms of each text, on all cores."""
        return self.count_symbols(texts, self.encode, None)

    def count_symbols(
        self,
        texts: Packed,
        encode: Callable[[Packed], tuple[np.ndarray, ...]],
        room: tuple[np.ndarray, np.ndarray] | None,
    ) -> Counts:
        """Count what ``encode`` makes of each chunk, into ``room`` if the total is known.

        A room with no places for the data leaves the counts out, and gives presence alone.
        """
        walk = self._walker(len(texts.values))
        ranges = balanced_ranges(texts.offsets, symbols.CHUNK // 2)
        data, indices = room or (np.empty(0, np.float32), np.empty(0, np.int32))
        indptr, counted = np.zeros(texts.rows + 1, np.int64), room is None or len(data) > 0

        def count_rows(rows: tuple[int, int]) -> tuple[np.ndarray, ...]:
            values, offsets = encode(texts.take(*rows))
            nodes = walk(values)
            counts = np.ones(nodes.size if counted else 0, np.float32)
            own, ends = trie.tally(nodes, offsets, self.size, counts, NO_SCRATCH)
            return counts[: len(own)], own, ends

        for (start, stop), chunk in zip(ranges, parallel_stream(count_rows, ranges), strict=True):
            indptr[start : stop + 1] = chunk[2] + indptr[start]
            if indptr[stop] > len(indices):
                data.resize(2 * indptr[stop], refcheck=False)
                indices.resize(len(data), refcheck=False)
            place = slice(indptr[start], indptr[stop])
            indices[place] = chunk[1]
            if len(data):
                data[place] = chunk[0]
        if room is None:
            data.resize(indptr[-1], refcheck=False)
            indices.resize(len(data), refcheck=False)
        return Counts(data, indices, indptr)

    def locate(self, text: Packed) -> Occurrences:
        values, _, origins = self.encode(text, placed=True)
        nodes = self._walker(len(values))(values)
        extra, first = np.nonzero((nodes >= 0) & (nodes < self.size))
        outside = values == 0 if self.lexicon else origins >= len(text.values)
        origins = np.append(np.where(outside, -1, origins), -1)
        steps = np.arange(self.ngrams.longest)
        places = np.where(steps < self.ngrams.shortest + extra[:, None], first[:, None] + steps, -1)
        return Occurrences(nodes[extra, first], origins[places])

    def select(self, terms: np.ndarray, keep_words: bool = False) -> "Vocabulary":
        """Keep these terms, in this order, and no node or word that they don't need.

        ``keep_words`` leaves the words' numbers as they are, for texts that are encoded already.
        """
        needed = np.zeros(len(self.parents) + 1, bool)
        needed[terms] = needed[trie.ROOT] = True
        order = [terms]
        while len(order[-1]):
            above = self.parents[order[-1]]
            order.append(np.unique(above[~needed[above]]))
            needed[order[-1]] = True
        kept = np.concatenate(order)
        renumbered = np.full(len(needed), trie.ROOT, np.int32)
        renumbered[kept] = np.arange(len(kept), dtype=np.int32)
        last_symbols, lexicon = self.last_symbols[kept], self.lexicon
        if lexicon is not None and not keep_words:
            used = np.bincount(last_symbols, minlength=1) > 0
            used[0] = True
            last_symbols = (np.cumsum(used, dtype=np.int32) - 1)[last_symbols]
            lexicon = Lexicon([lexicon.words[word] for word in np.flatnonzero(used).tolist()])
        parents = renumbered[self.parents[kept]]
        return Vocabulary(self.ngrams, parents, last_symbols, len(terms), lexicon)

    def spelling(self, terms: np.ndarray | None = None) -> Packed:
        """The symbols of these terms, or of all."""
        nodes = np.arange(self.size) if terms is None else np.asarray(terms, np.int64)
        grid = np.empty((len(nodes), self.ngrams.longest), np.int32)
        for column in reversed(range(self.ngrams.longest)):
            grid[:, column] = np.where(nodes >= 0, self.last_symbols[nodes], -1)
            nodes = np.where(nodes >= 0, self.parents[nodes], trie.ROOT)
        return Packed(grid[grid >= 0], np.concatenate([[0], np.cumsum((grid >= 0).sum(1))]))

    def terms(self, terms: np.ndarray | None = None) -> list[str]:
        """These terms, or all, as strings. The words of a term are joined by spaces."""
        spelt = self.spelling(terms)
        if self.lexicon is None:
            return unpack(spelt)
        words = [self.lexicon.words[word] for word in spelt.values.tolist()]
        ends = spelt.offsets.tolist()
        return [" ".join(words[ends[term] : ends[term + 1]]) for term in range(spelt.rows)]

    def to_data(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        # In sorted order a parent is near its child, and the small distances compress well.
        distances = np.arange(len(self.parents), dtype=np.int32) - self.parents
        arrays = {"parent_distances": distances, "symbols": self.last_symbols}
        if self.lexicon is not None:
            codes, offsets = self.lexicon.packed
            arrays |= {"words": codes, "word_lengths": np.diff(offsets).astype(np.int32)}
        return {"size": self.size}, arrays

    @classmethod
    def from_data(
        cls, ngrams: Ngrams, settings: dict[str, Any], arrays: dict[str, np.ndarray]
    ) -> "Vocabulary":
        """Rebuild a vocabulary, refusing arrays that a kernel couldn't trust."""
        lexicon, alphabet = None, CODE_POINTS
        if ngrams.unit in WORD_UNITS:
            codes = saved_array(arrays, "words", np.int32, [None], 0, CODE_POINTS - 1)
            lengths = saved_array(arrays, "word_lengths", np.int32, [None], 1)
            offsets = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
            if offsets[-1] != len(codes) or not len(lengths):
                raise Damaged(Message("a vocabulary's words don't match their lengths"))
            lexicon, alphabet = Lexicon(Packed(codes, offsets)), len(lengths)
        last_symbols = saved_array(arrays, "symbols", np.int32, [None], 0, alphabet - 1)
        nodes, size = len(last_symbols), int(settings["size"])
        distances = saved_array(arrays, "parent_distances", np.int32, [nodes])
        parents = np.arange(nodes, dtype=np.int32) - distances
        if not 0 <= size <= nodes or parents.min(initial=0) < trie.ROOT or (parents >= nodes).any():
            raise Damaged(Message("a vocabulary points outside itself"))
        return cls(ngrams, parents, last_symbols, size, lexicon)
