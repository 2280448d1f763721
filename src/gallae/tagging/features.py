"""The features that the taggers share: which attributes of a token and its neighbours make each.

A template is a list of ``(attribute, distance)`` parts. A tagger is saved with its templates, so
these lists can change without breaking old files.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gallae.tagging import hashing as h
from gallae.tagging.batch import TokenBatch
from gallae.tagging.hashing import KeyTable, frequent_keys
from gallae.tagging.lexicons import Gazetteer, WordClasses
from gallae.tagging.method import Arrays, Stored, TrainingCorpus
from gallae.tagging.vectors import Pretrained

Template = Sequence[tuple[int, int]]
# Their rows of attributes follow those of the corpus's own columns.
Lexicons = Sequence[WordClasses | Gazetteer]

_VECTOR_WORDS = 100_000


def as_array(templates: Sequence[Template]) -> np.ndarray:
    array = np.full((len(templates), max(map(len, templates)), 2), -1, np.int32)
    for row, template in zip(array, templates, strict=True):
        for place, part in enumerate(template):
            row[place] = part
    return array


def _grams(attribute: int, size: int, reach: int) -> list[Template]:
    """Every run of ``size`` neighbouring values within ``reach`` of the token."""
    return [
        [(attribute, first + step) for step in range(size)]
        for first in range(-reach, reach - size + 2)
    ]


_WORDS: list[Template] = [
    [],
    [(h.WORD, 0)],
    *([(h.PREFIX + n, 0)] for n in range(4)),
    *([(h.SUFFIX + n, 0)] for n in range(5)),
    *([(attribute, 0)] for attribute in (h.STEM, h.PENULTIMATE, h.CODA, h.OPEN_SYLLABLE)),
    [(h.PENULTIMATE, 0), (h.CODA, 0)],
    [(h.LENGTH, 0), (h.SHAPE, 0)],
    [(h.LENGTH, 0), (h.CODA, 0), (h.OPEN_SYLLABLE, 0)],
    *_grams(h.LOWER, 1, 2),
    *_grams(h.LOWER, 2, 1),
    [(h.LOWER, -1), (h.LOWER, 1)],
    *_grams(h.SHAPE, 1, 1),
    *_grams(h.INITIAL, 3, 1),
    [(h.INITIAL, -1), (h.INITIAL, 0), (h.CASING, 0)],
    *([(h.SUFFIX + n, distance)] for n in range(3) for distance in (-1, 1)),
    *_grams(h.SUFFIX, 2, 1),
    [(h.PREFIX, 1)],
    [(h.PREFIX, 0), (h.LENGTH, 0), (h.CODA, 0)],
    [(h.SUFFIX, 0), (h.USUAL, 1)],
    [(h.SUFFIX + 1, 0), (h.INITIAL, 0)],
    *_grams(h.AMBIGUITY, 1, 1),
    [(h.AMBIGUITY, 0), (h.INITIAL, -1), (h.INITIAL, 0)],
    [(h.USUAL, -2), (h.USUAL, -1)],
    [(h.USUAL, 1), (h.USUAL, 2)],
    [(h.USUAL, -1), (h.AMBIGUITY, 0)],
    [(h.AMBIGUITY, 0), (h.USUAL, 1)],
    [(h.USUAL, -1), (h.LOWER, 0)],
    [(h.LOWER, 0), (h.USUAL, 1)],
    [(h.LOWER, 0), (h.USUAL, 2)],
]

_CHARACTERS: list[Template] = [
    [],
    [(h.WORD, 0)],
    *_grams(h.LOWER, 1, 3),
    *_grams(h.LOWER, 2, 3),
    *_grams(h.LOWER, 3, 2),
    [(h.LOWER, -1), (h.LOWER, 1)],
    *_grams(h.INITIAL, 3, 2),
    *([(attribute, 0)] for attribute in (h.RUN, h.HEAD, h.TAIL, h.PLACE, h.BEFORE, h.AFTER)),
    [(h.HEAD, -1)],
    [(h.TAIL, 1)],
    [(h.LOWER, 0), (h.PLACE, 0)],
    [(h.ENDING, 0), (h.PLACE, 0)],
    [(h.AFTER, 0), (h.PLACE, 0)],
    [(h.CODA, 0), (h.LOWER, 1)],
    [(h.OPEN_SYLLABLE, 0)],
    *_grams(h.USUAL, 1, 2),
    *_grams(h.USUAL, 2, 1),
    [(h.AMBIGUITY, 0), (h.PLACE, 0)],
    [(h.USUAL, 0), (h.USUAL, 1), (h.USUAL, 2), (h.PLACE, 0)],
    [(h.USUAL, 0), (h.LOWER, 1)],
    [(h.LOWER, 0), (h.USUAL, 1)],
]


def _of_column(column: int) -> list[Template]:
    return [
        *_grams(column, 1, 2),
        *_grams(column, 2, 2),
        *_grams(column, 3, 2),
        *([(h.LOWER, 0), (column, distance)] for distance in (-1, 0, 1)),
        *([(h.LOWER, distance), (column, 0)] for distance in (-1, 1)),
    ]


def _of_classes(first: int) -> list[Template]:
    coarse, middle, fine, with_capital, without = range(first, first + WordClasses.ROWS)
    return [
        *([(row, 0), (h.INITIAL, 0)] for row in (coarse, middle, fine)),
        *([(row, side), (h.INITIAL, side)] for row in (middle, with_capital) for side in (-1, 1)),
        *([(fine, side), (h.INITIAL, 0)] for side in (-1, 1)),
        *([(middle, side)] for side in (-2, 2)),
        [(with_capital, 0), (h.SHAPE, 0), (h.USUAL, 0)],
        [(with_capital, 0), (without, 0), (h.INITIAL, 0)],
        [(with_capital, 0), *((h.INITIAL, at) for at in (-1, 0, 1))],
    ]


def _of_names(row: int) -> list[Template]:
    return [
        *([(row + n, 0)] for n in range(1, Gazetteer.ROWS)),
        [(row, 0), (h.SHAPE, 0)],
        [(row, 0), *((h.INITIAL, at) for at in (-1, 0, 1))],
        [(row, 0), (h.INITIAL, 0), (h.USUAL, 0)],
        *([(row, side), (h.INITIAL, side), (h.INITIAL, 0)] for side in (-1, 1)),
    ]


def standard_templates(of_characters: bool, columns: int, lexicons: Lexicons = ()) -> np.ndarray:
    """The features of the discriminative taggers, for tokens that are words or characters."""
    extra = [template for n in range(columns) for template in _of_column(h.COLUMN + n)]
    row = h.COLUMN + columns
    for lexicon in lexicons:
        extra += _of_classes(row) if isinstance(lexicon, WordClasses) else _of_names(row)
        row += lexicon.ROWS
    return as_array([*(_CHARACTERS if of_characters else _WORDS), *extra])


_UNSEEN = 1
_RARE_SHARE = 0.1


def _summarise(words: np.ndarray, targets: np.ndarray, size: int) -> np.ndarray:
    """Two codes for each of ``size`` words: its usual tag, and the set of tags it often has.

    One more column at the end stands for a word that is not in the table, whose number is -1.
    """
    summary = np.full((2, size + 1), _UNSEEN, np.uint64)
    pairs, counts = np.unique(words.astype(np.int64) << 16 | targets, return_counts=True)
    order = np.lexsort((-counts, pairs >> 16))
    word, tag, counts = pairs[order] >> 16, pairs[order] & 0xFFFF, counts[order]
    seen, first = np.unique(word, return_index=True)
    often = counts >= _RARE_SHARE * np.bincount(words, minlength=size)[word]
    # The sum of scrambled tag numbers names a set whatever its order.
    scrambled = (tag + 2) ** 3 * 2_654_435_761 % 4_294_967_291
    summary[0, seen] = tag[first] + 2
    summary[1, seen] = np.add.reduceat(scrambled * often, first) + 2
    return summary


def _casing(batch: TokenBatch) -> np.ndarray:
    """How much of each token's sentence is capitalised, since capitals say little in a title."""
    initials = batch.attributes[h.INITIAL]
    lengths = np.diff(batch.offsets)
    sentence = np.repeat(np.arange(len(lengths)), lengths)
    upper = np.bincount(sentence, initials == h.UPPERCASE)
    lower = np.bincount(sentence, initials == h.LOWERCASE)
    return (1 + (upper > 0) + (upper > lower) + (lower == 0))[sentence]


def _headwords(batch: TokenBatch, templates: np.ndarray) -> np.ndarray:
    """What the lexicon is keyed by: a word, or for a character, its word up to that point."""
    used = templates[:, :, 0]
    if not ((used >= h.RUN) & (used <= h.ENDING)).any():
        return batch.attributes[h.LOWER]
    h.describe_runs(batch.offsets, batch.attributes)
    return np.where(batch.attributes[h.HEAD], batch.attributes[h.HEAD], h.EDGE)


@dataclass(frozen=True)
class Extractor:
    """Gives each token one key for each template. Its lexicon knows each word's usual tags."""

    templates: np.ndarray
    lexicon: KeyTable
    summary: np.ndarray
    lexicons: Lexicons = ()

    @classmethod
    def fit(cls, corpus: TrainingCorpus) -> tuple[Self, np.ndarray]:
        """Learn the lexicon, and give the keys of the training tokens."""
        batch = corpus.batch
        lexicons: list[WordClasses | Gazetteer] = []
        if corpus.vectors is not None:
            pretrained = Pretrained.read(corpus.vectors, corpus, _VECTOR_WORDS)
            lexicons.append(WordClasses.fit(pretrained, corpus))
        if corpus.names:
            lexicons.append(Gazetteer.of(corpus.names))
        templates = standard_templates(batch.of_characters, len(batch.extras), lexicons)
        headwords = _headwords(batch, templates)
        lexicon = frequent_keys(headwords)
        words = lexicon.find(headwords)
        extractor = cls(
            templates, lexicon, _summarise(words, corpus.targets, len(lexicon)), lexicons
        )
        # A lexicon that had seen a token's own tag would be trusted more than it deserves.
        held_out = np.empty((2, len(words)), np.uint64)
        for fold in corpus.folds():
            rest = np.delete(words, fold), np.delete(corpus.targets, fold)
            held_out[:, fold] = _summarise(*rest, len(lexicon))[:, words[fold]]
        return extractor, extractor._keys(batch, held_out)

    def keys(self, batch: TokenBatch) -> np.ndarray:
        """The key of each template (row) at each token (column)."""
        words = self.lexicon.find(_headwords(batch, self.templates))
        return self._keys(batch, self.summary[:, words])

    def _keys(self, batch: TokenBatch, summary: np.ndarray) -> np.ndarray:
        attributes = batch.attributes
        attributes[h.USUAL], attributes[h.AMBIGUITY] = summary
        attributes[h.CASING] = _casing(batch)
        if self.lexicons:
            attributes = np.vstack([attributes, *(each.rows(batch) for each in self.lexicons)])
        return h.combine(attributes, batch.offsets, self.templates)

    def arrays(self) -> Arrays:
        own = {"templates": self.templates, "lexicon": self.lexicon.keys, "summary": self.summary}
        return own | {name: a for each in self.lexicons for name, a in each.arrays().items()}

    @classmethod
    def restore(cls, stored: Stored, columns: int) -> Self:
        lexicon = KeyTable(stored.array("lexicon", np.uint64))
        summary = stored.array("summary", np.uint64, (2, len(lexicon) + 1))
        lexicons: list[WordClasses | Gazetteer] = []
        if {"class_words", "classes"} & stored.arrays.keys():
            lexicons.append(WordClasses.restore(stored))
        if {"names", "name_lists"} & stored.arrays.keys():
            lexicons.append(Gazetteer.restore(stored))
        rows = h.COLUMN + columns + sum(each.ROWS for each in lexicons)
        templates = stored.array("templates", np.int32, (None, None, 2), (-1000, 1000))
        stored.require(0 < templates.size < 20_000, "templates")
        stored.require((templates[:, :, 0] < rows).all(), "templates")
        return cls(templates, lexicon, summary, lexicons)


def indicator_matrix(features: np.ndarray, count: int) -> Any:
    """A sparse row for each token, with a 1 for each of its ``features[:, token]`` but -1."""
    from scipy.sparse import csr_matrix  # Tagging never needs it, and it is slow to import.

    present = features.T >= 0
    columns, starts = features.T[present], np.append(0, np.cumsum(present.sum(axis=1)))
    return csr_matrix((np.ones(len(columns), np.float32), columns, starts), (len(present), count))
