"""Shares period by period, changes that chance can't explain, and drift from the training data."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gallae.evaluation.labels import Labels
from gallae.exploration.periods import Periods
from gallae.exploration.shares import (
    KnownConfusions,
    ShareEstimate,
    beyond_chance,
    estimate_shares,
)
from gallae.model.held_out_sample import HeldOutSample
from gallae.runtime.messages import Message
from gallae.runtime.reporter import progress

COLUMNS = ("period", "label", "rows", "predicted", "count", "share", "low", "high")

# A text is odd if it falls in the lowest tenth of the validation rows. A period has drifted if
# this share of its texts are odd, and that is this many standard errors above a tenth.
_ODD, _DRIFTED, _CLEARLY = 0.1, 0.22, 3.0
_ROUNDING = 1e-3
# Changes among fewer rows are not tested, since the test takes its errors to be normal.
_FEWEST_ROWS = 20


class Trend(list[dict[str, Any]]):
    """A row for each period and label, with the keys of ``COLUMNS``.

    ``rows`` is the period's size, and ``predicted`` the plain count of predictions. ``count`` and
    ``share`` are corrected, and the share's 95% interval runs from ``low`` to ``high``.
    ``changes`` lists the rises and falls beyond chance, and ``drifted`` the periods whose texts
    are unlike the training data.
    """

    every: str
    periods: list[str]
    labels: list[Any]
    changes: list[dict[str, Any]]
    drifted: list[str]

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "rows": list(self)}

    def grid(self, key: str) -> list[list[Any]]:
        """One of the columns as ``[period][label]``."""
        width = len(self.labels)
        return [[row[key] for row in self[at : at + width]] for at in range(0, len(self), width)]

    def leading(self, most: int) -> list[int]:
        """The numbers of the labels to show first: the largest, but those that changed before."""
        totals = np.sum(self.grid("count"), axis=0)
        changed = list(dict.fromkeys(self.labels.index(x["label"]) for x in self.changes))
        largest = np.argsort(-totals, kind="stable").tolist()
        shown = list(dict.fromkeys(changed[: most // 2] + largest))[:most]
        return sorted(shown, key=largest.index)


class RowAnswers(NamedTuple):
    """What a model makes of each row. ``seen`` marks the rows that it was trained on."""

    probabilities: np.ndarray
    chosen: np.ndarray
    familiar: np.ndarray
    seen: np.ndarray

    def take(self, rows: np.ndarray) -> "RowAnswers":
        return RowAnswers(*(column[rows] for column in self))


class Yardstick(NamedTuple):
    """What a model knows of itself. With no ``support``, it was never validated.

    ``usual_familiar`` is the median share of familiar letters in texts like its own.
    """

    labels: Labels
    support: np.ndarray | None
    validated_rows: int
    sample: HeldOutSample | None
    usual_familiar: float


class Drift(NamedTuple):
    """The share of texts that are odd beyond the usual, and whether that is ``clear`` drift."""

    strangers: float = 0.0
    clear: bool = False


def follow(answers: RowAnswers, periods: Periods, yardstick: Yardstick) -> Trend:
    labels, trend = yardstick.labels, Trend()
    trend.every, trend.periods, trend.labels = periods.unit, periods.names, list(labels)
    trend.changes, trend.drifted = [], []
    estimates, sizes = [], []
    for number, name in enumerate(periods.names):
        progress(Message("Estimating the shares"), number / len(periods.names))
        own = answers.take(np.flatnonzero(periods.numbers == number))
        rows, predicted = len(own.chosen), labels.counts(own.chosen)
        estimate = _estimate(own, yardstick)
        drift = _drift(own.take(np.flatnonzero(~own.seen)), estimate.shares, yardstick)
        low, high = estimate.interval(rows, drift.strangers * np.mean(~own.seen))
        counts = _whole(estimate.shares * rows, labels.multilabel)
        columns = [x.tolist() for x in (predicted, counts, estimate.shares, low, high)]
        if yardstick.support is None:
            columns[3:] = [[None] * len(labels)] * 2
        for label, *cells in zip(labels, *columns, strict=True):
            trend.append(dict(zip(COLUMNS, [name, label, rows, *cells], strict=True)))
        if drift.clear:
            trend.drifted.append(name)
        estimates.append(estimate)
        sizes.append(rows)
    trend.changes = list(_changes(trend, estimates, np.array(sizes)))
    return trend


def change_message(change: dict[str, Any], label: str) -> Message:
    """One of ``Trend.changes`` in words."""
    values = change | {"label": label}
    if change["direction"] == "rose":
        return Message(
            "{label} rose from {before:.1%} in {since} to {after:.1%} in {period}.", **values
        )
    return Message(
        "{label} fell from {before:.1%} in {since} to {after:.1%} in {period}.", **values
    )


def drift_message(periods: str) -> Message:
    return Message(
        "The texts of {periods} have drifted from the training data, so their shares may be "
        "wrong. Look for new kinds of text with gallae discover --model, and label some.",
        periods=periods,
    )


def _estimate(answers: RowAnswers, yardstick: Yardstick) -> ShareEstimate:
    rows = len(answers.chosen)
    if yardstick.support is None:
        shares = yardstick.labels.counts(answers.chosen) / rows
        steadied = (shares * rows + 1) / (rows + 2)
        return ShareEstimate(shares, np.zeros_like(shares), steadied * (1 - steadied) / rows)
    # The validation rows' confusions are not those of rows that the model has learnt.
    parts = [
        (own.mean(), _corrected(answers.probabilities[own], yardstick, sample))
        for own, sample in ((~answers.seen, yardstick.sample), (answers.seen, None))
        if own.any()
    ]
    return ShareEstimate(
        np.sum([weight * part.shares for weight, part in parts], axis=0),
        np.sum([weight**2 * part.variance for weight, part in parts], axis=0),
        np.sum([weight**2 * part.chance for weight, part in parts], axis=0),
    )


def _corrected(
    probabilities: np.ndarray, yardstick: Yardstick, sample: HeldOutSample | None
) -> ShareEstimate:
    support = yardstick.support
    assert support is not None
    probabilities = probabilities.astype(np.float64)
    if not yardstick.labels.multilabel:
        kept = (sample.probabilities, sample.truth) if sample else ()
        return estimate_shares(probabilities, KnownConfusions(support, *kept))
    each = []
    for label, having in enumerate(support):
        counts = np.array([max(yardstick.validated_rows - having, 0), having])
        kept = (_pairs(sample.probabilities[:, label]), sample.truth[:, label]) if sample else ()
        known = KnownConfusions(counts, *kept)
        each.append(estimate_shares(_pairs(probabilities[:, label]), known))
    return ShareEstimate(*np.array(each)[:, :, 1].T)


def _pairs(chances: np.ndarray) -> np.ndarray:
    return np.column_stack([1 - chances, chances])


def _whole(counts: np.ndarray, multilabel: bool) -> np.ndarray:
    """Whole numbers. Where a row has one label they keep their sum, by largest remainders."""
    if multilabel:
        return counts.round().astype(np.int64)
    whole = counts.astype(np.int64)
    whole[np.argsort(whole - counts, kind="stable")[: round(counts.sum()) - whole.sum()]] += 1
    return whole


def _changes(
    trend: Trend, estimates: list[ShareEstimate], sizes: np.ndarray
) -> Iterator[dict[str, Any]]:
    """Each period against the one before, and a steady slope over them all. The latest first."""
    tested = np.flatnonzero(sizes >= _FEWEST_ROWS)
    if len(tested) < 2:
        return
    shares, _, chance = (np.array(column)[tested] for column in zip(*estimates, strict=True))
    sizes = sizes[tested]
    steps = np.diff(shares, axis=0) / np.sqrt(chance[1:] + chance[:-1])
    spans = [(place - 1, place) for place in range(1, len(tested))]
    if len(tested) > 2:
        factors = sizes * (tested - np.average(tested, weights=sizes))
        slope = factors @ shares / np.sqrt(factors**2 @ chance)
        # A slope is reported by its ends, so they have to agree with it.
        slope *= np.sign(slope) == np.sign(shares[-1] - shares[0])
        steps, spans = np.vstack([slope, steps]), [(0, len(tested) - 1), *spans]
    found = beyond_chance(steps)
    if len(tested) > 2:
        # A jump that is already named needs no second mention as a slope.
        found[0] &= ~(found[1:] & (np.sign(steps[1:]) == np.sign(steps[0]))).any(axis=0)
    ranked = sorted(np.argwhere(found).tolist(), key=lambda x: (-spans[x[0]][1], -abs(steps[*x])))
    for step, label in ranked:
        start, end = spans[step]
        yield {
            "label": trend.labels[label],
            "direction": "rose" if steps[step, label] > 0 else "fell",
            "since": trend.periods[tested[start]],
            "period": trend.periods[tested[end]],
            "before": float(shares[start, label]),
            "after": float(shares[end, label]),
        }


def _drift(answers: RowAnswers, shares: np.ndarray, yardstick: Yardstick) -> Drift:
    """How many more texts than usual have strange letters, or leave the model unsure.

    The validation rows are first weighted to the period's shares, so that a rise of one class is
    no drift.
    """
    rows, sample, labels = len(answers.chosen), yardstick.sample, yardstick.labels
    if not rows:
        return Drift()
    if sample is None:
        # About half of the texts like the model's own lie below their median.
        odd = float(np.mean(answers.familiar < 0.9 * yardstick.usual_familiar))
        return _excess(odd - 0.5, 0.5 / rows**0.5, 0.1)
    weights = np.ones(len(sample.truth))
    if not labels.multilabel:
        weights = (shares / (labels.counts(sample.truth) + 1))[sample.truth] + 1e-9
    drifts = [Drift()]
    for own, usual in (
        (answers.familiar, sample.familiar),
        (_sureness(answers.probabilities, labels), _sureness(sample.probabilities, labels)),
    ):
        if not (known := np.isfinite(usual)).any():
            continue
        parts = weights[known] / weights[known].sum()
        error = np.sqrt(_ODD * (1 - _ODD) * (1 / rows + parts @ parts))
        limit = np.quantile(usual[known], _ODD, weights=parts, method="inverted_cdf")
        odd = float(np.mean(own < limit - _ROUNDING)) - 1 / rows
        drifts.append(_excess(odd - _ODD, float(error), _DRIFTED - _ODD))
    return max(drifts, key=lambda drift: (drift.clear, drift.strangers))


def _excess(excess: float, error: float, least: float) -> Drift:
    """An excess of odd texts, less the part that its standard error explains."""
    strangers = (excess**2 - error**2) ** 0.5 if excess > error else 0.0
    return Drift(strangers, bool(excess > max(least, _CLEARLY * error)))


def _sureness(probabilities: np.ndarray, labels: Labels) -> np.ndarray:
    if labels.multilabel:
        return np.maximum(probabilities, 1 - probabilities).prod(axis=1)
    return probabilities.max(axis=1)
