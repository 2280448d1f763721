"""All of ``gallae.train`` as a scikit-learn classifier on raw strings."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from gallae.estimators.validation import check_fitted
from gallae.model.model import Model
from gallae.runtime.threads import limit_threads
from gallae.training.dataset import Dataset
from gallae.training.options import Options
from gallae.training.run import train_model


class TextClassifier(ClassifierMixin, BaseEstimator):
    """The parameters are those of ``gallae.train``. ``model_`` is the fitted model.

    For several labels a row, ``y`` is a list of lists, or a 0/1 matrix as scikit-learn has it, and
    ``predict`` answers in the same form.
    """

    def __init__(
        self,
        *,
        effort: str = "normal",
        method: str = "auto",
        set: dict[str, Any] | None = None,
        seed: int = 0,
        threads: int | None = None,
        validation: str | None = None,
        folds: int | None = None,
        positive: Any = None,
        min_precision: float | None = None,
        min_recall: float | None = None,
        beta: float | None = None,
        threshold: float | None = None,
        auto_accuracy: float | None = None,
        mask: bool = False,
        label_map: dict[Any, Any] | None = None,
        user_words: Any = None,
        encoder: str | None = None,
    ) -> None:
        self.effort = effort
        self.method = method
        self.set = set
        self.seed = seed
        self.threads = threads
        self.validation = validation
        self.folds = folds
        self.positive = positive
        self.min_precision = min_precision
        self.min_recall = min_recall
        self.beta = beta
        self.threshold = threshold
        self.auto_accuracy = auto_accuracy
        self.mask = mask
        self.label_map = label_map
        self.user_words = user_words
        self.encoder = encoder

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags

    def fit(self, X: Any, y: Any, group: Any = None, time: Any = None) -> Self:
        given = self.get_params()
        del given["threads"]
        options = Options().updated(settings=given.pop("set"), **given)
        self._columns = y.shape[1] if len(getattr(y, "shape", ())) == 2 and y.shape[1] > 1 else 0
        if self._columns:
            y = [np.flatnonzero(row).tolist() for row in np.asarray(y)]
        with limit_threads(self.threads):
            dataset = Dataset.of(X, y, options, group, time)
            dataset.warn_of_skipped()
            self.model_: Model = train_model(dataset, options).model
        labels = range(self._columns) or self.model_.labels
        self.classes_ = np.array(labels, object if len({*map(type, labels)}) > 1 else None)
        return self

    def predict(self, X: Any) -> Any:
        check_fitted(self)
        with limit_threads(self.threads):
            predicted = self.model_.predict(X)
        if self._columns:
            return np.array([np.isin(self.classes_, row) for row in predicted], np.int64)
        return predicted if self.model_.multilabel else np.array(predicted, self.classes_.dtype)

    def predict_proba(self, X: Any) -> np.ndarray:
        check_fitted(self)
        with limit_threads(self.threads):
            chances = self.model_.predict_proba(X)
        if not self._columns:
            return chances
        widened = np.zeros((len(chances), self._columns))
        widened[:, self.model_.labels] = chances
        return widened
