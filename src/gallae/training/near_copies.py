"""Texts that are all but the same, such as one message under several ticket numbers."""

import numpy as np

from gallae.features.symbols import FIRST_WIDE
from gallae.model.familiarity import text_hashes
from gallae.runtime.threads import balanced_ranges, parallel_map
from gallae.text.normalize import LETTER, PICTURE, character_kinds
from gallae.text.packing import Packed

# A shorter text is a copy only if it is the very same. A Korean syllable counts as two letters.
_FEWEST_LETTERS = 12
# Up to this many characters in all, there is time to look for copies whose wording differs.
_MOST_COMPARED = 400_000
_BLOCK = 500_000
# More wordings than this are a chain of texts, each like the next, and not one text's copies.
_MOST_WORDINGS = 20
# Copies that outnumber both of these are a form that their class's rows are written on.
_FEW_COPIES, _SHARE_OF_CLASS = 5, 1 / 3


def near_copies(texts: Packed, hashes: np.ndarray, reworded: bool = True) -> np.ndarray:
    """Number normalised texts, given their ``hashes``, so that near-copies share a number.

    Copies may differ in spaces, punctuation and long numbers and, if ``reworded``, in a word.
    """
    if not texts.rows:
        return np.zeros(0, np.int64)
    # Long documents are read a block at a time, to bound the memory.
    blocks = balanced_ranges(texts.offsets, _BLOCK)
    keys = parallel_map(lambda block: _keys(_wording(texts.take(*block))), blocks)
    alike, long = map(np.concatenate, zip(*keys, strict=True))
    if reworded and len(texts.values) <= _MOST_COMPARED and np.count_nonzero(long) > 1:
        from gallae.training.audit.duplicates import similar_groups

        similar = similar_groups(_wording(texts))
        different = np.unique(alike, return_index=True)[1]
        wordings = np.bincount(similar[different], minlength=len(alike))[similar]
        alike = np.where(wordings <= _MOST_WORDINGS, similar.astype(np.uint64), alike)
    return np.unique(np.where(long, alike, hashes), return_inverse=True)[1]


def fold_groups(texts: Packed, hashes: np.ndarray, cells: tuple[np.ndarray, ...]) -> np.ndarray:
    """As ``near_copies``, unless holding them out together would leave their class unlearnt.

    ``cells`` are those of ``Labels.cells``.
    """
    groups, (rows, classes) = near_copies(texts, hashes), cells
    pairs = groups[rows] * (classes.max(initial=0) + 1) + classes
    _, pair, sizes = np.unique(pairs, return_inverse=True, return_counts=True)
    most = np.maximum(_FEW_COPIES, _SHARE_OF_CLASS * np.bincount(classes))
    forms = np.isin(groups, groups[rows[sizes[pair] > most[classes]]])
    return np.where(forms, len(groups) + np.unique(hashes, return_inverse=True)[1], groups)


def _keys(wording: Packed) -> tuple[np.ndarray, np.ndarray]:
    """A hash of each wording, and whether it is long enough to tell a copy by."""
    lengths = np.diff(wording.offsets)
    short = np.flatnonzero(lengths < _FEWEST_LETTERS)
    places = wording.offsets[short, None] + np.arange(_FEWEST_LETTERS)
    wide = places < wording.offsets[short + 1, None]
    wide[wide] = wording.values[places[wide]] >= FIRST_WIDE
    lengths[short] += wide.sum(axis=1)
    return text_hashes(wording), lengths >= _FEWEST_LETTERS


def _wording(texts: Packed) -> Packed:
    """The texts without spaces, punctuation, and numbers of three digits or more."""
    kept = np.isin(np.arange(256), (LETTER, PICTURE))[character_kinds()[texts.values]]
    digits = np.flatnonzero((texts.values >= ord("0")) & (texts.values <= ord("9")))
    opening = texts.offsets[np.searchsorted(texts.offsets, digits)] == digits
    runs = np.cumsum((np.diff(digits, prepend=-2) > 1) | opening)
    kept[digits[np.bincount(runs)[runs] >= 3]] = False
    places = np.flatnonzero(kept)
    return Packed(texts.values[places], np.searchsorted(places, texts.offsets))
