"""Taggers that classify each token alone, by its spelling and its neighbours' spelling."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from gallae.tagging.features import Extractor, indicator_matrix
from gallae.tagging.linear import Linear
from gallae.tagging.method import Lesson, Setting, Settings
from gallae.tagging.viterbi import neutral_chain
from gallae.tagging.weights import Weights, weighted_features

# Solving further than this takes longer and changes almost no tag.
_TOLERANCE = 0.05


class Pointwise(Linear):
    @staticmethod
    @abstractmethod
    def solve(matrix: Any, lesson: Lesson, C: float) -> tuple[np.ndarray, np.ndarray]:
        """``coef[features, tags]`` and ``intercept[tags]``."""

    @classmethod
    def fit(cls, lesson: Lesson, settings: Settings) -> Self:
        extractor, keys = Extractor.fit(lesson)
        table = weighted_features(keys, len(lesson.tags), settings)
        features = table.find(keys)
        del keys
        lesson.progress(f"Fitting {len(table):,} features for each of {len(lesson.tags)} tags.")
        coef, intercept = cls.solve(indicator_matrix(features, len(table)), lesson, settings["C"])
        # The first template is empty, so every token has its one feature.
        coef[features[0, 0]] += intercept
        weights = Weights.pruned(table.keys, coef, settings["prune"])
        return cls(extractor, weights, neutral_chain(lesson))


class Maxent(Pointwise):
    """Maximum entropy, which is multinomial logistic regression."""

    SETTINGS: ClassVar = {
        "C": Setting(0.5, 0.0001, 1000),
        "min_count": Setting(2, 1, 1000),
        "prune": Setting(0.01, 0, 10),
    }

    @staticmethod
    def solve(matrix: Any, lesson: Lesson, C: float) -> tuple[np.ndarray, np.ndarray]:
        from gallae.classify.logistic import fit_logistic

        tags = len(lesson.tags)
        return fit_logistic(matrix, lesson.targets, tags, C, tolerance=_TOLERANCE, seed=lesson.seed)


class SVM(Pointwise):
    """One support vector machine for each tag, against the rest."""

    SETTINGS: ClassVar = {
        "C": Setting(0.05, 0.0001, 1000),
        "min_count": Setting(2, 1, 1000),
        "prune": Setting(0.005, 0, 10),
    }

    @staticmethod
    def solve(matrix: Any, lesson: Lesson, C: float) -> tuple[np.ndarray, np.ndarray]:
        from gallae.classify.svm import fit_svm

        tags = len(lesson.tags)
        return fit_svm(matrix, lesson.targets, tags, C, tolerance=_TOLERANCE, seed=lesson.seed)
