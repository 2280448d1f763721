"""Curves as lists ready for JSON, thinned to ``points`` for plotting.

``positive`` and ``correct`` are boolean, one for each row. scikit-learn is imported on use,
because training needs only the reliability bins and would wait a second or two for it.
"""

from typing import Any

import numpy as np

from gallae.evaluation.thresholds import cuts


def areas(positive: np.ndarray, scores: np.ndarray) -> tuple[float | None, float | None]:
    """ROC AUC and average precision, or None for each unless both kinds of row occur."""
    if not _mixed(positive):
        return None, None
    from sklearn.metrics import average_precision_score, roc_auc_score

    return float(roc_auc_score(positive, scores)), float(average_precision_score(positive, scores))


def roc_curve(positive: np.ndarray, scores: np.ndarray, points: int = 200) -> dict[str, Any] | None:
    """The ROC curve and its area, or None unless both kinds of row occur."""
    if not _mixed(positive):
        return None
    from sklearn import metrics

    false_rate, true_rate, thresholds = metrics.roc_curve(positive, scores)
    # The first threshold is infinite, which JSON cannot hold.
    thresholds[0] = np.nextafter(thresholds[1], np.inf)
    curve = _thin(
        points, false_positive_rate=false_rate, true_positive_rate=true_rate, threshold=thresholds
    )
    return curve | {"area": float(metrics.auc(false_rate, true_rate))}


def precision_recall_curve(
    positive: np.ndarray, scores: np.ndarray, points: int = 200
) -> dict[str, Any] | None:
    """Precision and recall by rising threshold, with the average precision as ``area``."""
    if not _mixed(positive):
        return None
    from sklearn import metrics

    precision, recall, thresholds = metrics.precision_recall_curve(positive, scores)
    curve = _thin(points, recall=recall[:-1], precision=precision[:-1], threshold=thresholds)
    return curve | {"area": float(-np.sum(np.diff(recall) * precision[:-1]))}


def reliability(correct: np.ndarray, confidence: np.ndarray, bins: int = 15) -> dict[str, Any]:
    """Mean confidence, accuracy and rows in each occupied bin, and the calibration ``error``."""
    place = np.clip(np.ceil(np.asarray(confidence) * bins).astype(np.int64) - 1, 0, bins - 1)
    rows, right, sure = (np.bincount(place, each, bins) for each in (None, correct, confidence))
    used = rows > 0
    return {
        "confidence": (sure[used] / rows[used]).tolist(),
        "accuracy": (right[used] / rows[used]).tolist(),
        "rows": rows[used].tolist(),
        "error": float(np.abs(right - sure).sum() / len(place)),
    }


def coverage_curve(
    correct: np.ndarray, confidence: np.ndarray, points: int = 200
) -> dict[str, Any]:
    """The share of rows answered and their accuracy, as the confidence threshold falls."""
    thresholds, answered, right = cuts(correct, confidence)
    return _thin(
        points, coverage=answered / len(correct), accuracy=right / answered, threshold=thresholds
    )


def _mixed(positive: np.ndarray) -> bool:
    return bool(0 < np.count_nonzero(positive) < len(positive))


def _thin(points: int, **columns: np.ndarray) -> dict[str, Any]:
    """Keep points evenly spaced along the line that the first two columns draw, and both ends."""
    across, up, *_ = columns.values()
    kept = np.arange(len(across))
    if len(across) > points:
        along = np.append(0, np.cumsum(np.hypot(np.diff(across), np.diff(up))))
        marks = np.searchsorted(along, np.linspace(0, along[-1], points)[:-1])
        kept = np.unique(np.append(marks, len(across) - 1))
    return {name: values[kept].tolist() for name, values in columns.items()}
