"""Kernels that turn packed code points into 64-bit feature keys.

Saved taggers hold these keys, so a change to any hash here needs a new format version.
"""

import numpy as np

from gallae.runtime.kernels import kernel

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
