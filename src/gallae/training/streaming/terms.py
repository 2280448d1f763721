"""Choosing a vocabulary by merging the n-grams that each shard has."""

from typing import NamedTuple

import numpy as np

from gallae.features.counting import learn_vocabulary
from gallae.features.symbols import EDGE, Lexicon
from gallae.features.trie import ROOT
from gallae.features.vocabulary import Vocabulary
from gallae.model.views import View
from gallae.training.streaming.corpus import Shard


class Tally(NamedTuple):
    """The rows that hold each term. Unless ``exact``, rare terms were forgotten on the way."""

    vocabulary: Vocabulary
    frequencies: np.ndarray
    exact: bool = True

    def select(self, kept: np.ndarray) -> "Tally":
        terms = np.flatnonzero(kept)
        return Tally(self.vocabulary.select(terms), self.frequencies[terms], self.exact)

    def commonest(self, most: int | None, min_df: int = 1) -> "Tally":
        """Raise ``min_df`` until at most so many terms are left."""
        if most is not None and len(self.frequencies) > most:
            floor = int(np.partition(self.frequencies, -most - 1)[-most - 1]) + 1
            if floor > min_df:
                return self.select(self.frequencies >= floor)._replace(exact=False)
        return self if min_df <= 1 else self.select(self.frequencies >= min_df)

    def spelt_order(self) -> np.ndarray:
        """The terms in the order of their symbols, as counting in memory numbers them."""
        vocabulary = self.vocabulary
        levels = _levels(vocabulary)
        sizes = np.ones(len(vocabulary.parents) + 1, np.int64)
        for nodes in reversed(levels):
            np.add.at(sizes, vocabulary.parents[nodes], sizes[nodes])
        places = np.full(len(sizes), -1)
        for nodes in levels:
            parents = vocabulary.parents[nodes]
            order = np.lexsort([vocabulary.last_symbols[nodes], parents])
            nodes, parents = nodes[order], parents[order]
            before = np.cumsum(sizes[nodes]) - sizes[nodes]
            places[nodes] = places[parents] + 1 + before - before[np.searchsorted(parents, parents)]
        return np.argsort(places[: vocabulary.size])

    def sorted(self) -> "Tally":
        order = self.spelt_order()
        return Tally(self.vocabulary.select(order), self.frequencies[order], self.exact)


def tally_shard(shard: Shard, view: View) -> Tally:
    learnt = learn_vocabulary(view.ngrams, view.read(shard.batch()))
    return Tally(learnt.vocabulary, learnt.document_frequencies.astype(np.int64))


def merge_tallies(most: int | None, first: Tally, second: Tally) -> Tally:
    """The tally of the rows of both, cut to the ``most`` commonest terms."""
    tries = first.vocabulary, second.vocabulary
    lexicon, symbols = _common_symbols(*tries)
    # One more place, at the end, is that of the root.
    numbers = [np.full(len(trie.parents) + 1, ROOT, np.int64) for trie in tries]
    edges, size = [np.empty(0, np.int64)], 0
    for levels in zip(*map(_levels, tries), strict=True):
        keys = [
            own[trie.parents[nodes]] << 32 | last[nodes]
            for trie, own, last, nodes in zip(tries, numbers, symbols, levels, strict=True)
        ]
        distinct, which = np.unique(np.concatenate(keys), return_inverse=True)
        for own, nodes, found in zip(numbers, levels, np.split(which, [len(keys[0])]), strict=True):
            own[nodes] = size + found
        edges.append(distinct)
        size += len(distinct)
    frequencies = np.zeros(size, np.int64)
    for own, tally in zip(numbers, (first, second), strict=True):
        frequencies[own[: tally.vocabulary.size]] += tally.frequencies
    joined = np.concatenate(edges)
    merged = Vocabulary(
        tries[0].ngrams, (joined >> 32).astype(np.int32), joined.astype(np.int32), size, lexicon
    )
    tally = Tally(merged, frequencies, first.exact and second.exact)
    return tally.select(frequencies > 0).commonest(most)


def _levels(vocabulary: Vocabulary) -> list[np.ndarray]:
    """The nodes at each depth."""
    levels, above = [], np.arange(len(vocabulary.parents) + 1) == len(vocabulary.parents)
    for _ in range(vocabulary.ngrams.longest):
        above = np.append(above[vocabulary.parents], False)
        levels.append(np.flatnonzero(above))
    return levels


def _common_symbols(*tries: Vocabulary) -> tuple[Lexicon | None, list[np.ndarray]]:
    lexicons = [trie.lexicon.words for trie in tries if trie.lexicon is not None]
    if not lexicons:
        return None, [trie.last_symbols for trie in tries]
    words = list(dict.fromkeys(sorted(word for own in lexicons for word in own[1:])))
    number = {word: place for place, word in enumerate(words, 1)}
    return Lexicon([EDGE, *words]), [
        np.array([0, *map(number.__getitem__, own[1:])])[trie.last_symbols]
        for own, trie in zip(lexicons, tries, strict=True)
    ]
