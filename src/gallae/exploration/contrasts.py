"""Which differences between the cells of a table of shares are beyond chance.

A contrast gives each cell a weight, and the weights add up to 0: a month against the one before,
a slope over the months, or one channel against the others.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from gallae.exploration.shares import (
    RowAnswers,
    ShareTable,
    ValidationProfile,
    cell_sums,
    unexplained,
)

#: A cell with fewer rows is called small, and is compared with no other.
FEWEST_ROWS = 20

# The manual promises under 5% of false findings. The tests aim at half of that, because their
# scores are only nearly normal.
_FALSE_FINDINGS = 0.025
# A measured rate of confusion between two classes may be off by this fraction of its size.
_CONFUSION_ERROR = 0.5
# These fit the differences measured between training sheets and new texts of the same kind.
_TRAINING_ROWS, _TRAINING_ERROR = 8.0, 0.012


class _ContrastValue(NamedTuple):
    size: np.ndarray
    variance: np.ndarray


def contrast_scores(
    contrasts: np.ndarray,
    table: ShareTable,
    answers: RowAnswers,
    profile: ValidationProfile | None,
    adding: np.ndarray,
) -> np.ndarray:
    """Normal scores ``[contrast, column]`` for ``contrasts[contrast, cell]``.

    There are two ways to stand out. The estimates may differ by more than their intervals allow,
    which settles the matter where people labelled the rows. Or the model's probabilities may
    differ. Its errors are the same on both sides, however large they are, so this sees far smaller
    differences. But a class's probabilities also rise with those of a class that it is confused
    with, so what is left after that has to stand out too.
    """
    chances = answers.probabilities @ adding
    known = np.where(answers.labelled[:, None], answers.in_sheet @ adding, chances)
    modelled, seen = (_difference(contrasts, table, x) for x in (chances, known))
    shown, shares = contrasts @ table.shares(table.count), table.shares(table.count)
    # A count moves in whole rows, so half a row is no evidence.
    step = 0.5 * (np.abs(contrasts) / np.maximum(table.rows, 1)).max(axis=1, keepdims=True)

    def score(size: np.ndarray, variance: np.ndarray) -> np.ndarray:
        return np.maximum(np.sign(shown) * size - step, 0) / np.sqrt(variance + 1e-12)

    if profile is not None:
        # A weak model answers a little differently for the texts of its training sheet, even the
        # blank ones, since their terms are in its vocabulary.
        weakness = unexplained(chances) ** 3 * (_TRAINING_ROWS / profile.rows + _TRAINING_ERROR)
        unlike = (contrasts @ table.training)[:, None] ** 2 * chances.var(axis=0) * weakness
        modelled = modelled._replace(variance=modelled.variance + unlike)
    spill = _spill(modelled, chances, profile, adding)
    by_model = np.minimum.reduce(
        [
            score(*modelled),
            score(modelled.size - spill.size, modelled.variance + spill.variance),
            score(shown, seen.variance),
        ]
    )
    low, high = table.shares(table.low), table.shares(table.normal_high)
    error = contrasts**2 @ ((high - low) / 2 / 1.96) ** 2
    chance = _chance(contrasts, table.rows, shares, shares * (1 - shares))
    by_interval = score(contrasts @ (low + high) / 2, chance + error)
    return np.sign(shown) * np.maximum(by_model, by_interval)


def _difference(contrasts: np.ndarray, table: ShareTable, values: np.ndarray) -> _ContrastValue:
    means, squares = (
        table.shares(cell_sums(x, table.cells, len(table.rows))) for x in (values, values**2)
    )
    variance = _chance(contrasts, table.rows, means, np.maximum(squares - means**2, 0))
    return _ContrastValue(contrasts @ means, variance)


def _chance(
    contrasts: np.ndarray, rows: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> np.ndarray:
    """The larger of the pooled and the separate variance, since a rare class's is skewed."""
    factors, parts = contrasts**2 / np.maximum(rows, 1), (contrasts != 0) * rows
    parts = parts / parts.sum(axis=1, keepdims=True)
    pooled = parts @ (variances + means**2) - (parts @ means) ** 2
    return np.maximum(factors @ variances, factors.sum(axis=1, keepdims=True) * pooled)


def _spill(
    modelled: _ContrastValue,
    chances: np.ndarray,
    profile: ValidationProfile | None,
    adding: np.ndarray,
) -> _ContrastValue:
    """What the other classes' clear differences would do to each column if it stood still."""
    if profile is None or profile.multilabel:
        return _ContrastValue(np.zeros(1), np.zeros(1))
    classes = len(adding)
    mass = chances[:, :classes].sum(axis=0)[:, None] + 1e-9
    # confusion[a, b] is the mean probability that the rows of class a give to column b.
    confusion = chances[:, :classes].T @ chances / mass
    outside = 1 - adding
    usual = (confusion * mass * outside).sum(axis=0) / ((mass * outside).sum(axis=0) + 1e-9)
    size, variance = (x[:, :classes] for x in modelled)
    moved = size * (size**2 > 4 * variance) / np.maximum((confusion - usual).diagonal(), 0.05)
    excess = (confusion - usual) * outside
    unsure = (_CONFUSION_ERROR * excess) ** 2
    if classes > 2:
        unsure += _CONFUSION_ERROR * (confusion * usual) ** 0.5 / (profile.support[:, None] + 1)
    return _ContrastValue(moved @ excess, moved**2 @ (unsure * outside))


def beyond_chance(
    scores: np.ndarray, level: float = _FALSE_FINDINGS, weights: np.ndarray | float = 1.0
) -> np.ndarray:
    """Which normal scores stand out, such that ``level`` of those are expected to be false.

    This is Benjamini and Hochberg's procedure: a table of many classes and periods always holds
    some large changes. The ``weights``, of mean 1, favour some scores (Genovese et al., 2006).
    """
    chances = 2 * special.ndtr(-np.abs(scores)) / weights
    ordered = np.sort(chances, axis=None)
    passing = ordered[ordered <= level * np.arange(1, ordered.size + 1) / ordered.size]
    return chances <= (passing[-1] if passing.size else -1)
