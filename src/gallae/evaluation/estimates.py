"""From held-out answers to the accuracy of other answers, and to the threshold for any goal.

Both start from a curve of accuracy against confidence, which is read off at the other answers'
confidences. What the curve gets wrong on the held-out rows is then added back, so with a random
sample the result is right even if the curve is not. This is the regression estimator of surveys.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gallae.evaluation.thresholds import UNREACHABLE, cuts

#: How often the rows that nobody reviews should be right, unless --auto-accuracy says otherwise.
USUAL_GOAL = 0.9

_Z = 1.959964
# Before any row is seen, a confidence is taken at its word: an intercept of 0 and a slope of 1.
_PRIOR, _STIFFNESS = np.array([0.0, 1.0]), np.array([0.1, 20.0])
# Among the surest rows, the curve counts for as much as this many held-out rows.
_CURVE_ROWS = 100
# A tenth of an imagined row that is half right is added, so that a few right answers never promise
# an accuracy of 100%.
_DOUBTING_ROWS = 0.1
_POINTS = 200


def _terms(confidence: np.ndarray) -> np.ndarray:
    bounded = np.clip(np.asarray(confidence, np.float64), 1e-4, 1 - 1e-4)
    return np.column_stack([np.ones(len(bounded)), np.log(bounded / (1 - bounded))])


def _logistic(values: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -values))


@dataclass(frozen=True, eq=False)
class HeldOutEvidence:
    """Held-out answers, from which the accuracy of other answers is estimated.

    ``counts`` is each answer's weight in fitting the curve: 1, less for a copy, or 0. ``weights``
    make these answers represent the other ones. They add up to 1 and may be negative. If no such
    weights are known they are all 0, and the estimate comes from the curve alone.
    """

    confidence: np.ndarray
    correct: np.ndarray
    counts: np.ndarray
    weights: np.ndarray

    @classmethod
    def of_themselves(
        cls, confidence: np.ndarray, correct: np.ndarray, weights: np.ndarray | None = None
    ) -> "HeldOutEvidence":
        own = np.ones(len(correct)) if weights is None else weights
        return cls(confidence, correct, own / own.mean(), own / own.sum())

    @cached_property
    def _fit(self) -> tuple[np.ndarray, np.ndarray]:
        """The logistic curve's intercept and slope, and the curvature of its loss."""
        terms, point = _terms(self.confidence), _PRIOR
        for _ in range(50):
            chances = _logistic(terms @ point)
            curvature = (terms.T * (self.counts * chances * (1 - chances))) @ terms
            curvature += np.diag(_STIFFNESS)
            pull = terms.T @ (self.counts * (self.correct - chances))
            step = np.linalg.solve(curvature, pull - _STIFFNESS * (point - _PRIOR))
            point = point + step / max(1, 2 * np.abs(step).max())
            if np.abs(step).max() < 1e-6:
                break
        return point, curvature

    def chances(self, confidence: np.ndarray) -> np.ndarray:
        """The chance, by the curve, that an answer of each confidence is right."""
        return _logistic(_terms(confidence) @ self._fit[0])

    @cached_property
    def residuals(self) -> np.ndarray:
        return self.correct - self.chances(self.confidence)

    def accuracy(self, confidence: np.ndarray, chances: np.ndarray) -> tuple[float, float]:
        """The expected accuracy of other answers, and that figure's variance."""
        own, terms = self.chances(self.confidence), _terms(self.confidence)
        noise = own * (1 - own)
        # An error in the curve matters as far as the weighted rows differ from the other answers.
        gap = (chances * (1 - chances)) @ _terms(confidence) / len(chances)
        gap -= (self.weights * noise) @ terms
        influence = self.weights + self.counts * (terms @ np.linalg.solve(self._fit[1], gap))
        # The copies of a text are right or wrong together.
        used = self.counts > 0
        variance = np.sum((influence**2 * noise)[used] / np.minimum(self.counts[used], 1))
        expected = chances.mean() + self.weights @ self.residuals
        return float(np.clip(expected, 0, 1)), float(variance)


def score_interval(share: float, rows: float) -> tuple[float, float]:
    """Wilson's 95% interval of a share that was counted among so many rows."""
    pull = _Z**2 / rows
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((share + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1))
    return float(np.clip(low, 0, share)), float(np.clip(high, share, 1))


def meets(accuracy: float, goal: float) -> bool:
    """A goal counts as met if the accuracy rounds to it."""
    return accuracy >= goal - min(0.005, (1 - goal) / 10)


class ReviewCurve(NamedTuple):
    """Falling thresholds, with the share of the answers that reach each and their accuracy."""

    thresholds: list[float]
    shares: list[float]
    accuracies: list[float]

    @classmethod
    def of(
        cls,
        evidence: HeldOutEvidence,
        confidence: np.ndarray,
        chances: np.ndarray,
        marked: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> "ReviewCurve":
        """The curve of some answers. Those that are ``marked`` need review however sure."""
        thresholds, passed, _ = cuts(marked, confidence)
        wanted = np.linspace(0, len(confidence), _POINTS + 1)[1:]
        thresholds = thresholds[np.unique(np.searchsorted(passed, wanted))]

        def above(levels: np.ndarray, values: np.ndarray) -> np.ndarray:
            first = np.searchsorted(-thresholds, -np.asarray(levels, np.float64))
            return np.cumsum(np.bincount(first, values, len(thresholds) + 1))[:-1]

        weights = np.ones(len(confidence)) if weights is None else weights
        weights = ~marked * weights / weights.sum()
        shares = above(confidence, weights)
        missed = above(evidence.confidence, evidence.weights * evidence.residuals)
        accuracies = above(confidence, weights * chances) / np.maximum(shares, 1e-12)
        accuracies += missed / (shares + _CURVE_ROWS / max(evidence.counts.sum(), 1))
        rows = above(evidence.confidence, evidence.counts)
        accuracies = (rows * accuracies.clip(0, 1) + _DOUBTING_ROWS / 2) / (rows + _DOUBTING_ROWS)
        kept = (np.diff(shares, prepend=0) > 0) & (rows > 0)
        shares = np.minimum(shares, 1).round(6)
        return cls(*(each[kept].tolist() for each in (thresholds, shares, accuracies.round(6))))

    @classmethod
    def of_held_out(
        cls,
        confidence: np.ndarray,
        correct: np.ndarray,
        marked: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> "ReviewCurve":
        """The curve of new answers that are like these."""
        evidence = HeldOutEvidence.of_themselves(confidence, correct, weights)
        # The marked rows never pass, so their mistakes must not count against those that do.
        evidence.weights[marked] = 0
        return cls.of(evidence, confidence, evidence.chances(confidence), marked, weights)

    def automation(self, goal: float) -> dict[str, Any]:
        """The lowest threshold that meets the goal. So a lower goal is never harder to meet."""
        meeting = [point for point in zip(*self, strict=True) if meets(point[2], goal)]
        threshold, share, accuracy = meeting[-1] if meeting else (UNREACHABLE, 0.0, None)
        found = {"threshold": threshold, "share": share, "accuracy": accuracy}
        return {"goal": goal, **found, "met": bool(meeting)}
