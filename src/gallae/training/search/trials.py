"""Running trials, and keeping their scores in a file so that a search can resume.

Trials with the same features share each fold's matrix. A search proposes the same trials each time,
so it resumes by starting again and looking them up.
"""

import hashlib
import json
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple, Protocol

import numpy as np

from gallae.evaluation.labels import Labels
from gallae.files.atomic import PathLike, as_path, atomic_write, check_output
from gallae.files.decoding import parse_json
from gallae.model.batch import TextBatch
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.reporter import warn
from gallae.runtime.threads import parallel_map, parallel_stream
from gallae.runtime.version import __version__
from gallae.text.kiwi import kiwi_version
from gallae.training.learners.method import FoldScorer
from gallae.training.learners.method_features import FoldFeatures, TermCounts
from gallae.training.learners.method_plan import FeaturePlan, MethodPlan
from gallae.training.search.metric import Metric
from gallae.training.splitting import Fold

# An SVM solved this exactly changes about one prediction in 500, and scores within 0.001.
TOLERANCE = 0.05
# The training score is taken on about this many rows, over all the folds.
_TRAINING_ROWS = 5000
_FOLDS_IN_MEMORY = 5


class TrialScores(NamedTuple):
    training: float
    validation: float


class Runner(Protocol):
    """``width`` is how many unrelated trials it takes to keep it busy."""

    @property
    def width(self) -> int: ...

    def run(self, plans: list[MethodPlan]) -> Generator[tuple[int, TrialScores], None, None]:
        """Yield each plan's position and scores, as they become known."""


def share_features(plans: list[MethodPlan], most: int) -> Iterator[list[int]]:
    """The positions of plans that have the same features, at most ``most`` at a time."""
    groups: dict[FeaturePlan, list[int]] = {}
    for position, plan in enumerate(plans):
        groups.setdefault(plan.features, []).append(position)
    for group in groups.values():
        for start in range(0, len(group), most):
            yield group[start : start + most]


@dataclass(eq=False)
class TrialRunner:
    """The search's rows and folds. ``expected`` shows what kinds of feature will be asked for."""

    batch: TextBatch
    truth: np.ndarray
    labels: Labels
    folds: list[Fold]
    metric: Metric
    seed: int
    expected: list[FeaturePlan]
    weights: np.ndarray | None = None
    width = 1

    def __getstate__(self) -> dict[str, Any]:
        own = {name: value for name, value in vars(self).items() if name != "counter"}
        return own | {"batch": TextBatch(self.batch.texts, self.batch.user_words)}

    @cached_property
    def counter(self) -> TermCounts:
        counter = TermCounts(self.batch)
        counter.expect(self.expected)
        return counter

    def run(self, plans: list[MethodPlan]) -> Generator[tuple[int, TrialScores], None, None]:
        for group in share_features(plans, 16):
            yield from zip(group, self._run_group([plans[n] for n in group]), strict=True)

    def _run_group(self, plans: list[MethodPlan]) -> Iterator[TrialScores]:
        counter, features = self.counter, plans[0].features
        counter.count(features)  # on every core, before the folds take one each
        most_k = max(plan.classifier.get("k", 1) for plan in plans)
        found: list[list[np.ndarray]] = [[] for _ in plans]

        def prepare(fold: Fold) -> FoldScorer:
            own = FoldFeatures(counter, features, fold.train)
            return FoldScorer(own, fold, self.truth, self.labels, self._shown(fold), self.weights)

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

    def _judge(self, found: list[np.ndarray]) -> TrialScores:
        parts = [np.split(x, [len(fold.held)]) for x, fold in zip(found, self.folds, strict=True)]
        validation, training = map(np.concatenate, zip(*parts, strict=True))
        held = np.concatenate([fold.held for fold in self.folds])
        shown = np.concatenate([self._shown(fold) for fold in self.folds])
        pairs = (self.truth[shown], training), (self.truth[held], validation)
        weights = tuple(None if self.weights is None else self.weights[x] for x in (shown, held))
        return TrialScores(*self.metric.both(*pairs, self.labels, weights))


_KIND = "gallae trials"
_MOST_BYTES = 32 << 20


def fingerprint(local: TrialRunner) -> str:
    """A digest of all that decides a trial's scores, apart from its own settings."""
    about = [__version__, kiwi_version(), local.labels.names, local.seed, vars(local.metric)]
    about += [local.batch.user_words, local.truth.shape, local.batch.texts]
    digest = hashlib.sha256(json.dumps(about, default=repr).encode())
    weights = [] if local.weights is None else [local.weights]
    for array in [local.truth, *(rows for fold in local.folds for rows in fold), *weights]:
        digest.update(hashlib.sha256(b"" if array is None else np.ravel(array).tobytes()).digest())
    return digest.hexdigest()


class Journal:
    """``scores`` maps each trial's key to its scores. Without a path, nothing is written."""

    def __init__(self, path: PathLike | None, search: str) -> None:
        self._path, self._search = path, search
        self.scores: dict[str, TrialScores] = {}
        if path is not None:
            check_output(path)
            if as_path(path).exists() and as_path(path).stat().st_size:
                self._read(path)

    def _read(self, path: PathLike) -> None:
        with as_path(path).open("rb") as stream:
            data = stream.read(_MOST_BYTES)
        try:
            saved = parse_json(data)
            scores = {key: TrialScores(*map(float, pair)) for key, pair in saved["trials"].items()}
            search = saved["search"]
            usable = saved["kind"] == _KIND and all(0 <= x <= 1 for s in scores.values() for x in s)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError, OverflowError):
            usable = False
        if not usable:
            raise GallaeValueError(
                Message(
                    "{path} is not a record of gallae's trials, so it is not overwritten. Move or "
                    "delete it.",
                    path=path,
                )
            )
        if search == self._search:
            self.scores = scores
        else:
            warn(
                Message(
                    "The trials in {path} had other data, folds, seed or metric. Starting afresh.",
                    path=path,
                )
            )

    def add(self, key: str, scores: TrialScores) -> None:
        self.scores[key] = scores
        if self._path is not None:
            saved = {"kind": _KIND, "search": self._search, "trials": self.scores}
            with atomic_write(self._path) as temporary:
                temporary.write_text(json.dumps(saved), "ascii")
