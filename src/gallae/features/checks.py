"""Checks on settings, matrices and saved arrays. Kernels trust whatever passes them."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from gallae.runtime.errors import GallaeValueError

State = tuple[dict[str, Any], dict[str, np.ndarray]]


def check_choice(name: str, value: Any, choices: Sequence[str | None]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        raise GallaeValueError(f"{name} is {value!r}. Choose from {', '.join(map(str, choices))}.")


def check_number(
    name: str, value: Any, low: float, high: float = np.inf, *, above: bool = False
) -> None:
    """Demand a finite number from ``low`` to ``high``; with ``above``, not ``low`` itself."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else np.nan
    if not (np.isfinite(number) and low <= number <= high) or (above and number == low):
        wanted = f"from {low:g} to {high:g}" if high < np.inf else f"of {low:g} or more"
        raise GallaeValueError(
            f"{name} is {value!r}. Give a number {f'above {low:g}' if above else wanted}."
        )


def check_columns(matrix: Any, columns: int) -> None:
    if matrix.shape[1] != columns:
        raise GallaeValueError(
            f"The matrix has {matrix.shape[1]} columns, and the one that was fitted had {columns}. "
            "Build both from the same vocabulary."
        )


def check_non_negative(matrix: Any, method: str) -> None:
    if (matrix.data if sparse.issparse(matrix) else matrix).min(initial=0) < 0:
        raise GallaeValueError(
            f"Negative values in data: {method} works on counts or weights of 0 or more."
        )


def float_csr(matrix: Any) -> sparse.csr_matrix:
    """A CSR matrix of float32 or float64, sharing the arrays of one that is so already.

    Each row must name a column at most once, in any order.
    """
    if not (sparse.issparse(matrix) and matrix.format == "csr"):
        matrix = sparse.csr_matrix(matrix)
    return matrix if matrix.dtype in (np.float32, np.float64) else matrix.astype(np.float64)


def saved_settings(settings: Any, *names: str) -> dict[str, Any]:
    for name in names:
        if not isinstance(settings, Mapping) or name not in settings:
            raise damaged(f"the setting {name!r} is missing")
    return {name: settings[name] for name in names}


def saved_array(
    arrays: Mapping[str, np.ndarray],
    name: str,
    kinds: str,
    shape: Sequence[int | None],
    low: float = -np.inf,
    high: float = np.inf,
) -> np.ndarray:
    """The named array, if its dtype is one of ``kinds`` and its shape and values are in range."""
    if name not in arrays:
        raise damaged(f"the array {name!r} is missing")
    array = arrays[name]
    if (
        array.dtype.kind not in kinds
        or array.ndim != len(shape)
        or any(size not in (None, found) for size, found in zip(shape, array.shape, strict=True))
    ):
        raise damaged(f"the array {name!r} has type {array.dtype} and shape {array.shape}")
    if array.size:
        least, most = float(array.min()), float(array.max())
        if not (low <= least and most <= high and np.isfinite([least, most]).all()):
            raise damaged(f"the array {name!r} has values out of range")
    return array


def damaged(fault: str) -> GallaeValueError:
    return GallaeValueError(f"The model is damaged: {fault}. Train it again, or restore a copy.")
