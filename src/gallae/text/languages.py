"""Which stretches of a text are Korean. The choice is made for each sentence."""

import re
from typing import NamedTuple

from gallae.text.abbreviations import OPENERS
from gallae.text.scripts import HANGUL, LATIN
from gallae.text.sentences import sentence_ranges

_HANGUL = re.compile(f"[{HANGUL}]")
_LATIN = re.compile(f"[{LATIN}]")
_LATIN_WORD = re.compile(rf"(?<![^\s\"“(])[{LATIN}]++(?![\w@]|[.:/]\S)")
_HANGUL_WORD = re.compile(f"[{HANGUL}]+")
_PARTICLES_AND_ENDINGS = tuple("은는이가을를에의도다요까죠네고며서만로과와임함음됨어해")


class Stretch(NamedTuple):
    start: int
    end: int
    korean: bool


def has_hangul(text: str) -> bool:
    return not text.isascii() and _HANGUL.search(text) is not None


def _is_korean(sentence: str) -> bool | None:
    """Judge by grammar, since either language borrows the other's nouns. None without words."""
    english = _LATIN_WORD.findall(sentence)
    korean = _HANGUL_WORD.findall(sentence)
    if not korean:
        return False if any(len(word) > 1 for word in english) else None
    return (
        len(english) < 2 * len(korean)
        or OPENERS.isdisjoint(word.lower() for word in english)
        or korean[-1].endswith(_PARTICLES_AND_ENDINGS)
    )


def stretches(text: str) -> list[Stretch]:
    """Cut ``text`` where the language changes. Only the Korean stretches need Kiwi."""
    if not has_hangul(text):
        return [Stretch(0, len(text), False)]
    if not _LATIN.search(text):
        return [Stretch(0, len(text), True)]
    found: list[Stretch] = []
    for start, end in sentence_ranges(text):
        korean = _is_korean(text[start:end])
        if found and korean in (None, found[-1].korean):
            found[-1] = found[-1]._replace(end=end)
        elif korean is not None:
            found.append(Stretch(start if found else 0, end, korean))
    return found
