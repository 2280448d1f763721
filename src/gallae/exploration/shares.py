"""Each class's share of some rows, of which people labelled a few and a model guessed the rest.

A person's label counts as it stands. For the guessed rows, the estimate starts at the plain count.
Counting guesses pulls every share towards that of the training rows, and expectation-maximisation
(Saerens et al., 2002) undoes this, but it also magnifies noise. So the estimate moves that way only
as far as the rows differ from the validation rows beyond chance, as James and Stein's estimator
does. A random sample then shows what error is left (prediction-powered inference).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gallae.model.held_out_sample import HeldOutSample

# These settings were chosen on the training files of the benchmark's sets. The correction starts
# from the count of guesses, moved this far towards the sum of their probabilities.
_SOFTENING = 0.25
# A class's share is pulled back towards that start. The pull is _START_ROWS over the class's
# validation rows, plus _LEAST_PULL.
_START_ROWS, _LEAST_PULL = 3.0, 0.05
# Texts drift within their classes, which is as uncertain as having only this many rows.
_DRIFT_ROWS = 50
# A shift in the probabilities counts if its square is this many times its variance, on average over
# _ALL_CLASSES or in _ONE_CLASS alone.
_ALL_CLASSES, _ONE_CLASS = 2.5, 7.5
_ROUNDS, _FURTHEST = 30, 2.0
# These weigh four sources of a share's variance: a class that has few labels, drift in the wording,
# labels that weren't chosen at random, and odd rows.
_FEW_LABELS, _DRIFT, _SKEWED, _UNUSUAL = 5.0, 0.3, 1.0, 0.3
# A guess for a training text is nearly always its label.
_LEARNT_DOUBT = 0.1
# A row is odd if the model is less sure of it than of all but this share of the validation rows.
_ODD = 0.2
# The part of an error's variance that all the cells of a table have in common.
_COMMON = 0.7
_ERROR_SCALES, _USUAL_SCALE = 2.0 ** np.arange(-2, 3.1, 0.5), 0.35
_Z = 1.96


class RowAnswers(NamedTuple):
    """What is known of each row. The first three are ``[row, class]``, and the rest mark rows.

    ``probabilities`` come from a fit that never saw the row. ``predicted`` is the model's guess,
    and ``in_sheet`` a person's label, or else the guess that stands in the sheet, or else the
    model's. ``labelled`` rows have a person's label, ``sampled`` ones were also drawn at random,
    ``learnt`` ones are training texts, and ``unfamiliar`` ones are unlike any training text.
    """

    probabilities: np.ndarray
    predicted: np.ndarray
    in_sheet: np.ndarray
    labelled: np.ndarray
    sampled: np.ndarray
    learnt: np.ndarray
    unfamiliar: np.ndarray

    def take(self, rows: np.ndarray) -> "RowAnswers":
        return RowAnswers(*(column[rows] for column in self))

    @property
    def guessed(self) -> np.ndarray:
        return ~(self.labelled | self.learnt)


class ValidationProfile(NamedTuple):
    """How a model answers rows like its validation rows.

    ``support`` counts those rows in each class. ``mean`` and ``variance`` are of their
    probabilities. A model of format 1 has no ``sample``, and its variance isn't known. A model is
    ``skewed`` if its training found that the labelled rows don't represent the blank ones.
    """

    multilabel: bool
    rows: float
    support: np.ndarray
    mean: np.ndarray
    variance: np.ndarray | None = None
    sample: HeldOutSample | None = None
    skewed: bool = False

    @classmethod
    def of(cls, sample: HeldOutSample, classes: int) -> "ValidationProfile":
        """``classes`` may count more than the model has."""
        rows, added = len(sample.truth), (0, classes - len(sample.support))
        if several := sample.truth.ndim == 2:
            support, weights = sample.truth.sum(axis=0), np.ones(rows)
        else:
            support = np.bincount(sample.truth, minlength=len(sample.support))
            weights = sample.support[sample.truth] / support[sample.truth]
        chances = sample.probabilities.astype(np.float64)
        mean = np.average(chances, 0, weights)
        variance = np.average((chances - mean) ** 2, 0, weights)
        support, mean, variance = (np.pad(x, added) for x in (support, mean, variance))
        return cls(several, rows, support, mean, variance, sample)

    def normalised(self, shares: np.ndarray) -> np.ndarray:
        """Shares that add up to 1, if a row has one label."""
        total = np.maximum(shares.sum(axis=-1, keepdims=True), 1e-12)
        return shares if self.multilabel else shares / total


@dataclass(frozen=True, eq=False)
class ShareTable:
    """Numbers of rows, ``[cell, class]``, for cells such as the months.

    ``cells`` holds each row's cell, and ``rows`` each cell's size. ``count`` is the estimate, and
    its 95% interval runs from ``low`` to ``high``. For a rare class, ``high`` lies above the
    ``normal_high`` of the normal approximation. ``unusual`` is the share of a cell's guessed rows
    that are unlike the validation rows, beyond chance. ``training`` runs from 0 to 1, for a cell
    that is of the sheet that the model was trained on.
    """

    cells: np.ndarray
    rows: np.ndarray
    labelled: np.ndarray
    predicted: np.ndarray
    in_sheet: np.ndarray
    count: np.ndarray
    low: np.ndarray
    high: np.ndarray
    normal_high: np.ndarray
    unusual: np.ndarray
    training: np.ndarray

    def shares(self, counts: np.ndarray) -> np.ndarray:
        return counts / np.maximum(self.rows, 1)[:, None]


def cell_sums(values: np.ndarray, cells: np.ndarray, size: int) -> np.ndarray:
    """Add up ``values[row, column]`` by cell."""
    return np.column_stack([np.bincount(cells, column, size) for column in values.T])


def estimate_shares(
    answers: RowAnswers,
    cells: np.ndarray,
    profile: ValidationProfile | None,
    adding: np.ndarray,
    totals: tuple[np.ndarray, np.ndarray] | None = None,
) -> ShareTable:
    """Without a ``profile`` the model was never validated, and the estimate is the plain count.

    ``adding[class, column]`` gives the table's columns: the classes, and then any sums of them.
    ``totals`` holds each cell's place in a coarser table, and that table's ``count``, to which the
    cells then add up.
    """
    size = len(rows := np.bincount(cells))
    labelled = np.bincount(cells[answers.labelled], minlength=size)
    predicted, in_sheet = (cell_sums(x, cells, size) for x in (answers.predicted, answers.in_sheet))
    count, unusual, training = in_sheet, np.zeros(size), np.zeros(size)
    low = high = normal = count @ adding
    if profile is not None:
        guessed = answers.guessed
        settled = cell_sums(answers.in_sheet[~guessed], cells[~guessed], size)
        open_rows = np.bincount(cells[guessed], minlength=size)[:, None]
        shares, centre, error, unusual = _guessed_shares(answers, cells, size, profile, adding)
        count = open_rows * shares
        sums = None if profile.multilabel else open_rows[:, 0]
        if totals is not None:
            count = _raked(count, settled, *totals, keep_sums=sums is not None)
        count = settled + _whole(count, sums)
        unchecked = answers.learnt & ~answers.labelled
        chances = answers.probabilities[unchecked] @ adding
        doubt = _LEARNT_DOUBT * cell_sums(np.abs(chances * (1 - chances)), cells[unchecked], size)
        reach = _Z * np.sqrt((open_rows * error) ** 2 + doubt)
        centre = settled @ adding + open_rows * centre
        least = cell_sums(answers.in_sheet[answers.labelled], cells[answers.labelled], size)
        least = least @ adding
        low = np.clip(np.round(centre - reach), least, count @ adding)
        most = least + (rows - labelled)[:, None]
        normal = np.clip(np.round(centre + reach), count @ adding, most)
        # The rule of three: n labels can all miss a kind of text that makes up 3 / n of the rows.
        unseen = settled @ adding + np.ceil(open_rows * min(3 / profile.rows, 1))
        high = np.clip(unseen, normal, most)
        # A few copies of training texts turn up anywhere, and make no training sheet.
        if 4 * answers.learnt.sum() >= profile.rows:
            training = np.bincount(cells[answers.learnt], minlength=size) / np.maximum(rows, 1)
            training = np.minimum(training / np.median(training[cells[answers.learnt]]), 1)
    columns = (predicted @ adding, in_sheet @ adding, count @ adding, low, high, normal)
    predicted, in_sheet, count, low, high, normal = (x.round().astype(np.int64) for x in columns)
    return ShareTable(
        cells, rows, labelled, predicted, in_sheet, count, low, high, normal, unusual, training
    )


def _guessed_shares(
    answers: RowAnswers,
    cells: np.ndarray,
    size: int,
    profile: ValidationProfile,
    adding: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Among each cell's guessed rows: the shares, their intervals' centres and standard errors."""
    shares, centre, error, soft, doubt = np.zeros((5, size, adding.shape[1]))
    unusual, classes = np.zeros(size), len(adding)
    # Rows of a class that the model lacks hide among the guesses, up to its share of the labels.
    hidden = answers.in_sheet[answers.labelled].sum(axis=0) / max(answers.labelled.sum(), 1)
    hidden *= profile.mean == 0
    guessed = np.flatnonzero(answers.guessed)
    guessed = guessed[np.argsort(cells[guessed], kind="stable")]
    open_rows = np.bincount(cells[guessed], minlength=size)
    for cell, rows in enumerate(np.split(guessed, np.cumsum(open_rows)[:-1])):
        if not len(rows):
            continue
        own = answers.take(rows)
        estimate, likeliest = _corrected(own.probabilities, own.in_sheet.mean(axis=0), profile)
        unusual[cell] = _unusual_share(own, estimate, profile)
        chances = own.probabilities if classes == adding.shape[1] else own.probabilities @ adding
        shares[cell], soft[cell] = estimate @ adding, chances.mean(axis=0)
        doubt[cell] = np.abs(chances * (1 - chances)).mean(axis=0)
        variance = doubt[cell] / len(rows) + doubt[cell] ** 2 * (
            _FEW_LABELS / (profile.support @ adding + 1)
            + _DRIFT * unexplained(chances)
            + _SKEWED * profile.skewed
        )
        spread = np.abs(shares[cell] * (1 - shares[cell]))
        variance += _UNUSUAL * unusual[cell] * spread / (2 if profile.multilabel else classes)
        # The interval also covers the part of the correction that was not made.
        gap = (likeliest - estimate + hidden) @ adding
        centre[cell], error[cell] = shares[cell] + gap / 2, variance**0.5 + np.abs(gap) / 2 / _Z

    if (sampled := answers.sampled).any():
        misses = (answers.in_sheet[sampled] - answers.probabilities[sampled]) @ adding
        drawn = np.bincount(cells[sampled], minlength=size)[:, None]
        measured = soft + cell_sums(misses, cells[sampled], size) / np.maximum(drawn, 1)
        # A small sample may hold no row of a rare class, so its own variance is no safe guide.
        noise = np.maximum(misses.var(axis=0) + 1 / len(misses), doubt)
        both = drawn * open_rows[:, None] / np.maximum(drawn + open_rows[:, None], 1)
        shares, centre, error = _with_sample(shares, centre, error, measured, both / noise)
    return profile.normalised(np.clip(shares[:, :classes], 0, 1)), centre, error, unusual


def _corrected(
    chances: np.ndarray, plain: np.ndarray, profile: ValidationProfile
) -> tuple[np.ndarray, np.ndarray]:
    """The estimate for these rows, and the shares that the whole correction would give."""
    soft = chances.mean(axis=0, dtype=np.float64)
    start = plain + _SOFTENING * (soft - plain)
    pull = _LEAST_PULL + _START_ROWS / (profile.support + 1)
    find = likeliest_mentions if profile.multilabel else likeliest_shares
    likeliest = find(chances, profile.mean, start, pull)
    variance = chances.var(axis=0, dtype=np.float64)
    variance = variance if profile.variance is None else (variance + profile.variance) / 2
    left = unexplained(chances)
    noise = variance * (1 / len(chances) + 1 / profile.rows + left / _DRIFT_ROWS) + 1e-12
    evidence = (soft - profile.mean) ** 2 / noise + 1e-12
    weight = np.maximum(1 - _ALL_CLASSES / evidence.mean(), 1 - _ONE_CLASS / evidence).clip(0)
    # Labels that weren't chosen at random show the wrong confusions, so nothing is corrected.
    estimate = plain if profile.skewed else start + weight * (likeliest - start)
    # Undo the pull, which is strongest on the classes that the probabilities tell apart least.
    unpulled = start + (likeliest - start) * np.minimum(1 + pull / (1.01 - left), _FURTHEST)
    return profile.normalised(estimate), unpulled.clip(0, 1)


def unexplained(chances: np.ndarray) -> np.ndarray:
    """The part of the variance of belonging to a class that the model's probabilities leave."""
    soft, doubt = chances.mean(axis=0), np.abs(chances * (1 - chances)).mean(axis=0)
    return np.minimum(doubt / (np.abs(soft * (1 - soft)) + 1e-12), 1)


def likeliest_shares(
    chances: np.ndarray, usual: np.ndarray, start: np.ndarray, pull: np.ndarray
) -> np.ndarray:
    """The shares under which rows with these probabilities ``[row, class]`` are likeliest.

    The probabilities hold where the shares are ``usual``. For each real row, ``pull`` imagined
    ones have the shares of ``start``.
    """
    ratios, shares = (chances + 1e-9) / (usual + 1e-6).astype(chances.dtype), start
    for _ in range(_ROUNDS):
        found = shares * ((1 / (ratios @ shares.astype(ratios.dtype))) @ ratios) / len(ratios)
        shares = (found + pull * start) / (1 + pull)
        shares /= shares.sum()
    return shares


def likeliest_mentions(
    chances: np.ndarray, usual: np.ndarray, start: np.ndarray, pull: np.ndarray
) -> np.ndarray:
    """As ``likeliest_shares``, where each label is a question of its own."""
    ratios, shares = (chances + 1e-9) / (usual + 1e-6).astype(chances.dtype), start
    against = (1 + 1e-6 - chances) / (1 + 1e-6 - usual)
    for _ in range(_ROUNDS):
        having = ratios * shares
        found = (having / (having + against * (1 - shares))).mean(axis=0)
        shares = (found + pull * start) / (1 + pull)
    return shares


def _unusual_share(answers: RowAnswers, shares: np.ndarray, profile: ValidationProfile) -> float:
    """The validation rows are weighted to the rows' shares, so that a class's rise is usual."""
    odd, usual, variance = answers.unfamiliar, 0.0, 0.0
    if (sample := profile.sample) is not None:
        weights: np.ndarray = np.ones(len(sample.truth))
        if not profile.multilabel:
            weights = (shares / (profile.support + 1))[sample.truth] + 1e-9
        weights /= weights.sum()
        own, held = (
            np.maximum(x, 1 - x).prod(axis=1) if profile.multilabel else x.max(axis=1)
            for x in (answers.probabilities, sample.probabilities.astype(np.float32))
        )
        limit = np.quantile(held, _ODD, weights=weights, method="inverted_cdf")
        # The sample's probabilities are stored to three digits.
        odd, usual, variance = odd | (own < limit - 1e-3), _ODD, float(weights @ weights)
    error = np.sqrt(_ODD * (1 - _ODD) * (variance + 1 / len(odd)))
    return float(max(odd.mean() - usual - error, 0) / (1 - usual))


def _with_sample(
    shares: np.ndarray,
    centre: np.ndarray,
    error: np.ndarray,
    measured: np.ndarray,
    precision: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weigh the model's figures against those ``measured`` with the sample.

    The model's errors are usually smaller than its cautious intervals allow, and with badly chosen
    labels they are larger. So their scale is the one that makes the sample likeliest, and the
    intervals allow for twice that.
    """
    tried = [_updated(shares, scale * error, measured, precision) for scale in _ERROR_SCALES]
    prior = -(np.log2(_ERROR_SCALES / _USUAL_SCALE) ** 2)
    best = int(np.argmax([likelihood for _, _, likelihood in tried] + prior))
    centre, error, _ = _updated(
        centre, max(2 * _ERROR_SCALES[best], 1) * error, measured, precision
    )
    return tried[best][0], centre, error


def _updated(
    prior: np.ndarray, error: np.ndarray, measured: np.ndarray, precision: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """The normal posterior's means and deviations, and the measurements' log likelihood.

    Each class's error is the sum of one that is common to the cells and one of each cell's own.
    """
    common, own, surprise = _COMMON**0.5 * error, (1 - _COMMON) * error**2, measured - prior
    weights = precision / (1 + precision * own)
    known = 1 + (weights * common**2).sum(axis=0)
    shift = (weights * common * surprise).sum(axis=0) / known
    gain = own * weights
    mean = prior + (1 - gain) * common * shift + gain * surprise
    variance = (1 - gain) * own + (1 - gain) ** 2 * common**2 / known
    deviance = (weights * surprise**2 + np.log1p(precision * own)).sum()
    deviance += (np.log(known) - known * shift**2).sum()
    return mean, variance**0.5, -float(deviance) / 2


def _raked(
    count: np.ndarray, settled: np.ndarray, within: np.ndarray, totals: np.ndarray, keep_sums: bool
) -> np.ndarray:
    """Scale the guessed rows' counts to the coarser table's, and to the cells' sizes, in turn."""
    wanted = totals[:, : count.shape[1]] - cell_sums(settled, within, len(totals))
    sizes = count.sum(axis=1, keepdims=True)
    count = count + 1e-6 * (sizes > 0)
    for _ in range(_ROUNDS):
        count *= (wanted / (cell_sums(count, within, len(totals)) + 1e-12))[within]
        if not keep_sums:
            break
        count *= sizes / (count.sum(axis=1, keepdims=True) + 1e-12)
    return count


def _whole(counts: np.ndarray, sums: np.ndarray | None) -> np.ndarray:
    """Whole numbers, which keep each cell's sum, if it has one, by largest remainders."""
    if sums is None:
        return counts.round()
    whole = np.floor(counts)
    ranks = np.argsort(np.argsort(whole - counts, axis=1, kind="stable"), axis=1)
    return whole + (ranks < (sums - whole.sum(axis=1))[:, None])
