"""Checks on settings, matrices and saved arrays. Kernels trust whatever passes them."""

from collections.abc import Sequence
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
