"""From held-out scores to calibrated logits, and from those to a decision rule."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gallae.classify.blend import Blend, fit_blend
from gallae.classify.decision import Decision, probabilities_of
from gallae.evaluation.bootstrap import correct_rows, ratio
from gallae.evaluation.thresholds import confidence_threshold, label_thresholds, positive_threshold
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import listed
from gallae.training.options import Options

# Before any row is seen, the learners share this weight equally, in standard deviations.
_PRIOR_WEIGHT = 2.0
_WEIGHT_STIFFNESS = 4.0
_BIAS_STIFFNESS = 4.0
# On a handful of rows, held-out scores can point the wrong way by chance. The blend keeps this
# fraction of its prior weight, or it would ignore the text altogether.
_FLOOR = 0.2


class BlendWeights(NamedTuple):
    """``weights[learner, label]`` and ``bias[label]``."""

    weights: np.ndarray
    bias: np.ndarray

    def apply(self, scores: np.ndarray) -> np.ndarray:
        return np.einsum("rlc,lc->rc", scores, self.weights.astype(np.float32)) + self.bias


class Calibrator:
    """Fits blends on any of the rows of ``scores[row, learner, label]``.

    ``scale_only`` fits one temperature and no bias, so that the largest score stays the largest.
    """

    def __init__(self, scores: np.ndarray, truth: np.ndarray, scale_only: bool) -> None:
        self.scores, self.truth, self.scale_only = scores, truth, scale_only
        self._starts: dict[int, Blend] = {}

    def fit(self, rows: np.ndarray) -> BlendWeights:
        labels = self.scores.shape[2]
        if self.truth.ndim == 1:
            blend = self._fit(0, self.scores, self.truth, rows, self.scale_only)
            return BlendWeights(np.repeat(blend.weights[:, None], labels, axis=1), blend.bias)
        blends = []
        for label in range(labels):
            pair = self.scores[:, :, label, None] * np.array([-0.5, 0.5], np.float32)
            blends.append(
                self._fit(label, pair, self.truth[:, label].astype(np.int64), rows, False)
            )
        weights = np.column_stack([blend.weights for blend in blends])
        return BlendWeights(weights, np.array([blend.bias[1] - blend.bias[0] for blend in blends]))

    def _fit(
        self, key: int, scores: np.ndarray, targets: np.ndarray, rows: np.ndarray, scale_only: bool
    ) -> Blend:
        _, learners, labels = scores.shape
        sample = scores[rows[:: len(rows) * labels // 200_000 + 1]]
        spread = np.sqrt(sample.var(axis=2).mean(axis=0, dtype=np.float64)) if len(rows) else 1.0
        spread = np.maximum(spread, np.full(learners, 0.01))
        prior = Blend(_PRIOR_WEIGHT / learners / spread, np.zeros(labels))
        biases = 1e12 if scale_only else _BIAS_STIFFNESS if labels > 2 else 0.5
        stiffness = Blend(_WEIGHT_STIFFNESS * learners * spread**2, np.full(labels, biases))
        weights, bias = fit_blend(scores, targets, rows, prior, stiffness, self._starts.get(key))
        self._starts.setdefault(key, Blend(weights, bias))
        if not scale_only:
            weights = weights + prior.weights * max(_FLOOR - weights @ spread / _PRIOR_WEIGHT, 0)
            return Blend(weights, bias)
        return Blend(np.maximum(weights, 0.01 * prior.weights), np.zeros(labels))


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
