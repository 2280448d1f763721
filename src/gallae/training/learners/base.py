"""What a learner is asked, and what it hands to the blend."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from gallae.model.scorers import Scorer
from gallae.model.word_vectors import WordVectorScorer
from gallae.runtime.messages import Message
from gallae.runtime.threads import beside
from gallae.training.dataset import Dataset
from gallae.training.splitting import Split

NAMES = {
    "nb": Message("naive Bayes"),
    "knn": Message("kNN"),
    "svm": Message("SVM"),
    "logistic": Message("logistic regression"),
    "nbsvm": Message("NB-SVM"),
}


@dataclass(eq=False)
class HeldOutScores:
    """Learners that were fitted once without each fold, and once on all rows.

    ``scores[held-out row, learner, label]`` come from the fits that left the row out. ``build``
    takes the blend's ``weights[learner, label]`` and gives the scorers and the bias whose sum is
    the weighted sum of the fits on all rows. It may give no scorer for weights of 0.

    ``trust`` is each learner's claim on the blend before any row is seen, by default 1. Scores
    that are ``log_odds`` already have no claim, and take whatever weight the rows give them.

    A method that a user chose by name has one learner and gives ``offsets``: it keeps its own
    decision, the largest of score plus offset, and calibration only scales its scores.
    """

    names: list[str]
    scores: np.ndarray
    build: Callable[[np.ndarray], tuple[list[Scorer], np.ndarray]]
    offsets: np.ndarray | None = None
    trust: Sequence[float] | None = None
    log_odds: bool = False


class Learner(Protocol):
    """One way to score texts. ``learners/choice.py`` decides which of them a run uses."""

    def fit(
        self, dataset: Dataset, split: Split, earlier: Sequence[HeldOutScores]
    ) -> HeldOutScores | None:
        """Fit without each fold and on all rows, or give None to stay out of the blend.

        ``earlier`` holds the scores of the learners before this one.
        """


def fit_learners(
    learners: list[Learner],
    dataset: Dataset,
    split: Split,
    chores: Sequence[Callable[[], object]] = (),
) -> list[HeldOutScores]:
    """The ``chores`` prepare what later steps need, while the first learner is fitted."""
    fitted: list[HeldOutScores] = []
    for learner in learners:
        scores, chores = beside(partial(learner.fit, dataset, split, fitted), chores), ()
        if scores is not None:
            fitted.append(scores)
    return fitted


def trust_of(fitted: Sequence[HeldOutScores]) -> np.ndarray:
    """Each learner's claim on the blend, as ``Calibrator`` takes it."""
    return np.concatenate(
        [x.trust or [np.nan if x.log_odds else 1.0] * len(x.names) for x in fitted]
    )


def free_by_class(fitted: Sequence[HeldOutScores], weights: np.ndarray) -> np.ndarray:
    """Which learners each class may weigh apart: no log odds, and no kind that is left out."""
    own = np.split(weights, np.cumsum([len(each.names) for each in fitted])[:-1])
    return np.concatenate(
        [[part.any() and not x.log_odds] * len(part) for x, part in zip(fitted, own, strict=True)]
    )


def build_scorers(
    fitted: Sequence[HeldOutScores], weights: np.ndarray, bias: np.ndarray
) -> tuple[list[Scorer], np.ndarray]:
    """The scorers and the bias of a blend. Those that read the same word vectors become one."""
    scorers: list[Scorer] = []
    for each in fitted:
        own, shift = each.build(weights[: len(each.names)])
        weights, bias = weights[len(each.names) :], bias + shift
        scorers += own
    pooled = [scorer for scorer in scorers if isinstance(scorer, WordVectorScorer)]
    if len(pooled) > 1:
        joined = replace(pooled[0], matrix=np.sum([scorer.matrix for scorer in pooled], axis=0))
        scorers = [joined if x is pooled[0] else x for x in scorers if x not in pooled[1:]]
    return scorers, bias


def learner_name(method: str, features: str) -> str:
    return Message("{method} on {features}", method=method, features=features)
