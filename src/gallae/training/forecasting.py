"""From held-out answers to the forecast for the blank rows. docs/trust.md gives the method."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from gallae.evaluation.estimates import HeldOutEvidence, ReviewCurve, score_interval
from gallae.evaluation.sampling import SampleWeights
from gallae.evaluation.splits import sample_rows
from gallae.evaluation.two_sample import rank_shift
from gallae.model.classifier import Classifier
from gallae.model.familiarity import text_hashes
from gallae.model.forecast import SAMPLE_ROWS, Basis, Estimate, Forecast, Obstacle
from gallae.model.scoring import ScoredRows
from gallae.runtime.messages import Message
from gallae.runtime.reporter import progress
from gallae.sheets.record import Choice
from gallae.text.packing import join
from gallae.training.dataset import Dataset
from gallae.training.near_copies import near_copies
from gallae.training.representation import (
    BEYOND_DOUBT,
    DOUBTFULLY,
    FEWEST_ROWS,
    MOST_COMPARED,
    PLAINLY,
    Representation,
    represent,
)

_MOST_GUESSED, _MOST_LETTERS = 2000, 400_000
# Without a sample, this share of the blank rows, over the root of the number of labelled rows, may
# be of a class that nobody has thought of, and no test would notice.
_UNNOTICED = 1.3
# Labelled rows that are surer than the rest, and also lean away from them in meaning, by this many
# standard deviations together, have left some kind of row out.
_FLATTERING = 2.0
# Reweighting is off by about this much even with many rows.
_REWEIGHTING_ERROR = 0.02
# From this size a sample is preferred to reweighted rows, however many they are.
_AMPLE = 100
# Held-out answers share their training rows, so their accuracy varies more than a count would.
_SHARED_LUCK = 1.4
# The final model has more rows than any fold's, which may gain it this over the root of the rows.
_LAST_FOLD = {Basis.SAMPLE: 0.0, Basis.LABELLED: 0.25, Basis.REWEIGHTED: 0.5}
# Rows that were labelled since a sample were chosen to complete a model that had seen the sample.
# Held out, the sample does worse than the blank rows, by up to this times the root of their share.
_LATER_ROWS = 0.1
# The final model's log-odds for a sure answer are up to this many times those of a fold's model.
_FINAL_ODDS = 1.1
# In a class of fewer rows, holding one out changes the task.
_SMALLEST_CLASS = 3
# A cautious threshold passes at most this many guesses for each mistake that the goal allows, and
# more if the labelled rows are the harder ones, since those don't flatter the model.
_CAUTIOUS, _CAUTIOUS_IF_HARDER = 0.8, 4.0


class BlankGuesses(NamedTuple):
    """The model's answers for some of the blank rows, taken at random.

    ``backed`` is the chance that each is right on the word of a labelled copy, or 0.
    """

    rows: np.ndarray
    confidence: np.ndarray
    marked: np.ndarray
    backed: np.ndarray


class HeldOutRows(NamedTuple):
    """For each row, how many labelled rows are ``copies`` of it, and how many have its label.

    In a hierarchy, ``top_correct`` says which answers are right at the broadest level.
    """

    rows: np.ndarray
    confidence: np.ndarray
    correct: np.ndarray
    copies: np.ndarray
    class_sizes: np.ndarray
    top_correct: np.ndarray | None = None


def forecast_of(
    classifier: Classifier, dataset: Dataset, validated: ScoredRows, labelling: Representation
) -> Forecast:
    """``classifier`` marks no row for its confidence yet."""
    if not len(dataset.blank):
        if labelling.mostly_groups:
            return Forecast(_cautious(validated.review_curve), obstacle=Obstacle.GROUPS)
        return Forecast(validated.review_curve, obstacle=Obstacle.NO_BLANKS)
    return forecaster_of(classifier, dataset, validated, labelling).forecast()


def forecaster_of(
    classifier: Classifier, dataset: Dataset, validated: ScoredRows, labelling: Representation
) -> "Forecaster":
    """For a data set that has blank rows."""
    progress(Message("Comparing the labelled rows with the blank ones"))
    letters = sum(map(len, dataset.batch.texts)) / len(dataset.batch)
    most = int(np.clip(_MOST_LETTERS / letters, _MOST_GUESSED / 5, _MOST_GUESSED))
    places = dataset.blank[sample_rows(len(dataset.blank), most)]
    batch = dataset.unlabelled.take(places)
    outcome = classifier.answer(batch)

    texts = join([dataset.batch.normalized(), batch.normalized()])
    groups = near_copies(texts, np.append(dataset.hashes, text_hashes(batch.normalized())))
    own, theirs = np.split(groups, [len(dataset.truth)])
    first = np.full(groups.max() + 1, -1)
    first[own[::-1]] = np.arange(len(own))[::-1]
    agreeing = dataset.labels.correct(dataset.truth, dataset.truth[first[own]])
    agreeing = agreeing[first[own] != np.arange(len(own))]
    # Until some labelled copies say otherwise, nine copies in ten are taken to share their label.
    agreement = (agreeing.sum() + 9) / (len(agreeing) + 10)
    matching = dataset.labels.correct(dataset.truth[first[theirs]], outcome.chosen)
    guesses = BlankGuesses(
        dataset.unlabelled_rows[places],
        outcome.confidence,
        outcome.needs_review,
        agreement * (matching & (first[theirs] >= 0)),
    )
    copies = np.zeros(len(labelling.is_blank))
    copies[dataset.rows] = np.bincount(own)[own]
    class_sizes = np.zeros(len(validated.rows))
    rows, classes = dataset.labels.cells(validated.truth)
    np.maximum.at(class_sizes, rows, dataset.counts[classes])
    class_sizes[class_sizes == 0] = np.count_nonzero(class_sizes == 0)
    confidence, correct = validated.outcome.confidence, validated.correct
    held = HeldOutRows(validated.rows, confidence, correct, copies[validated.rows], class_sizes)
    if dataset.labels.levels:
        tops = dataset.labels.level(1)[1]
        held = held._replace(top_correct=tops[validated.truth] == tops[validated.outcome.chosen])
    return Forecaster(labelling, held, guesses)


def representation_of(dataset: Dataset) -> Representation:
    """Which of a data set's labelled rows represent its blank ones."""
    rows = np.append(dataset.rows, dataset.unlabelled_rows).tolist() if len(dataset.blank) else []
    texts = dict(zip(rows, chain(dataset.batch.texts, dataset.unlabelled.texts), strict=False))
    return represent(texts, dataset.rows, dataset.unlabelled_rows[dataset.blank], dataset.record)


def _withheld(labelling: Representation, obstacle: Obstacle, curve: ReviewCurve) -> Forecast:
    blank = int(np.count_nonzero(labelling.is_blank))
    wanted = min(max(SAMPLE_ROWS - int(labelling.sampled.sum()), FEWEST_ROWS), blank)
    wanted = labelling.unanswered if obstacle is Obstacle.UNFINISHED else wanted
    return Forecast(curve, blank, None, obstacle, wanted)


@dataclass(frozen=True, eq=False)
class Forecaster:
    """Finds the rows that speak best for the blank ones, and asks them.

    Which rows those are is left to any ``reference``: the forecaster of a model that learnt from no
    blank row, so that its confidence can tell the labelled rows from the blank ones.
    """

    labelling: Representation
    held: HeldOutRows
    guesses: BlankGuesses
    reference: "Forecaster | None" = None

    @property
    def _judge(self) -> "Forecaster":
        return self.reference or self

    def forecast(self) -> Forecast:
        if found := [(self._estimate(*each), each) for each in self._candidates()]:
            estimate, (basis, evidence, *doubts) = min(found, key=lambda x: x[0].high - x[0].low)
            forecast = Forecast(self._curve(evidence), self._blank, estimate)
            if (correct := self.held.top_correct) is None:
                return forecast
            top = self._estimate(basis, replace(evidence, correct=correct), *doubts)
            return replace(forecast, top_level=max(top, estimate))
        surer = self._judge._surer(self.held.rows, self.guesses.rows)
        # Rows that are far surer than the rest have used up their part of the sheet's sure rows.
        taken = len(self.labelling.labelled) / self._blank if surer > 3 * PLAINLY else 0.0
        curve = self._curve(self._evidence(self.labelling.is_labelled))
        # The threshold that harder rows choose is on the safe side already.
        if self.labelling.mostly_groups or not self._judge._only_harder(self.labelling.is_labelled):
            curve = _cautious(curve, _CAUTIOUS_IF_HARDER if surer < -PLAINLY else _CAUTIOUS, taken)
        return _withheld(self.labelling, self._judge._obstacle, curve)

    def _candidates(self) -> Iterator[tuple[Basis, HeldOutEvidence, float, float]]:
        """The arguments of ``_estimate`` for each set of rows that can speak."""
        labelling, sample = self.labelling, self.labelling.sample
        draws = sample.draws if self._judge._sample_obstacle is None else ()
        sampled = labelling.sampled & bool(draws)
        size, plain = self._count(sampled), self._count(labelling.plain)
        if size >= FEWEST_ROWS:
            evidence = self._weighted(SampleWeights.of(draws, labelling.is_blank))
            unnoticed = sample.untested * _unnoticed(size)
            yield Basis.SAMPLE, evidence, unnoticed, sample.unknown
        # Up to a few times the sample's size, the other rows would bring more doubt than help.
        if size >= _AMPLE and plain < 4 * size:
            return
        if plain >= FEWEST_ROWS and self._judge._plain_alike:
            pool = np.append(labelling.plain, labelling.others)
            draws = [(pool, labelling.plain), *draws]
            evidence = self._weighted(SampleWeights.of(draws, labelling.is_blank))
            share = plain / (plain + size)
            unnoticed, unknown = share * _unnoticed(plain), (1 - share) * sample.unknown
            yield Basis.LABELLED, evidence, unnoticed, unknown
        # Rows that gallae suggested are hard in a way that confidence shows. Others may not be.
        elif size < _AMPLE and self._count(labelling.chosen_by(Choice.SUGGESTION)) > plain:
            typed = sampled | labelling.chosen_by(Choice.FILE, Choice.SUGGESTION)
            if not self._judge._only_harder(typed):
                return
            evidence = self._evidence(typed)
            unnoticed = _unnoticed(self._count(typed))
            yield Basis.REWEIGHTED, evidence, unnoticed, 0.0

    @property
    def _obstacle(self) -> Obstacle:
        labelling = self.labelling
        if self._sample_obstacle is not None:
            return self._sample_obstacle
        if labelling.mostly_groups:
            return Obstacle.GROUPS
        if self._count(labelling.plain) >= FEWEST_ROWS:
            return Obstacle.UNLIKE
        chosen = self._count(labelling.is_labelled & ~labelling.sampled) >= FEWEST_ROWS
        return Obstacle.CHOSEN if chosen else Obstacle.FEW_LABELS

    @cached_property
    def _sample_obstacle(self) -> Obstacle | None:
        labelling = self.labelling
        if labelling.sample.obstacle is not None or self._count(labelling.sampled) < FEWEST_ROWS:
            return labelling.sample.obstacle
        surer = self._surer(np.flatnonzero(labelling.sampled), labelling.like_sample)
        if labelling.unanswered >= FEWEST_ROWS:
            return Obstacle.UNFINISHED if surer > PLAINLY else None
        return Obstacle.NOT_RANDOM if surer > BEYOND_DOUBT else None

    @property
    def _plain_alike(self) -> bool:
        labelling = self.labelling
        surer = self._surer(labelling.plain, labelling.others)
        if surer >= DOUBTFULLY or self.held.class_sizes.max() < _SMALLEST_CLASS:
            return False
        # The final model is surer than those of the folds, which makes held-out rows look hard.
        final = replace(self, held=self.held._replace(confidence=_sharpened(self.held.confidence)))
        if final._surer(labelling.plain, labelling.others) <= -PLAINLY:
            return False
        return (
            labelling.plain_alike
            and surer + labelling.plain_difference.meaning < _FLATTERING * 2**0.5
        )

    def _only_harder(self, rows: np.ndarray) -> bool:
        """Whether these rows are harder than the blank ones, yet typical where the model is sure.

        Rows that were found by their words are sure and alike, and flatter every confidence.
        """
        if self._surer(np.flatnonzero(rows), np.flatnonzero(self.labelling.is_blank)) > -DOUBTFULLY:
            return False
        held, guesses = self.held, self.guesses
        if np.median(held.class_sizes) < _SMALLEST_CLASS:
            return False
        middle = np.median(guesses.confidence)
        sure = held.rows[rows[held.rows] & (held.confidence >= middle)]
        if self._count(sure) < FEWEST_ROWS:
            return False
        return not self.labelling.differ(sure, guesses.rows[guesses.confidence >= middle])

    def _surer(self, rows: np.ndarray, others: np.ndarray) -> float:
        """How much surer the answers are at some positions than at others, in deviations."""
        held, guesses = self.held, self.guesses
        # Labelled rows are thinned as the blank ones were, and a text's copies count once.
        luck = np.random.default_rng(0).random(len(held.rows)) * held.copies
        first = held.confidence[np.isin(held.rows, rows) & (luck < 1)]
        thinned = np.isin(held.rows, others) & (luck < len(guesses.rows) / self._blank)
        new = np.isin(guesses.rows, others) & (guesses.backed == 0)
        second = np.append(held.confidence[thinned], guesses.confidence[new])
        return rank_shift(first[sample_rows(len(first), MOST_COMPARED[0])], second)

    @cached_property
    def _blank(self) -> int:
        return int(np.count_nonzero(self.labelling.is_blank))

    def _count(self, rows: np.ndarray) -> float:
        """How many different texts are scored among these positions, or where this is true."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return float(np.sum(1 / self.held.copies[np.isin(self.held.rows, rows)]))

    def _evidence(self, rows: np.ndarray) -> HeldOutEvidence:
        held = self.held
        counts = rows[held.rows] / held.copies
        return HeldOutEvidence(held.confidence, held.correct, counts, np.zeros(len(counts)))

    def _weighted(self, sample: SampleWeights) -> HeldOutEvidence:
        # A group's name is no true label, so its row can't say how the blank rows have changed.
        whole = sample.weights * ~self.labelling.grouped / max(np.count_nonzero(sample.covered), 1)
        weights = whole[self.held.rows] / self.held.copies
        # The rows that were held out stand in for those that weren't.
        for sign in (1, -1):
            if (side := sign * weights > 0).any():
                weights[side] *= whole[sign * whole > 0].sum() / weights[side].sum()
        return replace(self._evidence(sample.drawn), weights=weights)

    def _chances(self, evidence: HeldOutEvidence) -> np.ndarray:
        return np.maximum(evidence.chances(self.guesses.confidence), self.guesses.backed)

    def _curve(self, evidence: HeldOutEvidence) -> ReviewCurve:
        guesses = self.guesses
        return ReviewCurve.of(evidence, guesses.confidence, self._chances(evidence), guesses.marked)

    def _estimate(
        self, basis: Basis, evidence: HeldOutEvidence, unnoticed: float, unknown: float
    ) -> Estimate:
        """An ``unnoticed`` share of the guesses may be wrong, and an ``unknown`` one anything."""
        chances, rows = self._chances(evidence), float(evidence.counts.sum())
        accuracy, variance = evidence.accuracy(self.guesses.confidence, chances)
        # The blank rows have luck of their own, and only some of them were answered.
        variance += np.mean(chances * (1 - chances)) / self._blank
        variance += chances.var() * (1 / len(chances) - 1 / self._blank)
        if basis is Basis.REWEIGHTED:
            variance += _REWEIGHTING_ERROR**2
        worth = max(accuracy * (1 - accuracy), 0.5 / rows) / max(variance, 1e-12)
        # What the confidences gain in precision is spent first on the luck that the folds share.
        since = -float(evidence.weights.clip(max=0).sum())
        worth = max(worth / _SHARED_LUCK, min(worth, 0.9 * rows) / (1 + since))
        low, high = score_interval(accuracy, min(worth, rows, self._blank))
        gain = _LAST_FOLD[basis] / rows**0.5 + _LATER_ROWS * min(since, 1) ** 0.5
        high = min(high + gain * min(4 * (1 - accuracy), 1), 1.0)
        low, high = low * (1 - unnoticed) * (1 - unknown), high + unknown * (1 - high)
        return Estimate(accuracy, low, high, basis.value, int(np.count_nonzero(evidence.counts)))


def _sharpened(confidence: np.ndarray) -> np.ndarray:
    right, wrong = confidence**_FINAL_ODDS, np.abs(1 - confidence) ** _FINAL_ODDS
    return np.maximum(confidence, right / (right + wrong))


def _unnoticed(rows: float) -> float:
    return _UNNOTICED / min(rows, MOST_COMPARED[0]) ** 0.5


def _cautious(curve: ReviewCurve, allowance: float = _CAUTIOUS, taken: float = 0.0) -> ReviewCurve:
    """The curve, on which only the surest few guesses pass, however good the others look."""
    most = 1 - (np.array(curve.shares) + taken) / (1 + taken) / allowance
    return curve._replace(accuracies=np.minimum(curve.accuracies, most).round(6).tolist())
