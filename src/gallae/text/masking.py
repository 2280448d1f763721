"""Hiding personal details before anything is counted or shared.

Running every pattern over every text would take longer than classifying it. So a kernel finds the
few stretches that could hold a detail, and only those meet a pattern.
"""

import re
from collections.abc import Iterable
from enum import IntEnum
from functools import cache, reduce
from itertools import chain
from string import ascii_lowercase, ascii_uppercase, digits

import numpy as np

from gallae.runtime.kernels import kernel
from gallae.runtime.threads import parallel_map
from gallae.text import personal_details as details
from gallae.text.packing import encode, offsets_of

#: What stands in a masked text for a detail.
PLACEHOLDER = re.compile(r"<(?:tel|card|rrn|mail|id|number|address)>|\*{2,3}")
HIDDEN_NAME = "***"
# Placeholders are padded, so that offsets still point into the original. Normalisation takes the
# first filler for a space, and an ASCII text stays ASCII, which is quicker. It drops the second.
_FILLER, _FILLER_OF_FORMAT_2 = "\x7f", "\u200b"

_PATTERNS = (
    details.MAIL,
    details.NUMBER,
    details.KOREAN_ADDRESS,
    details.ENGLISH_ADDRESS,
    details.KOREAN_NAME,
    details.ENGLISH_NAME,
)
_MAIL, _NUMBER, _KOREAN_ADDRESS, _ENGLISH_ADDRESS, _KOREAN_NAME, _ENGLISH_NAME = range(6)
# The kernel stops at the first five kinds of character, and looks around for the others.
_DIGIT, _NUMERAL, _AT, _CAPITAL, _SURNAME = 1, 2, 4, 8, 16
_SMALL, _GIVEN, _ROAD, _MAILBOX, _HANGUL, _AFTER_NUMBER = 32, 64, 128, 256, 512, 1024
_LETTER = _CAPITAL | _SMALL
# The same table marks the words that are cues, each at a hash of its letters.
_STREET_WORD, _ENGLISH_OPENER, _KOREAN_OPENER, _KOREAN_CLOSER = 2048, 4096, 8192, 16384
CUES = 0x10000
#: This stands on both sides of each text, and the kernel looks no further past a text's ends.
SPACER = "\0" * 8
_FEWEST_DIGITS = 7
# So many texts are scanned at a time, and so many bytes are short.
_BLOCK, _SHORT = 512, 2000
_NO_ROOM = np.empty((0, 4), np.int64)


class Masking(IntEnum):
    """How a model masks its texts. The number is stored in its file."""

    NONE = 0
    #: What --mask did in formats 1 and 2. Like ``STRICT``, it covers rules and explanations.
    FORMAT_2 = 1
    #: The default: rules and explanations, which stay with the user, have the text whole.
    LEARNING = 2
    STRICT = 3

    @property
    def covers_explanations(self) -> bool:
        return self in (Masking.FORMAT_2, Masking.STRICT)

    def apply(self, texts: list[str]) -> list[str]:
        if self is Masking.FORMAT_2:
            return [re.sub(details.FORMAT_2, _format_2_placeholder, text) for text in texts]
        return mask_texts(texts) if self else texts


def mask(text: str) -> str:
    """Replace each personal detail with a placeholder such as ``<tel>``, padded to its length."""
    return mask_texts([text])[0]


def mask_texts(texts: list[str]) -> list[str]:
    if len(texts) > _BLOCK:
        blocks = (texts[start : start + _BLOCK] for start in range(0, len(texts), _BLOCK))
        return list(chain.from_iterable(parallel_map(mask_texts, blocks)))
    encoded = encode(f"{SPACER}{SPACER.join(texts)}{SPACER}")
    # A short text seldom has a stretch, so it gets no room for one until it has.
    stretches = np.empty((len(encoded) // 128, 4), np.int64) if len(encoded) > _SHORT else _NO_ROOM
    if not (count := find_stretches(encoded, cue_table(), stretches)):
        return texts
    if count > len(stretches):
        find_stretches(encoded, cue_table(), stretches := np.empty((count, 4), np.int64))
    return _mask_stretches(texts, stretches[:count])


def without_details(texts: list[str]) -> list[str]:
    """The texts with a comma for each detail, where a placeholder would be taken for a subject."""
    pairs = zip(texts, mask_texts(texts), strict=True)
    return [x if x is masked else PLACEHOLDER.sub(",", unpadded(masked)) for x, masked in pairs]


def unpadded(text: str) -> str:
    """A masked text as it is shown."""
    return text.replace(_FILLER, "").replace(_FILLER_OF_FORMAT_2, "")


def hide(text: str, spans: Iterable[tuple[int, int, str]]) -> str:
    """Each span is a start, an end and a kind. One that overlaps an earlier one joins it."""
    pieces: list[str] = []
    done = 0
    for start, end, kind in sorted(spans):
        if start >= done:
            shown = HIDDEN_NAME if kind == "name" or end - start < len(kind) + 2 else f"<{kind}>"
            pieces += text[done:start], shown[: end - start].ljust(end - start, _FILLER)
        elif end > done:
            pieces.append(_FILLER * (end - done))
        done = max(done, end)
    return "".join(pieces) + text[done:]


def _format_2_placeholder(match: re.Match[str]) -> str:
    return f"<{match.lastgroup}>".ljust(len(match[0]), _FILLER_OF_FORMAT_2)[: len(match[0])]


def _mask_stretches(texts: list[str], stretches: np.ndarray) -> list[str]:
    spans: dict[int, list[tuple[int, int, str]]] = {}
    firsts = offsets_of(texts) + len(SPACER) * np.arange(1, len(texts) + 2)
    rows = firsts.searchsorted(stretches[:, 1], "right") - 1
    for (pattern, _, start, stop), row, first in zip(
        stretches.tolist(), rows.tolist(), firsts[rows].tolist(), strict=True
    ):
        text = texts[row]
        compiled, start, stop = _compiled(pattern), start - first, stop - first
        anchored = pattern in (_MAIL, _ENGLISH_ADDRESS, _ENGLISH_NAME)
        for found in (
            [compiled.match(text, start, stop)]
            if anchored
            else compiled.finditer(text, start, stop)
        ):
            if found and (group := found.lastgroup):
                spans.setdefault(row, []).append((*found.span(group), group.partition("_")[0]))
    masked = list(texts)
    for row, own in spans.items():
        masked[row] = hide(texts[row], own)
    return masked


@cache
def _compiled(pattern: int) -> re.Pattern[str]:
    return re.compile(_PATTERNS[pattern])


@cache
def cue_table() -> np.ndarray:
    kinds = np.zeros(CUES, np.uint16)
    wide = "".join(chr(ord(x) + 0xFEE0) for x in digits + ascii_lowercase + ascii_uppercase)
    for kind, characters in {
        _DIGIT: digits + wide[:10],
        _NUMERAL: details.NUMERALS + "*",
        _AT: "@＠뱅])",
        _CAPITAL: ascii_uppercase + "ÁÅÉÖ",
        _SURNAME: details.SURNAMES,
        _SMALL: ascii_lowercase,
        _GIVEN: details.GIVEN_SYLLABLES,
        _ROAD: details.ROAD_ENDINGS,
        _AFTER_NUMBER: details.AFTER_HOUSE_NUMBER,
        _MAILBOX: digits + ascii_lowercase + ascii_uppercase + wide + "._%+'-",
    }.items():
        kinds[list(map(ord, characters))] |= kind
    kinds[ord("가") : ord("힣") + 1] |= _HANGUL
    for kind, cues in {
        _STREET_WORD: details.STREET_WORDS,
        _ENGLISH_OPENER: [words[::-1] for words in details.ENGLISH_OPENERS.split()],
        _KOREAN_OPENER: [word[-2:] for word in details.KOREAN_OPENERS],
        _KOREAN_CLOSER: [word[:2] for word in details.KOREAN_CLOSERS],
    }.items():
        for cue in cues:
            kinds[reduce(lambda slot, code: (slot * 31 + code) & 0xFFFF, map(ord, cue))] |= kind
    return kinds


@kernel(pace=1e-7)
def find_stretches(encoded: bytes, kinds: np.ndarray, found: np.ndarray) -> int:
    """Count the stretches, and write as many as fit into ``found``.

    Each has a pattern's number, a position in the text concerned, a start and a stop.
    """
    codes = np.frombuffer(encoded, np.int32)

    def kind_at(position: int) -> int:
        return int(kinds[min(codes[position], 0xFFFF)])

    count, at, run_end = 0, 7, 0
    while True:
        at += 1
        while at < len(codes) and not kinds[min(codes[at], 0xFFFF)] & (_SMALL - 1):
            at += 1
        if at == len(codes):
            return count
        code, kind, before = codes[at], kind_at(at), kind_at(at - 1)
        pattern, start, stop = -1, at, at + 1
        if kind & (_DIGIT | _NUMERAL) and at >= run_end and code != 42:
            # A run of digits, with gaps of up to three characters.
            run, run_end, ahead = 0, at, at
            while ahead - run_end < 4:
                ahead += 1
                if kind_at(ahead - 1) & (_DIGIT | _NUMERAL):
                    run, run_end = run + 1, ahead
            if run >= _FEWEST_DIGITS:
                if count < len(found):
                    found[count, 0], found[count, 1] = _NUMBER, at
                    found[count, 2], found[count, 3] = at - (5 if before & _LETTER else 2), ahead
                count += 1
        if kind & _DIGIT and not before & _DIGIT:
            while kind_at(stop) & _DIGIT:
                stop += 1
            road = kind_at(at - 1 - int(codes[at - 1] == 32)) & _ROAD
            counted = kind_at(stop) & (_HANGUL | _AFTER_NUMBER) == _HANGUL
            if (road and not counted) or codes[stop] == 0xB3D9:  # 동
                pattern, start, stop = _KOREAN_ADDRESS, at - 45, at + 60
            elif stop - at <= 6 and not before & _LETTER:
                # A house number has a word such as "street" among the next few.
                slot, words, end = 0, 0, stop + 70
                while words < 8 and stop < end and 32 <= codes[stop - 1] < 0x3000:
                    if kind_at(stop) & _LETTER:
                        slot = (slot * 31 + int(codes[stop] | 32)) & 0xFFFF
                    elif words and kinds[slot] & _STREET_WORD:
                        pattern, stop = _ENGLISH_ADDRESS, at + 140
                    else:
                        slot, words = 0, words + 1
                    stop += 1
        elif kind & _AT:
            # Besides @, these are the last characters of (at) and [at], and the middle of 골뱅이.
            bracket = code == 41 or code == 93
            if not bracket or (codes[at - 1] == 116 and codes[at - 2] == 97):
                pattern, start, stop = _MAIL, at - (3 if bracket else int(code == 0xBC45)), at + 3
                start -= int(codes[start - 1] == 32)
                while at - start < 64 and kind_at(start - 1) & _MAILBOX:
                    start -= 1
                while stop - at < 255 and kind_at(stop) & _MAILBOX:
                    stop += 1
        elif kind & _CAPITAL and not before & _LETTER and not kind_at(at + 1) & _CAPITAL:
            slot = 0
            for _ in range(2):
                end = start - 5
                while start > end and not kind_at(start - 1) & _LETTER:
                    start -= 1
                if start == end:
                    break
                while start > end - 12 and kind_at(start - 1) & _LETTER:
                    slot, start = (slot * 31 + int(codes[start - 1] | 32)) & 0xFFFF, start - 1
                if kinds[slot] & _ENGLISH_OPENER:
                    pattern, stop = _ENGLISH_NAME, at + 70
                    break
        elif (
            kind & _SURNAME and not before & _HANGUL and kind_at(at + 1) & kind_at(at + 2) & _GIVEN
        ):
            stop = at + 3
            while at - start < 3 and not kind_at(start - 1) & _HANGUL:
                start -= 1
            while stop - at < 6 and 32 <= codes[stop] < 48:
                stop += 1
            if (
                kinds[(codes[start - 2] * 31 + codes[start - 1]) & 0xFFFF] & _KOREAN_OPENER
                or kinds[(codes[stop] * 31 + codes[stop + 1]) & 0xFFFF] & _KOREAN_CLOSER
                or kind_at(stop) & (_KOREAN_CLOSER | _DIGIT)
            ):
                pattern, start, stop = _KOREAN_NAME, start - 5, stop + 7
        if pattern >= 0:
            if count < len(found):
                found[count, 0], found[count, 1] = pattern, at
                found[count, 2], found[count, 3] = start, stop
            count += 1
