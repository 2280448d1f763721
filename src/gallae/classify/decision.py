"""From calibrated logits to probabilities, labels, confidence and the need for review."""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gallae.runtime.kernels import compiled_form, kernel

# A text fits no class if it fits worse than all but this share of the held-out rows did,
# unless the model is this sure of it all the same.
_WEAKEST_SHARE, _SURE = 0.04, 0.9
# Familiar letters count this much beside the lead, each measured by its spread. Texts that follow
# a template hardly differ in them, and small differences must not be blown up.
_FAMILIAR_WEIGHT, _LEAST_SPREAD = 0.35, 0.1
# A class with this share of the rows is the one for whatever fits no other, as "not spam" is.
_CATCH_ALL_SHARE = 0.8
# A row whose every label is this unlikely gets none, even if each row should have one.
_NEGLIGIBLE = 1e-9
# The calls to NumPy that ``_judge`` spares take as long as this many logits do in a plain form.
_CALL_COST = 300


def probabilities_of(logits: np.ndarray) -> np.ndarray:
    """For classes that exclude each other."""
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    powers /= powers.sum(axis=1, keepdims=True)
    return powers


def reported_probabilities(logits: np.ndarray) -> np.ndarray:
    """The same in the bits that ``_judge`` gives. NumPy's own exponential may round otherwise."""
    chances = np.empty(logits.shape)
    _softmax(np.ascontiguousarray(logits, np.float64), chances)
    return chances


def _plain_softmax(logits: np.ndarray, chances: np.ndarray) -> None:
    gaps = logits - logits.max(axis=1, keepdims=True)
    chances.ravel()[:] = list(map(math.exp, gaps.ravel().tolist()))
    chances /= chances.cumsum(axis=1)[:, -1:]


@kernel(pace=1e-7, plain=_plain_softmax)
def _softmax(logits: np.ndarray, chances: np.ndarray) -> None:
    for row in range(len(logits)):
        top, total = -math.inf, 0.0
        for logit in logits[row]:
            top = max(top, logit)
        for label in range(logits.shape[1]):
            chances[row, label] = math.exp(logits[row, label] - top)
            total += chances[row, label]
        for label in range(logits.shape[1]):
            chances[row, label] /= total


@kernel(pace=1e-7)
def _judge(
    logits: np.ndarray,
    offsets: np.ndarray,
    familiar: np.ndarray,
    floor: float,
    least: float,
    weight: float,
    chosen: np.ndarray,
    confidence: np.ndarray,
    doubtful: np.ndarray,
) -> None:
    chances = np.empty((1, len(offsets)))
    for row in range(len(logits)):
        own, best, top, total = logits[row], 0, -math.inf, 0.0
        for label in range(len(own)):
            if own[label] + offsets[label] > own[best] + offsets[best]:
                best = label
            top, total = max(top, own[label]), total + own[label]
        _softmax(logits[row : row + 1], chances)
        chosen[row], confidence[row] = best, chances[0, best]
        unfit = top - total / len(own) + weight * familiar[row] < least
        doubtful[row] |= confidence[row] < floor or (unfit and confidence[row] < _SURE)


def separate_probabilities(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


class FitBar(NamedTuple):
    """A text's fit is its lead, plus ``weight`` times its share of familiar letters.

    It fits no class if that is under ``least``.
    """

    least: float
    weight: float

    @classmethod
    def learn(cls, leads: np.ndarray, familiar: np.ndarray, members: np.ndarray) -> "FitBar | None":
        """From held-out rows, with ``members[row, label]``.

        There is no bar if a text that fits no class has an answer of its own: no label at all, or
        a catch-all class.
        """
        labelled = len(members) and members.any(axis=1).all()
        if not labelled or members.mean(axis=0).max() >= _CATCH_ALL_SHARE:
            return None
        spread = float(familiar.std())
        weight = _FAMILIAR_WEIGHT * float(leads.std()) / max(spread, _LEAST_SPREAD) * (spread > 0)
        return cls(float(np.quantile(leads + weight * familiar, _WEAKEST_SHARE)), weight)


@dataclass(frozen=True, eq=False)
class Decision:
    """Which label to pick. It never changes a probability.

    ``offsets`` are added to the logits, and the largest wins. A ``positive`` class instead wins
    exactly when its probability reaches ``threshold``. With ``costs[true, chosen]``, the label of
    the least expected cost wins.

    A row needs review if its confidence is below ``review_below``, which a goal of accuracy chose,
    or below the user's own ``min_confidence``. So does one under the ``fit_bar``.
    """

    offsets: np.ndarray
    positive: int | None = None
    threshold: float = 0.5
    review_below: float = 0.0
    costs: np.ndarray | None = None
    min_confidence: float = 0.0
    fit_bar: FitBar | None = None

    def pick(self, logits: np.ndarray) -> np.ndarray:
        """Each row's labels, as ``Labels`` encodes them."""
        shifted = logits + self._offset_row
        if self.costs is not None:
            shifted = -reported_probabilities(shifted) @ self.costs
        if self.positive is not None:
            passes = reported_probabilities(logits)[:, self.positive] >= self.threshold
            shifted[:, self.positive] = np.where(passes, np.inf, -np.inf)
        return shifted.argmax(1)

    @cached_property
    def _offset_row(self) -> np.ndarray:
        """NumPy adds arrays of one shape and type in half the time, which a single text notices."""
        return self.offsets[None].astype(np.float64)

    def choose(self, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pick, and give the probability of the pick."""
        chosen = self.pick(logits)
        return chosen, reported_probabilities(logits)[np.arange(len(chosen)), chosen]

    def leads(self, logits: np.ndarray) -> np.ndarray:
        """How strongly each text speaks for its best label.

        Confidence is also low for a text that fits two classes well. The lead over the mean of all
        the classes is low only for one that fits none.
        """
        return logits.max(axis=1) - logits.cumsum(axis=1)[:, -1] / logits.shape[1]

    @property
    def label_thresholds(self) -> dict[int, float]:
        return {} if self.positive is None else {self.positive: self.threshold}

    def doubtful(
        self, logits: np.ndarray, confidence: np.ndarray, familiar: np.ndarray
    ) -> np.ndarray:
        """Which rows need review. ``familiar`` has each one's share of familiar letters."""
        marked = confidence < max(self.review_below, self.min_confidence)
        if self.fit_bar is not None:
            fits = self.leads(logits) + self.fit_bar.weight * familiar
            marked |= (fits < self.fit_bar.least) & (confidence < _SURE)
        return marked

    def judge(
        self, logits: np.ndarray, familiar: np.ndarray, doubtful: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Choose, and add to ``doubtful`` the rows that need review.

        One kernel does both for the usual decision, with the same bits. For a single text, the
        two steps' twenty calls to NumPy take longer than finding its scores.
        """
        usual = type(self) is Decision and self.costs is None and self.positive is None
        if not (usual and (judge := compiled_form(_judge, _CALL_COST))):
            chosen, confidence = self.choose(logits)
            doubtful |= self.doubtful(logits, confidence, familiar)
            return chosen, confidence
        chosen, confidence = np.empty(len(logits), np.int64), np.empty(len(logits))
        judge(logits, self.offsets, familiar, *self._bars, chosen, confidence, doubtful)
        return chosen, confidence

    @cached_property
    def _bars(self) -> tuple[float, float, float]:
        least, weight = self.fit_bar or (-math.inf, 0)
        return float(max(self.review_below, self.min_confidence)), float(least), float(weight)

    def to_data(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Its settings and its arrays in a model's file."""
        own: dict[str, Any] = {"thresholds": None, "at_least_one": False}
        own |= {each.name: getattr(self, each.name) for each in fields(self)}
        own["fit_bar"] = self.fit_bar and list(self.fit_bar)
        tables = {name: own.pop(name, None) for name in ("costs", "exclusions")}
        settings = {name: x.tolist() if isinstance(x, np.ndarray) else x for name, x in own.items()}
        return settings, {name: x for name, x in tables.items() if x is not None}


@dataclass(frozen=True, eq=False, kw_only=True)
class SetDecision(Decision):
    """Which of several labels to pick: those that reach their ``thresholds``.

    Of two that ``exclusions[label, label]`` keeps apart, the likelier stays.
    """

    thresholds: np.ndarray
    at_least_one: bool = False
    exclusions: np.ndarray | None = None

    def pick(self, logits: np.ndarray) -> np.ndarray:
        chances = separate_probabilities(logits)
        rows, margins = np.arange(len(chances)), chances - self.thresholds
        passing = margins >= 0
        if self.at_least_one:
            passing[rows, margins.argmax(axis=1)] |= chances.max(axis=1) > _NEGLIGIBLE
        if self.exclusions is None:
            return passing
        # The likeliest label goes first. The positive one's threshold is a promise, so it leads.
        ranks = chances + (np.arange(chances.shape[1]) == self.positive)
        chosen = np.zeros_like(passing)
        while len(rows := rows[passing[rows].any(axis=1)]):
            best = np.where(passing[rows], ranks[rows], -1).argmax(axis=1)
            chosen[rows, best], passing[rows, best] = True, False
            passing[rows] &= ~self.exclusions[best]
        return chosen

    def choose(self, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probability is that of the whole set."""
        chosen, chances = self.pick(logits), separate_probabilities(logits)
        return chosen, np.where(chosen, chances, 1 - chances).prod(axis=1)

    def leads(self, logits: np.ndarray) -> np.ndarray:
        return logits.max(axis=1)

    @property
    def label_thresholds(self) -> dict[int, float]:
        return dict(enumerate(self.thresholds.tolist()))
