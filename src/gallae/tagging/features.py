"""The feature extractor that the taggers share."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gallae.tagging import hashing as h
from gallae.tagging.batch import Batch
from gallae.tagging.method import Arrays, Lesson
from gallae.tagging.stored import Stored
from gallae.tagging.table import KeyTable, frequent_keys
from gallae.tagging.templates import standard_templates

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


def _casing(batch: Batch) -> np.ndarray:
    """How much of each token's sentence is capitalised, since capitals say little in a title."""
    initials = batch.attributes[h.INITIAL]
    lengths = np.diff(batch.offsets)
    sentence = np.repeat(np.arange(len(lengths)), lengths)
    upper = np.bincount(sentence, initials == h.UPPERCASE)
    lower = np.bincount(sentence, initials == h.LOWERCASE)
    return (1 + (upper > 0) + (upper > lower) + (lower == 0))[sentence]


def _headwords(batch: Batch, templates: np.ndarray) -> np.ndarray:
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

    @classmethod
    def fit(cls, lesson: Lesson) -> tuple[Self, np.ndarray]:
        """Learn the lexicon, and give the keys of the training tokens."""
        batch = lesson.batch
        templates = standard_templates(batch.of_characters, len(batch.extras))
        headwords = _headwords(batch, templates)
        lexicon = frequent_keys(headwords)
        words = lexicon.find(headwords)
        extractor = cls(templates, lexicon, _summarise(words, lesson.targets, len(lexicon)))
        # A lexicon that had seen a token's own tag would be trusted more than it deserves.
        held_out = np.empty((2, len(words)), np.uint64)
        for fold in lesson.folds():
            rest = np.delete(words, fold), np.delete(lesson.targets, fold)
            held_out[:, fold] = _summarise(*rest, len(lexicon))[:, words[fold]]
        return extractor, extractor._keys(batch, held_out)

    def keys(self, batch: Batch) -> np.ndarray:
        """The key of each template (row) at each token (column)."""
        words = self.lexicon.find(_headwords(batch, self.templates))
        return self._keys(batch, self.summary[:, words])

    def _keys(self, batch: Batch, summary: np.ndarray) -> np.ndarray:
        attributes = batch.attributes
        attributes[h.USUAL], attributes[h.AMBIGUITY] = summary
        attributes[h.CASING] = _casing(batch)
        return h.combine(attributes, batch.offsets, self.templates)

    def arrays(self) -> Arrays:
        return {"templates": self.templates, "lexicon": self.lexicon.keys, "summary": self.summary}

    @classmethod
    def restore(cls, stored: Stored, columns: int) -> Self:
        lexicon = KeyTable(stored.array("lexicon", np.uint64))
        summary = stored.array("summary", np.uint64, (2, len(lexicon) + 1))
        return cls(restore_templates(stored, columns), lexicon, summary)


def restore_templates(stored: Stored, columns: int) -> np.ndarray:
    templates = stored.array("templates", np.int32, (None, None, 2), (-1000, 1000))
    stored.require(0 < templates.size < 20_000, "templates")
    stored.require((templates[:, :, 0] < h.COLUMN + columns).all(), "templates")
    return templates


def indicator_matrix(features: np.ndarray, count: int) -> Any:
    """A sparse row for each token, with a 1 for each of its ``features[:, token]`` but -1."""
    from scipy.sparse import csr_matrix  # Tagging never needs it, and it is slow to import.

    present = features.T >= 0
    columns, starts = features.T[present], np.append(0, np.cumsum(present.sum(axis=1)))
    return csr_matrix((np.ones(len(columns), np.float32), columns, starts), (len(present), count))
