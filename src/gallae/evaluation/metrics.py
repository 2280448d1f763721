"""The score object: everything measured about a set of predictions, ready for JSON."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gallae.evaluation import curves
from gallae.evaluation.bootstrap import check_rows, correct_rows, intervals, plain_labels, ratio
from gallae.evaluation.thresholds import check_beta, fbeta


def encode_labels(values: Iterable[Any], labels: Sequence[Any]) -> tuple[np.ndarray, list[Any]]:
    """Number ``values`` by ``labels``, and return the labels followed by any new ones."""
    numbers = {label: number for number, label in enumerate(labels)}
    codes = np.array([numbers.setdefault(value, len(numbers)) for value in values], np.int64)
    return codes, list(numbers)


def encode_label_sets(
    rows: Sequence[Sequence[Any]], labels: Sequence[Any]
) -> tuple[np.ndarray, list[Any]]:
    """Like ``encode_labels``, for several labels a row: a boolean ``[rows, labels]`` matrix."""
    codes, labels = encode_labels((label for row in rows for label in row), labels)
    matrix = np.zeros((len(rows), len(labels)), bool)
    matrix[np.repeat(np.arange(len(rows)), [len(row) for row in rows]), codes] = True
    return matrix, labels


def score(
    truth: np.ndarray,
    predicted: np.ndarray,
    labels: Sequence[Any],
    probabilities: np.ndarray | None = None,
    *,
    beta: float = 1.0,
    areas: bool = False,
    seed: int = 0,
) -> dict[str, Any]:
    """Score class numbers, or 0/1 matrices when rows have several labels.

    ``labels`` may end with true labels that the model lacks, as ``encode_labels`` leaves them:
    they have no column in ``probabilities`` or ``predicted``, and count as errors. Macro averages
    cover the labels that are true or predicted somewhere. With several labels a row, accuracy
    asks for all of them, and ``confusion`` holds each label's ``[[TN, FP], [FN, TP]]``.
    ``areas`` adds ROC AUC and average precision, at the cost of two sorts for each label.
    What is not measured or not defined is None.
    """
    check_beta(beta)
    truth, predicted, labels = np.asarray(truth), np.asarray(predicted), plain_labels(labels)
    size, several = len(labels), truth.ndim == 2
    if several:
        truth, predicted = _widen(truth.astype(bool), size), _widen(predicted.astype(bool), size)
    else:
        truth, predicted = truth.astype(np.int64), predicted.astype(np.int64)
    check_rows(truth, predicted)
    rows = len(truth)
    if several:
        hits, support, claimed = (
            part.sum(axis=0) for part in (truth & predicted, truth, predicted)
        )
    else:
        cells = np.bincount(truth * size + predicted, minlength=size**2)
        confusion: np.ndarray = cells.reshape(size, size)
        hits, support, claimed = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    false_alarms, misses = claimed - hits, support - hits
    rejections = rows - support - false_alarms
    if several:
        confusion = np.column_stack([rejections, false_alarms, misses, hits]).reshape(size, 2, 2)

    rates = _rates(hits, support, claimed, rows, beta)
    pooled = _rates(hits.sum(), support.sum(), claimed.sum(), rows * size, beta)
    seen = support + claimed > 0
    averages = {
        "macro": {name: _average(values, seen) for name, values in rates.items()},
        "micro": {name: float(value) for name, value in pooled.items()},
        "weighted": {name: _average(values, support) for name, values in rates.items()},
    }
    by_label = _areas(truth, probabilities if areas else None, support)
    columns = {name: values.tolist() for name, values in rates.items()} | by_label
    counts = {"support": support, "tp": hits, "fp": false_alarms, "fn": misses, "tn": rejections}
    columns |= {name: values.tolist() for name, values in counts.items()}
    return {
        "accuracy": float(correct_rows(truth, predicted).mean()),
        "macro_f1": averages["macro"]["f1"],
        "rows": rows,
        "multi_label": several,
        "beta": float(beta),
        "intervals": intervals(truth, predicted, size, seed),
        "baseline": _baseline(truth, support, labels),
        "averages": averages,
        **{name: _mean_of_known(values) for name, values in by_label.items()},
        "calibration_error": _calibration_error(truth, predicted, probabilities),
        "labels": labels,
        "classes": [
            {"label": label, **{name: values[number] for name, values in columns.items()}}
            for number, label in enumerate(labels)
        ],
        "confusion": confusion.tolist(),
    }


def _widen(matrix: np.ndarray, columns: int) -> np.ndarray:
    return np.pad(matrix, ((0, 0), (0, columns - matrix.shape[1])))


def _rates(hits: Any, support: Any, claimed: Any, rows: int, beta: float) -> dict[str, np.ndarray]:
    precision, recall = ratio(hits, claimed), ratio(hits, support)
    return {
        "precision": precision,
        "recall": recall,
        "f1": fbeta(precision, recall, 1.0),
        "fbeta": fbeta(precision, recall, beta),
        "false_positive_rate": ratio(claimed - hits, rows - support),
    }


def _average(values: np.ndarray, weights: np.ndarray) -> float:
    return float(ratio((values * weights).sum(), weights.sum()))


def _mean_of_known(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def _areas(
    truth: np.ndarray, probabilities: np.ndarray | None, support: np.ndarray
) -> dict[str, list[Any]]:
    pairs: list[tuple[float | None, float | None]] = [(None, None)] * len(support)
    if probabilities is not None:
        for column, scores in enumerate(probabilities.T):
            positive = truth == column if truth.ndim == 1 else truth[:, column]
            pairs[column] = curves.areas(positive, scores)
    return {
        "roc_auc": [pair[0] for pair in pairs],
        "average_precision": [pair[1] for pair in pairs],
    }


def _calibration_error(
    truth: np.ndarray, predicted: np.ndarray, probabilities: np.ndarray | None
) -> float | None:
    if probabilities is None:
        return None
    if truth.ndim == 1:
        right, confidence = truth == predicted, probabilities[np.arange(len(truth)), predicted]
    else:
        known = slice(probabilities.shape[1])
        right = (truth == predicted)[:, known].ravel()
        confidence = np.where(predicted[:, known], probabilities, 1 - probabilities).ravel()
    return curves.reliability(right, confidence)["error"]


def _baseline(truth: np.ndarray, support: np.ndarray, labels: list[Any]) -> dict[str, Any]:
    """What always answering with the commonest label would score."""
    top = int(support.argmax())
    exact = support[top] if truth.ndim == 1 else (truth[:, top] & (truth.sum(axis=1) == 1)).sum()
    f1 = 2 * support[top] / (support[top] + len(truth))
    return {
        "label": labels[top],
        "accuracy": float(exact / len(truth)),
        "macro_f1": float(ratio(f1, np.count_nonzero(support))),
    }
