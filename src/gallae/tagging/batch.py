"""Sentences packed into arrays, and the checks on what a caller passes as sentences."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from gallae.runtime.errors import GallaeTypeError, GallaeValueError
from gallae.runtime.messages import Message
from gallae.tagging import hashing

# A word, or a word followed by extra columns such as its part of speech.
Token = str | Sequence[str]

_PLAIN = dict(zip("‘’“”–—", "''\"\"--", strict=True))
# Each code point's folded form and class, filled in as characters are first met.
_FOLDED = np.zeros(0x110000, np.uint32)
_CLASSES = np.zeros(0x110000, np.uint32)


def _class_of(character: str) -> int:
    if "가" <= character <= "힣":
        return hashing.HANGUL
    if character.isdigit():
        return hashing.DIGIT
    if character.isupper():
        return hashing.UPPERCASE
    if character.islower():
        return hashing.LOWERCASE
    if character.isalpha():
        return hashing.LETTER
    if character.isspace() or character == "\0":
        return hashing.SPACE
    return ord(_PLAIN.get(character, character))


def fold(text: str) -> str:
    """The form that LOWER and the affixes hash: lower case, plain quotes, every digit 0."""
    return "".join("0" if c.isdigit() else _PLAIN.get(c, c).lower()[0] for c in text)


def code_points(words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The words' code points in one array, composed (NFC), and where each word ends."""
    text = "".join(words)
    if not unicodedata.is_normalized("NFC", text):
        words = [unicodedata.normalize("NFC", word) for word in words]
        text = "".join(words)
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    return codes, np.cumsum(np.fromiter(map(len, words), np.int64, len(words)))


def describe(words: Sequence[str], columns: int = 0) -> np.ndarray:
    """An attribute matrix with the rows that depend on one word alone filled in."""
    codes, ends = code_points(words)
    classes = _CLASSES[codes]
    if not classes.all():
        for code in set(codes[classes == 0].tolist()):
            # The class goes last, because other threads take it to mean that both are there.
            _FOLDED[code] = ord(fold(chr(code)))
            _CLASSES[code] = _class_of(chr(code))
        classes = _CLASSES[codes]
    attributes = np.zeros((hashing.COLUMN + columns, len(words)), np.uint64)
    hashing.describe_words(codes, _FOLDED[codes], classes, ends, attributes)
    return attributes


@dataclass(frozen=True)
class TokenBatch:
    """Sentence ``i`` is the tokens from ``offsets[i]`` to ``offsets[i + 1]``."""

    words: Sequence[str]
    extras: list[Sequence[str]]
    offsets: np.ndarray
    attributes: np.ndarray

    @property
    def of_characters(self) -> bool:
        return bool((self.attributes[hashing.LENGTH] <= 2).all())


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | Set)


def as_lists(sentences: Any, name: str = "sentences") -> list[Sequence[Any]]:
    """Check that ``sentences`` is a list of lists, with no string standing for either."""
    example = '[["NOUN", "VERB"]]' if name.endswith("tags") else '[["Time", "flies"]]'

    def refusal(what: str, value: Any) -> GallaeTypeError:
        found = (
            Message("a bare string")
            if isinstance(value, str)
            else Message("of type {kind}", kind=type(value).__name__)
        )
        return GallaeTypeError(
            Message(
                "{what} is {found}, where a list belongs. Give a list for each sentence, as in "
                "{example}.",
                what=what,
                found=found,
                example=example,
            )
        )

    if not _is_list(sentences):
        raise refusal(name, sentences)
    lists = list(sentences)
    for index, sentence in enumerate(lists):
        if type(sentence) is not list:
            if not _is_list(sentence):
                raise refusal(f"{name}[{index}]", sentence)
            lists[index] = list(sentence)
    return lists


def offsets_of(sentences: Sequence[Sequence[Any]]) -> np.ndarray:
    return np.cumsum([0, *map(len, sentences)], dtype=np.int64)


def _fields(token: Any, columns: int) -> Sequence[str]:
    fields = (token,) if isinstance(token, str) else token
    if not isinstance(fields, tuple | list) or not all(isinstance(f, str) for f in fields):
        raise GallaeTypeError(
            Message("The token {token!r} is neither a string nor a tuple of strings.", token=token)
        )
    if len(fields) != columns + 1:
        wanted = (
            Message("a word and {count} more, such as its part of speech", count=columns)
            if columns
            else Message("a word")
        )
        raise GallaeValueError(
            Message(
                "The token {token!r} has {count} column(s), but each token of this tagger's "
                "training corpus has {columns}: {wanted}. Give every token the same columns.",
                token=token,
                count=len(fields),
                columns=columns + 1,
                wanted=wanted,
            )
        )
    return fields


def pack(sentences: Sequence[Sequence[Token]], columns: int = 0) -> TokenBatch:
    """Pack sentences whose tokens each have ``columns`` extra columns."""
    words: Any = list(chain.from_iterable(sentences))
    extras: list[Any] = [[]] * columns
    if words and (columns or set(map(type, words)) != {str}):
        words, *extras = zip(*(_fields(token, columns) for token in words), strict=True)
    attributes = describe(words, columns)
    for number, values in enumerate(extras):
        attributes[hashing.COLUMN + number] = describe(values)[hashing.WORD]
    return TokenBatch(words, extras, offsets_of(sentences), attributes)
