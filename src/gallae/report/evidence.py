"""The users' own words in a report: the worst mistakes, and the terms that speak for each class."""

import string
from collections import Counter
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from gallae.model.classifier import LONGEST_EXPLAINED
from gallae.model.explanation import Explanation
from gallae.model.model import classifier_of
from gallae.model.scorers import Term
from gallae.report.shell import shorten
from gallae.report.subject import ReportSubject
from gallae.text.masking import FILLER

_PASSAGE = 500
_WORD = 120
_SHADES = 4
_MISTAKES = 20
_NEIGHBORS = 3
_NEIGHBOR_LENGTH = 160
_TERM_LENGTH = 30
# Probing reads so many rows, and so much of each, to find so many words for all the classes.
_ROWS, _TEXT_LENGTH, _WORDS = 20_000, 1000, 3000
# Angle brackets stay, because they mark a mask's placeholders.
_TRIMMED = "".join(set(string.punctuation + "‘’“”…·" + FILLER) - set("<>"))


class ShadedWord(NamedTuple):
    """``shade`` runs from ``-_SHADES`` to ``_SHADES``, by the share's sign and size."""

    text: str
    share: float = 0.0
    shade: int = 0


def passage(words: list[str], shares: np.ndarray) -> list[ShadedWord]:
    """Shade the words, and keep the stretch of a long text that holds the most evidence."""
    if not words:
        return []
    words = [shorten(word, _WORD) for word in words]
    sizes = np.abs(shares)
    offsets = np.cumsum([0, *(len(word) + 1 for word in words)])
    totals = np.append(0, np.cumsum(sizes))
    stops = np.searchsorted(offsets, offsets[:-1] + _PASSAGE, "right") - 1
    start = int(np.argmax(totals[stops] - totals[:-1]))
    stop = int(stops[start])
    shades = np.rint(_SHADES * shares / (sizes.max() or 1)).astype(int)
    kept = [ShadedWord(words[at], float(shares[at]), int(shades[at])) for at in range(start, stop)]
    return [ShadedWord("…")] * (start > 0) + kept + [ShadedWord("…")] * (stop < len(words))


def worst_mistakes(subject: ReportSubject) -> list[dict[str, Any]]:
    wrong = np.flatnonzero(~subject.rows.correct)
    sureness = subject.rows.outcome.confidence[wrong]
    worst = wrong[np.argsort(-sureness, kind="stable")[:_MISTAKES]]
    return [_mistake(subject, row) for row in worst.tolist()]


def _mistake(subject: ReportSubject, row: int) -> dict[str, Any]:
    true, given = (
        set(subject.rows.labels.cells(each[[row]])[1].tolist())
        for each in (subject.rows.truth, subject.chosen)
    )
    mistake = {
        "position": subject.position(row),
        "true": [subject.names[number] for number in sorted(true)],
        "given": [subject.names[number] for number in sorted(given)],
        "confidence": float(subject.rows.outcome.confidence[row]),
        "words": [],
        "others": [],
        "neighbors": [],
    }
    if subject.examples:
        mistake |= _evidence(subject, row, given - true, true - given)
    return mistake


def _evidence(
    subject: ReportSubject, row: int, extra: set[int], missed: set[int]
) -> dict[str, Any]:
    """Each word's share for the labels wrongly given, less its share for those missed."""
    text = subject.rows.texts[row]
    columns = {name: cells[row] for name, cells in subject.rows.columns.items()}
    signs = dict.fromkeys(sorted(extra), 1) | dict.fromkeys(sorted(missed), -1)
    explanations = [
        (
            sign,
            subject.model.explain(
                text[:LONGEST_EXPLAINED], subject.rows.labels[number], columns=columns
            ),
        )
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
        "others": [
            (part.source, shorten(part.text, _WORD), float(share))
            for part, share in zip(first.parts, shares, strict=True)
            if part.source != "word" and abs(share) >= 0.005
        ],
        "neighbors": _neighbors(subject, text, first),
    }


def _neighbors(subject: ReportSubject, text: str, explanation: Explanation) -> list[dict[str, Any]]:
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


class ClassTerms(NamedTuple):
    """``probed`` says that some terms were scored one by one, and are not the model's weights."""

    by_label: dict[int, list[ShadedWord]]
    probed: bool = False


def class_terms(subject: ReportSubject) -> ClassTerms:
    """Terms are pieces of users' texts, such as a customer's name, so they count as examples."""
    if not subject.examples:
        return ClassTerms({})
    count = 20 if subject.known <= 4 else 10
    own = list(subject.model.strongest_terms(count).values())
    probed = _probe(subject, [number for number in subject.detailed if not own[number]])
    shaded = {n: _shade((own[n] or probed.get(n, []))[:count]) for n in subject.detailed}
    return ClassTerms(shaded, any(probed.values()))


def _shade(terms: list[Term]) -> list[ShadedWord]:
    return [
        ShadedWord(shorten(text, _TERM_LENGTH), weight, ceil(_SHADES * (weight / terms[0].weight)))
        for text, weight in terms
    ]


def _probe(subject: ReportSubject, numbers: list[int]) -> dict[int, list[Term]]:
    """Give the model the common words of classes for which it has no word weights, as texts."""
    common = {number: _common_words(subject, number) for number in numbers}
    words = sorted({word for each in common.values() for word in each})
    if not words:
        return {}
    own = classifier_of(subject.model)
    logits = own.outcome(words, dict.fromkeys(own.columns, [None] * len(words))).logits
    if not subject.model.multilabel:
        logits = logits - logits.mean(axis=1, keepdims=True)
    lifts = dict(zip(words, logits - np.median(logits, axis=0), strict=True))
    scored = {n: [Term(word, float(lifts[word][n])) for word in each] for n, each in common.items()}
    return {
        number: sorted((term for term in terms if term.weight > 0), key=lambda term: -term.weight)
        for number, terms in scored.items()
    }


def _common_words(subject: ReportSubject, number: int) -> list[str]:
    if subject.run is None:
        texts, truth = subject.rows.texts, subject.rows.truth
    else:
        texts, truth = subject.run.dataset.batch.texts, subject.run.dataset.truth
    rows, classes = np.flatnonzero(subject.rows.labels.has(truth, number)), len(subject.detailed)
    counts: Counter[str] = Counter()
    for row in rows[:: len(rows) * classes // _ROWS + 1].tolist():
        words = texts[row][:_TEXT_LENGTH].lower().split()
        counts.update(list(dict.fromkeys(word.strip(_TRIMMED) for word in words)))
    return [word for word, count in counts.most_common(_WORDS // classes) if word and count > 1]
