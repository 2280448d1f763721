"""The terms that speak most for each class."""

import string
from collections import Counter
from math import ceil
from typing import NamedTuple

import numpy as np

from gallae.model.model import classifier_of
from gallae.model.scorers import Term
from gallae.report.excerpts import SHADES, Word, shorten
from gallae.report.subject import Subject, has_label
from gallae.text.masking import FILLER

_TERM_LENGTH = 30
# Probing reads so many rows, and so much of each, to find so many words for all the classes.
_ROWS, _TEXT_LENGTH, _WORDS = 20_000, 1000, 3000
# Angle brackets stay, because they mark a mask's placeholders.
_TRIMMED = "".join(set(string.punctuation + "‘’“”…·" + FILLER) - set("<>"))


class ClassTerms(NamedTuple):
    """``probed`` says that some terms were scored one by one, and are not the model's weights."""

    by_label: dict[int, list[Word]]
    probed: bool = False


def class_terms(subject: Subject) -> ClassTerms:
    """Terms are pieces of users' texts, such as a customer's name, so they count as examples."""
    if not subject.examples:
        return ClassTerms({})
    count = 20 if subject.known <= 4 else 10
    own = list(subject.model.strongest_terms(count).values())
    probed = _probe(subject, [number for number in subject.detailed if not own[number]])
    shaded = {n: _shade((own[n] or probed.get(n, []))[:count]) for n in subject.detailed}
    return ClassTerms(shaded, any(probed.values()))


def _shade(terms: list[Term]) -> list[Word]:
    return [
        Word(shorten(text, _TERM_LENGTH), weight, ceil(SHADES * (weight / terms[0].weight)))
        for text, weight in terms
    ]


def _probe(subject: Subject, numbers: list[int]) -> dict[int, list[Term]]:
    """Give the model the common words of classes for which it has no word weights, as texts."""
    common = {number: _common_words(subject, number) for number in numbers}
    words = sorted({word for each in common.values() for word in each})
    if not words:
        return {}
    logits = classifier_of(subject.model).outcome(words).logits
    if not subject.model.multilabel:
        logits = logits - logits.mean(axis=1, keepdims=True)
    lifts = dict(zip(words, logits - np.median(logits, axis=0), strict=True))
    scored = {n: [Term(word, float(lifts[word][n])) for word in each] for n, each in common.items()}
    return {
        number: sorted((term for term in terms if term.weight > 0), key=lambda term: -term.weight)
        for number, terms in scored.items()
    }


def _common_words(subject: Subject, number: int) -> list[str]:
    if subject.run is None:
        texts, truth = subject.rows.texts, subject.rows.truth
    else:
        texts, truth = subject.run.dataset.batch.texts, subject.run.dataset.truth
    rows, classes = np.flatnonzero(has_label(truth, number)), len(subject.detailed)
    counts: Counter[str] = Counter()
    for row in rows[:: len(rows) * classes // _ROWS + 1].tolist():
        words = texts[row][:_TEXT_LENGTH].lower().split()
        counts.update(list(dict.fromkeys(word.strip(_TRIMMED) for word in words)))
    return [word for word, count in counts.most_common(_WORDS // classes) if word and count > 1]
