"""What a Brill rule may ask, how it reads, and the kernels that apply it.

A rule is a template with a value for each part. Its first part is the tag that it changes.
"""

import unicodedata

import numpy as np

from gallae.runtime.kernels import kernel
from gallae.tagging import hashing as h
from gallae.tagging.batch import Batch, fold
from gallae.tagging.templates import Template, as_array

# A Brill tagger has no use for these two rows of the attributes, and keeps its own there.
TAG, KNOWN = h.USUAL, h.AMBIGUITY
_EDGE = h.EDGE

_UNKNOWN_WORD: list[Template] = [
    *([(affix + n, 0)] for affix in (h.SUFFIX, h.PREFIX) for n in range(3)),
    *([(attribute, distance)] for attribute in (TAG, h.LOWER) for distance in (-1, 1)),
    [(h.INITIAL, 0), (TAG, -1)],
    [(h.INITIAL, 0), (TAG, 1)],
]
_CONDITIONS: list[Template] = [
    *([(TAG, distance)] for distance in (-1, 1, -2, 2)),
    *([(TAG, a), (TAG, b)] for a, b in ((-1, 1), (-2, -1), (1, 2))),
    *([(h.LOWER, distance)] for distance in (0, -1, 1, -2, 2)),
    *([(h.LOWER, 0), (TAG, distance)] for distance in (-1, 1, -2, 2)),
    *([(h.LOWER, 0), (h.LOWER, distance)] for distance in (-1, 1)),
    *([(h.LOWER, a), (TAG, -a)] for a in (-1, 1)),
    *([(h.SUFFIX + n, 0), (TAG, distance)] for n in (0, 1) for distance in (-1, 1)),
    *([(h.INITIAL, 0), (a, distance)] for a in (TAG, h.INITIAL) for distance in (-1, 1)),
    *([(h.LOWER, 0), (TAG, a), (TAG, b)] for a, b in ((-1, 1), (1, 2))),
    *([(KNOWN, 0), *parts] for parts in _UNKNOWN_WORD),
]

_PLACES = {-2: "the {} two before", -1: "the previous {}", 0: "the {}", 1: "the next {}"}
_PLACES[2] = "the {} two after"
_CLASSES = {
    h.UPPERCASE: "a capital",
    h.LOWERCASE: "a small letter",
    h.DIGIT: "a digit",
    h.HANGUL: "Hangul",
    h.LETTER: "a caseless letter",
    h.SPACE: "a space",
}


def rule_templates(columns: int) -> np.ndarray:
    """Shorter templates come first, so that of two equal rules the simpler is taken."""
    conditions = list(_CONDITIONS)
    for column in range(h.COLUMN, h.COLUMN + columns):
        conditions.append([(column, 0)])
        conditions += [[(column, 0), (a, d)] for a in (TAG, column) for d in (-1, 1)]
        conditions += [[(column, 0), (column, d), (TAG, -1)] for d in (-1, 1)]
    return as_array([[(TAG, 0), *parts] for parts in sorted(conditions, key=len)])


def sentence_numbers(batch: Batch) -> np.ndarray:
    return np.repeat(np.arange(len(batch.offsets) - 1), np.diff(batch.offsets))


@kernel
def value_at(
    attributes: np.ndarray, sentences: np.ndarray, token: int, attribute: int, distance: int
) -> np.uint64:
    other = token + distance
    if 0 <= other < len(sentences) and sentences[other] == sentences[token]:
        return attributes[attribute, other]
    return _EDGE


@kernel
def matches(
    attributes: np.ndarray, sentences: np.ndarray, template: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """The tokens at which a rule's conditions all hold."""
    found = np.empty(len(sentences), np.int64)
    tags, count = attributes[TAG], 0
    for token in range(len(tags)):
        found[count] = token
        count += tags[token] == values[0]
    for part in range(1, len(template)):
        attribute, distance = template[part, 0], template[part, 1]
        if attribute < 0:
            break
        kept = 0
        for token in found[:count]:
            found[kept] = token
            kept += value_at(attributes, sentences, token, attribute, distance) == values[part]
        count = kept
    return found[:count]


@kernel
def apply_rules(
    attributes: np.ndarray,
    sentences: np.ndarray,
    templates: np.ndarray,
    values: np.ndarray,
    results: np.ndarray,
) -> None:
    """Apply each rule in turn. A rule finds all of its tokens before it changes any."""
    for rule in range(len(results)):
        for token in matches(attributes, sentences, templates[rule], values[rule]):
            attributes[TAG, token] = results[rule] + 1


def _condition(batch: Batch, tags: list[str], at: int, attribute: int, place: str) -> str:
    value = int(batch.attributes[attribute, at])
    word, subject = fold(unicodedata.normalize("NFC", batch.words[at])), place.format("word")
    if attribute == TAG:
        return f"{place.format('tag')} is {tags[value - 1]}"
    if attribute == KNOWN:
        return f"{subject} is {'known' if value == 2 else 'unknown'}"
    if attribute == h.LOWER:
        return f"{subject} is {word!r}"
    if attribute == h.INITIAL:
        return f"{subject} starts with {_CLASSES.get(value) or repr(chr(value))}"
    if attribute >= h.COLUMN:
        number = attribute - h.COLUMN
        return f"column {number + 2} of {subject} is {batch.extras[number][at]!r}"
    if attribute >= h.SUFFIX:
        return f"{subject} ends with {word[h.SUFFIX - attribute - 1 :]!r}"
    return f"{subject} starts with {word[: attribute - h.PREFIX + 1]!r}"


def in_words(
    batch: Batch, tags: list[str], token: int, template: np.ndarray, values: np.ndarray, result: int
) -> str:
    """A rule as a sentence. Its values are hashes, so their text comes from a token that fits."""
    conditions = [
        f"{_PLACES[distance].format('word')} is outside the sentence"
        if value == _EDGE
        else _condition(batch, tags, token + distance, attribute, _PLACES[distance])
        for (attribute, distance), value in zip(template[1:].tolist(), values[1:], strict=True)
        if attribute >= 0
    ]
    return f"{tags[int(values[0]) - 1]} -> {tags[result]} if {' and '.join(conditions)}"
