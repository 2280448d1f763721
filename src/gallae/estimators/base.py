"""What the estimators share: pickles that outlive a release, and scikit-learn's input checks."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import exceptions
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gallae.runtime.errors import GallaeError, GallaeTypeError, GallaeValueError
from gallae.runtime.messages import Message

_MATRIX: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}
_NOT_NUMBERS = "could not convert string"


class Estimator(BaseEstimator):
    """Pickles as ``gallae.NAME`` and plain data, so that the classes behind it are free to move.

    ``_fitted`` is the class of ``model_``, which has ``to_state`` and ``from_state``.
    """

    _fitted: Any = None

    def __init_subclass__(cls, **more: Any) -> None:
        super().__init_subclass__(**more)
        if cls.__module__.startswith("gallae."):
            cls.__module__ = "gallae"

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        if self._fitted is not None and "model_" in state:
            state["model_"] = tuple(state["model_"].to_state())
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        # The first release pickled the object itself.
        if isinstance(saved := state.get("model_"), tuple):
            self.model_ = self._fitted.from_state(*saved)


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
        cause = str(error)
        if _NOT_NUMBERS in cause:
            cause = Message(
                "{cause}. Turn texts into numbers first, with gallae.Vectorizer.", cause=cause
            )
        raise GallaeValueError(cause) from None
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
            Message(
                "sample_weight has shape {shape}. Give one number for each of the {rows} rows.",
                shape=weights.shape,
                rows=rows,
            )
        )
    if weights.min() < 0:
        raise GallaeValueError(
            Message(
                "sample_weight holds {least:g}. Give numbers of 0 or more.", least=weights.min()
            )
        )
    if not weights.any():
        raise GallaeValueError(
            Message("Every sample_weight is zero. Give some rows a weight above zero.")
        )
    return weights


def _canonical(matrix: Any) -> Any:
    """Add up entries that name the same cell, leaving the caller's matrix as it is."""
    if sparse.issparse(matrix) and not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix
