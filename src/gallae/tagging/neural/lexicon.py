"""From tokens to the row numbers of their embeddings. Row 0 always stands for "unknown"."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gallae.tagging.batch import Batch, code_points
from gallae.tagging.hashing import CODA, COLUMN, LOWER, PREFIX, SHAPE, STEM, SUFFIX, WORD, combine
from gallae.tagging.method import Arrays
from gallae.tagging.neural.pretrained import Pretrained
from gallae.tagging.stored import Stored
from gallae.tagging.table import KeyTable, frequent_keys

# Saved taggers depend on these lists and their order.
_OF_WORDS = [LOWER, SHAPE, *range(PREFIX, PREFIX + 3), *range(SUFFIX, SUFFIX + 4), STEM, CODA]
_OF_CHARACTERS = [LOWER, SHAPE, CODA]
_NO_PART = (-1, 0)
_WORD_EDGE, _FIRST_LETTER = 1, 2


def _keys(batch: Batch, of_characters: bool) -> np.ndarray:
    """The key of each kind of feature (row) at each token (column)."""
    extras = range(COLUMN, COLUMN + len(batch.extras))
    attributes = [*(_OF_CHARACTERS if of_characters else _OF_WORDS), *extras]
    templates = [[(attribute, 0), _NO_PART] for attribute in attributes]
    if of_characters:
        templates += [[(LOWER, 0), (LOWER, side)] for side in (-1, 1)]
    return combine(batch.attributes, batch.offsets, np.array(templates, np.int32))


def _letter_keys(codes: np.ndarray) -> np.ndarray:
    # A table probes by a key's high bits, and takes zero for an empty slot.
    return (codes.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Spellings:
    """The letters of distinct words, each between its two neighbours, as rows of three."""

    word_of_token: np.ndarray
    offsets: np.ndarray
    trigrams: np.ndarray


@dataclass(frozen=True)
class Encoded:
    """Sentences as row numbers. ``features`` has a row for each token."""

    offsets: np.ndarray
    features: np.ndarray
    spellings: Spellings | None
    vector_rows: np.ndarray | None
    vectors: np.ndarray | None

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)


@dataclass(frozen=True)
class Lexicon:
    of_characters: bool
    features: KeyTable
    # Only for a network that reads spellings.
    letters: KeyTable | None
    pretrained: Pretrained | None

    @classmethod
    def fit(
        cls, batch: Batch, taught: np.ndarray, spells: bool, pretrained: Pretrained | None
    ) -> Self:
        """Number what occurs in the tokens that ``taught`` marks."""
        features = frequent_keys(_keys(batch, batch.of_characters)[:, taught])
        letters = None
        if spells:
            codes, _ = code_points(
                [batch.words[token] for token in np.flatnonzero(taught).tolist()]
            )
            # Letters seen once stay unknown, so that the unknown letter gets trained.
            letters = frequent_keys(_letter_keys(codes), min_count=2)
        return cls(batch.of_characters, features, letters, pretrained)

    @property
    def letter_rows(self) -> int:
        return 0 if self.letters is None else len(self.letters) + _FIRST_LETTER

    def encode(self, batch: Batch) -> Encoded:
        features = self.features.find(_keys(batch, self.of_characters)) + 1
        return Encoded(
            batch.offsets,
            np.ascontiguousarray(features.T),
            None if self.letters is None else _spell(batch, self.letters),
            self.pretrained.rows(batch) if self.pretrained else None,
            self.pretrained.vectors if self.pretrained else None,
        )

    def arrays(self) -> Arrays:
        arrays = {"features": self.features.keys}
        if self.letters is not None:
            arrays["letters"] = self.letters.keys
        return arrays | (self.pretrained.arrays() if self.pretrained else {})

    @classmethod
    def restore(cls, stored: Stored, spells: bool) -> Self:
        return cls(
            stored.value("of_characters", bool),
            KeyTable(stored.array("features", np.uint64)),
            KeyTable(stored.array("letters", np.uint64)) if spells else None,
            Pretrained.restore(stored) if stored.value("has_vectors", bool) else None,
        )


def _spell(batch: Batch, letters: KeyTable) -> Spellings:
    _, firsts, word_of_token = np.unique(
        batch.attributes[WORD], return_index=True, return_inverse=True
    )
    # The empty word is spelt as a space, because a maximum needs one letter.
    codes, ends = code_points([batch.words[token] or " " for token in firsts])
    found = letters.find(_letter_keys(codes))
    rows = np.where(found < 0, 0, found + _FIRST_LETTER)
    offsets = np.concatenate([[0], ends])
    before, after = np.roll(rows, 1), np.roll(rows, -1)
    before[offsets[:-1]] = after[ends - 1] = _WORD_EDGE
    return Spellings(word_of_token, offsets, np.stack([before, rows, after], axis=1))
