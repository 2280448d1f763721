"""Character classes, and the text as the analysers see it, with the way back to the user's own."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

# Pieces of regular expressions.
HANGUL = "가-힣ㄱ-ㅣ\u1100-\u11ff"
LATIN = "A-Za-zÀ-ÖØ-öø-ɏ"
MARKS = "\u0300-\u036f\u0900-\u0903\u093a-\u094f\u0e31\u0e34-\u0e3a\u0e47-\u0e4e\u3099\u309a"
PICTURES = (
    "\u231a-\u23ff\u25fb-\u25fe\u2600-\u27bf\u2b05-\u2b55\U0001f000-\U0001f1e5\U0001f200-\U0001faff"
)

_MODIFIERS = "[\ufe0e\ufe0f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]*+"
EMOJI = (
    "[\U0001f1e6-\U0001f1ff]{2}|[0-9#*]\ufe0f?\u20e3"
    rf"|(?:[{PICTURES}]|[^\w\s](?=\ufe0f)){_MODIFIERS}(?>\u200d[{PICTURES}]{_MODIFIERS})*+"
)


Range = tuple[int, int]

_SWAPS = {
    **dict.fromkeys([*range(0x09), *range(0x0E, 0x20), *range(0x7F, 0xA1), 0x3000], " "),
    **dict.fromkeys([0x0B, 0x0C, 0x85, 0x2028, 0x2029], "\n"),
    # Kiwi cannot encode a lone surrogate.
    **dict.fromkeys(range(0xD800, 0xE000), "\ufffd"),
    **{wide: chr(wide - 0xFEE0) for wide in range(0xFF01, 0xFF5F)},
}
_SWAPPED = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\xa0\u2028\u2029\u3000\ud800-\udfff\uff01-\uff5e]"
)
_STRAIGHT = str.maketrans("‘’“”", "''\"\"")
_LONE_RETURN = re.compile("\r(?!\n)")
_INVISIBLE = re.compile(
    "[\u00ad\u200b\u200c\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff]"
    f"|\u200d(?![{PICTURES}])"
)


class Cleaned(NamedTuple):
    text: str
    origins: list[Range] | None
    """Each character's range in the original, or None where no character has moved."""

    def original(self, start: int, end: int) -> Range:
        """The range of the original from which ``text[start:end]`` came."""
        if self.origins is None:
            return start, end
        if start == end:
            position = self.origins[start - 1][1] if start else 0
            return position, position
        return self.origins[start][0], self.origins[end - 1][1]

    def originals(self, ranges: Iterable[Range]) -> list[Range]:
        if self.origins is None:
            return list(ranges)
        return [self.original(start, end) for start, end in ranges]


def clean(text: str) -> Cleaned:
    """Compose letters, fold widths, blank controls and drop invisible marks. Case is kept."""
    if _SWAPPED.search(text):
        text = text.translate(_SWAPS)
    if "\r" in text:
        text = _LONE_RETURN.sub("\n", text)
    if text.isascii() or (not _INVISIBLE.search(text) and unicodedata.is_normalized("NFC", text)):
        return Cleaned(text, None)
    hidden = {match.start() for match in _INVISIBLE.finditer(text)}
    characters: list[str] = []
    origins: list[Range] = []
    for position, character in enumerate(text):
        if position in hidden:
            continue
        if characters:
            fused = unicodedata.normalize("NFC", characters[-1] + character)
            if len(fused) == 1:
                characters[-1] = fused
                origins[-1] = (origins[-1][0], position + 1)
                continue
        composed = unicodedata.normalize("NFC", character)
        characters.append(composed if len(composed) == 1 else character)
        origins.append((position, position + 1))
    return Cleaned("".join(characters), origins)


def plain(text: str) -> str:
    """The text with straight quotation marks, as most tagged corpora have them."""
    return text if text.isascii() else text.translate(_STRAIGHT)
