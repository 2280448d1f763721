"""Texts as vectors: the weighted sum of their words' vectors, centred on the user's own texts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from gallae.features.word_table import (
    LANGUAGES,
    FoundForms,
    WordTable,
    bundled_table,
    joined_tables,
)
from gallae.files.archive import Archive
from gallae.runtime.kernels import kernel
from gallae.runtime.messages import Message
from gallae.runtime.threads import balanced_ranges, parallel_map
from gallae.text.normalize import normalize
from gallae.text.packing import Packed

# A language with less than this share of the letters keeps only the forms that the texts use and
# its commonest ones, which spares the model file most of a table.
_MINOR_SHARE = 0.2
_COMMONEST = 3_000
_SCRIPTS = {"en": (ord("a"), ord("z")), "ko": (0xAC00, 0xD7A3)}

Texts = Sequence[str] | Packed


@dataclass(frozen=True, eq=False)
class WordVectors:
    """A table, with a weight for each of its rows and the centre of the texts it was fitted to.

    Texts are strings, or what ``normalize`` makes of them.
    """

    table: WordTable
    weights: np.ndarray
    centre: np.ndarray

    @classmethod
    def fit(cls, texts: Texts) -> tuple["WordVectors", np.ndarray]:
        """Learn the weights and the centre, which needs no labels, and pool these texts."""
        packed = _packed(texts)
        table = _table_for(packed)
        found = table.find(packed)
        shares = _shares(found)
        # A form that occurs n times in a text has n shares of 1 / sqrt(n).
        texts_with = np.bincount(found.rows, np.square(shares), len(table))
        weights = np.log((packed.rows + 2) / (texts_with + 1)).astype(np.float32)
        sums = _sums(table, found, shares * weights[found.rows])
        known = unit_rows(sums) > 0
        centre = (sums.sum(0, np.float64) / (known.sum() + 1)).astype(np.float32)
        return cls(table, weights, centre), _centred(sums, known, centre)

    @property
    def dimensions(self) -> int:
        return self.table.dimensions

    def pool(self, texts: Texts) -> np.ndarray:
        """A float32 vector of unit length for each text, or zeros if it has no known form."""
        found = self.table.find(_packed(texts))
        sums = _sums(self.table, found, _shares(found) * self.weights[found.rows])
        return _centred(sums, unit_rows(sums) > 0, self.centre)

    def parts(self, text: Packed) -> tuple[FoundForms, np.ndarray]:
        """One text's forms, and a vector for each. These add up to the text's pooled vector.

        Each form bears the centre in proportion to its length.
        """
        found = self.table.find(text)
        parts = self.table.vectors(found.rows).astype(np.float64)
        parts *= (_shares(found) * self.weights[found.rows])[:, None]
        if not (length := np.linalg.norm(parts.sum(0))):
            return found, np.zeros_like(parts)
        lengths = np.linalg.norm(parts, axis=1)
        parts = parts / length - np.outer(lengths / lengths.sum(), self.centre)
        return found, parts / np.linalg.norm(parts.sum(0))

    def arrays(self, prefix: str) -> Mapping[str, np.ndarray]:
        own = {f"{prefix}weights": self.weights, f"{prefix}centre": self.centre}
        return {**self.table.arrays(prefix), **own}

    @classmethod
    def restore(cls, archive: Archive, prefix: str) -> "WordVectors":
        table = WordTable.restore(archive, prefix)
        weights = archive.array(f"{prefix}weights", np.float32, 1)
        centre = archive.array(f"{prefix}centre", np.float32, 1)
        fits = len(weights) == len(table) and len(centre) == table.dimensions
        if not (fits and np.isfinite(weights).all() and np.isfinite(centre).all()):
            raise ValueError(Message("its word vectors don't fit their words"))
        return cls(table, weights, centre)


@cache
def bundled_vectors(languages: tuple[str, ...] = LANGUAGES) -> WordVectors:
    """The bundled tables, fitted to nothing. ``pool`` then gives single words their vectors."""
    table = joined_tables([bundled_table(name) for name in LANGUAGES if name in languages])
    return WordVectors(table, np.ones(len(table), np.float32), np.zeros(table.dimensions, "f4"))


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to unit length in place, and return the lengths that they had."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors /= np.where(lengths > 0, lengths, 1)[:, None]
    return lengths


def _packed(texts: Texts) -> Packed:
    return texts if isinstance(texts, Packed) else normalize(texts)


def _table_for(texts: Packed) -> WordTable:
    letters = {
        language: np.count_nonzero((texts.values >= first) & (texts.values <= last))
        for language, (first, last) in _SCRIPTS.items()
    }
    # A syllable of Hangul says about as much as two or three Latin letters.
    letters["ko"] *= 3
    tables = []
    for language in [name for name in LANGUAGES if letters[name]] or LANGUAGES[:1]:
        table = bundled_table(language)
        if letters[language] <= _MINOR_SHARE * sum(letters.values()):
            kept = np.arange(len(table)) < _COMMONEST
            kept[table.find(texts).rows] = True
            table = table.keeping(kept)
        tables.append(table)
    return joined_tables(tables)


def _centred(units: np.ndarray, known: np.ndarray, centre: np.ndarray) -> np.ndarray:
    units -= centre
    units[~known] = 0
    unit_rows(units)
    return units


def _shares(found: FoundForms) -> np.ndarray:
    """What each form counts for: n occurrences in one text count for sqrt(n) together."""
    shares = np.empty(len(found.rows), np.float32)
    counts = np.zeros(found.rows.max(initial=0) + 1, np.int32)
    _share_out(found.rows, found.offsets, counts, shares)
    return shares


def _sums(table: WordTable, found: FoundForms, weights: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(found.offsets) - 1, table.dimensions), np.float32)
    weights = weights * table.scales[found.rows]

    def add(span: tuple[int, int]) -> None:
        start, stop = span
        _add_up(table.codes, found.rows, weights, found.offsets[start : stop + 1], sums[start:stop])

    parallel_map(add, balanced_ranges(found.offsets, 1 << 15))
    return sums


@kernel
def _share_out(
    rows: np.ndarray, offsets: np.ndarray, counts: np.ndarray, shares: np.ndarray
) -> None:
    for text in range(len(offsets) - 1):
        for form in range(offsets[text], offsets[text + 1]):
            counts[rows[form]] += 1
        for form in range(offsets[text], offsets[text + 1]):
            shares[form] = 1 / np.sqrt(counts[rows[form]])
        for form in range(offsets[text], offsets[text + 1]):
            counts[rows[form]] = 0


@kernel
def _add_up(
    codes: np.ndarray, rows: np.ndarray, weights: np.ndarray, offsets: np.ndarray, sums: np.ndarray
) -> None:
    half = codes.shape[1]
    for text in range(len(sums)):
        low, high = sums[text, :half], sums[text, half:]
        for form in range(offsets[text], offsets[text + 1]):
            code, weight = codes[rows[form]], weights[form]
            for place in range(half):
                low[place] += weight * (np.float32(code[place] & 15) - np.float32(7.5))
                high[place] += weight * (np.float32(code[place] >> 4) - np.float32(7.5))
