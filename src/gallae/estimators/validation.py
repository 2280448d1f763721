"""scikit-learn's input checks, raising errors that are gallae's too."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import exceptions
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gallae.runtime.errors import GallaeError, GallaeTypeError, GallaeValueError

_MATRIX: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


class NotFittedError(GallaeError, exceptions.NotFittedError):
    """An estimator was used before ``fit``."""


@contextmanager
def own_errors() -> Iterator[None]:
    """Raise scikit-learn's complaints about the input as gallae's errors, in the same words."""
    try:
        yield
    except GallaeError:
        raise
    except exceptions.NotFittedError as error:
        raise NotFittedError(str(error)) from None
    except ValueError as error:
        texts = "could not convert string" in str(error)
        remedy = ". Turn texts into numbers first, with gallae.Vectorizer." if texts else ""
        raise GallaeValueError(f"{error}{remedy}") from None
    except TypeError as error:
        raise GallaeTypeError(str(error)) from None


@own_errors()
def check_fitted(estimator: Any) -> None:
    check_is_fitted(estimator, "model_")


@own_errors()
def check_matrix(estimator: Any, X: Any, reset: bool = False) -> Any:
    """A float array or CSR matrix. Unless ``reset``, it must be like the one that was fitted."""
    if not reset:
        check_fitted(estimator)
    return _canonical(validate_data(estimator, X, reset=reset, **_MATRIX))


@own_errors()
def check_rows(estimator: Any, X: Any, y: Any, reset: bool = True) -> tuple[Any, np.ndarray]:
    """A matrix as from ``check_matrix``, and a label for each row."""
    X, y = validate_data(estimator, X, y, reset=reset, **_MATRIX)
    check_classification_targets(y)
    return _canonical(X), y


@own_errors()
def check_weights(sample_weight: Any, rows: int) -> np.ndarray:
    if sample_weight is None or np.isscalar(sample_weight):
        sample_weight = np.full(rows, 1.0 if sample_weight is None else sample_weight)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (rows,):
        raise GallaeValueError(
            f"sample_weight has shape {weights.shape}. Give one number for each of the {rows} rows."
        )
    if weights.min() < 0:
        raise GallaeValueError(f"sample_weight holds {weights.min():g}. Give numbers of 0 or more.")
    if not weights.any():
        raise GallaeValueError("Every sample_weight is zero. Give some rows a weight above zero.")
    return weights


def _canonical(matrix: Any) -> Any:
    """Add up entries that name the same cell, leaving the caller's matrix as it is."""
    if sparse.issparse(matrix) and not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix
