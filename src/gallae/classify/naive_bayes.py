"""Multinomial, Bernoulli and complement naive Bayes, as counts that give a linear model.

Leave-one-out subtracts each group's counts instead of refitting.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from gallae.features import checks
from gallae.files.archive import Damaged, saved_array, saved_settings
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.threads import balanced_ranges, parallel_map

VARIANTS = ("multinomial", "bernoulli", "complement")
# Stands in for log 0. Its exponential is exactly 0, but unlike -inf it can be multiplied by a
# count of 0 and subtracted from itself, so alpha=0 gives no NaN.
IMPOSSIBLE = -1000.0
_CELLS_A_TASK = 1_000_000


def safe_log(values: np.ndarray) -> np.ndarray:
    return np.log(values, out=np.full(np.shape(values), IMPOSSIBLE), where=values > 0)


def log_total(totals: np.ndarray) -> np.ndarray:
    """The log of a denominator, taking 0/0 as 0."""
    return np.log(np.where(totals > 0, totals, 1.0))


def presence(matrix: Any) -> sparse.csr_matrix:
    """1 where the matrix is above 0."""
    present = checks.float_csr(matrix).copy()
    np.greater(present.data, 0, out=present.data)
    return present


def class_sums(matrix: Any, targets: np.ndarray, n_classes: int, weights: np.ndarray) -> np.ndarray:
    """The weighted sum of each class's rows, as ``[features, classes]``."""
    rows = len(targets)
    members = sparse.csr_matrix((weights, (targets, np.arange(rows))), (n_classes, rows), float)
    return (members @ checks.float_csr(matrix)).T.toarray(order="C")


@dataclass(frozen=True, eq=False)
class BayesModel:
    """``term_counts[features, classes]`` and ``class_counts[classes]``. Models add with ``+``."""

    variant: str
    alpha: float
    term_counts: np.ndarray
    class_counts: np.ndarray

    def __post_init__(self) -> None:
        checks.check_choice("variant", self.variant, VARIANTS)
        checks.check_number("alpha", self.alpha, 0)

    def __add__(self, other: "BayesModel") -> "BayesModel":
        """The model of both models' rows, with the first one's ``alpha``."""
        if (self.variant, self.term_counts.shape) != (other.variant, other.term_counts.shape):
            raise GallaeValueError(
                Message(
                    "{variant} counts of shape {shape} cannot be added to {other} counts of "
                    "shape {other_shape}. Use one variant, one vocabulary and one list of "
                    "classes.",
                    variant=self.variant,
                    shape=self.term_counts.shape,
                    other=other.variant,
                    other_shape=other.term_counts.shape,
                )
            )
        return replace(
            self,
            term_counts=self.term_counts + other.term_counts,
            class_counts=self.class_counts + other.class_counts,
        )

    def inputs(self, matrix: Any) -> Any:
        """What the weights multiply: presence for Bernoulli, or else the matrix itself."""
        checks.check_columns(matrix, len(self.term_counts))
        return presence(matrix) if self.variant == "bernoulli" else matrix

    def log_likelihoods(self) -> np.ndarray:
        """log P(term | class); for complement, -log P(term | any other class)."""
        counts, alpha = self.term_counts, self.alpha
        if self.variant == "bernoulli":
            return safe_log(counts + alpha) - log_total(self.class_counts + 2 * alpha)
        if self.variant == "complement":
            counts = counts.sum(axis=1, keepdims=True) - counts
        logs = safe_log(counts + alpha) - log_total(counts.sum(axis=0) + alpha * len(counts))
        return -logs if self.variant == "complement" else logs

    def log_priors(self) -> np.ndarray:
        return safe_log(self.class_counts) - log_total(self.class_counts.sum())

    @cached_property
    def linear(self) -> tuple[np.ndarray, np.ndarray]:
        """``weights[features, classes]`` and ``bias[classes]``."""
        weights, bias = self.log_likelihoods(), self.log_priors()
        if self.variant == "complement":
            bias[:] = 0
        elif self.variant == "bernoulli":
            absent = safe_log(self.class_counts - self.term_counts + self.alpha)
            absent -= log_total(self.class_counts + 2 * self.alpha)
            weights -= absent
            bias += absent.sum(axis=0)
        if (empty := self.class_counts == 0).any():
            # A class without rows scores far below the rest, whatever the text.
            weights[:, empty] = weights.min(axis=1, keepdims=True)
            bias[empty] = bias.min() + IMPOSSIBLE
        return weights, bias

    def scores(self, matrix: Any) -> np.ndarray:
        """Each row's joint log likelihoods, whose softmax gives the probabilities."""
        weights, bias = self.linear
        return self.inputs(matrix) @ weights + bias

    def to_state(self) -> checks.State:
        arrays = {"term_counts": self.term_counts, "class_counts": self.class_counts}
        return {"variant": self.variant, "alpha": float(self.alpha)}, arrays

    @classmethod
    def from_state(cls, settings: Any, arrays: Mapping[str, np.ndarray]) -> "BayesModel":
        classes = saved_array(arrays, "class_counts", "f", [None], 0)
        if not classes.any():
            raise Damaged(Message("its naive Bayes counts hold no rows"))
        terms = saved_array(arrays, "term_counts", "f", [None, len(classes)], 0)
        chosen = saved_settings(settings, "variant", "alpha")
        return cls(**chosen, term_counts=terms, class_counts=classes)


def fit_naive_bayes(
    matrix: Any,
    targets: np.ndarray,
    n_classes: int,
    variant: str = "multinomial",
    alpha: float = 1.0,
    sample_weight: np.ndarray | None = None,
) -> BayesModel:
    """Count the rows. A weight of 0 leaves a row out."""
    matrix = checks.float_csr(matrix)
    if variant == "bernoulli":
        matrix = presence(matrix)
    checks.check_non_negative(matrix, Message("naive Bayes"))
    weights = np.ones(len(targets)) if sample_weight is None else np.asarray(sample_weight, float)
    counts = class_sums(matrix, targets, n_classes, weights)
    return BayesModel(variant, alpha, counts, np.bincount(targets, weights, n_classes))


def leave_one_out(
    model: BayesModel,
    matrix: Any,
    targets: np.ndarray,
    groups: np.ndarray | None = None,
    sample_weight: np.ndarray | None = None,
) -> np.ndarray:
    """Score the rows that ``model`` was fitted to, each as if its group had been left out."""
    matrix = checks.float_csr(model.inputs(matrix))
    weights = np.ones(len(targets)) if sample_weight is None else np.asarray(sample_weight, float)
    group = np.arange(len(targets)) if groups is None else np.unique(groups, return_inverse=True)[1]
    order = np.argsort(group, kind="stable")
    starts = np.append(0, np.cumsum(np.bincount(group)))
    entries = np.append(0, np.cumsum(np.diff(matrix.indptr)[order] + 1))
    scores = np.empty((len(targets), len(model.class_counts)))
    scorer = _GroupScorer(model)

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


class _GroupScorer:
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
