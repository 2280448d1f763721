"""A classifier that answers in classes which were renamed, moved, merged or deleted since."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from gallae.classify.decision import SetDecision
from gallae.evaluation.labels import Labels
from gallae.model.batch import TextBatch
from gallae.model.classifier import Classifier, Outcome
from gallae.model.explanation import Explanation
from gallae.model.held_out_sample import HeldOutSample
from gallae.model.scoring import ScoredRows


@dataclass(frozen=True, eq=False, kw_only=True)
class RegroupedClassifier(Classifier):
    """Each class of ``source`` goes ``into`` one of the labels, or is deleted if that is -1.

    It answers, counts and explains, but can't be saved.
    """

    source: Classifier = field(repr=False)
    into: np.ndarray

    def scores(self, batch: TextBatch) -> np.ndarray:
        return _gathered(np.logaddexp, self.source.scores(batch), self.into)

    def answer(self, batch: TextBatch, within: Sequence[Any] = ()) -> Outcome:
        """A text that was taken for a deleted class needs review, however sure the next best is."""
        outcome = super().answer(batch, within)
        if self.into.min() >= 0:
            return outcome
        lost = self.has_deleted(self.source.decision.pick(self.source.scores(batch)))
        return outcome._replace(needs_review=outcome.needs_review | lost)

    def has_deleted(self, given: np.ndarray) -> np.ndarray:
        """Which of these rows, in the old classes, have one that was deleted."""
        return self.source.labels.members(given) @ (self.into < 0) > 0

    def explain(self, batch: TextBatch, number: int | None) -> Explanation:
        """A merged class is explained by the old class that fits the text best."""
        number = int(self.logits(batch)[0].argmax()) if number is None else number
        old = np.where(self.into == number, self.source.scores(batch)[0], -np.inf).argmax()
        return replace(self.source.explain(batch, int(old)), label=self.labels[number])


def regrouped(source: Classifier, labels: Labels, into: np.ndarray) -> Classifier:
    """If each class keeps its number, the result is a plain classifier."""
    if np.array_equal(into, np.arange(len(into))):
        return replace(source, labels=labels)
    parts = {each.name: getattr(source, each.name) for each in fields(Classifier)}
    offsets = _gathered(np.maximum, source.decision.offsets, into)
    if (costs := source.decision.costs) is not None:
        costs = _gathered(np.minimum, _gathered(np.minimum, costs, into).T, into).T
    # The bar for fitting a class is measured against the mean of the old classes.
    decision = replace(source.decision, offsets=offsets, costs=costs, fit_bar=None)
    sample = _sample
    if isinstance(decision, SetDecision):
        themes, sample = labels.themes.parts[0], _sample_of_sets
        apart = (themes[:, None] == themes) & ~np.eye(len(themes), dtype=bool)
        if decision.exclusions is not None:
            apart |= _gathered(np.minimum, _gathered(np.minimum, decision.exclusions, into).T, into)
        thresholds = _gathered(np.maximum, decision.thresholds, into)
        decision = replace(decision, thresholds=thresholds, exclusions=apart)
    parts |= {"labels": labels, "decision": decision, "held_out": None}
    parts["sample"] = source.sample and sample(source.sample, into)
    if source.training.phrases:
        phrases = [Counter[str]() for _ in labels]
        for own in np.flatnonzero(into >= 0).tolist():
            phrases[into[own]].update(source.training.phrases[own])
        parts["training"] = replace(source.training, phrases=list(map(dict, phrases)))
    return RegroupedClassifier(**parts, source=source, into=into)


def regrouped_rows(rows: ScoredRows, now: Classifier) -> ScoredRows:
    """A classifier's scored rows under the labels and the goal that it has ``now``.

    A row that had only deleted classes has no right answer any more, and is left out.
    """
    goal: dict[str, Any] = {
        "options": now.training.options,
        "review_below": now.decision.review_below,
    }
    if not isinstance(now, RegroupedClassifier):
        return replace(rows, labels=now.labels, **goal)
    truth = _gathered(np.maximum, rows.labels.members(rows.truth), now.into)
    kept = np.flatnonzero(truth.any(axis=1) | ~now.has_deleted(rows.truth))
    logits = _gathered(np.logaddexp, rows.outcome.logits[kept], now.into)
    marked = rows.outcome.needs_review | now.has_deleted(rows.outcome.chosen)
    weights = rows.class_weights
    return replace(
        rows,
        texts=[rows.texts[at] for at in kept],
        rows=rows.rows[kept],
        labels=now.labels,
        truth=truth[kept].astype(bool) if now.labels.multilabel else truth[kept].argmax(axis=1),
        outcome=Outcome(logits, *now.decision.choose(logits), marked[kept]),
        folds=None if rows.folds is None else rows.folds[kept],
        columns={name: [cells[at] for at in kept] for name, cells in rows.columns.items()},
        class_weights=None if weights is None else _gathered(np.add, weights, now.into),
        **goal,
    )


def _gathered(join: np.ufunc, values: np.ndarray, into: np.ndarray) -> np.ndarray:
    """The last axis by the new classes, each of which joins its old ones."""
    joined = [join.reduce(values[..., into == own], axis=-1) for own in range(into.max() + 1)]
    return np.stack(joined, axis=-1)


def _sample_of_sets(sample: HeldOutSample, into: np.ndarray) -> HeldOutSample:
    chances, truth = (_gathered(np.maximum, x, into) for x in (sample.probabilities, sample.truth))
    return HeldOutSample(chances, truth, sample.hashes, _gathered(np.add, sample.support, into))


def _sample(sample: HeldOutSample, into: np.ndarray) -> HeldOutSample:
    kept = into[sample.truth] >= 0
    chances = _gathered(np.add, sample.probabilities[kept].astype(np.float32), into) + 1e-7
    return HeldOutSample(
        (chances / chances.sum(axis=1, keepdims=True)).astype(np.float16),
        into[sample.truth[kept]].astype(np.int16),
        sample.hashes[kept],
        _gathered(np.add, sample.support, into),
    )
