"""Scoring a fold's rows under several classifiers that share the same features."""

from typing import Any, NamedTuple

import numpy as np

from gallae.training.folds import Split
from gallae.training.method_features import FoldFeatures
from gallae.training.method_fits import (
    TOLERANCE,
    bayes_left_out,
    fit_classifier,
    fit_voters,
    priors_left_out,
)
from gallae.training.method_plan import Plan


class Fold(NamedTuple):
    """Row numbers. With ``groups``, the two are the same rows, each scored without its group."""

    train: np.ndarray
    held: np.ndarray
    groups: np.ndarray | None = None


def folds_of(split: Split, rows: np.ndarray | None = None) -> list[Fold]:
    """``rows`` are the numbers of the rows that were split, if those are not all."""
    rows = np.arange(len(split.folds)) if rows is None else rows
    if split.name == "leave-one-out":
        return [Fold(rows, rows, split.folds)]
    return [Fold(rows[split.folds != n], rows[split.folds == n]) for n in range(split.size)]


class FoldScorer:
    """Gives ``[row, label]`` scores for the fold's held rows, followed by the ``extra`` rows."""

    def __init__(
        self,
        features: FoldFeatures,
        fold: Fold,
        truth: np.ndarray,
        labels: int,
        extra: np.ndarray | None = None,
    ) -> None:
        self._matrix, self._groups = features.matrix, fold.groups
        self._truth, self._labels, self._held = truth[fold.train], labels, len(fold.held)
        self._queries = features.queries(
            fold.held if extra is None else np.append(fold.held, extra)
        )
        self._found: dict[Any, tuple[np.ndarray, np.ndarray]] = {}

    def scores(
        self, plan: Plan, seed: int, tolerance: float = TOLERANCE, most_k: int = 1
    ) -> np.ndarray:
        """``most_k`` is the largest k that will be asked for: one search then serves them all."""
        if plan.method == "knn":
            return self._vote(plan, max(most_k, plan.classifier["k"]))
        model = fit_classifier(plan, self._matrix, self._truth, self._labels, seed, tolerance)
        scores = model.scores(self._queries)
        if self._groups is not None:
            scores[: self._held] = bayes_left_out(
                plan, self._matrix, self._truth, self._labels, self._groups
            )
        return scores

    def _vote(self, plan: Plan, most_k: int) -> np.ndarray:
        voters = fit_voters(plan, self._matrix, self._truth, self._labels)
        model, held = voters.neighbors, self._held
        if (key := (model.metric, model.scaling, most_k)) not in self._found:
            k = min(most_k, len(self._truth))
            parts = [
                model.index.search(self._queries[:held], k, self._groups),
                model.index.search(self._queries[held:], k),
            ]
            distances, rows = map(np.concatenate, zip(*parts, strict=True))
            self._found[key] = distances, rows
        distances, rows = (each[:, : model.k] for each in self._found[key])
        scores = voters.tally(distances, rows)
        if self._groups is not None:
            priors = priors_left_out(self._truth, self._labels, self._groups)
            scores[:held] = voters.tally(distances[:held], rows[:held], priors)
        return scores
