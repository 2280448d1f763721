"""From held-out scores to calibrated logits, and from those to a decision rule."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gallae.classify.blend import Blend, class_corrections, fit_blend
from gallae.classify.decision import Decision, SetDecision
from gallae.classify.shared_blend import fit_shared_blend
from gallae.evaluation.bootstrap import ratio
from gallae.evaluation.labels import Labels
from gallae.evaluation.metrics import cost_matrix, plain_macro_f1, scale_of
from gallae.evaluation.splits import sample_rows
from gallae.evaluation.thresholds import (
    UNREACHABLE,
    balanced_thresholds,
    positive_threshold,
)
from gallae.model.rules import UserRules
from gallae.model.scorers import Scorer
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, listed
from gallae.training.options import Options

# Before any row is seen, the learners share this weight equally, in standard deviations.
_PRIOR_WEIGHT = 2.0
_WEIGHT_STIFFNESS = 4.0
_BIAS_STIFFNESS = 4.0
_LOG_ODDS_STIFFNESS = 3.0
# On a handful of rows, held-out scores can point the wrong way by chance. The blend keeps this
# fraction of its prior weight, or it would ignore the text altogether.
_FLOOR = 0.2
# Holds each class's own weights near the shared ones. With more labels, they gain nothing.
_CLASS_STIFFNESS, _MOST_CORRECTED = 100.0, 20
_TIE = 1e-6
# The factors by which logits may be tempered, and the spread of their logs before any row is seen.
_SCALES, _SCALE_SPREAD = np.exp(np.linspace(-1.8, 0.6, 25)), 0.4
_WRONG_PARENT = 0.5
# Weighing costs takes a product for every pair of labels, in every row.
_MOST_COSTED = 500
# How far the decision may lean towards rare classes, as powers of their inverse frequency.
_LEANS = (0.0, 0.15, 0.3, 0.45, 0.6)


class Blended(NamedTuple):
    """The learners as one classifier, and ``learners``, which compares them."""

    scorers: list[Scorer]
    bias: np.ndarray
    decision: Decision
    learners: list[dict[str, Any]]


class BlendWeights(NamedTuple):
    """``weights[learner, label]`` and ``bias[label]``."""

    weights: np.ndarray
    bias: np.ndarray

    def apply(self, scores: np.ndarray) -> np.ndarray:
        return np.einsum("rlc,lc->rc", scores, self.weights.astype(np.float32)) + self.bias


class Calibrator:
    """Fits blends on any of the rows of ``scores[row, learner, label]``.

    ``scale_only`` fits one temperature and no bias, so that the largest score stays the largest.
    A learner whose ``trust`` is NaN gives log odds: its weight starts at 0 and is hardly held.
    """

    def __init__(
        self,
        scores: np.ndarray,
        truth: np.ndarray,
        labels: Labels,
        scale_only: bool = False,
        trust: np.ndarray | None = None,
    ) -> None:
        self.scores, self.labels = np.require(scores, np.float32, ["C", "W"]), labels
        self.scale_only = scale_only
        self.trust = np.ones(scores.shape[1]) if trust is None else trust
        self._truth = truth
        self._start: Blend | None = None

    def fit(self, rows: np.ndarray) -> BlendWeights:
        """A row counts as often as it is listed."""
        if self.labels.multilabel:
            return BlendWeights(*fit_shared_blend(self.scores, self._truth, rows, self.trust))
        blend = self._fit(rows)
        return BlendWeights(np.repeat(blend.weights[:, None], len(self.labels), 1), blend.bias)

    def by_class(self, blend: BlendWeights, rows: np.ndarray, free: np.ndarray) -> BlendWeights:
        """Let each class weigh the ``free`` learners in its own way.

        A text's last letters may be what tells a question, and its words what tells a complaint.
        """
        size = len(self.labels)
        if self.scale_only or not self.labels.many_exclusive or size > _MOST_CORRECTED:
            return blend
        rows = rows[sample_rows(len(rows), 400_000 // size)]
        scores = self.scores[rows]
        logits, centre = blend.apply(scores), scores.mean(axis=0)
        scores -= centre
        spread = np.sqrt(np.einsum("rlc,rlc->l", scores, scores) / (len(rows) * size))
        factors = (free / np.maximum(spread, 0.01)).astype(np.float32)[:, None]
        scores = np.hstack([scores * factors, np.ones((len(rows), 1, size), np.float32)])
        found = class_corrections(scores, self._truth[rows], logits, _CLASS_STIFFNESS)
        weights = found[:-1] * factors
        return BlendWeights(
            blend.weights + weights, blend.bias + found[-1] - (weights * centre).sum(axis=0)
        )

    def _fit(self, rows: np.ndarray) -> Blend:
        scores, targets, scale_only = self.scores, self._truth, self.scale_only
        _, learners, labels = scores.shape
        sample = scores[rows[sample_rows(len(rows), min(200_000 // labels, 4_000))]]
        spread = np.sqrt(sample.var(axis=2).mean(axis=0, dtype=np.float64)) if len(rows) else 1.0
        spread = np.maximum(spread, np.full(learners, 0.01))
        raw, trust = ~np.isnan(self.trust), np.nan_to_num(self.trust)
        springs = np.where(raw, _WEIGHT_STIFFNESS * raw.sum() * spread**2, _LOG_ODDS_STIFFNESS)
        prior = Blend(_PRIOR_WEIGHT * trust / trust.sum() / spread, np.zeros(labels))
        biases = 1e12 if scale_only else _BIAS_STIFFNESS if labels > 2 else 0.5
        stiffness = Blend(springs, np.full(labels, biases))
        weights, bias = fit_blend(scores, targets, rows, prior, stiffness, self._start)
        self._start = self._start or Blend(weights, bias)
        if not scale_only:
            weights = weights + prior.weights * max(
                _FLOOR - weights @ (raw * spread) / _PRIOR_WEIGHT, 0
            )
            return Blend(weights, bias)
        return Blend(np.maximum(weights, 0.01 * prior.weights), np.zeros(labels))


def calibrating_scale(logits: np.ndarray, truth: np.ndarray, labels: Labels) -> float:
    """The factor for the logits under which these rows' answers are as often right as sure.

    Only the answer is judged, so a row of a class that no fit has met counts as one mistake.
    """
    rows = sample_rows(len(logits), 100_000 // len(labels))
    logits, truth = logits[rows], truth[rows]
    chosen = labels.plain_choice(logits)
    right = chosen == truth

    def loss(scale: float) -> float:
        sure = labels.chances_of(chosen, labels.probabilities(scale * logits))
        surprise = -np.log(np.where(right, sure, 1 - sure).clip(1e-4)).sum()
        return float(surprise + (np.log(scale) / _SCALE_SPREAD) ** 2 / 2)

    return min(_SCALES.tolist(), key=loss)


def check_named_labels(options: Options, labels: Labels) -> None:
    """Refuse, before the long work, options that name a label which isn't there."""
    positive_number(options, labels)
    UserRules(options.rules, labels)
    if (options.costs or options.order) and labels.multilabel:
        raise GallaeValueError(
            Message("--costs and --order are for one label a row, and these rows have several.")
        )
    if options.costs:
        cost_matrix(labels, options.costs)
    if options.order and scale_of(labels, options.order) is None:
        raise GallaeValueError(
            Message(
                "--order must list every label, the lowest first. The labels are {names}.",
                names=listed(list(map(str, labels))),
            )
        )


def positive_number(options: Options, labels: Labels) -> int | None:
    if options.positive is None:
        return None
    if (number := labels.find(options.positive)) is None:
        raise GallaeValueError(
            Message(
                "The positive label {positive!r} is not in the data. Its labels are {names}.",
                positive=options.positive,
                names=listed(list(map(str, labels))),
            )
        )
    return number


def fit_decision(
    logits: np.ndarray,
    truth: np.ndarray,
    labels: Labels,
    options: Options,
    offsets: np.ndarray | None,
    *,
    strict: bool = True,
) -> Decision:
    """Without ``offsets``, the rule leans. Unless ``strict``, an unmet demand passes no row."""
    positive, threshold = positive_number(options, labels), options.threshold
    if positive is not None and threshold is None:
        wanted, chances = labels.has(truth, positive), labels.probabilities(logits)[:, positive]
        try:
            threshold = positive_threshold(wanted, chances, **options.demands).threshold
        except GallaeValueError:
            if strict:
                raise
            threshold = UNREACHABLE
    rule = Decision(np.zeros(len(labels)), min_confidence=options.min_confidence or 0.0)
    if options.costs:
        # Among labels that cost the same, the likeliest wins.
        costs = cost_matrix(labels, options.costs) + _TIE * (1 - np.eye(len(labels)))
        return replace(rule, costs=costs.astype(np.float32))
    if not labels.multilabel:
        offsets = lean(logits, truth, labels) if offsets is None else offsets
        threshold = 0.5 if threshold is None else threshold
        return replace(
            rule,
            offsets=offsets,
            positive=positive,
            threshold=threshold,
            costs=_level_costs(labels),
        )
    thresholds = balanced_thresholds(truth, labels.probabilities(logits))
    if positive is not None:
        thresholds[positive] = threshold
    # Filling an empty row with its best label could break the positive label's threshold.
    filled = positive is None and bool(truth.any(axis=1).all())
    apart = labels.themes.exclusions(truth)
    return SetDecision(
        rule.offsets,
        positive,
        min_confidence=rule.min_confidence,
        thresholds=thresholds,
        at_least_one=filled,
        exclusions=apart if apart.any() else None,
    )


def _level_costs(labels: Labels) -> np.ndarray | None:
    """In a hierarchy, a wrong leaf costs 1, and each wrong level above it somewhat more."""
    if not labels.levels or len(labels) > _MOST_COSTED:
        return None
    costs = 1 - np.eye(len(labels))
    for depth in range(1, len(labels.levels)):
        parents = labels.level(depth)[1]
        costs += _WRONG_PARENT * (parents[:, None] != parents)
    return costs.astype(np.float32)


def lean(logits: np.ndarray, truth: np.ndarray, labels: Labels) -> np.ndarray:
    """The offsets with the best macro-F1 that the probabilities expect.

    The expected score is far steadier than the counted one when a class has few rows.
    """
    rarity = -np.log((labels.counts(truth) + 1) / (len(truth) / len(labels) + 1))
    logits = logits[sample_rows(len(logits), 500_000 // len(labels))]
    chances = labels.probabilities(logits)
    support = chances.sum(axis=0)

    def expected_f1(power: float) -> float:
        chosen = (logits + power * rarity).argmax(axis=1)
        hits = labels.counts(chosen, chances[np.arange(len(chosen)), chosen])
        return float(ratio(2 * hits, support + labels.counts(chosen)).mean())

    return max(_LEANS, key=expected_f1) * rarity


def resampled(rows: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """As many rows again, in which each is listed about in proportion to its weight."""
    if weights is None:
        return rows
    rows = np.random.default_rng(0).permutation(rows)
    ends = np.rint(np.cumsum(weights[rows]) * len(rows) / weights[rows].sum()).astype(np.int64)
    return np.sort(np.repeat(rows, np.diff(ends, prepend=0)))


def compare_learners(
    names: list[str], scores: np.ndarray, truth: np.ndarray, labels: Labels, blend: BlendWeights
) -> list[dict[str, Any]]:
    """Each learner's held-out macro-F1 by its own plain decision, and its share of the blend."""
    sample = scores[sample_rows(len(scores), 200_000 // len(labels))]
    pulls = (sample * blend.weights).std(axis=0).mean(axis=1)
    return [
        {
            "name": name,
            "macro_f1": plain_macro_f1(truth, labels.plain_choice(scores[:, number]), labels),
            "share": float(ratio(pulls[number], pulls.sum())),
        }
        for number, name in enumerate(names)
    ]
