"""Normalisation before counting: composed, width-folded, lower case, with single spaces."""

import unicodedata
from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from gallae.runtime.kernels import kernel
from gallae.text.packing import Packed, encode, offsets_of, unpack

# The kinds of character.
IGNORED, SPACE, LETTER, PICTURE, PUNCTUATION = range(5)

CODE_POINTS = 0x110000
_LISTED = (range(0x3400), range(0xA000, 0xAC00), range(0xF900, 0x10000))
_KIND_OF_CATEGORY = {"Cf": IGNORED, "Cc": SPACE, "So": PICTURE, "Z": SPACE}
_KIND_OF_CATEGORY |= {"P": PUNCTUATION, "S": PUNCTUATION}
_NO_ORIGINS = np.empty(0, np.int64)
compose = partial(unicodedata.normalize, "NFC")


@cache
def character_kinds() -> np.ndarray:
    """The kind of every code point. The blocks that aren't looked up hold letters only."""
    kinds = np.full(CODE_POINTS, LETTER, np.uint8)
    for block in _LISTED:
        kinds[block.start : block.stop] = [
            _KIND_OF_CATEGORY.get(name, _KIND_OF_CATEGORY.get(name[0], LETTER))
            for name in map(unicodedata.category, map(chr, block))
        ]
    kinds[ord("_")] = LETTER
    kinds[0x1F000:0x1FB00] = PICTURE
    kinds[0xFE00:0xFE10] = kinds[0xE0000:0xE1000] = IGNORED  # variation selectors and tags
    kinds[[0x3164, 0xFFA0]] = SPACE  # Hangul fillers, which people type as blanks
    return kinds


@cache
def folding(lowercase: bool) -> np.ndarray:
    """What each code point becomes: -1 for nothing."""
    folded = np.arange(CODE_POINTS, dtype=np.int32)
    if lowercase:
        for block in _LISTED:
            folded[block.start : block.stop] = [ord(chr(code).lower()[0]) for code in block]
    # NFKC would fuse the chat letters ㅋㅠ into the syllable 큐, so only widths are folded.
    for code in range(0xFF00, 0xFFF0):
        if parts := unicodedata.decomposition(chr(code)).split():
            folded[code] = folded[int(parts[1], 16)]
    folded[[0x2018, 0x2019]] = ord("'")
    folded[[0x201C, 0x201D]] = ord('"')
    folded[0xD800:0xE000] = 0xFFFD
    folded[character_kinds() == SPACE] = ord(" ")
    folded[character_kinds() == IGNORED] = -1
    return folded


@kernel(pace=7e-7)
def fold(
    codes: np.ndarray, encoded: bytes, offsets: np.ndarray, folded: np.ndarray, origins: np.ndarray
) -> int:
    """Fill ``codes`` from the ``encoded`` texts, rewrite ``offsets``, and return the new length."""
    given = np.frombuffer(encoded, np.int32)
    size = start = 0
    for row in range(1, len(offsets)):
        first, last, text = size, 32, given[start : offsets[row]]
        for at in range(len(text)):
            code = folded[text[at]]
            if code >= 0:
                codes[size] = code
                if len(origins):
                    origins[size] = start + at
                size += int(code != 32 or last != 32)
                last = code
        if last == 32 and size > first:
            size -= 1
        start = offsets[row]
        offsets[row] = size
    return size


def encode_composed(texts: Sequence[str]) -> tuple[bytes, np.ndarray]:
    """The first step of ``normalize``, which gives the texts and their offsets to ``fold``."""
    composed = list(map(compose, texts))
    return encode("".join(composed)), offsets_of(composed)


def normalize(texts: Sequence[str], lowercase: bool = True) -> Packed:
    encoded, offsets = encode_composed(texts)
    codes = np.empty(len(encoded) // 4, np.int32)
    return Packed(codes[: fold(codes, encoded, offsets, folding(lowercase), _NO_ORIGINS)], offsets)


def normalize_text(text: str, lowercase: bool = True) -> str:
    return unpack(normalize([text], lowercase))[0]


def normalize_with_origins(text: str, lowercase: bool = True) -> tuple[Packed, np.ndarray]:
    """Normalise one text, and give each resulting character's position in the original."""
    composed = compose(text)
    codes, origins = np.empty(len(composed), np.int32), np.empty(len(composed), np.int64)
    offsets = offsets_of([composed])
    size = fold(codes, encode(composed), offsets, folding(lowercase), origins)
    origins = origins[:size]
    if composed != text:
        # Both forms decompose to the same string, in which their positions can be compared.
        origins = np.searchsorted(_decomposed(text), _decomposed(composed)[origins], "right") - 1
    return Packed(codes[:size], offsets), origins


def _decomposed(text: str) -> np.ndarray:
    """Where each character starts in the text's decomposed form."""
    lengths = np.array([len(unicodedata.normalize("NFD", character)) for character in text])
    return np.cumsum(lengths) - lengths
