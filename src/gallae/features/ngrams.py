"""The description of one way to cut a text into terms."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message

LETTER_UNITS = ("char", "char_wb", "jamo")
# A "token" text is already cut: its tokens are joined by TOKEN_SEPARATOR. The 1-grams of
# "pair" are the words' stems, and its 2-grams are two stems that stand near, in either order.
# "skip" reads tokens, and its 2-grams are two that stand near, in their order.
WORD_UNITS = ("word", "token", "pair", "skip")
TOKEN_UNITS = ("token", "skip")
# How many words apart the two of a pair may be.
PAIR_REACH = {"pair": 8, "skip": 4}
TOKEN_SEPARATOR = "\x1f"
LONGEST_NGRAM = 16


@dataclass(frozen=True)
class Ngrams:
    """N-grams of ``shortest`` to ``longest`` units.

    ``edges`` marks each text's start and end. ``punctuation`` makes words of punctuation marks.
    ``stop_words``, which must be normalised like the texts, go before n-grams are formed.
    """

    unit: str
    shortest: int
    longest: int
    edges: bool = False
    punctuation: bool = False
    stop_words: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.unit not in LETTER_UNITS + WORD_UNITS:
            raise GallaeValueError(
                Message("There is no unit {unit!r}. Use word, char or jamo.", unit=self.unit)
            )
        sizes = (self.shortest, self.longest)
        if {*map(type, sizes)} != {int} or not 1 <= self.shortest <= self.longest <= LONGEST_NGRAM:
            raise GallaeValueError(
                Message(
                    "ngram_range is {sizes}. Give two whole numbers from 1 to {most}, the "
                    "smaller first.",
                    sizes=sizes,
                    most=LONGEST_NGRAM,
                )
            )

    @cached_property
    def stop_set(self) -> frozenset[str]:
        return frozenset(self.stop_words)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, settings: dict[str, Any]) -> "Ngrams":
        return cls(
            settings["unit"],
            settings["shortest"],
            settings["longest"],
            bool(settings["edges"]),
            bool(settings["punctuation"]),
            tuple(map(str, settings["stop_words"])),
        )
