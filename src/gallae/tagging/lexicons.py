"""What a tagger knows of words beyond its corpus: classes from word vectors, and lists of names.

Each gives rows of attributes, for templates to use. A tagger's file holds them whole, so it tags
the same when the vectors or the lists that they came from change.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from gallae.files.corpora.schemes import span_tag
from gallae.runtime.kernels import kernel
from gallae.tagging import hashing as h
from gallae.tagging.batch import TokenBatch, pack
from gallae.tagging.method import Arrays, Stored, TrainingCorpus
from gallae.tagging.vectors import Pretrained, find_words
from gallae.text.tokens import token_ranges

_CLUSTERS = (48, 256, 1024)
_ITERATIONS = 6
_ANCHORS = 2048
_SHARPNESS = 3.0
_RIDGE = 0.5
_CONFIDENCE = (0.45, 0.6, 0.75, 0.9)
_CAPITAL, _EDGE = h.UPPERCASE, h.EDGE
_LONGEST_NAME = 5
_GRAMS = np.array(
    [
        [(h.LOWER if at < size else -1, at) for at in range(_LONGEST_NAME)]
        for size in range(1, _LONGEST_NAME + 1)
    ],
    np.int32,
)


@dataclass(frozen=True)
class WordClasses:
    """For each word, its cluster at three sizes, then the tag that words like it have.

    That tag is guessed twice: as if the word had a capital, and as if it had none. The last column
    of ``codes`` stands for a word that has no vector.
    """

    ROWS: ClassVar = len(_CLUSTERS) + 2

    words: h.KeyTable
    codes: np.ndarray

    @classmethod
    def fit(cls, pretrained: Pretrained, corpus: TrainingCorpus) -> Self:
        vectors = pretrained.vectors[1:].astype(np.float32)
        vectors -= vectors.mean(axis=0)
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
        random = np.random.default_rng(corpus.seed)
        codes = [_clusters(vectors, count, random) for count in _CLUSTERS]
        words = find_words(pretrained.words, corpus.batch)
        # Where a word stands in a span is for its context to say.
        names = [found.kind if (found := span_tag(tag)) else tag for tag in corpus.tags]
        kinds = np.unique(names, return_inverse=True)[1][corpus.targets]
        capital = corpus.batch.attributes[h.INITIAL] == h.UPPERCASE
        anchors = vectors[random.permutation(len(vectors))[:_ANCHORS]]
        for chosen in (capital & (words >= 0), ~capital & (words >= 0)):
            codes.append(_likely_tags(vectors, anchors, words[chosen], kinds[chosen]))
        # Zero means that a token lacks the attribute, and 1 that its word has no vector.
        padded = np.pad(np.array(codes) + 2, ((0, 0), (0, 1)), constant_values=1)
        return cls(pretrained.words, padded.astype(np.uint16))

    def rows(self, batch: TokenBatch) -> np.ndarray:
        return self.codes.take(find_words(self.words, batch), axis=1)

    def arrays(self) -> Arrays:
        return {"class_words": self.words.keys, "classes": self.codes}

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        words = stored.array("class_words", np.uint64)
        return cls(
            h.KeyTable(words), stored.array("classes", np.uint16, (cls.ROWS, len(words) + 1))
        )


def _blocks(vectors: np.ndarray) -> list[np.ndarray]:
    return np.split(vectors, range(4096, len(vectors), 4096))


def _clusters(vectors: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Spherical k-means."""
    centres = vectors[random.permutation(len(vectors))[:count]]
    for _ in range(_ITERATIONS):
        nearest = np.concatenate([(part @ centres.T).argmax(axis=1) for part in _blocks(vectors)])
        centres = np.zeros_like(centres)
        np.add.at(centres, nearest, vectors)
        centres /= np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-9)
    return nearest


def _likely_tags(
    vectors: np.ndarray, anchors: np.ndarray, words: np.ndarray, kinds: np.ndarray
) -> np.ndarray:
    """Each word's likeliest kind of tag and how sure that is, as one number.

    Ridge regression predicts the share of each kind among a word's tokens. A word of the corpus
    gets its leave-one-out prediction, or the tagger would trust the guess more than it deserves.
    """
    if not len(words):
        return np.zeros(len(vectors), np.int64)

    def expanded(part: np.ndarray) -> np.ndarray:
        near = np.exp(_SHARPNESS * (part @ anchors.T - 1))
        return np.hstack([part, near, np.ones_like(part[:, :1])])

    seen, word = np.unique(words, return_inverse=True)
    shares = np.zeros((len(seen), kinds.max() + 1), np.float32)
    np.add.at(shares, (word, kinds), 1)
    shares /= shares.sum(axis=1, keepdims=True)
    inputs = expanded(vectors[seen])
    gram = (inputs.T @ inputs).astype(np.float64) + _RIDGE * np.eye(inputs.shape[1])
    solved = inputs @ np.linalg.inv(gram).astype(np.float32)
    weights = solved.T @ shares
    guesses = np.vstack([expanded(part) @ weights for part in _blocks(vectors)])
    leverage = np.einsum("ij,ij->i", solved, inputs)[:, None]
    guesses[seen] = (guesses[seen] - leverage * shares) / (1 - leverage)
    sureness = np.searchsorted(_CONFIDENCE, guesses.max(axis=1))
    return guesses.argmax(axis=1) * (len(_CONFIDENCE) + 1) + sureness


@dataclass(frozen=True)
class Gazetteer:
    """Names of up to five tokens, matched in any case. ``lists`` has a bit for each list."""

    ROWS: ClassVar = 5

    names: h.KeyTable
    lists: np.ndarray

    @classmethod
    def of(cls, lists: Mapping[str, Iterable[str]]) -> Self:
        bits: dict[int, int] = {}
        for number, names in enumerate(lists.values()):
            # Some corpora cut words at hyphens, and some don't.
            spelt = {form for name in names for form in (name, name.replace("-", " - "))}
            tokens = [[name[a:b] for a, b in token_ranges(name)] for name in sorted(spelt)]
            batch = pack([name for name in tokens if 0 < len(name) <= _LONGEST_NAME])
            keys = h.combine(batch.attributes, batch.offsets, _GRAMS)
            for key in keys[np.diff(batch.offsets) - 1, batch.offsets[:-1]].tolist():
                bits[key] = bits.get(key, 0) | 1 << number
        return cls(h.KeyTable(np.array([*bits], np.uint64)), np.array([*bits.values()], np.uint16))

    def rows(self, batch: TokenBatch) -> np.ndarray:
        """The lists of the longest name that each token is in, with its place in that name.

        Then, for a name that no list has: the first and last word of the token's run of capitalised
        words, and the words before and after that run.
        """
        found = self.names.find(h.combine(batch.attributes, batch.offsets, _GRAMS))
        rows = np.zeros((self.ROWS, len(batch.words)), np.uint64)
        _mark_names(found, self.lists, rows[0])
        _describe_runs(batch.attributes[h.LOWER], batch.attributes[h.INITIAL], batch.offsets, rows)
        return rows

    def arrays(self) -> Arrays:
        return {"names": self.names.keys, "name_lists": self.lists}

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        names = stored.array("names", np.uint64)
        return cls(h.KeyTable(names), stored.array("name_lists", np.uint16, (len(names),)))


@kernel
def _mark_names(found: np.ndarray, lists: np.ndarray, row: np.ndarray) -> None:
    """``found[n, token]`` is the number of the name of ``n + 1`` tokens that starts there."""
    row[:] = 1
    for last in range(len(found)):
        for start in range(len(row) - last):
            if found[last, start] >= 0:
                for at in range(last + 1):
                    place = 2 * (at == 0) + (at == last)
                    row[start + at] = 4 * np.int64(lists[found[last, start]]) + place


@kernel
def _describe_runs(
    words: np.ndarray, initials: np.ndarray, offsets: np.ndarray, rows: np.ndarray
) -> None:
    for sentence in range(len(offsets) - 1):
        start, stop = offsets[sentence], offsets[sentence + 1]
        while start < stop:
            end = start
            while end < stop and initials[end] == _CAPITAL:
                end += 1
            for at in range(start, end):
                if end - start > 1:
                    rows[1, at], rows[2, at] = words[start], words[end - 1]
                rows[3, at] = words[start - 1] if start > offsets[sentence] else _EDGE
                rows[4, at] = words[end] if end < stop else _EDGE
            start = end + 1
