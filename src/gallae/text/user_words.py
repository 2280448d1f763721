"""User dictionaries for Korean, as plain data that a model can store as JSON."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from gallae.errors import GallaeTypeError, GallaeValueError
from gallae.text.cleaning import clean
from gallae.text.tagsets import UNIVERSAL_OF_KIWI

LONGEST_WORD = 100

_TAGS = {*UNIVERSAL_OF_KIWI, "VV-I", "VV-R", "VA-I", "VA-R"} - {"UN"}


class UserWord(NamedTuple):
    form: str
    tag: str = "NNP"
    score: float = 0.0
    """A higher score makes Kiwi prefer the word to other readings."""


UserWords = Iterable[str | Sequence[Any]]


def user_word(fields: str | Sequence[Any], where: str) -> UserWord:
    """Check one entry: a word, or a word with its tag and perhaps a score."""
    fields = [fields] if isinstance(fields, str) else fields
    if not isinstance(fields, Sequence) or not 1 <= len(fields) <= 3:
        raise GallaeValueError(
            f"{where} is {fields!r}. Give a word, then optionally its tag and a score."
        )
    form, tag, score = UserWord(*fields)
    form = " ".join(clean(form).text.split()) if isinstance(form, str) else ""
    if not 1 <= len(form) <= LONGEST_WORD:
        raise GallaeValueError(f"{where} needs a word of 1 to {LONGEST_WORD} characters.")
    name = str(tag).strip().upper() or "NNP"
    if name not in _TAGS:
        raise GallaeValueError(
            f"{where} gives {form!r} the tag {tag!r}, which Kiwi does not have. Use NNP for a "
            "name, NNG for a noun, VV for a verb, VA for an adjective or MAG for an adverb."
        )
    try:
        weight = float(score or 0)
    except (TypeError, ValueError):
        weight = math.nan
    if not math.isfinite(weight):
        raise GallaeValueError(f"{where} gives {form!r} the score {score!r}. Give a number.")
    if name.startswith(("VV", "VA")) and len(form) > 1:
        form = form.removesuffix("다")
    return UserWord(form, name, weight)


def check_user_words(words: UserWords) -> tuple[UserWord, ...]:
    """Entries in a fixed form. ``json.dumps`` writes the result, and this reads it back."""
    if isinstance(words, str | bytes) or not isinstance(words, Iterable):
        raise GallaeTypeError(
            f"user_words is {words!r}. Give a list, such as [('달빛 요금제', 'NNP')]."
        )
    entries = words.items() if isinstance(words, Mapping) else words
    checked = (user_word(entry, f"User word {n}") for n, entry in enumerate(entries, 1))
    return tuple(dict.fromkeys(checked))
