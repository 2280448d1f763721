"""The mistakes that the model was surest of, with the words that led it astray."""

from typing import Any

import numpy as np

from gallae.model.explanation import Explanation
from gallae.model.model import LONGEST_EXPLAINED
from gallae.report.excerpts import passage, shorten
from gallae.report.subject import Subject

_MOST = 20
_NEIGHBORS = 3
_NEIGHBOR_LENGTH = 160


def worst_mistakes(subject: Subject) -> list[dict[str, Any]]:
    wrong = np.flatnonzero(~subject.rows.correct)
    sureness = subject.rows.outcome.confidence[wrong]
    worst = wrong[np.argsort(-sureness, kind="stable")[:_MOST]]
    return [_mistake(subject, row) for row in worst.tolist()]


def _mistake(subject: Subject, row: int) -> dict[str, Any]:
    true, given = (
        set(np.flatnonzero(each).tolist()) if np.ndim(each) else {int(each)}
        for each in (subject.rows.truth[row], subject.chosen[row])
    )
    mistake = {
        "position": subject.position(row),
        "true": [subject.names[number] for number in sorted(true)],
        "given": [subject.names[number] for number in sorted(given)],
        "confidence": float(subject.rows.outcome.confidence[row]),
        "words": [],
        "others": {},
        "neighbors": [],
    }
    if subject.examples:
        mistake |= _evidence(subject, subject.rows.texts[row], given - true, true - given)
    return mistake


def _evidence(subject: Subject, text: str, extra: set[int], missed: set[int]) -> dict[str, Any]:
    """Each word's share for the labels wrongly given, less its share for those missed."""
    signs = dict.fromkeys(sorted(extra), 1) | dict.fromkeys(sorted(missed), -1)
    explanations = [
        (sign, subject.model.explain(text[:LONGEST_EXPLAINED], subject.rows.labels[number]))
        for number, sign in signs.items()
        if number < subject.known
    ]
    if not explanations:
        words = text.split()
        return {"words": passage(words, np.zeros(len(words)))}
    first = explanations[0][1]
    shares = np.sum([[sign * p.share for p in each.parts] for sign, each in explanations], axis=0)
    is_word = np.array([part.source == "word" for part in first.parts], bool)
    return {
        "words": passage([p.text for p in first.parts if p.source == "word"], shares[is_word]),
        "others": {first.parts[at].source: float(shares[at]) for at in np.flatnonzero(~is_word)},
        "neighbors": _neighbors(subject, text, first),
    }


def _neighbors(subject: Subject, text: str, explanation: Explanation) -> list[dict[str, Any]]:
    near = explanation.neighbors
    if subject.held_out:
        # The final model holds the row itself, which had no vote when the mistake was made.
        near = [each for each in near if each.distance > 1e-6 and each.text != text]
    return [
        {
            "text": shorten(each.text, _NEIGHBOR_LENGTH),
            "labels": [
                shorten(str(label), _NEIGHBOR_LENGTH)
                for label in (each.label if isinstance(each.label, list) else [each.label])
            ],
        }
        for each in near[:_NEIGHBORS]
    ]
