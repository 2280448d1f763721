"""Kernels that turn packed code points into 64-bit feature keys, and a table that numbers keys.

Saved taggers hold these keys, so a change to any hash here needs a new format version.
"""

import numpy as np

from gallae.runtime.kernels import kernel
from gallae.runtime.lanes import prefetch

# The rows of an attribute matrix, which has a column for each token. Zero means "has none".
WORD, LOWER, SHAPE, INITIAL, LENGTH, STEM, PENULTIMATE, CODA, OPEN_SYLLABLE = range(9)
PREFIX, SUFFIX, AFFIX_LENGTH = 9, 14, 5  # PREFIX + n is the prefix of n + 1 characters.
RUN, HEAD, TAIL, PLACE, BEFORE, AFTER, ENDING = range(19, 26)
CASING, USUAL, AMBIGUITY, COLUMN = range(26, 30)  # COLUMN + n is the corpus's nth extra column.

# Character classes. Punctuation and symbols are each a class of their own.
UPPERCASE, LOWERCASE, DIGIT, HANGUL, LETTER, SPACE = map(ord, "Xx0hl ")

_SEED = np.uint64(0xCBF29CE484222325)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SHIFT = np.uint64(29)
_ONE = np.uint64(1)
EDGE = np.uint64(0x5851F42D4C957F2D)  # Every attribute's value beyond the sentence's ends.


@kernel
def _mix(state: np.uint64, value: np.uint64) -> np.uint64:
    mixed = (state ^ value) * _MULTIPLIER
    return mixed ^ (mixed >> _SHIFT)


@kernel
def describe_words(
    codes: np.ndarray, folded: np.ndarray, classes: np.ndarray, ends: np.ndarray, out: np.ndarray
) -> None:
    """Fill the rows up to the suffixes. Token ``i`` is the code points up to ``ends[i]``."""
    start = 0
    for token in range(len(ends)):
        end = ends[token]
        word = lower = shape = stem = suffix = _SEED
        for at in range(start, end):
            stem = lower
            word = _mix(word, np.uint64(codes[at]))
            lower = _mix(lower, np.uint64(folded[at]))
            if at == start or classes[at] != classes[at - 1]:
                shape = _mix(shape, np.uint64(classes[at]))
            if at - start < AFFIX_LENGTH:
                out[PREFIX + at - start, token] = lower
                suffix = _mix(suffix, np.uint64(folded[end - 1 - (at - start)]))
                out[SUFFIX + at - start, token] = suffix
        out[WORD, token] = word
        out[LOWER, token] = lower
        out[SHAPE, token] = shape
        out[LENGTH, token] = min(end - start, 8) + 1
        out[INITIAL, token] = classes[start] if end > start else SPACE
        if end > start and classes[end - 1] == HANGUL:
            # Korean endings such as -ㄴ and -ㄹ are only the last consonant of a syllable.
            syllable = np.int64(codes[end - 1]) - 0xAC00
            out[CODA, token] = syllable % 28 + 1
            out[OPEN_SYLLABLE, token] = syllable // 28 + 1
            if end - start > 1:
                out[STEM, token] = stem
                out[PENULTIMATE, token] = folded[end - 2] + 1
        start = end


@kernel
def describe_runs(offsets: np.ndarray, out: np.ndarray) -> None:
    """For tokens that are characters, describe the run between spaces in which each lies."""
    for sentence in range(len(offsets) - 1):
        start, stop = offsets[sentence], offsets[sentence + 1]
        before, previous_start = EDGE, start
        while start < stop:
            end = start
            head = tail = _SEED
            while end < stop and out[INITIAL, end] != SPACE:
                head = _mix(head, out[LOWER, end])
                out[HEAD, end] = head
                end += 1
            for at in range(end - 1, start - 1, -1):
                tail = _mix(tail, out[LOWER, at])
                out[TAIL, at] = tail
                out[RUN, at] = head
                out[PLACE, at] = 1 + 8 * min(at - start, 4) + min(end - 1 - at, 4)
                out[BEFORE, at] = before
                out[AFTER, at] = EDGE
                out[ENDING, at] = out[LOWER, end - 1]
            if end > start:
                # The first two syllables are the stem of most words, without the particle.
                for at in range(previous_start, start):
                    out[AFTER, at] = out[HEAD, min(start + 1, end - 1)]
                before, previous_start = head, start
            start = end + 1


@kernel
def combine(attributes: np.ndarray, offsets: np.ndarray, templates: np.ndarray) -> np.ndarray:
    """The key of each template (row) at each token (column), or zero where a part is missing.

    A template is a list of ``(attribute, distance)`` parts, padded with attribute -1.
    """
    tokens = attributes.shape[1]
    keys = np.empty((len(templates), tokens), np.uint64)
    shifted = np.empty(tokens, np.uint64)
    for number in range(len(templates)):
        row = keys[number]
        row[:] = _mix(_SEED, np.uint64(number))
        for part in range(templates.shape[1]):
            attribute, distance = templates[number, part, 0], templates[number, part, 1]
            if attribute < 0:
                break
            # Shifting everything and then mending the sentences' ends leaves loops that vectorise.
            source, target = attributes[attribute, max(distance, 0) :], shifted[max(-distance, 0) :]
            for token in range(min(len(source), len(target))):
                target[token] = source[token]
            for sentence in range(len(offsets) - 1 if distance else 0):
                start, end = offsets[sentence], offsets[sentence + 1]
                first = max(start, end - distance) if distance > 0 else start
                for token in range(first, min(end, first + abs(distance))):
                    shifted[token] = EDGE
            for token in range(tokens):
                key, value = row[token], shifted[token]
                mixed = _mix(key, value) | _ONE
                row[token] = mixed if (key != 0) & (value != 0) else np.uint64(0)
    return keys


_SLOT_SHIFT = np.uint64(20)
_AHEAD = 16


@kernel
def _probe(slots: np.ndarray, keys: np.ndarray, insert: bool) -> np.ndarray:
    """Find each key by linear probing. A slot holds a key and its number plus one."""
    mask = len(slots) - 1
    numbers = np.full(len(keys), -1, np.int32)
    for index in range(len(keys)):
        key = keys[index]
        prefetch(
            slots, 2 * (np.int64(keys[min(index + _AHEAD, len(keys) - 1)] >> _SLOT_SHIFT) & mask)
        )
        if key:
            slot = np.int64(key >> _SLOT_SHIFT) & mask
            while slots[slot, 0] and slots[slot, 0] != key:
                slot = (slot + 1) & mask
            if insert:
                slots[slot, 0] = key
                slots[slot, 1] = index + 1
            numbers[index] = np.int64(slots[slot, 1]) - 1
    return numbers


class KeyTable:
    """Numbers ``keys`` by their position."""

    def __init__(self, keys: np.ndarray) -> None:
        self.keys = keys
        self._slots = np.zeros((1 << (2 * len(keys)).bit_length(), 2), np.uint64)
        _probe(self._slots, np.array(keys), True)

    def __len__(self) -> int:
        return len(self.keys)

    def find(self, keys: np.ndarray) -> np.ndarray:
        """The number of each key, or -1, in an array of the same shape."""
        return _probe(self._slots, keys.ravel(), False).reshape(keys.shape)


def frequent_keys(keys: np.ndarray, min_count: int = 1, most: int | None = None) -> KeyTable:
    """A table of the keys that occur ``min_count`` times, cut to the ``most`` frequent."""
    distinct, counts = np.unique(keys[keys != 0], return_counts=True)
    kept = np.flatnonzero(counts >= min_count)
    if most is not None:
        kept = np.sort(kept[np.argsort(-counts[kept], kind="stable")[:most]])
    return KeyTable(distinct[kept])
