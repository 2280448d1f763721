"""What a recipe hands to the blend."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gallae.model.scorers import Scorer

Progress = Callable[[str], None]

NAMES = {
    "nb": "naive Bayes",
    "knn": "kNN",
    "svm": "SVM",
    "logistic": "logistic regression",
    "nbsvm": "NB-SVM",
}


def silent(_: str) -> None:
    """The progress callback that shows nothing."""


@dataclass(eq=False)
class HeldOutScores:
    """HeldOutScores that were fitted once without each fold, and once on all rows.

    ``scores[held-out row, learner, label]`` come from the fits that left the row out. ``build``
    takes the blend's ``weights[learner, label]`` and gives the scorers and the bias whose sum is
    the weighted sum of the fits on all rows.

    A method that a user chose by name has one learner and gives ``offsets``: it keeps its own
    decision, the largest of score plus offset, and calibration only scales its scores.
    """

    names: list[str]
    scores: np.ndarray
    build: Callable[[np.ndarray], tuple[list[Scorer], np.ndarray]]
    offsets: np.ndarray | None = None
