"""Fitting the blend, which turns the learners' held-out scores into calibrated logits."""

from typing import NamedTuple

import numpy as np

from gallae.classify.blend import Blend, fit_blend

# Before any row is seen, the learners share this weight equally, in standard deviations.
_PRIOR_WEIGHT = 2.0
_WEIGHT_STIFFNESS = 4.0
_BIAS_STIFFNESS = 4.0
# On a handful of rows, held-out scores can point the wrong way by chance. The blend keeps this
# fraction of its prior weight, or it would ignore the text altogether.
_FLOOR = 0.2


class Mix(NamedTuple):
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

    def fit(self, rows: np.ndarray) -> Mix:
        labels = self.scores.shape[2]
        if self.truth.ndim == 1:
            blend = self._fit(0, self.scores, self.truth, rows, self.scale_only)
            return Mix(np.repeat(blend.weights[:, None], labels, axis=1), blend.bias)
        blends = []
        for label in range(labels):
            pair = self.scores[:, :, label, None] * np.array([-0.5, 0.5], np.float32)
            blends.append(
                self._fit(label, pair, self.truth[:, label].astype(np.int64), rows, False)
            )
        weights = np.column_stack([blend.weights for blend in blends])
        return Mix(weights, np.array([blend.bias[1] - blend.bias[0] for blend in blends]))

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
