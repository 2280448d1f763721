"""Multinomial, Bernoulli and complement naive Bayes, as counts that give a linear model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from gallae.features import checks
from gallae.runtime.errors import GallaeValueError

VARIANTS = ("multinomial", "bernoulli", "complement")
# Stands in for log 0. Its exponential is exactly 0, but unlike -inf it can be multiplied by a
# count of 0 and subtracted from itself, so alpha=0 gives no NaN.
IMPOSSIBLE = -1000.0


def safe_log(values: np.ndarray) -> np.ndarray:
    return np.log(values, out=np.full(np.shape(values), IMPOSSIBLE), where=values > 0)


def log_total(totals: np.ndarray) -> np.ndarray:
    """The log of a denominator, taking 0/0 as 0."""
    return np.log(np.where(totals > 0, totals, 1.0))


def presence(matrix: Any) -> sparse.csr_matrix:
    """1 where the matrix is above 0."""
    present = checks.float_csr(matrix).copy()
    np.greater(present.data, 0, out=present.data)
    return present


def class_sums(matrix: Any, targets: np.ndarray, n_classes: int, weights: np.ndarray) -> np.ndarray:
    """The weighted sum of each class's rows, as ``[features, classes]``."""
    rows = len(targets)
    members = sparse.csr_matrix((weights, (targets, np.arange(rows))), (n_classes, rows), float)
    return (members @ checks.float_csr(matrix)).T.toarray(order="C")


@dataclass(frozen=True, eq=False)
class BayesModel:
    """``term_counts[features, classes]`` and ``class_counts[classes]``. Models add with ``+``."""

    variant: str
    alpha: float
    term_counts: np.ndarray
    class_counts: np.ndarray

    def __post_init__(self) -> None:
        checks.check_choice("variant", self.variant, VARIANTS)
        checks.check_number("alpha", self.alpha, 0)

    def __add__(self, other: "BayesModel") -> "BayesModel":
        """The model of both models' rows, with the first one's ``alpha``."""
        if (self.variant, self.term_counts.shape) != (other.variant, other.term_counts.shape):
            raise GallaeValueError(
                f"{self.variant} counts of shape {self.term_counts.shape} cannot be added to "
                f"{other.variant} counts of shape {other.term_counts.shape}. Use one variant, one "
                "vocabulary and one list of classes."
            )
        return replace(
            self,
            term_counts=self.term_counts + other.term_counts,
            class_counts=self.class_counts + other.class_counts,
        )

    def inputs(self, matrix: Any) -> Any:
        """What the weights multiply: presence for Bernoulli, or else the matrix itself."""
        checks.check_columns(matrix, len(self.term_counts))
        return presence(matrix) if self.variant == "bernoulli" else matrix

    def log_likelihoods(self) -> np.ndarray:
        """log P(term | class); for complement, -log P(term | any other class)."""
        counts, alpha = self.term_counts, self.alpha
        if self.variant == "bernoulli":
            return safe_log(counts + alpha) - log_total(self.class_counts + 2 * alpha)
        if self.variant == "complement":
            counts = counts.sum(axis=1, keepdims=True) - counts
        logs = safe_log(counts + alpha) - log_total(counts.sum(axis=0) + alpha * len(counts))
        return -logs if self.variant == "complement" else logs

    def log_priors(self) -> np.ndarray:
        return safe_log(self.class_counts) - log_total(self.class_counts.sum())

    @cached_property
    def linear(self) -> tuple[np.ndarray, np.ndarray]:
        """``weights[features, classes]`` and ``bias[classes]``."""
        weights, bias = self.log_likelihoods(), self.log_priors()
        if self.variant == "complement":
            bias[:] = 0
        elif self.variant == "bernoulli":
            absent = safe_log(self.class_counts - self.term_counts + self.alpha)
            absent -= log_total(self.class_counts + 2 * self.alpha)
            weights -= absent
            bias += absent.sum(axis=0)
        if (empty := self.class_counts == 0).any():
            # A class without rows scores far below the rest, whatever the text.
            weights[:, empty] = weights.min(axis=1, keepdims=True)
            bias[empty] = bias.min() + IMPOSSIBLE
        return weights, bias

    def scores(self, matrix: Any) -> np.ndarray:
        """Each row's joint log likelihoods, whose softmax gives the probabilities."""
        weights, bias = self.linear
        return self.inputs(matrix) @ weights + bias

    def to_state(self) -> checks.State:
        arrays = {"term_counts": self.term_counts, "class_counts": self.class_counts}
        return {"variant": self.variant, "alpha": float(self.alpha)}, arrays

    @classmethod
    def from_state(cls, settings: Any, arrays: Mapping[str, np.ndarray]) -> "BayesModel":
        classes = checks.saved_array(arrays, "class_counts", "f", [None], 0)
        if not classes.any():
            raise checks.damaged("its naive Bayes counts hold no rows")
        terms = checks.saved_array(arrays, "term_counts", "f", [None, len(classes)], 0)
        chosen = checks.saved_settings(settings, "variant", "alpha")
        return cls(**chosen, term_counts=terms, class_counts=classes)


def fit_naive_bayes(
    matrix: Any,
    targets: np.ndarray,
    n_classes: int,
    variant: str = "multinomial",
    alpha: float = 1.0,
    sample_weight: np.ndarray | None = None,
) -> BayesModel:
    """Count the rows. A weight of 0 leaves a row out."""
    matrix = checks.float_csr(matrix)
    if variant == "bernoulli":
        matrix = presence(matrix)
    checks.check_non_negative(matrix, "naive Bayes")
    weights = np.ones(len(targets)) if sample_weight is None else np.asarray(sample_weight, float)
    counts = class_sums(matrix, targets, n_classes, weights)
    return BayesModel(variant, alpha, counts, np.bincount(targets, weights, n_classes))
