"""The learner for long texts that counts how often a term occurs, which the views don't record."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gallae.features.counting import TermLimits
from gallae.features.weighting import Scheme
from gallae.model.scorers import Scorer
from gallae.model.views import View
from gallae.runtime.messages import Message
from gallae.training.dataset import Dataset
from gallae.training.learners.base import NAMES, HeldOutScores, learner_name
from gallae.training.learners.method import MethodLearner
from gallae.training.learners.method_plan import FeaturePlan, MethodPlan
from gallae.training.recipe import Recipe
from gallae.training.splitting import Split

# The model holds about this many of this learner's weights at most, at four bytes each.
_MOST_WEIGHTS = 1_000_000
_FEWEST_TERMS = 10_000


@dataclass(frozen=True)
class FrequencyLearner:
    """An SVM on sublinear TF-IDF. An article repeats its subject, and only mentions other ones."""

    view: View
    recipe: Recipe

    def fit(
        self, dataset: Dataset, split: Split, earlier: Sequence[HeldOutScores]
    ) -> HeldOutScores:
        tuning, labels = self.recipe.tuning, len(dataset.labels)
        limits = TermLimits(tuning.min_df, 1.0, max(_MOST_WEIGHTS // labels, _FEWEST_TERMS))
        features = FeaturePlan((self.view,), Scheme("sklearn-sublinear"), False, limits)
        plan = MethodPlan("svm", features, {"C": tuning.C / 2, "class_weight": None})
        fitted = MethodLearner(plan, tuning.seed, tolerance=tuning.tolerance).fit(
            dataset, split, earlier
        )

        def build(blend: np.ndarray) -> tuple[list[Scorer], np.ndarray]:
            return fitted.build(blend) if blend.any() else ([], np.zeros(labels))

        name = learner_name(NAMES["svm"], Message("counts of {features}", features=self.view.name))
        return HeldOutScores([name], fitted.scores, build)
