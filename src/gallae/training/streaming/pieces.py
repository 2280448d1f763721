"""Batches of rows as they were read: checked, cleaned, and put in a random order."""

from typing import Any, NamedTuple

import numpy as np

from gallae.files.tables.documents import Documents
from gallae.model.batch import check_lengths
from gallae.model.familiarity import text_hashes
from gallae.model.labels import rename
from gallae.runtime.errors import GallaeValueError
from gallae.text.masking import mask
from gallae.text.normalize import normalize
from gallae.text.packing import Packed, join, pack
from gallae.training.memory import size_text
from gallae.training.options import Options
from gallae.training.streaming.budget import Budget
from gallae.training.streaming.census import Census, take_census


class Piece(NamedTuple):
    """``hashes`` are those of the texts, and ``keys`` those of their groups, or else of the texts.

    A piece that was read is sorted by key, so any stretch of it is a random sample, and the rows
    below a key are whole groups. ``positions`` count from the start of the batch.
    """

    texts: Packed
    labels: list[Any]
    hashes: np.ndarray
    keys: np.ndarray
    positions: np.ndarray

    def take(self, start: int, stop: int) -> "Piece":
        """A copy, which doesn't keep the rest of the piece in memory."""
        codes, offsets = self.texts.take(start, stop)
        arrays = (array[start:stop].copy() for array in self[2:])
        return Piece(Packed(codes.copy(), offsets), self.labels[start:stop], *arrays)


def join_pieces(*pieces: Piece) -> Piece:
    return Piece(
        join([piece.texts for piece in pieces]),
        [label for piece in pieces for label in piece.labels],
        np.concatenate([piece.hashes for piece in pieces]),
        np.concatenate([piece.keys for piece in pieces]),
        np.concatenate([piece.positions for piece in pieces]),
    )


def make_piece(
    documents: Documents, group: str | None, options: Options, budget: Budget
) -> tuple[Piece, Census]:
    _check_lengths(documents, budget)
    texts = list(map(mask, documents.texts)) if options.mask else documents.texts
    labels = documents.labels
    if documents.multilabel:
        labels = [[label] if isinstance(label, str) else label for label in labels]
    labels = rename(labels, options.label_map, documents.multilabel)
    normalized = normalize(texts)
    empty = np.diff(normalized.offsets) == 0
    unlabelled = np.array([label is None for label in labels], bool)
    keys = hashes = text_hashes(normalized)
    if group is not None:
        names = pack([name or "" for name in documents.column(group)])
        keys = np.where(np.diff(names.offsets) > 0, text_hashes(names), hashes)
    keys = _scramble(keys, options.seed)
    rows = np.flatnonzero(~empty & ~unlabelled)
    rows = rows[np.argsort(keys[rows], kind="stable")]
    order = rows.tolist()
    kept = [labels[row] for row in order]
    piece = Piece(pack([texts[row] for row in order]), kept, hashes[rows], keys[rows], rows)
    skipped = {"no text": empty, "no label": unlabelled & ~empty}
    return piece, take_census(documents, kept, piece.keys, len(piece.texts.values), skipped)


def _scramble(keys: np.ndarray, seed: int) -> np.ndarray:
    keys = keys ^ np.random.default_rng(seed).integers(2**64, dtype=np.uint64)
    for _ in range(2):
        keys = keys * np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(32)
    return keys


def _check_lengths(documents: Documents, budget: Budget) -> None:
    check_lengths(documents.texts)
    lengths = list(map(len, documents.texts))
    if (longest := max(lengths, default=0)) > budget.longest_text:
        row = lengths.index(longest)
        raise GallaeValueError(
            f"{documents.files[row]}, row {documents.rows[row]}: the text has {longest:,} "
            f"characters, and {size_text(budget.limit)} of memory allows {budget.longest_text:,}. "
            "Split it into parts, or raise --memory."
        )
