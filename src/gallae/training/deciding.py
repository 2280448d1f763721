"""Choosing the decision rule and its thresholds on held-out logits."""

from dataclasses import replace
from typing import Any

import numpy as np

from gallae.classify.decision import Decision, probabilities_of
from gallae.evaluation.bootstrap import correct_rows, ratio
from gallae.evaluation.thresholds import confidence_threshold, label_thresholds, positive_threshold
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import listed
from gallae.training.options import Options

# How far the decision may lean towards rare classes, as powers of their inverse frequency.
_LEANS = (0.0, 0.15, 0.3, 0.45, 0.6)
_NEVER = 2.0


def positive_number(options: Options, labels: list[Any]) -> int | None:
    if options.positive is None:
        return None
    names = [str(label) for label in labels]
    if str(options.positive) not in names:
        raise GallaeValueError(
            f"The positive label {options.positive!r} is not in the data. Its labels are "
            f"{listed(names)}."
        )
    return names.index(str(options.positive))


def fit_decision(
    logits: np.ndarray,
    truth: np.ndarray,
    labels: list[Any],
    options: Options,
    offsets: np.ndarray | None,
    *,
    strict: bool = True,
) -> Decision:
    """``offsets`` are a named method's own. Unless ``strict``, an unmet demand passes no row."""
    chances = probabilities_of(logits, truth.ndim == 2)
    positive = positive_number(options, labels)
    if truth.ndim == 2:
        thresholds = label_thresholds(truth, chances)
        decision = Decision(
            np.zeros(len(labels)), thresholds=thresholds, at_least_one=bool(truth.any(axis=1).all())
        )
    else:
        decision = Decision(_lean(logits, chances, truth) if offsets is None else offsets, positive)
    if positive is not None:
        wanted = truth[:, positive] if truth.ndim == 2 else truth == positive
        threshold = options.threshold
        if threshold is None:
            threshold = _reached(
                strict, positive_threshold, wanted, chances[:, positive], **options.demands
            )
        if truth.ndim == 2:
            thresholds[positive] = threshold
            # Filling an empty row with its best label could break the label's threshold.
            decision = replace(decision, at_least_one=False)
        else:
            decision = replace(decision, threshold=threshold)
    if options.auto_accuracy is None:
        return decision
    chosen, confidence = decision.choose(logits)
    correct = correct_rows(truth, chosen)
    below = _reached(strict, confidence_threshold, correct, confidence, options.auto_accuracy)
    return replace(decision, review_below=below)


def _reached(strict: bool, choose: Any, *arguments: Any, **demands: Any) -> float:
    try:
        return float(choose(*arguments, **demands).threshold)
    except GallaeValueError:
        if strict:
            raise
        return _NEVER


def _lean(logits: np.ndarray, chances: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The offsets with the best macro-F1 that the probabilities expect.

    The expected score is far steadier than the counted one when a class has few rows.
    """
    labels = logits.shape[1]
    rarity = -np.log((np.bincount(truth, minlength=labels) + 1) / (len(truth) / labels + 1))
    step = chances.size // 500_000 + 1
    logits, chances = logits[::step], chances[::step]
    support = chances.sum(axis=0)

    def expected_f1(lean: float) -> float:
        chosen = (logits + lean * rarity).argmax(axis=1)
        hits = np.bincount(chosen, chances[np.arange(len(chosen)), chosen], labels)
        return float(ratio(2 * hits, support + np.bincount(chosen, minlength=labels)).mean())

    return max(_LEANS, key=expected_f1) * rarity
