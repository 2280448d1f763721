"""Fitting a named method to one matrix, for one label a row or several."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from gallae.classify.linear import LinearModel, class_weights, log_count_ratios
from gallae.classify.logistic import fit_logistic
from gallae.classify.naive_bayes import BayesModel, fit_naive_bayes
from gallae.classify.naive_bayes_loo import leave_one_out
from gallae.classify.neighbors import fit_neighbors
from gallae.classify.svm import fit_svm
from gallae.model.neighbors import Voters
from gallae.training.method_plan import Plan

# How exactly an SVM is solved. Beyond this, its predictions hardly change.
TOLERANCE = 0.003


def fit_classifier(
    plan: Plan,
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


def fit_voters(plan: Plan, matrix: sparse.csr_matrix, truth: np.ndarray, labels: int) -> Voters:
    if truth.ndim == 1:
        return Voters(fit_neighbors(matrix, truth, labels, **plan.classifier))
    model = fit_neighbors(matrix, np.zeros(len(truth), np.int64), labels, **plan.classifier)
    return Voters(replace(model, cutoff=None), truth.astype(np.uint8))


def bayes_left_out(
    plan: Plan,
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


def _bayes(plan: Plan, matrix: sparse.csr_matrix, targets: np.ndarray, classes: int) -> BayesModel:
    return fit_naive_bayes(matrix, targets, classes, **plan.classifier)


def _class_weights(plan: Plan, truth: np.ndarray, labels: int) -> np.ndarray:
    """With several labels a row, the weight of the rows that have a label against the others."""
    setting: Any = plan.classifier["class_weight"]
    if isinstance(setting, np.ndarray):
        return setting
    if truth.ndim == 2 and setting == "balanced":
        sizes = truth.sum(axis=0)
        return np.maximum(len(truth) - sizes, 1) / np.maximum(sizes, 1)
    return class_weights(setting, range(labels), truth)


def _fit_machines(
    plan: Plan,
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
    if truth.ndim == 1:
        return log_count_ratios(sums, alpha)
    totals = np.bincount(matrix.indices, matrix.data, len(sums))
    pairs = (np.column_stack([inside, np.maximum(totals - inside, 0)]) for inside in sums.T)
    return np.column_stack([log_count_ratios(pair, alpha)[:, 0] for pair in pairs])
