"""A method that the user chose by name, fitted without each fold and then on all rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gallae.classify.linear import LinearModel, class_weights
from gallae.classify.logistic import fit_logistic
from gallae.classify.naive_bayes import BayesModel, fit_naive_bayes, leave_one_out
from gallae.classify.neighbors import fit_neighbors
from gallae.classify.one_vs_rest import log_count_ratios
from gallae.classify.svm import fit_svm
from gallae.evaluation.labels import Labels
from gallae.model.linear import LinearScorer
from gallae.model.neighbors import NeighborScorer, Voters
from gallae.model.scorers import Scorer
from gallae.model.views import view_names
from gallae.model.working import BayesScorer
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.reporter import progress
from gallae.runtime.threads import parallel_map
from gallae.training.dataset import Dataset
from gallae.training.learners.base import NAMES, HeldOutScores
from gallae.training.learners.method_features import FoldFeatures, TermCounts
from gallae.training.learners.method_plan import MethodPlan
from gallae.training.splitting import Fold, Split

# How exactly an SVM is solved. Beyond this, its predictions hardly change.
TOLERANCE = 0.003


class LabelledMatrix(NamedTuple):
    """Labelled rows as a matrix. ``weights`` are the rows' own, if they have any."""

    matrix: sparse.csr_matrix
    truth: np.ndarray
    labels: Labels
    weights: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class MethodLearner:
    """``counts`` are those that a search has made already."""

    plan: MethodPlan
    seed: int
    counts: TermCounts | None = None
    tolerance: float = TOLERANCE

    def fit(
        self, dataset: Dataset, split: Split, earlier: Sequence[HeldOutScores]
    ) -> HeldOutScores:
        plan, labels, truth, weights = self.plan, dataset.labels, dataset.truth, dataset.weights
        counts, folds, held = (
            self.counts or TermCounts(dataset.batch),
            split.each_fold(),
            split.held,
        )
        progress(Message("Counting {features}", features=view_names(plan.views)))
        counts.expect([plan.features])
        whole = FoldFeatures(counts, plan.features, np.arange(len(truth)))
        whole.check_terms()
        scores = np.empty((len(held), 1, len(labels)), np.float32)
        # kNN's scores under the cut-off are relative to the priors. Probabilities must not be.
        shares = np.maximum(dataset.counts, 0.5) / len(truth)
        shift = np.log(shares) if plan.classifier.get("cutoff") else np.zeros(len(labels))
        fitted, done = [], count(1)
        stage = Message("Fitting {method} on {split}", method=NAMES[plan.method], split=split.name)

        def fit(fold: Fold | None) -> None:
            if fold is None:
                examples = LabelledMatrix(whole.matrix, truth, labels, weights)
                fitted.append(fit_classifier(plan, examples, self.seed, self.tolerance))
            else:
                same = len(fold.train) == len(truth)
                features = whole if same else FoldFeatures(counts, plan.features, fold.train)
                scorer = FoldScorer(features, fold, truth, labels, weights=weights)
                own = scorer.scores(plan, self.seed, self.tolerance)
                scores[np.searchsorted(held, fold.held), 0] = own + shift
            progress(stage, next(done) / (len(folds) + 1))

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
                if plan.method == "nb" and not labels.multilabel:
                    rows = LabelledMatrix(whole.matrix, truth, labels, weights)
                    bayes = _bayes(plan, rows, truth, len(labels))
                    return [BayesScorer(features, bayes, scale)], model.intercept * scale
                table = model.coef * scale.astype(np.float32)
                return [LinearScorer(features, table)], model.intercept * scale
            texts = list(dataset.batch.texts)
            return [NeighborScorer(features, model, scale, texts, labels.names)], shift * scale

        return HeldOutScores([plan.name], scores, build, 0.0 - shift)


class FoldScorer:
    """Gives ``[row, label]`` scores for the fold's held rows, followed by the ``extra`` rows."""

    def __init__(
        self,
        features: FoldFeatures,
        fold: Fold,
        truth: np.ndarray,
        labels: Labels,
        extra: np.ndarray | None = None,
        weights: np.ndarray | None = None,
    ) -> None:
        own = None if weights is None else weights[fold.train]
        self._examples = LabelledMatrix(features.matrix, truth[fold.train], labels, own)
        self._groups, self._held = fold.groups, len(fold.held)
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
        scores = fit_classifier(plan, self._examples, seed, tolerance).scores(self._queries)
        if self._groups is not None:
            scores[: self._held] = _bayes_left_out(plan, self._examples, self._groups)
        return scores

    def _vote(self, plan: MethodPlan, most_k: int) -> np.ndarray:
        voters = _fit_voters(plan, self._examples)
        model, held = voters.neighbors, self._held
        if (key := (model.metric, model.scaling, most_k)) not in self._found:
            k = min(most_k, len(self._examples.truth))
            parts = [
                model.index.search(self._queries[:held], k, self._groups),
                model.index.search(self._queries[held:], k),
            ]
            distances, rows = map(np.concatenate, zip(*parts, strict=True))
            self._found[key] = distances, rows
        distances, rows = (each[:, : model.k] for each in self._found[key])
        scores = voters.tally(distances, rows)
        if self._groups is not None:
            priors = _priors_left_out(self._examples, self._groups)
            scores[:held] = voters.tally(distances[:held], rows[:held], priors)
        return scores


def fit_classifier(
    plan: MethodPlan, examples: LabelledMatrix, seed: int, tolerance: float = TOLERANCE
) -> LinearModel | Voters:
    if plan.method == "knn":
        return _fit_voters(plan, examples)
    if plan.method in ("svm", "nbsvm"):
        return _fit_machines(plan, examples, seed, tolerance)
    matrix, truth, labels, weights = examples
    fits = []
    for number, (targets, classes) in enumerate(labels.tasks(truth)):
        if plan.method == "nb":
            coef, bias = _bayes(plan, examples, targets, classes).linear
        else:
            own = label_weights(plan, labels, labels.counts(truth), len(truth))
            costs = (np.array([1, own[number]]) if labels.multilabel else own)[targets]
            costs = costs if weights is None else costs * weights
            coef, bias = fit_logistic(
                matrix, targets, classes, plan.classifier["C"], costs, seed=seed
            )
        # Only differences between classes matter, and they keep more digits in float32.
        centred = (coef - coef.mean(axis=1, keepdims=True)).astype(np.float32)
        fits.append((centred, bias - bias.mean(dtype=np.float64)))
    return LinearModel(*(labels.from_tasks(list(each)) for each in zip(*fits, strict=True)))


def label_weights(plan: MethodPlan, labels: Labels, counts: np.ndarray, rows: int) -> np.ndarray:
    """With several labels a row, the weight of the rows that have a label against the others."""
    setting: Any = plan.classifier["class_weight"]
    if isinstance(setting, np.ndarray):
        return setting
    if labels.multilabel and setting == "balanced":
        return np.maximum(rows - counts, 1) / np.maximum(counts, 1)
    numbers = np.arange(len(labels))
    return class_weights(setting, numbers.tolist(), numbers, counts)


def _fit_voters(plan: MethodPlan, examples: LabelledMatrix) -> Voters:
    matrix, truth, labels, weights = examples
    if weights is not None:
        raise GallaeValueError(
            Message(
                "--method knn gives every neighbour one vote, so it takes no weights. Choose "
                "another method, or leave the weights out."
            )
        )
    if not labels.multilabel:
        return Voters(fit_neighbors(matrix, truth, len(labels), **plan.classifier))
    model = fit_neighbors(matrix, np.zeros(len(truth), np.int64), len(labels), **plan.classifier)
    return Voters(replace(model, cutoff=None), truth.astype(np.uint8))


def _bayes(
    plan: MethodPlan, examples: LabelledMatrix, targets: np.ndarray, classes: int
) -> BayesModel:
    return fit_naive_bayes(
        examples.matrix, targets, classes, **plan.classifier, sample_weight=examples.weights
    )


def _bayes_left_out(plan: MethodPlan, examples: LabelledMatrix, groups: np.ndarray) -> np.ndarray:
    """Each row's scores from naive Bayes without its group."""
    found = []
    for targets, classes in examples.labels.tasks(examples.truth):
        model = _bayes(plan, examples, targets, classes)
        scores = leave_one_out(model, examples.matrix, targets, groups, examples.weights)
        found.append(scores - scores.mean(axis=1, keepdims=True))
    return examples.labels.from_tasks(found)


def _priors_left_out(examples: LabelledMatrix, groups: np.ndarray) -> np.ndarray:
    """For each row, the labels' shares of the rows outside its group."""
    group = np.unique(groups, return_inverse=True)[1]
    inside = np.zeros((group.max() + 1, len(examples.labels)))
    np.add.at(inside, group, examples.labels.members(examples.truth))
    others = np.maximum(len(group) - np.bincount(group), 1)[:, None]
    return ((inside.sum(axis=0) - inside) / others)[group]


def _fit_machines(
    plan: MethodPlan, examples: LabelledMatrix, seed: int, tolerance: float
) -> LinearModel:
    matrix, truth, labels, weights = examples
    own, ratios = label_weights(plan, labels, labels.counts(truth), len(truth)), None
    if plan.method == "nbsvm":
        ratios = _ratios(examples, plan.classifier["alpha"])
    if labels.binary:
        weights = own[truth] if weights is None else own[truth] * weights
    coef, intercept = fit_svm(
        matrix,
        truth,
        len(labels.problems),
        plan.classifier["C"],
        weights,
        class_weight=None if labels.binary else own,
        term_scales=ratios,
        tolerance=tolerance,
        seed=seed,
    )
    # The one machine of two classes is the first class's.
    sign = np.float32(-1 if labels.binary else 1)
    return LinearModel(labels.by_label(sign * coef), labels.by_label(sign * intercept))


def _ratios(examples: LabelledMatrix, alpha: float) -> np.ndarray:
    matrix, truth, labels, weights = examples
    rows, numbers = labels.cells(truth)
    weights = np.ones(len(truth)) if weights is None else weights
    members = sparse.csr_matrix((weights[rows], (numbers, rows)), (len(labels), len(truth)))
    if not len(inside := (members @ matrix).T.toarray()):
        return inside
    return log_count_ratios(inside, np.maximum((weights @ matrix)[:, None] - inside, 0), alpha)
