"""The terms that speak most for each class."""

from math import ceil

from gallae.report.excerpts import SHADES, Word, shorten
from gallae.report.subject import Subject

_TERM_LENGTH = 30


def class_terms(subject: Subject) -> dict[int, list[Word]]:
    """Terms are pieces of the training texts, such as a customer's name, so they are examples."""
    if not subject.examples:
        return {}
    strongest = subject.model.strongest_terms(20 if subject.known <= 4 else 10)
    return {
        number: [
            Word(shorten(text, _TERM_LENGTH), weight, ceil(SHADES * weight / terms[0].weight))
            for text, weight in terms
        ]
        for number in subject.detailed
        if (terms := strongest[subject.rows.labels[number]])
    }
