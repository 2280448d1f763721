"""Which attributes of a token and its neighbours make up each feature.

A template is a list of ``(attribute, distance)`` parts. A tagger is saved with its templates, so
these lists can change without breaking old files.
"""

from collections.abc import Sequence

import numpy as np

from gallae.tagging import hashing as h

Template = Sequence[tuple[int, int]]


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


def standard_templates(of_characters: bool, columns: int) -> np.ndarray:
    """The features of the discriminative taggers, for tokens that are words or characters."""
    extra = [template for n in range(columns) for template in _of_column(h.COLUMN + n)]
    return as_array([*(_CHARACTERS if of_characters else _WORDS), *extra])
