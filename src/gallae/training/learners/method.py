"""A method that the user chose by name, fitted without each fold and then on all rows."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gallae.classify.linear import LinearModel, class_weights
from gallae.classify.logistic import fit_logistic
from gallae.classify.naive_bayes import BayesModel, fit_naive_bayes, leave_one_out
from gallae.classify.neighbors import fit_neighbors
from gallae.classify.one_vs_rest import log_count_ratios
from gallae.classify.svm import fit_svm
from gallae.model.linear import LinearScorer
from gallae.model.neighbors import NeighborScorer, Voters
from gallae.model.scorers import Scorer
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.threads import parallel_map
from gallae.training.dataset import Dataset
from gallae.training.learners.base import NAMES, HeldOutScores, Progress
from gallae.training.learners.method_features import FoldFeatures, TermCounts
from gallae.training.learners.method_plan import MethodPlan, plan_method
from gallae.training.options import Options
from gallae.training.recipe import Profile
from gallae.training.splitting import Split

# How exactly an SVM is solved. Beyond this, its predictions hardly change.
TOLERANCE = 0.003


def fit_classifier(
    plan: MethodPlan,
    matrix: sparse.csr_matrix,
    truth: np.ndarray,
    labels: int,
    seed: int,
    tolerance: float = TOLERANCE,
) -> LinearModel | Voters:
    if plan.method == "knn":
        return fit_voters(plan, matrix, truth, labels)
    if plan.method in ("svm", "nbsvm"):
        return _fit_machines(plan, matrix, truth, labels, seed, tolerance)

    def fit(targets: np.ndarray, classes: int, own: np.ndarray | None) -> LinearModel:
        if own is None:
            weights, bias = _bayes(plan, matrix, targets, classes).linear
        else:
            C = plan.classifier["C"]
            weights, bias = fit_logistic(matrix, targets, classes, C, own[targets], seed=seed)
        # Only differences between classes matter, and they keep more digits in float32.
        centred = weights - weights.mean(axis=1, keepdims=True)
        return LinearModel(centred.astype(np.float32), bias - bias.mean(dtype=np.float64))

    own = _class_weights(plan, truth, labels) if plan.method == "logistic" else None
    if truth.ndim == 1:
        return fit(truth, labels, own)
    pairs = [
        fit(column.astype(np.int64), 2, None if own is None else np.array([1, own[label]]))
        for label, column in enumerate(truth.T)
    ]
    return LinearModel(
        np.column_stack([2 * pair.coef[:, 1] for pair in pairs]),
        np.array([2 * pair.intercept[1] for pair in pairs]),
    )


def fit_voters(
    plan: MethodPlan, matrix: sparse.csr_matrix, truth: np.ndarray, labels: int
) -> Voters:
    if truth.ndim == 1:
        return Voters(fit_neighbors(matrix, truth, labels, **plan.classifier))
    model = fit_neighbors(matrix, np.zeros(len(truth), np.int64), labels, **plan.classifier)
    return Voters(replace(model, cutoff=None), truth.astype(np.uint8))


def bayes_left_out(
    plan: MethodPlan,
    matrix: sparse.csr_matrix,
    truth: np.ndarray,
    labels: int,
    groups: np.ndarray,
) -> np.ndarray:
    """Each row's scores from naive Bayes without its group."""

    def score(targets: np.ndarray, classes: int) -> np.ndarray:
        scores = leave_one_out(_bayes(plan, matrix, targets, classes), matrix, targets, groups)
        return scores - scores.mean(axis=1, keepdims=True)

    if truth.ndim == 1:
        return score(truth, labels)
    return np.column_stack([2 * score(column.astype(np.int64), 2)[:, 1] for column in truth.T])


def priors_left_out(truth: np.ndarray, labels: int, groups: np.ndarray) -> np.ndarray:
    """For each row, the labels' shares of the rows outside its group."""
    members = truth if truth.ndim == 2 else truth[:, None] == np.arange(labels)
    group = np.unique(groups, return_inverse=True)[1]
    inside = np.zeros((group.max() + 1, labels))
    np.add.at(inside, group, members)
    others = np.maximum(len(group) - np.bincount(group), 1)[:, None]
    return ((inside.sum(axis=0) - inside) / others)[group]


def _bayes(
    plan: MethodPlan, matrix: sparse.csr_matrix, targets: np.ndarray, classes: int
) -> BayesModel:
    return fit_naive_bayes(matrix, targets, classes, **plan.classifier)


def _class_weights(plan: MethodPlan, truth: np.ndarray, labels: int) -> np.ndarray:
    """With several labels a row, the weight of the rows that have a label against the others."""
    setting: Any = plan.classifier["class_weight"]
    if isinstance(setting, np.ndarray):
        return setting
    if truth.ndim == 2 and setting == "balanced":
        sizes = truth.sum(axis=0)
        return np.maximum(len(truth) - sizes, 1) / np.maximum(sizes, 1)
    return class_weights(setting, range(labels), truth)


def _fit_machines(
    plan: MethodPlan,
    matrix: sparse.csr_matrix,
    truth: np.ndarray,
    labels: int,
    seed: int,
    tolerance: float,
) -> LinearModel:
    own, ratios = _class_weights(plan, truth, labels), None
    # Two classes are one machine, whose score counts half for one and half against the other.
    binary = labels == 2 and truth.ndim == 1
    if plan.method == "nbsvm":
        ratios = _ratios(matrix, truth, labels, plan.classifier["alpha"])
    coef, intercept = fit_svm(
        matrix,
        truth,
        1 if binary else labels,
        plan.classifier["C"],
        own[truth] if binary else None,
        class_weight=None if binary else own,
        term_scales=ratios,
        tolerance=tolerance,
        seed=seed,
    )
    halves = np.array([0.5, -0.5] if binary else [1], np.float32)
    return LinearModel(coef * halves, intercept * halves)


def _ratios(matrix: sparse.csr_matrix, truth: np.ndarray, labels: int, alpha: float) -> np.ndarray:
    members = sparse.csr_matrix(truth.T if truth.ndim == 2 else truth == np.arange(labels)[:, None])
    sums = (members.astype(np.float64) @ matrix).T.toarray()
    if not len(sums):
        return sums
    totals = np.bincount(matrix.indices, matrix.data, len(sums))[:, None]
    return log_count_ratios(sums, np.maximum(totals - sums, 0), alpha)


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
        self, plan: MethodPlan, seed: int, tolerance: float = TOLERANCE, most_k: int = 1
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

    def _vote(self, plan: MethodPlan, most_k: int) -> np.ndarray:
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


def plan_for(dataset: Dataset, options: Options, profile: Profile | None = None) -> MethodPlan:
    profile = profile or Profile.of(dataset.batch.normalized(), len(dataset.labels))
    plan = plan_method(options.method, options.settings, profile, dataset.labels)
    if dataset.multilabel and plan.classifier.get("cutoff"):
        raise GallaeValueError(
            "cutoff chooses one label, and these rows have several, each of which gets its own "
            "threshold. Leave cutoff out."
        )
    return plan


def fit_method(
    dataset: Dataset,
    split: Split,
    options: Options,
    progress: Progress,
    counter: TermCounts | None = None,
) -> HeldOutScores:
    plan, labels, truth = plan_for(dataset, options), len(dataset.labels), dataset.truth
    counts, folds = counter or TermCounts(dataset.batch), folds_of(split)
    progress(f"Counting {' + '.join(map(str, plan.features.views))}")
    counts.expect([plan.features])
    whole = FoldFeatures(counts, plan.features, np.arange(len(truth)))
    whole.check_terms()
    held = split.held
    scores = np.empty((len(held), 1, labels), np.float32)
    # kNN's scores under the cut-off are relative to the priors. Probabilities must not be.
    shift = (
        np.log(dataset.counts / len(truth)) if plan.classifier.get("cutoff") else np.zeros(labels)
    )
    fitted, finished = [], []

    def fit(fold: Fold | None) -> None:
        if fold is None:
            fitted.append(fit_classifier(plan, whole.matrix, truth, labels, options.seed))
        else:
            same = len(fold.train) == len(truth)
            features = whole if same else FoldFeatures(counts, plan.features, fold.train)
            own = FoldScorer(features, fold, truth, labels).scores(plan, options.seed)
            scores[np.searchsorted(held, fold.held), 0] = own + shift
        finished.append(fold)
        share = len(finished) / (len(folds) + 1)
        progress(f"Fitting {NAMES[plan.method]} on {split.name}: {share:.0%}")

    if plan.method == "knn":
        # Its search uses every core by itself.
        for fold in [None, *folds]:
            fit(fold)
    else:
        parallel_map(fit, [None, *folds])
    features, (model,) = whole.for_model(), fitted

    def build(blend: np.ndarray) -> tuple[list[Scorer], np.ndarray]:
        scale = blend[0].astype(np.float64)
        if isinstance(model, LinearModel):
            weights = model.coef * scale.astype(np.float32)
            return [LinearScorer(features, weights)], model.intercept * scale
        texts = list(dataset.batch.texts)
        return [NeighborScorer(features, model, scale, texts, dataset.labels)], shift * scale

    return HeldOutScores([str(plan)], scores, build, 0.0 - shift)
