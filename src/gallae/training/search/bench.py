"""Running trials: those with the same features share each fold's matrix."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple, Protocol

import numpy as np

from gallae.model.batch import TextBatch
from gallae.runtime.threads import parallel_map, parallel_stream
from gallae.training.method_features import Counter, FoldFeatures
from gallae.training.method_folds import Fold, FoldScorer
from gallae.training.method_plan import FeaturePlan, Plan
from gallae.training.method_scores import Metric

# An SVM solved this exactly changes about one prediction in 500, and scores within 0.001.
TOLERANCE = 0.05
# The training score is taken on about this many rows, over all the folds.
_TRAINING_ROWS = 5000
_FOLDS_IN_MEMORY = 5


class Scores(NamedTuple):
    training: float
    validation: float


class Runner(Protocol):
    """``width`` is how many unrelated trials it takes to keep it busy."""

    @property
    def width(self) -> int: ...

    def run(self, plans: list[Plan]) -> Generator[tuple[int, Scores], None, None]:
        """Yield each plan's position and scores, as they become known."""


def share_features(plans: list[Plan], most: int) -> Iterator[list[int]]:
    """The positions of plans that have the same features, at most ``most`` at a time."""
    groups: dict[FeaturePlan, list[int]] = {}
    for position, plan in enumerate(plans):
        groups.setdefault(plan.features, []).append(position)
    for group in groups.values():
        for start in range(0, len(group), most):
            yield group[start : start + most]


@dataclass(eq=False)
class Bench:
    """The search's rows and folds. ``expected`` shows what kinds of feature will be asked for."""

    batch: TextBatch
    truth: np.ndarray
    labels: int
    folds: list[Fold]
    metric: Metric
    seed: int
    expected: list[FeaturePlan]
    width = 1

    def __getstate__(self) -> dict[str, Any]:
        own = {name: value for name, value in vars(self).items() if name != "counter"}
        return own | {"batch": TextBatch(self.batch.texts, self.batch.user_words)}

    @cached_property
    def counter(self) -> Counter:
        counter = Counter(self.batch)
        counter.expect(self.expected)
        return counter

    def run(self, plans: list[Plan]) -> Generator[tuple[int, Scores], None, None]:
        for group in share_features(plans, 16):
            yield from zip(group, self._run_group([plans[n] for n in group]), strict=True)

    def _run_group(self, plans: list[Plan]) -> Iterator[Scores]:
        counter, features = self.counter, plans[0].features
        counter.count(features)  # on every core, before the folds take one each
        most_k = max(plan.classifier.get("k", 1) for plan in plans)
        found: list[list[np.ndarray]] = [[] for _ in plans]

        def prepare(fold: Fold) -> FoldScorer:
            own = FoldFeatures(counter, features, fold.train)
            return FoldScorer(own, fold, self.truth, self.labels, self._shown(fold))

        def score(task: tuple[int, FoldScorer]) -> tuple[int, np.ndarray]:
            number, scorer = task
            scores = scorer.scores(plans[number], self.seed, TOLERANCE, most_k)
            return number, scores.astype(np.float32, copy=False)

        for first in range(0, len(self.folds), _FOLDS_IN_MEMORY):
            scorers = parallel_map(prepare, self.folds[first : first + _FOLDS_IN_MEMORY])
            for number, scores in parallel_stream(score, list(product(range(len(plans)), scorers))):
                found[number].append(scores)
                if len(found[number]) == len(self.folds):
                    yield self._judge(found[number])
                    found[number].clear()

    def _shown(self, fold: Fold) -> np.ndarray:
        random = np.random.default_rng(self.seed)
        return np.sort(random.permutation(fold.train)[: _TRAINING_ROWS // len(self.folds)])

    def _judge(self, found: list[np.ndarray]) -> Scores:
        parts = [np.split(x, [len(fold.held)]) for x, fold in zip(found, self.folds, strict=True)]
        validation, training = map(np.concatenate, zip(*parts, strict=True))
        held = np.concatenate([fold.held for fold in self.folds])
        shown = np.concatenate([self._shown(fold) for fold in self.folds])
        return Scores(
            *self.metric.both((self.truth[shown], training), (self.truth[held], validation))
        )
