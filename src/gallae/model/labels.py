"""Checking the labels that a user passes, and renaming them by a label map."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gallae.runtime.errors import GallaeTypeError, GallaeValueError
from gallae.text.packing import is_missing

_LISTS = (list, tuple, set, frozenset, np.ndarray)


def as_labels(labels: Iterable[Any], rows: int) -> tuple[list[Any], bool]:
    """Plain labels, with None for a missing one, and whether each row has a list of them."""
    if isinstance(labels, str | bytes | Mapping) or not isinstance(labels, Iterable):
        raise GallaeTypeError(
            f"Expected a list of labels, but got {type(labels).__name__}. Pass one for each text."
        )
    if len(shape := getattr(labels, "shape", ())) > 1:
        if shape[1:] != (1,):
            raise GallaeTypeError(
                f"The labels are a table of shape {shape}. Pass one label, or one list of labels, "
                "for each text."
            )
        labels = np.asarray(labels, dtype=object).ravel()
    values = list(labels)
    if len(values) != rows:
        raise GallaeValueError(
            f"There are {rows:,} texts but {len(values):,} labels. Pass one label for each text."
        )
    kinds = set(map(type, values))
    if kinds <= {str}:
        return [value or None for value in values], False
    if not any(issubclass(kind, _LISTS) for kind in kinds):
        return list(map(_plain, values)), False
    return list(map(_plain_list, values)), True


def _plain(label: Any) -> Any:
    if is_missing(label):
        return None
    label = label.item() if isinstance(label, np.generic) else label
    if not isinstance(label, str | int | float) or label in (np.inf, -np.inf):
        raise GallaeTypeError(f"The label {label!r:.60} is not a string, a number or a boolean.")
    return None if label == "" else label


def _plain_list(row: Any) -> list[Any] | None:
    if not isinstance(row, _LISTS):
        return None if _plain(row) is None else [_plain(row)]
    return [label for label in dict.fromkeys(map(_plain, row)) if label is not None]


def rename(labels: list[Any], label_map: Iterable[Any], multilabel: bool) -> list[Any]:
    """Apply the (old, new) pairs of a label map."""
    if not (new := dict(label_map)):
        return labels
    if multilabel:
        return [row and list(dict.fromkeys(new.get(x, x) for x in row)) for row in labels]
    return [new.get(label, label) for label in labels]
