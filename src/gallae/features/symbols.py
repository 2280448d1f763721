"""From packed texts to the symbols of which n-grams are made: letters, jamo or numbered words.

Every row of a stream ends with BREAK, which no n-gram crosses. Each kernel also gives the
position in the text from which each symbol came.
"""

from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np

from gallae.features.hash_table import build_table, first_occurrences, look_up, search
from gallae.features.ngrams import PAIR_REACH, TOKEN_SEPARATOR, TOKEN_UNITS, Ngrams
from gallae.runtime.kernels import kernel, worth_compiling
from gallae.runtime.scratch import NO_SCRATCH, borrow
from gallae.runtime.threads import balanced_ranges, parallel_map
from gallae.text.normalize import CODE_POINTS, LETTER, PUNCTUATION, SPACE, character_kinds
from gallae.text.packing import Packed, join, pack, unpack

BREAK = -1
# The hashes that stand for a break and for a text's edges among those of words.
BREAK_HASH, EDGE_HASH = 0, 1
_HASH_SEED, _HASH_FACTOR = np.uint64(0xCBF29CE484222325), np.uint64(0x9E3779B97F4A7C15)

CHARACTERS, WITHIN_WORDS, JAMO = range(3)
# From here on, a character is a whole syllable or word.
FIRST_WIDE = 0x2E80

_FIRST_SYLLABLE, _SYLLABLES = 0xAC00, 11172
# Compatibility jamo, so that the ㅋ of 큐 is the ㅋ that people type, and a final that is
# misspelt as the next initial (머거 for 먹어) keeps its letters.
_INITIALS = np.array([ord(letter) for letter in "ㄱㄲㄴㄷㄸㄹㅁㅂㅃㅅㅆㅇㅈㅉㅊㅋㅌㅍㅎ"])
_FINALS = np.array(
    [ord(letter) for letter in " ㄱㄲㄳㄴㄵㄶㄷㄹㄺㄻㄼㄽㄾㄿㅀㅁㅂㅄㅅㅆㅇㅈㅊㅋㅌㅍㅎ"]
)
_FIRST_VOWEL = ord("ㅏ")
# Characters handled at a time: few enough that the kernels' arrays stay in the cache.
CHUNK = 50_000
_LONG_WORD = 1000
# The word that stands for a text's start and end.
EDGE = "<edge>"

MODES = {"char": CHARACTERS, "char_wb": WITHIN_WORDS, "jamo": JAMO}


@kernel(pace=3e-6)
def spell_letters(
    codes: np.ndarray, offsets: np.ndarray, mode: int, edges: bool, scratch: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return letters, row offsets and origins. With ``edges``, a space pads each end of a text."""
    room = (1 if mode == CHARACTERS else 3) * (offsets[-1] - offsets[0]) + 3 * len(offsets)
    letters, origins = borrow(scratch, (room,), np.int32), borrow(scratch, (room,), np.int32)
    ends = borrow(scratch, (len(offsets),), np.int64)
    ends[0] = size = 0
    for row in range(len(offsets) - 1):
        start, stop = offsets[row], offsets[row + 1]
        text, padded = codes[start:stop], stop > start and (edges or mode == WITHIN_WORDS)
        letters[size], origins[size] = 32, start - 1
        size += int(padded)
        if mode == CHARACTERS:
            own, places = letters[size:], origins[size:]
            for at in range(len(text)):
                own[at], places[at] = text[at], start + at
            size += len(text)
        for at in range(0 if mode == CHARACTERS else len(text)):
            code = text[at]
            letters[size] = code
            origins[size] = origins[size + 1] = origins[size + 2] = start + at
            if mode == JAMO and 0 <= code - _FIRST_SYLLABLE < _SYLLABLES:
                syllable = np.uint32(code - _FIRST_SYLLABLE)
                letters[size] = _INITIALS[syllable // 588]
                letters[size + 1] = _FIRST_VOWEL + syllable // 28 % 21
                letters[size + 2] = _FINALS[syllable % 28]
                size += 3 if syllable % 28 else 2
            elif code != 32:
                size += 1
            elif mode == WITHIN_WORDS:
                letters[size + 1], letters[size + 2] = BREAK, 32
                size += 3
        letters[size], origins[size] = 32, stop
        size += int(padded)
        letters[size], origins[size] = BREAK, stop
        ends[row + 1] = size = size + 1
    return letters[:size], ends, origins[:size]


@kernel(pace=3e-6)
def split_words(
    codes: np.ndarray,
    offsets: np.ndarray,
    kinds: np.ndarray,
    punctuation: bool,
    edges: bool,
    clip: bool,
    scratch: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the words' 64-bit hashes, row offsets, and each word's start and end.

    A word is a run of letters and digits, or one emoji, or with ``punctuation`` one other mark.
    ``clip`` keeps a word's first two syllables or five letters, which serve as its stem.
    """
    hashes = borrow(scratch, (offsets[-1] - offsets[0] + 3 * len(offsets),), np.int64)
    spans = borrow(scratch, (len(hashes), 2), np.int64)
    ends = borrow(scratch, (len(offsets),), np.int64)
    ends[0] = size = 0
    for row in range(len(offsets) - 1):
        position, stop = offsets[row], offsets[row + 1]
        marked = edges and stop > position
        if marked:
            hashes[size] = EDGE_HASH
            spans[size, 0] = spans[size, 1] = position
            size += 1
        while position < stop:
            start = position
            kind = kinds[np.uint32(codes[position])]
            value = _HASH_SEED
            end, room = start, 10
            while True:
                if room > 0 or not clip:
                    value = (value ^ np.uint64(codes[position])) * _HASH_FACTOR
                    value ^= value >> np.uint64(29)
                    room -= 5 if codes[position] >= FIRST_WIDE else 2
                    end += 1
                position += 1
                if kind != LETTER or position == stop:
                    break
                if kinds[np.uint32(codes[position])] != LETTER:
                    break
            if kind != SPACE and (punctuation or kind != PUNCTUATION):
                hashes[size] = np.int64(value)
                spans[size, 0] = start
                spans[size, 1] = end
                size += 1
        for closing in range(2 if marked else 1):
            hashes[size] = EDGE_HASH if marked and closing == 0 else BREAK_HASH
            spans[size, 0] = spans[size, 1] = stop
            size += 1
        ends[row + 1] = size
    return hashes[:size], ends, spans[:size]


@kernel(pace=2e-5)
def pair_numbers(
    numbers: np.ndarray, offsets: np.ndarray, reach: int, ordered: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rewrite numbered words so that the stream's bigrams are pairs of near, different words.

    Returns the stream, its row offsets, and the place in ``numbers`` that each symbol came from.
    """
    stream = np.empty((3 * reach + 2) * len(numbers), np.int32)
    origins = np.empty(len(stream), np.int32)
    ends = np.empty(len(offsets), np.int64)
    ends[0] = size = 0
    for row in range(len(offsets) - 1):
        for first in range(offsets[row], offsets[row + 1]):
            stream[size], stream[size + 1] = numbers[first], BREAK
            origins[size] = origins[size + 1] = first
            size += 2 if numbers[first] >= 0 else 1
            for second in range(first + 1, min(first + reach + 1, offsets[row + 1])):
                # No branch here, since a CPU can't guess which way it would go.
                one, other = numbers[first], numbers[second]
                swap = (other < one) & (not ordered)
                left, right = np.uint64(size + swap), np.uint64(size + 1 - swap)
                stream[left], stream[right], stream[np.uint64(size + 2)] = one, other, BREAK
                origins[left] = first
                origins[right] = origins[np.uint64(size + 2)] = second
                size += 3 * ((min(one, other) >= 0) & (one != other))
        ends[row + 1] = size
    return stream[:size], ends, origins[:size]


@kernel
def pair_columns(
    numbers: np.ndarray, offsets: np.ndarray, reach: int, scratch: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The terms of ``pair_numbers`` in a third of the places, for a caller that doesn't count them.

    Returns first symbols, row offsets and second symbols. A row has its words, and then its pairs.
    """
    left = borrow(scratch, ((reach + 1) * len(numbers),), np.int32)
    right = borrow(scratch, (len(left),), np.int32)
    ends = borrow(scratch, (len(offsets),), np.int64)
    ends[0] = size = 0
    for row in range(len(offsets) - 1):
        for place in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            left[np.uint64(size)], right[np.uint64(size)] = numbers[place], BREAK
            size += numbers[place] >= 0
        for first in range(offsets[row], offsets[row + 1]):
            one = numbers[np.uint64(first)]
            for second in range(first + 1, min(first + reach + 1, offsets[row + 1])):
                other = numbers[np.uint64(second)]
                left[np.uint64(size)], right[np.uint64(size)] = min(one, other), max(one, other)
                size += (min(one, other) >= 0) & (one != other)
        ends[row + 1] = size
    return left[:size], ends, right[:size]


@kernel(pace=2e-7)
def crop(
    codes: np.ndarray, offsets: np.ndarray, keep: int, scratch: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first ``keep`` characters of each text or, if it is negative, the last."""
    kept = borrow(scratch, (min(offsets[-1] - offsets[0], abs(keep) * len(offsets)),), np.int32)
    ends = borrow(scratch, (len(offsets),), np.int64)
    ends[0] = size = 0
    for row in range(len(offsets) - 1):
        length = min(abs(keep), offsets[row + 1] - offsets[row])
        start = offsets[row] if keep > 0 else offsets[row + 1] - length
        for position in range(start, start + length):
            kept[size] = codes[position]
            size += 1
        ends[row + 1] = size
    return kept[:size], ends


@cache
def _token_kinds() -> np.ndarray:
    kinds = np.full(CODE_POINTS, LETTER, np.uint8)
    kinds[ord(TOKEN_SEPARATOR)] = SPACE
    return kinds


def pack_tokens(rows: Iterable[Iterable[str]]) -> Packed:
    """Pack texts that are already cut, for the unit "token"."""
    return pack([TOKEN_SEPARATOR.join(tokens) for tokens in rows])


def _hash_words(words: Packed) -> np.ndarray:
    """The hashes that ``split_words`` gives, worked out for all words one letter at a time."""
    if np.diff(words.offsets).max(initial=0) > _LONG_WORD:
        hashes, offsets, _ = split_words(*words, _token_kinds(), True, False, False, NO_SCRATCH)
        return hashes[offsets[:-1]]
    hashes, places, ends = np.full(words.rows, _HASH_SEED), words.offsets[:-1], words.offsets[1:]
    open_words = np.arange(words.rows)
    while len(open_words := open_words[going := places < ends]):
        places, ends = places[going], ends[going]
        mixed = (hashes[open_words] ^ words.values[places].astype(np.uint64)) * _HASH_FACTOR
        hashes[open_words] = mixed ^ mixed >> np.uint64(29)
        places = places + 1
    return hashes.view(np.int64)


@lru_cache(maxsize=8)
def _hash_stop_words(words: tuple[str, ...]) -> np.ndarray:
    return _hash_words(pack(words))


def split(ngrams: Ngrams, texts: Packed) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the hashes of the texts' words, their row offsets and their spans."""
    kinds = _token_kinds() if ngrams.unit in TOKEN_UNITS else character_kinds()
    hashes, offsets, spans = split_words(
        *texts, kinds, ngrams.punctuation, ngrams.edges, ngrams.unit == "pair", NO_SCRATCH
    )
    if not ngrams.stop_words:
        return hashes, offsets, spans
    kept = ~np.isin(hashes, _hash_stop_words(ngrams.stop_words)) | (hashes == BREAK_HASH)
    return hashes[kept], np.concatenate([[0], np.cumsum(kept)])[offsets], spans[kept]


def spell(ngrams: Ngrams, texts: Packed) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the texts' letters, their row offsets and the position that each came from."""
    return spell_letters(*texts, MODES[ngrams.unit], ngrams.edges, NO_SCRATCH)


def pair_up(ngrams: Ngrams, numbers: Packed) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a stream of pairs, its row offsets and the word that each symbol came from."""
    return pair_numbers(*numbers, PAIR_REACH[ngrams.unit], ngrams.unit == "skip")


class Lexicon:
    """Numbered words. Number 0 is the edge of a text, and the others are in sorted order."""

    def __init__(self, words: list[str] | Packed) -> None:
        # Either form is made from the other when it is first needed.
        vars(self)["packed" if isinstance(words, Packed) else "words"] = words

    def __getstate__(self) -> dict[str, Any]:
        return {"packed": self.packed}

    @cached_property
    def words(self) -> list[str]:
        return unpack(self.packed)

    @cached_property
    def packed(self) -> Packed:
        return pack(self.words)

    @cached_property
    def _hashes(self) -> np.ndarray:
        hashes = _hash_words(self.packed)
        hashes[0] = EDGE_HASH
        return hashes

    @cached_property
    def table(self) -> np.ndarray:
        return build_table(self._hashes)[0]

    def number(self, hashes: np.ndarray) -> np.ndarray:
        """Each word's number. An unknown word is -1, and so breaks n-grams like a row's end."""
        if not worth_compiling(look_up, len(hashes) + len(self._hashes) // 10):
            return search(self._hashes, hashes)
        numbers = np.empty(len(hashes), np.int32)
        look_up(self.table, hashes.copy(), numbers)
        return numbers


def learn_words(ngrams: Ngrams, texts: Packed, least: int) -> tuple[Lexicon, Packed]:
    """Number the words that occur at least ``least`` times, and rewrite the texts in numbers."""

    def distinct(rows: tuple[int, int]) -> tuple[np.ndarray, ...]:
        hashes, offsets, spans = split(ngrams, texts.take(*rows))
        first = first_occurrences(hashes)
        new = first == np.arange(len(first))
        local = (np.cumsum(new, dtype=np.int32) - 1)[first]
        return hashes[new], spans[new] + texts.offsets[rows[0]], np.bincount(local), local, offsets

    chunks = parallel_map(distinct, balanced_ranges(texts.offsets, 8 * CHUNK))
    hashes, spans, counts = (np.concatenate([chunk[i] for chunk in chunks]) for i in range(3))
    totals = np.bincount(first_occurrences(hashes), counts, len(hashes))
    starts, ends = spans[(totals >= least) & (spans[:, 1] > spans[:, 0])].T
    offsets = np.concatenate([[0], np.cumsum(ends - starts)])
    positions = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], ends - starts)
    lexicon = Lexicon([EDGE, *sorted(unpack(Packed(texts.values[positions], offsets)))])
    parts = [Packed(lexicon.number(chunk[0])[chunk[3]], chunk[4]) for chunk in chunks]
    if ngrams.unit in PAIR_REACH:
        parts = parallel_map(lambda part: Packed(*pair_up(ngrams, part)[:2]), parts)
    return lexicon, join(parts)


def learn_letters(ngrams: Ngrams, texts: Packed) -> Packed:
    def letters(rows: tuple[int, int]) -> Packed:
        return Packed(*spell(ngrams, texts.take(*rows))[:2])

    return join(parallel_map(letters, balanced_ranges(texts.offsets, 8 * CHUNK)))
