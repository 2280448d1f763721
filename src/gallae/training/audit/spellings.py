"""Labels that look like two spellings of one."""

import re
import unicodedata
from collections import defaultdict
from typing import Any

import numpy as np

from gallae.files.tables.cells import is_number

# Slips are looked for in labels of this many letters or jamo.
_LENGTHS = range(4, 81)
# A label one slip from another is suspect if it is this much rarer, or this often taken for it.
_RARER, _CONFUSED = 0.2, 0.25


def find_spellings(
    labels: list[Any], counts: np.ndarray, confusion: np.ndarray
) -> list[tuple[int, int]]:
    """Pairs of class numbers: a doubtful spelling, and the commoner one that it may stand for.

    ``confusion[a, b]`` is the number of rows labelled ``a`` that were held out and taken for ``b``.
    """
    holders: dict[str, list[int]] = defaultdict(list)
    folded = [_fold(str(label)) for label in labels]
    rank = np.argsort(np.argsort(-counts, kind="stable")).tolist()
    found: dict[int, int] = {}
    for label in sorted(range(len(labels)), key=rank.__getitem__):
        forms = _forms(folded[label])
        for other in sorted({x for form in forms for x in holders[form]}, key=rank.__getitem__):
            mixed = confusion[label, other] >= _CONFUSED * counts[label]
            slip = mixed or counts[label] <= _RARER * counts[other]
            if folded[label] == folded[other] or slip:
                found[label] = found.get(other, other)
                break
        for form in forms:
            holders[form].append(label)
    return list(found.items())


def _fold(label: str) -> str:
    """Signs that tell labels apart, as in C++ and A-, stay. Hangul becomes jamo."""
    text = unicodedata.normalize("NFKD", label).casefold().strip()
    if is_number(text):
        return text if text.lstrip("+-").startswith("00") else repr(float(text))
    return re.sub(r"[\s_]|(?<=\D)[-./·&,](?=.)|[.!?]+$", "", text)


def _forms(folded: str) -> set[str]:
    """Two labels have a form in common if one letter is added, changed or moved."""
    if len(folded) not in _LENGTHS or is_number(folded):
        return {folded}
    return {folded, *(folded[:i] + folded[i + 1 :] for i, c in enumerate(folded) if c.isalpha())}
