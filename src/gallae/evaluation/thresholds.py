"""Thresholds chosen on held-out scores. A row passes when ``score >= threshold``."""

from typing import NamedTuple

import numpy as np

from gallae.evaluation.bootstrap import ratio
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message

# A threshold that no probability reaches.
UNREACHABLE = 1 + 1e-9
# With several labels a row, each label is given between these multiples of how often it occurs.
_GIVEN = 0.8, 1.4
# Macro-F1 counts this much beside micro-F1, which by itself would neglect the rare labels.
_MACRO_WEIGHT = 2.0


class OperatingPoint(NamedTuple):
    threshold: float
    precision: float
    recall: float


class ReviewPoint(NamedTuple):
    threshold: float
    accuracy: float
    coverage: float


def fbeta(precision: np.ndarray, recall: np.ndarray, beta: float) -> np.ndarray:
    return ratio((1 + beta**2) * precision * recall, beta**2 * precision + recall)


def check_beta(beta: float) -> None:
    if not 0 < beta < np.inf:
        raise GallaeValueError(
            Message(
                "beta is {beta!r}. Give a number above 0: 0.5 favours precision and 2 recall.",
                beta=beta,
            )
        )


def cuts(
    positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every distinct threshold, falling, with how many rows pass it and how many are positive.

    Each lies midway to the next score, so that rounding cannot move a row across it.
    """
    levels, level = np.unique(np.asarray(scores, np.float64), return_inverse=True)
    middles = np.maximum((levels[1:] + levels[:-1]) / 2, np.nextafter(levels[:-1], np.inf))
    tallied = (weights, positive if weights is None else positive * weights)
    passed, hits = (np.cumsum(np.bincount(level, each)[::-1]) for each in tallied)
    return np.append(levels[:1], middles)[::-1], passed, hits


def positive_threshold(
    positive: np.ndarray,
    scores: np.ndarray,
    *,
    min_precision: float | None = None,
    min_recall: float | None = None,
    beta: float | None = None,
) -> OperatingPoint:
    """Choose a label's threshold, among those that meet the demands.

    ``min_precision`` alone takes the most recall, and ``min_recall`` alone the most precision.
    Otherwise the best F-beta wins, which is F1 unless ``beta`` is given.
    """
    _check_share("min_precision", min_precision)
    _check_share("min_recall", min_recall)
    if beta is not None:
        check_beta(beta)
    if not np.any(positive):
        raise GallaeValueError(
            Message(
                "No validated row has the positive label, so no threshold can be chosen for it. "
                "Add examples of it, or give --threshold."
            )
        )
    thresholds, passed, hits = cuts(positive, scores)
    precision, recall = hits / passed, hits / hits[-1]
    enough = recall >= (min_recall or 0)
    allowed = enough & (precision >= (min_precision or 0))
    if not allowed.any():
        best = _last_best(np.where(enough, precision, -1))
        also = min_recall and Message(" with a recall of {recall:g}", recall=min_recall)
        raise GallaeValueError(
            Message(
                "No threshold reaches a precision of {min_precision:g}{value}. The most is "
                "{best}, at a recall of {recall}. Ask for less, or add examples.",
                min_precision=min_precision,
                value=also or "",
                best=_floor(precision[best]),
                recall=_floor(recall[best]),
            )
        )
    if beta is not None or (min_precision is None) == (min_recall is None):
        best = int(np.where(allowed, fbeta(precision, recall, beta or 1.0), -1).argmax())
    elif min_recall is None:
        best = int(np.where(allowed, recall, -1).argmax())
    else:
        best = _last_best(np.where(allowed, precision, -1))
    return OperatingPoint(float(thresholds[best]), float(precision[best]), float(recall[best]))


def confidence_threshold(
    correct: np.ndarray, confidence: np.ndarray, accuracy: float, weights: np.ndarray | None = None
) -> ReviewPoint:
    """The lowest confidence from which the rows are at least ``accuracy`` right."""
    _check_share("auto_accuracy", accuracy)
    thresholds, answered, right = cuts(correct, confidence, weights)
    reached, coverage = right / answered, answered / answered[-1]
    best = _last_best(np.minimum(reached, accuracy))
    if reached[best] < accuracy:
        raise GallaeValueError(
            Message(
                "No confidence threshold reaches an accuracy of {accuracy:g}. The most is {best}, "
                "on {coverage:.1%} of the rows. Ask for less, or add examples.",
                accuracy=accuracy,
                best=_floor(reached[best]),
                coverage=coverage[best],
            )
        )
    return ReviewPoint(float(thresholds[best]), float(reached[best]), float(coverage[best]))


def label_thresholds(truth: np.ndarray, scores: np.ndarray, default: float = 0.5) -> np.ndarray:
    """The best-F1 threshold of each column, or ``default`` for a label that no row has."""
    return np.array(
        [
            positive_threshold(positive, column).threshold if positive.any() else default
            for positive, column in zip(truth.T, scores.T, strict=True)
        ]
    )


def balanced_thresholds(truth: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Each column's threshold for the best mix of micro-F1 and macro-F1 that ``chances`` expect.

    Expected scores are far steadier than counted ones. F1 alone would hand out a label that is
    hard to tell to any row that might have it, so each passes about as often as it occurs.
    """
    falling, counts = -np.sort(-chances, axis=0), truth.sum(axis=0)
    hits, given = np.cumsum(falling, axis=0), np.arange(1, len(chances) + 1)[:, None]
    pooled = np.cumsum(-np.sort(-chances, axis=None))
    micro = (2 * pooled / (np.arange(1, len(pooled) + 1) + pooled[-1])).max()
    gains = _MACRO_WEIGHT * 2 * hits / (given + hits[-1]) / len(counts)
    gains += (2 * hits - micro * given) / (2 * pooled[-1] + 1e-12)
    fewest, most = (np.maximum(np.rint(share * counts), 1) for share in _GIVEN)
    last = np.where((fewest <= given) & (given <= most), gains, -np.inf).argmax(axis=0)
    columns, after = np.arange(len(counts)), np.vstack([falling[1:], 0 * falling[:1]])
    # The small step keeps rows of one and the same chance from all passing.
    found = (falling[last, columns] + after[last, columns]) / 2 + 1e-6
    return np.where(counts > 0, np.minimum(found, 0.5), 0.5)


def _check_share(name: str, value: float | None) -> None:
    if value is not None and not 0 < value <= 1:
        raise GallaeValueError(
            Message(
                "{name} is {value!r}. Give a fraction above 0 and at most 1, such as 0.95.",
                name=name,
                value=value,
            )
        )


def _last_best(values: np.ndarray) -> int:
    return len(values) - 1 - int(values[::-1].argmax())


def _floor(value: float) -> str:
    # Rounded down, so that asking for the figure in the message succeeds.
    return f"{np.floor(value * 1000) / 1000:.3f}"
