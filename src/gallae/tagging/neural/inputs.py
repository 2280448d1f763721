"""From tokens to the rows of their embeddings, padded into the tensors that a network reads.

Row 0 always stands for an unknown token.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from gallae.tagging.batch import TokenBatch, code_points
from gallae.tagging.hashing import (
    CODA,
    COLUMN,
    LOWER,
    PREFIX,
    SHAPE,
    STEM,
    SUFFIX,
    WORD,
    KeyTable,
    combine,
    frequent_keys,
)
from gallae.tagging.method import Arrays, Stored
from gallae.tagging.vectors import Pretrained

# Saved taggers depend on these lists and their order.
_OF_WORDS = [LOWER, SHAPE, *range(PREFIX, PREFIX + 3), *range(SUFFIX, SUFFIX + 4), STEM, CODA]
_OF_CHARACTERS = [LOWER, SHAPE, CODA]
_NO_PART = (-1, 0)
_WORD_EDGE, _FIRST_LETTER = 1, 2


def _keys(batch: TokenBatch, of_characters: bool) -> np.ndarray:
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
class EmbeddingIndex:
    of_characters: bool
    features: KeyTable
    # Only for a network that reads spellings.
    letters: KeyTable | None
    pretrained: Pretrained | None

    @classmethod
    def fit(
        cls, batch: TokenBatch, taught: np.ndarray, spells: bool, pretrained: Pretrained | None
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

    def encode(self, batch: TokenBatch) -> Encoded:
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


def _spell(batch: TokenBatch, letters: KeyTable) -> Spellings:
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


def by_length(sentences: np.ndarray, lengths: np.ndarray, size: int) -> list[np.ndarray]:
    """Groups that hold at most ``size`` tokens once padded, or else one sentence."""
    sentences = sentences[lengths[sentences] > 0]
    sentences = sentences[np.argsort(lengths[sentences], kind="stable")]
    cuts = [0]
    for index, length in enumerate(lengths[sentences].tolist()):
        if index > cuts[-1] and (index + 1 - cuts[-1]) * length > size:
            cuts.append(index)
    return np.split(sentences, cuts[1:])


@dataclass(frozen=True)
class Letters:
    """The trigrams of distinct words, where each word starts, and the word at each place."""

    trigrams: Tensor
    starts: Tensor
    words: Tensor


@dataclass(frozen=True)
class Padded:
    """The first two dimensions are sentence and place, except in ``rows``."""

    # Each place's token number. Padding repeats the sentence's last token.
    tokens: np.ndarray
    mask: Tensor
    # The distinct embedding rows in use, into which ``features`` points.
    rows: Tensor
    features: Tensor
    letters: Letters | None
    vectors: Tensor | None


def _letters(spellings: Spellings, tokens: np.ndarray, device: torch.device) -> Letters:
    words, local = np.unique(spellings.word_of_token[tokens.ravel()], return_inverse=True)
    lengths = spellings.offsets[words + 1] - spellings.offsets[words]
    starts = np.cumsum(lengths) - lengths
    letters = np.repeat(spellings.offsets[words] - starts, lengths) + np.arange(lengths.sum())
    parts = spellings.trigrams[letters], starts, local.reshape(tokens.shape)
    return Letters(*(torch.as_tensor(part, dtype=torch.long, device=device) for part in parts))


def pad(text: Encoded, sentences: np.ndarray, device: torch.device) -> Padded:
    starts, ends = text.offsets[sentences, None], text.offsets[sentences + 1, None]
    places = starts + np.arange((ends - starts).max())
    tokens = np.minimum(places, ends - 1)
    rows, local = np.unique(text.features[tokens].ravel(), return_inverse=True)
    vectors = None
    if text.vectors is not None and text.vector_rows is not None:
        vectors = torch.as_tensor(text.vectors[text.vector_rows[tokens]], device=device).float()
    return Padded(
        tokens,
        torch.as_tensor(places < ends, device=device),
        torch.as_tensor(rows, dtype=torch.long, device=device),
        torch.as_tensor(local.reshape(*tokens.shape, -1), device=device),
        _letters(text.spellings, tokens, device) if text.spellings else None,
        vectors,
    )
