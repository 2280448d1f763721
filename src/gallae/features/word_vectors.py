"""Texts as vectors: the weighted sum of their words' vectors, centred on the user's own texts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from gallae.features.word_table import (
    LANGUAGES,
    FoundForms,
    WordTable,
    bundled_table,
    check_fit,
    cut_texts,
    joined_tables,
)
from gallae.runtime.kernels import kernel
from gallae.runtime.threads import balanced_ranges, parallel_map
from gallae.text.normalize import normalize
from gallae.text.packing import Packed

# A language with less than this share of the letters keeps only the forms that the texts use and
# its commonest ones, which spares the model file most of a table.
_MINOR_SHARE = 0.2
_COMMONEST = 3_000
_SCRIPTS = {"en": (ord("a"), ord("z")), "ko": (0xAC00, 0xD7A3)}
# The whole of idf would let one rare word speak for a text.
_IDF_POWER = 0.8
# A form gains this multiple of the mean of its texts, as if it had been in so many empty ones too.
_CONTEXT_WEIGHT, _CONTEXT_DOUBT = 2.0, 5
_MOST_CONTEXTS = 20_000
_CHUNK = 1 << 15

_NO_MATRIX = np.empty((0, 0), np.float32)

Texts = Sequence[str] | Packed


@dataclass(frozen=True, eq=False)
class WordVectors:
    """A table, with a weight for each of its rows and the centre of the texts it was fitted to.

    A form that occurs n times in a text counts sqrt(n) times. The sum is made unit length, moved
    by the centre, and made unit length again. Texts are strings, or what ``normalize`` gives.
    """

    table: WordTable
    weights: np.ndarray
    centre: np.ndarray

    @classmethod
    def fit(cls, texts: Texts) -> tuple["WordVectors", np.ndarray]:
        """Learn what needs no labels, and pool these texts.

        Besides the weights and the centre, each form that the texts use is drawn towards the texts
        that use it, so that it means what it means in this user's trade.
        """
        packed = _packed(texts)
        table = _table_for(packed)
        found = table.find(packed)
        owners = np.repeat(np.arange(packed.rows), np.diff(found.offsets))
        pairs = np.sort(owners * len(table) + found.rows)
        owners, rows = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(table))
        rarity = np.log((packed.rows + 2) / (np.bincount(rows, None, len(table)) + 1))
        weights = (rarity**_IDF_POWER).astype(np.float32)
        table = _adapted(table, _centred_sums(table, weights, found)[1], owners, rows)
        centre, pooled = _centred_sums(table, weights, found)
        return cls(table, weights, centre), pooled

    @property
    def dimensions(self) -> int:
        return self.table.dimensions

    @cached_property
    def _arguments(self) -> tuple[np.ndarray, ...]:
        return *self.table.trie, self.table.codes, self.weights * self.table.scales, self.centre

    def pool(self, texts: Texts, matrix: np.ndarray | None = None) -> np.ndarray:
        """A float32 vector of unit length for each text, or zeros if it has no known form.

        With a ``matrix``, their products with it, and only a few vectors are held at a time.
        """
        packed = _packed(texts)
        if len(packed.offsets) > 2:
            # A row costs about as much as ten characters, even if it is empty.
            ranges = balanced_ranges(packed.offsets + 10 * np.arange(len(packed.offsets)), _CHUNK)
            if len(ranges) > 1:
                parts = parallel_map(lambda rows: self._pooled(packed.take(*rows), matrix), ranges)
                return np.concatenate(parts)
        return self._pooled(packed, matrix)

    def _pooled(self, texts: Packed, matrix: np.ndarray | None) -> np.ndarray:
        return _cut_and_pool(*texts, _NO_MATRIX if matrix is None else matrix, *self._arguments)

    def contributions(self, text: Packed, direction: np.ndarray) -> tuple[FoundForms, np.ndarray]:
        """One text's forms, and each one's share of its pooled vector times ``direction``.

        Each form bears the centre in proportion to its own length.
        """
        found = self.table.find(text)
        rows, places, counts = np.unique(found.rows, return_inverse=True, return_counts=True)
        parts = self.table.vectors(rows) * (np.sqrt(counts) * self.weights[rows])[:, None]
        if not (length := np.linalg.norm(parts.sum(0))):
            return found, np.zeros(len(places))
        lengths = np.linalg.norm(parts, axis=1)
        parts = parts / length - np.outer(lengths / lengths.sum(), self.centre)
        return found, (parts @ direction / np.linalg.norm(parts.sum(0)) / counts)[places]

    def arrays(self) -> dict[str, np.ndarray]:
        return self.table.arrays() | {"weights": self.weights, "centre": self.centre}

    @classmethod
    def restore(cls, arrays: Mapping[str, np.ndarray]) -> "WordVectors":
        table, weights, centre = WordTable.restore(arrays), arrays["weights"], arrays["centre"]
        check_fit(weights, np.float32, len(table))
        check_fit(centre, np.float32, table.dimensions)
        return cls(table, weights, centre)


@cache
def bundled_vectors() -> WordVectors:
    """The bundled tables, fitted to nothing. ``pool`` then gives single words their vectors."""
    table = joined_tables([bundled_table(name) for name in LANGUAGES])
    return WordVectors(table, np.ones(len(table), np.float32), np.zeros(table.dimensions, "f4"))


def make_unit(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to unit length, in place. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors /= np.where(lengths > 0, lengths, 1)[:, None]
    return vectors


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


def _centred_sums(
    table: WordTable, weights: np.ndarray, found: FoundForms
) -> tuple[np.ndarray, np.ndarray]:
    """The centre of these texts, and their pooled vectors."""
    pooled = np.zeros((len(found.offsets) - 1, table.dimensions), np.float32)
    own = table.codes, weights * table.scales, np.zeros(table.dimensions, np.float32)

    def add_up(span: tuple[int, int]) -> None:
        start, stop = span
        part = found.offsets[start : stop + 1]
        _pool(found.rows[part[0] : part[-1]], part - part[0], *own, pooled[start:stop])

    parallel_map(add_up, balanced_ranges(found.offsets, _CHUNK))
    known = pooled.any(axis=1, keepdims=True)
    # The 1 keeps a lone text from being its own centre.
    centre = (pooled.sum(0, np.float64) / (known.sum() + 1)).astype(np.float32)
    np.subtract(pooled, centre, out=pooled, where=known)
    return centre, make_unit(pooled)


def _adapted(
    table: WordTable, pooled: np.ndarray, owners: np.ndarray, rows: np.ndarray
) -> WordTable:
    """``owners`` and ``rows`` pair each text, in order, with each distinct form that it has."""
    from scipy import sparse  # a model predicts without it

    step = len(pooled) // _MOST_CONTEXTS + 1
    heard = (owners % step == 0) & (table.scales[rows] > 0)
    owners, rows = owners[heard], rows[heard]
    counts = np.bincount(rows, minlength=len(table))
    places, used = np.cumsum(counts > 0) - 1, np.flatnonzero(counts)
    starts, counts = np.searchsorted(owners, np.arange(len(pooled) + 1)), counts[used]
    uses = np.ones(len(rows), np.float32), places[rows], starts
    contexts = sparse.csc_matrix(uses, (len(used), len(pooled))) @ pooled
    contexts *= (_CONTEXT_WEIGHT / (counts + _CONTEXT_DOUBT)).astype(np.float32)[:, None]
    return table.with_vectors(used, table.vectors(used) + contexts)


def _add_form_plainly(code: np.ndarray, weight: float, vector: np.ndarray) -> None:
    vector += weight * (np.concatenate([code & 15, code >> 4]) - np.float32(7.5))


@kernel(pace=0, plain=_add_form_plainly)
def _add_form(code: np.ndarray, weight: float, vector: np.ndarray) -> None:
    low, high = vector[: len(code)], vector[len(code) :]
    for place in range(len(code)):
        low[place] += weight * (np.float32(code[place] & 15) - np.float32(7.5))
        high[place] += weight * (np.float32(code[place] >> 4) - np.float32(7.5))


def _centre_plainly(vector: np.ndarray, centre: np.ndarray) -> None:
    if square := np.cumsum(vector * vector)[-1]:
        vector[:] = vector * (np.float32(1) / np.sqrt(square)) - centre
        vector *= np.float32(1) / np.sqrt(np.cumsum(vector * vector)[-1])


@kernel(pace=0, plain=_centre_plainly)
def _centre(vector: np.ndarray, centre: np.ndarray) -> None:
    """Make ``vector`` unit length, subtract ``centre``, and make it unit length again."""
    square = moved = np.float32(0)
    for place in range(len(vector)):
        square += vector[place] * vector[place]
    if square:
        factor = np.float32(1) / np.sqrt(square)
        for place in range(len(vector)):
            vector[place] = vector[place] * factor - centre[place]
            moved += vector[place] * vector[place]
        factor = np.float32(1) / np.sqrt(moved)
        for place in range(len(vector)):
            vector[place] *= factor


def _project_plainly(vector: np.ndarray, matrix: np.ndarray, scores: np.ndarray) -> None:
    scores += np.cumsum(vector[:, None] * matrix, axis=0)[-1]


@kernel(pace=0, plain=_project_plainly)
def _project(vector: np.ndarray, matrix: np.ndarray, scores: np.ndarray) -> None:
    """BLAS would round a text's scores in one way alone and in another within a batch."""
    for place in range(len(vector)):
        factor, row = vector[place], matrix[place]
        for column in range(len(scores)):
            scores[column] += factor * row[column]


@kernel(pace=1e-5)
def _pool(
    rows: np.ndarray,
    offsets: np.ndarray,
    codes: np.ndarray,
    factors: np.ndarray,
    centre: np.ndarray,
    pooled: np.ndarray,
) -> None:
    """A text's forms are counted in a small hash table, since the word table is long."""
    longest = 0
    for text in range(len(pooled)):
        longest = max(longest, offsets[text + 1] - offsets[text])
    mask = 63
    while mask < 2 * longest:
        mask += mask + 1
    keys, counts = np.empty(mask + 1, np.int32), np.zeros(mask + 1, np.int32)
    slots = np.empty(longest, np.int32)
    for text in range(len(pooled)):
        size = 0
        for form in range(offsets[text], offsets[text + 1]):
            slot = int(rows[form]) * 0x9E3779B1 >> 12 & mask
            while counts[slot] and keys[slot] != rows[form]:
                slot = slot + 1 & mask
            if not counts[slot]:
                keys[slot], slots[size] = rows[form], slot
                size += 1
            counts[slot] += 1
        for slot in slots[:size]:
            weight = np.sqrt(np.float32(counts[slot])) * factors[keys[slot]]
            _add_form(codes[keys[slot]], weight, pooled[text])
            counts[slot] = 0
        _centre(pooled[text], centre)


@kernel(pace=3e-5)
def _cut_and_pool(
    values: np.ndarray,
    offsets: np.ndarray,
    matrix: np.ndarray,
    letters: np.ndarray,
    first_child: np.ndarray,
    entries: np.ndarray,
    codes: np.ndarray,
    factors: np.ndarray,
    centre: np.ndarray,
) -> np.ndarray:
    found, ends = cut_texts(values, offsets, letters, first_child, entries)
    pooled = np.zeros((len(offsets) - 1, len(centre)), np.float32)
    _pool(found[0], ends, codes, factors, centre, pooled)
    if not len(matrix):
        return pooled
    scores = np.zeros((len(pooled), matrix.shape[1]), np.float32)
    for text in range(len(pooled)):
        _project(pooled[text], matrix, scores[text])
    return scores
