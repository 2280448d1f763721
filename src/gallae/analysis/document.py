"""What analysis gives. For every span, ``span.text == text[span.start:span.end]``."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Span:
    text: str
    start: int
    end: int

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__match_args__}


@dataclass(frozen=True, slots=True)
class Token(Span):
    """A word, or in Korean a morpheme, whose ``form`` may differ from its ``text``."""

    form: str
    stem: str
    lemma: str
    pos: str
    """The universal part of speech."""
    tag: str
    """The language's own: the Penn Treebank's for English, Kiwi's for Korean."""


@dataclass(frozen=True, slots=True)
class Entity(Span):
    label: str
    source: str
    """What found it: pattern, list, tagger, builtin or bundled."""


@dataclass(frozen=True, slots=True)
class Sentence(Span):
    language: str
    """ko, en, or und for a sentence wholly in some other script."""
    tokens: list[Token] = field(repr=False, hash=False)
    entities: list[Entity] = field(repr=False, hash=False)
    noun_phrases: list[Span] = field(repr=False, hash=False)

    def to_dict(self) -> dict[str, Any]:
        return {"text": self.text, "start": self.start, "end": self.end, "language": self.language}


@dataclass(frozen=True, slots=True)
class Document:
    text: str
    sentences: list[Sentence]
    tokens: list[Token] = field(repr=False)
    entities: list[Entity]
    noun_phrases: list[Span] = field(repr=False)

    @classmethod
    def of(cls, text: str, sentences: list[Sentence]) -> "Document":
        return cls(
            text,
            sentences,
            [token for sentence in sentences for token in sentence.tokens],
            [entity for sentence in sentences for entity in sentence.entities],
            [phrase for sentence in sentences for phrase in sentence.noun_phrases],
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as ``gallae analyze --json`` prints it."""
        parts = ("sentences", "tokens", "entities", "noun_phrases")
        spans = {name: [span.to_dict() for span in getattr(self, name)] for name in parts}
        return {"text": self.text, **spans}
