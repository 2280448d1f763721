"""Which rows to label next, and whether more labels still pay.

A batch is chosen greedily to tell the most about the other texts, each weighted by how unsure a
quick classifier is of it. With no labels, that picks varied, typical rows. One row in ten goes to a
rare class, if there is one, and one in ten is random, so that no kind of row is left out.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gallae.classify.neighborhoods import smoothed
from gallae.evaluation.labels import as_labels, labels_named
from gallae.exploration.variances import Variances
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.training.counted_texts import CountedTexts

MOST_SUGGESTED = 2000

# Of the rows that are picked, one in this many is random.
_RANDOM_EVERY = 10
# Rows are picked from a sample of _CANDIDATES, by what they would teach about a sample of _TARGETS.
_TARGETS, _CANDIDATES = 2000, 600
# Two texts' labels vary together as their cosines do, and more so within a neighbourhood, which
# falls off with distance as exp(_SHARPNESS (cosine - 1)).
_NEIGHBORHOOD, _SHARPNESS = 6.0, 3.0
# The variance of a label that its text doesn't explain, on the same scale.
_NOISE = 1.2
# A row's weight is its rank by uncertainty, from 0 to 1, raised to a power. The power grows to this
# as labels arrive, since a classifier's doubts mean little before it has seen a few.
_FOCUS = 3
# Two texts are near-duplicates if the cosines of their vectors and of their terms average this.
_NEAR_DUPLICATE = 0.8
# A label is rare below this part of the mean number of rows.
_RARE = 0.5
# The quick classifier learns from at most this many rows.
_MOST_FITTED = 1500
_PENALTY, _INTERCEPT = 0.5, 0.2
# The gain in accuracy, from a doubling of the labels, below which more of them hardly pay.
_WORTHWHILE = 0.01
# With fewer labels than this, a flat curve is more often chance than a plateau.
_FEWEST_TO_STOP = 200
_FEWEST_FOR_CURVE = 40
_STRATA, _FEWEST_IN_STRATUM = 8, 8
_FEW_TO_REVIEW = 20


class Labelled(NamedTuple):
    """The labelled ``rows`` of some counted texts, and ``members[row, label]``."""

    rows: np.ndarray
    members: np.ndarray
    multilabel: bool

    @classmethod
    def of(cls, counted: CountedTexts, labels: Iterable[Any] | None) -> "Labelled":
        size = len(counted.given)
        values, several = as_labels([None] * size if labels is None else labels, size)
        given = [n for n, x in enumerate(values) if x is not None and counted.places[n] >= 0]
        rows, first = np.unique(counted.places[given], return_index=True)
        kept = [values[given[n]] for n in first.tolist()]
        names = labels_named([], several).including(kept)
        return cls(rows, names.members(names.encode(kept)), several)

    def take(self, places: np.ndarray) -> "Labelled":
        return self._replace(rows=self.rows[places], members=self.members[places])

    def margins(self, scores: np.ndarray) -> np.ndarray:
        """How far each row's scores are from giving another answer."""
        if self.multilabel:
            return np.abs(scores - 0.5).min(axis=1)
        top = np.partition(scores, -2, axis=1)
        return top[:, -1] - top[:, -2]

    def sample(self) -> "Labelled":
        """At most ``_MOST_FITTED`` rows, among them those of the rare labels."""
        if len(self.rows) <= _MOST_FITTED:
            return self
        turns = np.where(self.members, self.members.cumsum(axis=0), len(self.rows))
        first = turns.min(axis=1, initial=len(self.rows))
        return self.take(np.argsort(first, kind="stable")[:_MOST_FITTED])


class Payoff(NamedTuple):
    """``curve`` pairs numbers of labels with the quick classifier's accuracy.

    ``gain`` is what the last doubling of the labels added to it.
    """

    curve: list[tuple[int, float]]
    gain: float
    paying: bool


class StoppingAdvice(NamedTuple):
    """Whether to ``stop`` labelling in order to teach the model, and why, in a sentence or two."""

    stop: bool
    message: Message


def stopping_advice(
    payoff: Payoff | None, labelled: int, unlabelled: int, to_review: int | None
) -> StoppingAdvice:
    """``to_review`` is how many of the ``unlabelled`` rows the model marks, if that is known."""
    if not unlabelled:
        return StoppingAdvice(True, Message("Every row has a label, so none is left to label."))
    if to_review == 0:
        return StoppingAdvice(
            True, Message("You can stop: none of the unlabelled rows needs review.")
        )
    # Teaching the model to answer these rows would take about as many labels as reviewing them.
    if to_review is not None and to_review <= max(labelled // 2, _FEW_TO_REVIEW):
        return StoppingAdvice(
            True,
            Message(
                "Only {rows:,} {rows:row needs|rows need} review. Check those, and you are done.",
                rows=to_review,
            ),
        )
    if payoff is None:
        return StoppingAdvice(False, Message("It is early yet: each label still helps a lot."))
    if payoff.paying:
        # The gain is a quick classifier's, and its figure could contradict the model's own scores.
        return StoppingAdvice(False, Message("More labels are likely to help."))
    return StoppingAdvice(
        True,
        Message(
            "More labels will hardly help now. Mending wrong labels, or merging classes that "
            "overlap, will do more."
        ),
    )


def suggest_rows(
    counted: CountedTexts,
    labels: Iterable[Any] | None,
    n: int,
    *,
    exclude: Iterable[int] = (),
    seed: int = 0,
) -> list[int]:
    """Positions among ``counted.given``, the most useful first. Copies of a text count as one."""
    check_size(n)
    labelled = Labelled.of(counted, labels)
    is_open = np.ones(len(counted) + 1, bool)
    is_open[labelled.rows] = is_open[counted.places[list(exclude)]] = False
    free = np.flatnonzero(is_open[:-1])
    if not len(free):
        return []
    n, done = min(n, len(free)), len(labelled.rows)
    random = np.random.default_rng([seed, done])
    weights, likeliest, fitted = np.sqrt(counted.copies), free[:0], labelled.sample()
    if labelled.members.shape[1] > 1:
        scores = _scores(counted, fitted)
        scores = (scores + smoothed(counted.whole.graph, scores, 1)) / 2
        focus = min(done / labelled.members.shape[1] / 3, _FOCUS)
        weights *= _uncertainty(labelled.margins(scores)) ** focus
        rare = _rare_labels(labelled, random)[: n // _RANDOM_EVERY + 1]
        # With a single rare class, each of its turns takes the next likeliest row.
        ranked = np.argsort(-scores[np.ix_(free, rare)], axis=0)[: n // _RANDOM_EVERY + 1]
        likeliest = free[ranked.ravel()]

    targets = random.permutation(free)[:_TARGETS]
    chances = weights[free] + 1e-9
    drawn = min(max(_CANDIDATES, 2 * n), len(free))
    drawn_rows = random.choice(free, drawn, replace=False, p=chances / chances.sum())
    # The counted texts are in a fixed random order, so the random rows are the first open ones.
    in_turn = free[: 2 * (n // _RANDOM_EVERY + 1)]
    candidates = np.unique(np.concatenate([in_turn, likeliest, drawn_rows]))
    sought = np.searchsorted(candidates, likeliest)

    kernel, worth = partial(_covariances, counted), weights[targets].astype(np.float32)
    variances = Variances(kernel, fitted.rows, candidates, targets, worth, noise=_NOISE, most=n)
    unlike = _cosines(counted, candidates, candidates) < 2 * _NEAR_DUPLICATE

    picks: list[int] = []
    left, distinct = np.ones(len(candidates), bool), np.ones(len(candidates), bool)
    while len(picks) < n:
        allowed = np.flatnonzero(distinct if distinct.any() else left)
        turn = (done + len(picks) + 1) % _RANDOM_EVERY
        if turn == 0:
            pick = allowed[0]
        elif turn == _RANDOM_EVERY // 2 and distinct[sought].any():
            pick = sought[distinct[sought].argmax()]
        else:
            pick = allowed[variances.gains()[allowed].argmax()]
        picks.append(pick)
        variances.label(pick)
        left[pick] = False
        distinct &= left & unlike[pick]
    return counted.first[candidates[picks]].tolist()


def check_size(n: Any) -> None:
    if isinstance(n, bool) or not isinstance(n, int | np.integer) or not 1 <= n <= MOST_SUGGESTED:
        raise GallaeValueError(
            Message("n is {n!r}. Ask for 1 to {most:,} rows.", n=n, most=MOST_SUGGESTED)
        )


def payoff(counted: CountedTexts, labels: Iterable[Any] | None) -> Payoff | None:
    """What labels have been gaining lately. None while there are too few to tell."""
    labelled = Labelled.of(counted, labels)
    size = len(labelled.rows)
    if size < _FEWEST_FOR_CURVE or labelled.members.shape[1] < 2:
        return None
    random = np.random.default_rng(0)
    labelled = labelled.take(random.permutation(size)[:_MOST_FITTED])
    size, gram = len(labelled.rows), _gram(counted, labelled.rows)
    sizes = [round(0.8 * size / 2**halvings) for halvings in (2, 1, 0)]
    right, margins = np.zeros((len(sizes), size)), np.zeros(size)
    repeats = int(np.clip(3000 // size, 1, 10))
    for _ in range(repeats):
        order = random.permutation(size)
        for held in np.array_split(order, 5):
            rest = random.permutation(np.setdiff1d(order, held))
            for step, count in enumerate(sizes):
                own = rest[:count]
                duals = _duals(gram[np.ix_(own, own)], labelled.members[own])
                scores = gram[np.ix_(held, own)] @ duals
                right[step, held] += labelled.members[held, scores.argmax(axis=1)] / repeats
            margins[held] += labelled.margins(scores) / repeats
    sheet = labelled.margins(_scores(counted, labelled.take(own)))
    weights = _matching_weights(margins, np.delete(sheet, labelled.rows[own]))
    accuracies = np.average(right, axis=1, weights=weights).tolist()
    gain = accuracies[-1] - accuracies[-2]
    if gain < _WORTHWHILE <= 1 - accuracies[-1] and size < _FEWEST_TO_STOP:
        return None
    return Payoff(list(zip(sizes, accuracies, strict=True)), gain, gain >= _WORTHWHILE)


def _matching_weights(held_out: np.ndarray, sheet: np.ndarray) -> np.ndarray:
    """Weights, of mean 1, under which the held-out rows' margins spread as the sheet's do.

    This is post-stratification. A stratum with few held-out rows is joined to the next lower one.
    """
    if not len(sheet):
        return np.ones(len(held_out))
    edges: list[float] = []
    above = 0
    for edge in np.quantile(sheet, np.linspace(0, 1, _STRATA + 1)[-2:0:-1]).tolist():
        reaching = int(np.count_nonzero(held_out >= edge))
        if min(reaching - above, len(held_out) - reaching) >= _FEWEST_IN_STRATUM:
            edges.insert(0, edge)
            above = reaching
    own, wanted = np.digitize(held_out, edges), np.digitize(sheet, edges)
    weights = ((np.bincount(wanted, minlength=len(edges) + 1) + 0.5) / np.bincount(own))[own]
    return weights / weights.mean()


def _cosines(counted: CountedTexts, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The cosine of two texts' vectors, plus that of their terms."""
    vectors, terms = counted.whole.vectors, counted.whole.terms
    return vectors[rows] @ vectors[others].T + (terms[rows] @ terms[others].T).toarray()


def _covariances(counted: CountedTexts, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    near = np.exp(_SHARPNESS * (counted.whole.smooth[rows] @ counted.whole.smooth[others].T - 1))
    return _cosines(counted, rows, others) + _NEIGHBORHOOD * near


def _uncertainty(margins: np.ndarray) -> np.ndarray:
    """A weight from 0 to 1 for each text: high where the classifier hesitates."""
    ranks = np.empty(len(margins))
    ranks[np.argsort(-margins)] = np.arange(1, len(margins) + 1)
    return ranks / len(margins)


def _rare_labels(labelled: Labelled, random: np.random.Generator) -> np.ndarray:
    """In a random order, so that a class with no more rows to find can't take every turn."""
    counts = labelled.members.sum(axis=0)
    return random.permutation(np.flatnonzero(counts + 1 < _RARE * counts.mean()))


def _gram(counted: CountedTexts, rows: np.ndarray) -> np.ndarray:
    return _cosines(counted, rows, rows) + _INTERCEPT


def _duals(gram: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Ridge regression, in which the rows of a rare label count for more."""
    counts = np.maximum(members.sum(axis=0), 1)
    rarest = np.where(members, counts, counts.max()).min(axis=1)
    penalties = _PENALTY * np.sqrt(rarest / counts.mean())
    return np.linalg.solve(gram + np.diag(penalties), members.astype(float)).astype(np.float32)


def _scores(counted: CountedTexts, labelled: Labelled) -> np.ndarray:
    rows = labelled.rows
    duals = _duals(_gram(counted, rows), labelled.members)
    scores = counted.whole.vectors @ (counted.whole.vectors[rows].T @ duals)
    scores += counted.whole.terms @ (counted.whole.terms[rows].T @ duals)
    return scores + _INTERCEPT * duals.sum(axis=0)
