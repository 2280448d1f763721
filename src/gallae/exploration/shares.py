"""Each class's share of some texts, corrected for what the model is known to confuse.

Counting predictions pulls every share towards that of the training rows. Expectation-maximisation
(Saerens et al., 2002) undoes this if the probabilities are calibrated. One more linear step, on
the held-out rows' mean probabilities in each class, removes the bias left where they are not.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

# The model's own probabilities count as this many held-out rows of a class, and fade with more.
_TRUSTED_ROWS = 70
# Imagined rows for each class, which keep a rare class's share away from exactly 0.
_PRIOR_ROWS = 1.0
_ROUNDS, _SETTLED = 300, 1e-5
# The validation's variance is widened, since its models each lacked a fold, and more so where no
# held-out rows can show a fault of calibration.
_CHECKED, _UNCHECKED = 1.5, 2.25


@dataclass(frozen=True, eq=False)
class KnownConfusions:
    """``support`` counts each class's validation rows.

    ``probabilities[row, class]`` and ``truth`` are a sample of those rows, if the model keeps one.
    """

    support: np.ndarray
    probabilities: np.ndarray | None = None
    truth: np.ndarray | None = None

    @property
    def prior(self) -> np.ndarray:
        return (self.support + 0.5) / (self.support + 0.5).sum()


class ShareEstimate(NamedTuple):
    """``variance`` is about the true shares of these very rows.

    ``chance`` is how far the estimate varies between samples of one unchanging stream of texts.
    """

    shares: np.ndarray
    variance: np.ndarray
    chance: np.ndarray

    def interval(self, rows: int, strangers: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """The 95% intervals. A share is a count of rows, so each reaches half a row further.

        ``strangers`` is the share of rows that are unlike the validation rows. They may be one new
        kind of text, all of which belongs to one class, and nobody knows to which.
        """
        variance = self.variance + strangers**2 * self.shares * (1 - self.shares)
        reach = special.ndtri(0.975) * np.sqrt(variance) + 0.5 / rows
        return np.clip(self.shares - reach, 0, 1), np.clip(self.shares + reach, 0, 1)


def most_likely_shares(ratios: np.ndarray, imagined: np.ndarray) -> np.ndarray:
    """The shares under which rows with these likelihoods ``[row, class]`` are likeliest."""
    shares = np.full(ratios.shape[1], 1 / ratios.shape[1])
    for _ in range(_ROUNDS):
        counts = shares * (ratios.T @ (1 / (ratios @ shares))) + imagined
        before, shares = shares, counts / counts.sum()
        if np.abs(shares - before).max() < _SETTLED:
            break
    return shares


def estimate_shares(probabilities: np.ndarray, known: KnownConfusions) -> ShareEstimate:
    """The classes' shares among rows that the model gave ``probabilities[row, class]``."""
    rows, classes = probabilities.shape
    ratios = (probabilities + 1e-9) / known.prior
    imagined = _PRIOR_ROWS * classes * (known.prior + 1 / classes) / 2
    first = most_likely_shares(ratios, imagined)
    posterior = _normalized(ratios * first)

    # confusion[a, b] is the mean probability that rows of class a give to class b.
    confusion = _normalized(posterior.T @ posterior)
    if known.probabilities is not None:
        assert known.truth is not None
        having = np.bincount(known.truth, minlength=classes)[:, None]
        confusion *= _TRUSTED_ROWS**2 / (_TRUSTED_ROWS + having)
        held = _normalized((known.probabilities.astype(np.float64) + 1e-9) / known.prior * first)
        np.add.at(confusion, known.truth, held)
        confusion = _normalized(confusion)
    # With few rows for each class the matrix is nearly singular, so it is undone only in part.
    damping = 0.02 * classes / (classes + rows)
    confusion = (1 - damping) * confusion + damping * np.eye(classes)

    # Each row's unbiased vote: its mean over the rows of a class is 1 for that class, else 0.
    undoing = np.linalg.pinv(confusion)
    votes = posterior @ undoing
    shares = votes.mean(axis=0)
    if shares.min() < 0:
        shares = _nearest_possible(confusion, posterior.mean(axis=0), first)

    if known.truth is not None:
        misses = (held @ undoing - np.eye(classes)[known.truth]) ** 2

    def spread(weights: np.ndarray) -> np.ndarray:
        """The votes' variance within the classes, with a weight for each class."""
        weighted = posterior * weights
        implied = votes**2 * weighted.sum(axis=1, keepdims=True) - (2 * votes - 1) * weighted
        if known.truth is None:
            return implied.mean(axis=0)
        # A model that is too sure of itself implies less variance than its held-out rows show.
        shown = (weights * first / (having[:, 0] + 1))[known.truth] @ misses
        return np.maximum(implied.mean(axis=0), shown)

    own = spread(np.full(classes, 1 / rows))
    if known.truth is None:
        learnt = spread(_UNCHECKED * first / (known.support + 1))
    else:
        learnt = spread(_CHECKED * first / (having[:, 0] + 1))
    return ShareEstimate(shares, own + learnt, own + first * (1 - first) / rows)


def _normalized(matrix: np.ndarray) -> np.ndarray:
    return matrix / matrix.sum(axis=1, keepdims=True)


def _nearest_possible(confusion: np.ndarray, observed: np.ndarray, first: np.ndarray) -> np.ndarray:
    """The shares, none of them negative, that best explain the mean probabilities."""
    weights = first**-0.5
    shares = optimize.nnls(confusion.T * weights[:, None], observed * weights)[0]
    return shares / shares.sum()


def beyond_chance(scores: np.ndarray, level: float = 0.05) -> np.ndarray:
    """Which normal scores stand out, such that ``level`` of those are expected to be false.

    This is Benjamini and Hochberg's procedure: a table of many classes and periods always holds
    some large changes.
    """
    chances = 2 * special.ndtr(-np.abs(scores))
    ordered = np.sort(chances, axis=None)
    passing = ordered[ordered <= level * np.arange(1, ordered.size + 1) / ordered.size]
    return chances <= (passing[-1] if passing.size else -1)
