"""Leave-one-out for naive Bayes, by subtracting each group's counts instead of refitting."""

from typing import Any

import numpy as np
from scipy import sparse

from gallae.classify.naive_bayes import IMPOSSIBLE, BayesModel, log_total, safe_log
from gallae.features.checks import float_csr
from gallae.runtime.threads import balanced_ranges, parallel_map

_CELLS_A_TASK = 1_000_000


def leave_one_out(
    model: BayesModel,
    matrix: Any,
    targets: np.ndarray,
    groups: np.ndarray | None = None,
    sample_weight: np.ndarray | None = None,
) -> np.ndarray:
    """Score the rows that ``model`` was fitted to, each as if its group had been left out."""
    matrix = float_csr(model.inputs(matrix))
    weights = np.ones(len(targets)) if sample_weight is None else np.asarray(sample_weight, float)
    group = np.arange(len(targets)) if groups is None else np.unique(groups, return_inverse=True)[1]
    order = np.argsort(group, kind="stable")
    starts = np.append(0, np.cumsum(np.bincount(group)))
    entries = np.append(0, np.cumsum(np.diff(matrix.indptr)[order] + 1))
    scores = np.empty((len(targets), len(model.class_counts)))
    scorer = _Scorer(model)

    def score(span: tuple[int, int]) -> None:
        rows = order[starts[span[0]] : starts[span[1]]]
        scores[rows] = scorer(matrix[rows], targets[rows], weights[rows], group[rows] - span[0])

    parallel_map(score, balanced_ranges(entries[starts], 1 + _CELLS_A_TASK // scores.shape[1]))
    return scores


def _less(whole: np.ndarray, part: np.ndarray) -> np.ndarray:
    """Subtract, without leaving a rounding error where nothing remains."""
    left = whole - part
    return left * (left > 1e-12 * whole)


def _sums(values: np.ndarray, rows: np.ndarray, columns: np.ndarray, shape: Any) -> np.ndarray:
    return np.bincount(rows * shape[1] + columns, values, shape[0] * shape[1]).reshape(shape)


class _Scorer:
    """Scores whole groups. A pair is one term of one group: only their counts change."""

    def __init__(self, model: BayesModel) -> None:
        self.model = model
        self.totals = model.term_counts.sum(axis=0)
        if model.variant == "bernoulli":
            self.levels = [np.unique(each, return_counts=True) for each in model.term_counts.T]

    def __call__(
        self, block: sparse.csr_matrix, targets: np.ndarray, weights: np.ndarray, group: np.ndarray
    ) -> np.ndarray:
        model, alpha = self.model, self.model.alpha
        features, classes = model.term_counts.shape
        row = np.repeat(np.arange(len(targets)), np.diff(block.indptr))
        pairs, pair = np.unique(group[row] * features + block.indices, return_inverse=True)
        by_pair = sparse.csr_matrix((block.data, pair, block.indptr), (len(targets), len(pairs)))
        values, by_group = block.data * weights[row], (group[-1] + 1, classes)

        whole = model.term_counts[pairs % features]
        counts = _less(whole, _sums(values, pair, targets[row], whole.shape))
        sizes = _less(model.class_counts, _sums(weights, group, targets, by_group))
        priors = safe_log(sizes) - log_total(sizes.sum(axis=1, keepdims=True))
        if model.variant == "bernoulli":
            owner = pairs // features
            absent = safe_log(sizes[owner] - counts + alpha)
            priors += self._all_absent(sizes) - features * log_total(sizes + 2 * alpha)
            np.add.at(priors, owner, absent - safe_log(sizes[owner] - whole + alpha))
            scores = by_pair @ (safe_log(counts + alpha) - absent) + priors[group]
        else:
            totals = _less(self.totals, _sums(values, group[row], targets[row], by_group))
            if model.variant == "complement":
                counts, totals = (
                    each.sum(axis=1, keepdims=True) - each for each in (counts, totals)
                )
            lengths = np.bincount(row, block.data, len(targets))[:, None]
            scores = by_pair @ safe_log(counts + alpha)
            scores -= lengths * log_total(totals + alpha * features)[group]
            scores = -scores if model.variant == "complement" else scores + priors[group]
        return np.where(sizes[group] > 0, scores, scores.min(axis=1, keepdims=True) + IMPOSSIBLE)

    def _all_absent(self, sizes: np.ndarray) -> np.ndarray:
        """For classes of these sizes, the sum of every term's log count of rows without it."""
        sums = np.empty_like(sizes)
        for column, (counts, terms) in enumerate(self.levels):
            distinct, place = np.unique(sizes[:, column], return_inverse=True)
            each = [(safe_log(size - counts + self.model.alpha) * terms).sum() for size in distinct]
            sums[:, column] = np.array(each)[place]
        return sums
