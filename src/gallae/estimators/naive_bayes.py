"""Naive Bayes as a scikit-learn classifier."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin

from gallae.classify.naive_bayes import BayesModel, fit_naive_bayes
from gallae.estimators.base import Estimator, check_fitted, check_matrix, check_rows, check_weights
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message


class NaiveBayes(ClassifierMixin, Estimator):
    """Naive Bayes on counts or term weights.

    ``alpha`` is added to every count: 1 is Laplace smoothing, and 0 none. ``variant`` is
    ``"multinomial"``, ``"bernoulli"`` (a term is present or absent) or ``"complement"``.
    """

    _fitted = BayesModel

    def __init__(self, alpha: float = 1.0, *, variant: str = "multinomial") -> None:
        self.alpha = alpha
        self.variant = variant

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = check_rows(self, X, y)
        classes = np.unique(y)
        self.model_, self.classes_ = self._count(X, y, classes, sample_weight), classes
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of rows. The first call needs ``classes``, every label that will occur."""
        first = not hasattr(self, "model_")
        if first and classes is None:
            raise GallaeValueError(
                Message("The first partial_fit needs classes: every label to come.")
            )
        classes = self.classes_ if classes is None else np.unique(classes)
        if not first and not np.array_equal(classes, self.classes_):
            raise GallaeValueError(
                Message(
                    "classes is {now}, but was {before} before. Call fit to start again.",
                    now=classes.tolist(),
                    before=self.classes_.tolist(),
                )
            )
        batch = self._count(*check_rows(self, X, y, reset=first), classes, sample_weight)
        self.model_ = batch if first else replace(self.model_ + batch, alpha=self.alpha)
        self.classes_ = classes
        return self

    def _count(self, X: Any, y: np.ndarray, classes: np.ndarray, weights: Any) -> BayesModel:
        if len(strays := y[~np.isin(y, classes)]):
            raise GallaeValueError(
                Message(
                    "The label {label!r} is not among the classes {classes}. "
                    "Give every label to the first partial_fit.",
                    label=strays.tolist()[0],
                    classes=classes.tolist(),
                )
            )
        targets, weights = np.searchsorted(classes, y), check_weights(weights, len(y))
        return fit_naive_bayes(X, targets, len(classes), self.variant, self.alpha, weights)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        X = check_matrix(self, X)
        return log_softmax(self.model_.scores(X), axis=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    @property
    def feature_log_prob_(self) -> np.ndarray:
        """log P(term | class), as ``[classes, features]``."""
        check_fitted(self)
        return self.model_.log_likelihoods().T

    @property
    def class_log_prior_(self) -> np.ndarray:
        check_fitted(self)
        return self.model_.log_priors()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = self.variant != "bernoulli"
        # The checks score on Gaussian blobs, which are not counts.
        tags.classifier_tags.poor_score = True
        return tags
