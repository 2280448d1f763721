"""A cleaned sentence with its tagged words: what entities and phrases are found in."""

from typing import NamedTuple


class Word(NamedTuple):
    start: int
    end: int
    form: str
    stem: str
    lemma: str
    pos: str
    tag: str


class TaggedSentence(NamedTuple):
    """Positions count from the start of ``text``."""

    text: str
    language: str
    words: list[Word]


class Mark(NamedTuple):
    """A labelled range of a sentence's characters."""

    start: int
    end: int
    label: str
