"""Scores that speak for the whole sheet, when ``suggest`` chose the rows that were labelled.

Chosen rows are harder than the rest, so each held-out row is weighted by how common rows of its
difficulty are in the sheet. Nothing has to be stored for this. ``suggest`` takes its random rows in
the order of their hashes, so its use shows in which rows have labels.
"""

import math
from dataclasses import replace

import numpy as np

from gallae.classify.decision import probabilities_of
from gallae.model.classifier import Classifier
from gallae.model.familiarity import text_hashes
from gallae.model.scoring import ScoredRows
from gallae.runtime.messages import Message
from gallae.runtime.reporter import note
from gallae.training.dataset import Dataset

#: Of the rows that ``suggest`` picks, one in this many is random.
RANDOM_EVERY = 10

# Labelled rows count as suggested if a random choice would look so less often than this.
_BY_CHANCE = 1e-4
_SHEET_ROWS = 3000
_STRATA, _FEWEST_IN_STRATUM = 8, 8


def for_whole_sheet(
    validated: ScoredRows, dataset: Dataset, classifier: Classifier
) -> ScoredRows | None:
    """The held-out rows, weighted to stand for the unlabelled ones. None if they already do."""
    if not len(dataset.unlabelled):
        return None
    hashes = text_hashes(dataset.unlabelled.normalized())
    if not were_suggested(dataset.hashes, hashes):
        return None
    rows = np.flatnonzero(~np.isin(hashes, dataset.hashes))
    rows = rows[np.argsort(hashes[rows], kind="stable")[:_SHEET_ROWS]]
    sheet = classifier.answer(dataset.unlabelled.take(rows))
    weights = matching_weights(validated.outcome.confidence, sheet.confidence)
    note(
        Message(
            "Suggested rows are harder than the rest, so the scores are estimates for the "
            "whole sheet."
        )
    )
    if validated.weights is not None:
        return replace(validated, weights=weights * validated.weights)
    if dataset.labels.multilabel:
        return replace(validated, weights=weights)
    # The held-out rows give a noisy accuracy, and the model's confidence a steady but bolder one.
    accuracy = (np.average(validated.correct, weights=weights) + sheet.confidence.mean()) / 2
    expected = expected_tally(sheet.logits, sheet.chosen, float(accuracy))
    return replace(validated, weights=weights, expected=expected)


def expected_tally(
    logits: np.ndarray, chosen: np.ndarray, accuracy: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ``Labels.tally`` that the probabilities expect, once tempered to this accuracy.

    A class with two or three held-out rows has no F1 worth the name, but the sheet's many rows do.
    """
    low, high, rows, size = 0.0, 4.0, np.arange(len(chosen)), logits.shape[1]
    for _ in range(12):
        middle = (low + high) / 2
        chances = probabilities_of(middle * logits, False)
        low, high = (middle, high) if chances[rows, chosen].mean() < accuracy else (low, middle)
    hits = np.bincount(chosen, chances[rows, chosen], size)
    return hits, chances.sum(axis=0), np.bincount(chosen, minlength=size)


def were_suggested(labelled: np.ndarray, unlabelled: np.ndarray) -> bool:
    """Given both kinds of text as hashes, whether the first in order are oddly often labelled."""
    labelled = np.unique(labelled)
    everything = np.union1d(labelled, unlabelled)
    if len(everything) == len(labelled) or not len(labelled):
        return False
    share = len(labelled) / len(everything)
    leading = np.isin(everything[: len(labelled) // RANDOM_EVERY + 2], labelled)
    # Chernoff's bound on the chance of so many labelled rows among the first few.
    for size, hits in enumerate(np.cumsum(leading).tolist(), 1):
        if (seen := hits / size) > share:
            surprise = hits * math.log(seen / share)
            surprise += (size - hits) * math.log((1 - seen) / (1 - share)) if seen < 1 else 0
            if surprise > -math.log(_BY_CHANCE):
                return True
    return False


def matching_weights(held_out: np.ndarray, sheet: np.ndarray) -> np.ndarray:
    """Weights, of mean 1, under which the held-out rows' confidences spread as the sheet's do.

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
