"""How far the model's confidence can be trusted: calibration, and accuracy against coverage."""

from contextlib import suppress
from typing import Any

import numpy as np

from gallae.evaluation.curves import coverage_curve, reliability
from gallae.evaluation.thresholds import ReviewPoint, confidence_threshold
from gallae.model.scoring import ScoredRows
from gallae.runtime.errors import GallaeValueError

_TARGETS = (0.8, 0.9, 0.95, 0.98, 0.99)


def review_points(rows: ScoredRows) -> list[tuple[float, ReviewPoint]]:
    """The accuracies that sending doubtful rows to a person would reach, lowest first."""
    points = []
    for target in _TARGETS:
        if target > rows.scores["accuracy"]:
            with suppress(GallaeValueError):
                point = confidence_threshold(rows.correct, rows.outcome.confidence, target)
                points.append((target, point))
    return points


def confidence_charts(rows: ScoredRows) -> dict[str, Any]:
    right, confidence = rows.correct, rows.outcome.confidence
    coverage = coverage_curve(right, confidence)
    if rows.truth.ndim == 2:
        # As in the score's calibration error, each label of each row is one decision.
        chosen, chances = rows.outcome.chosen, rows.probabilities
        right = (rows.truth[:, : chosen.shape[1]] == chosen).ravel()
        confidence = np.where(chosen, chances, 1 - chances).ravel()
    return {"calibration": reliability(right, confidence), "coverage": coverage}
