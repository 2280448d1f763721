"""One number for how well raw scores classify, by which settings are compared."""

from dataclasses import dataclass

import numpy as np

from gallae.classify.decision import probabilities_of
from gallae.evaluation.bootstrap import correct_rows, ratio
from gallae.evaluation.curves import areas
from gallae.evaluation.thresholds import fbeta, label_thresholds
from gallae.features.checks import check_choice

METRICS = (
    *("macro_f1", "accuracy", "weighted_f1", "micro_f1"),
    *("precision", "recall", "f1", "fbeta", "roc_auc", "average_precision"),
)
_AREAS = ("roc_auc", "average_precision")


@dataclass(frozen=True)
class Metric:
    """From precision on, a metric is the ``positive`` label's, or else the mean over labels."""

    name: str = "macro_f1"
    positive: int | None = None
    beta: float = 1.0

    def __post_init__(self) -> None:
        check_choice("metric", self.name, METRICS)

    def both(
        self, training: tuple[np.ndarray, np.ndarray], validation: tuple[np.ndarray, np.ndarray]
    ) -> tuple[float, float]:
        """Score two pairs of truth and ``[row, label]`` scores.

        With several labels a row, each gets its best threshold, as it will in the finished model.
        """
        thresholds = label_thresholds(*validation, 0.0) if validation[0].ndim == 2 else None
        return self._score(*training, thresholds), self._score(*validation, thresholds)

    def _score(self, truth: np.ndarray, scores: np.ndarray, thresholds: np.ndarray | None) -> float:
        labels = scores.shape[1]
        if self.name in _AREAS:
            return self._area(truth, scores)
        if thresholds is None:
            chosen = scores.argmax(axis=1)
            hits = np.bincount(truth, chosen == truth, labels)
            support, claimed = (np.bincount(each, minlength=labels) for each in (truth, chosen))
        else:
            chosen = scores >= thresholds
            hits, support, claimed = (
                x.sum(axis=0, dtype=float) for x in (truth & chosen, truth, chosen)
            )
        if self.name == "accuracy":
            return float(correct_rows(truth, chosen).mean())
        if self.name == "micro_f1":
            return float(ratio(2 * hits.sum(), support.sum() + claimed.sum()))
        precision, recall = ratio(hits, claimed), ratio(hits, support)
        each = {"precision": precision, "recall": recall}.get(self.name)
        if each is None:
            each = fbeta(precision, recall, self.beta if self.name == "fbeta" else 1.0)
        if self.positive is not None and self.name not in ("macro_f1", "weighted_f1"):
            return float(each[self.positive])
        weights = support if self.name == "weighted_f1" else support + claimed > 0
        return float(ratio(each @ weights, weights.sum()))

    def _area(self, truth: np.ndarray, scores: np.ndarray) -> float:
        if truth.ndim == 1:
            # Softmax makes a class's score comparable between rows. Scaled, it never saturates.
            spread = max(float(scores.std(axis=1).mean()), 1e-9)
            scores = probabilities_of(scores.astype(np.float64) / max(spread, 1.0), False)
            truth = truth[:, None] == np.arange(scores.shape[1])
        labels = range(scores.shape[1]) if self.positive is None else [self.positive]
        found = [areas(truth[:, n], scores[:, n])[_AREAS.index(self.name)] for n in labels]
        known = [area for area in found if area is not None]
        return float(np.mean(known)) if known else 0.0
