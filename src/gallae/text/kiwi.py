"""Korean morphemes and sentences. The one module that touches Kiwi, which loads on first use."""

import os
import re
import threading
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib.metadata import version
from operator import attrgetter
from typing import Any, NamedTuple

from gallae.runtime.threads import thread_count
from gallae.text.cleaning import Range
from gallae.text.sentences import list_items, trimmed
from gallae.text.tokens import COMPOUND
from gallae.text.user_words import UserWord
from gallae.text.words import (
    UNIVERSAL_OF_KIWI,
    TaggedSentence,
    Word,
    derived_predicates,
    korean_lemma,
)

# Kiwi's time grows faster than a text's length, and one text keeps only one thread busy.
PIECE = 4000
# Each dictionary needs an analyser of its own, of about 500 MB.
_KEPT = 2

_CUTS = [
    (re.compile(r".*\n\s*?\n", re.DOTALL), True),
    (re.compile(r".*[다요까죠][.!?]\s", re.DOTALL), True),
    (re.compile(r".*[.!?]\s", re.DOTALL), True),
    (re.compile(r".*\s", re.DOTALL), False),
]
_TAGGED, _SPAN, _SENTENCE = map(attrgetter, ("tagged_form", "span", "sent_position"))

_lock = threading.Lock()
_analysers: dict[tuple[UserWord, ...], tuple[Any, int]] = {}
_inherited: list[Any] = []


class Reading(NamedTuple):
    """The morphemes of one text. Ranges may overlap or be empty."""

    tagged: list[str]
    """``form/TAG``, which :func:`split_tagged` takes apart."""
    ranges: list[Range]
    sentences: list[int]
    """The number of each morpheme's sentence."""


def kiwi_version() -> str:
    """The installed version, found without loading Kiwi. Analyses differ between versions."""
    return version("kiwipiepy")


@lru_cache(maxsize=1 << 16)
def split_tagged(tagged: str) -> tuple[str, str]:
    """The form and the tag, less Kiwi's note of how a verb conjugates (VV-I)."""
    form, _, tag = tagged.rpartition("/")
    return form, tag.partition("-")[0]


def release_analysers() -> None:
    """Free their memory. The next analysis takes a few seconds to make one again."""
    with _lock:
        _analysers.clear()


def _after_fork() -> None:
    # The parent's worker threads are gone, so using its analysers, or freeing them, would hang.
    global _lock
    _lock = threading.Lock()
    _inherited.extend(_analysers.values())
    _analysers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def _analyser(words: tuple[UserWord, ...], threads: int) -> Any:
    kiwi, workers = _analysers.pop(words, (None, 0))
    if workers < threads:
        from kiwipiepy import Kiwi

        while len(_analysers) >= _KEPT:
            del _analysers[next(iter(_analysers))]
        kiwi, workers = Kiwi(num_workers=threads), threads
        for form, tag, score in words:
            # People write a verb as a dictionary does, and Kiwi wants the stem.
            stem = form.removesuffix("다") if tag.startswith(("VV", "VA")) else form
            kiwi.add_user_word(stem or form, tag, score)
    _analysers[words] = kiwi, workers
    return kiwi


def _pieces(text: str) -> Iterator[tuple[int, str, bool]]:
    """Each piece's start, its text, and whether a sentence ends with it."""
    start = 0
    while len(text) - start > PIECE:
        end, closes = start + PIECE, False
        for pattern, ends_sentence in _CUTS:
            if match := pattern.match(text, start + PIECE // 2, start + PIECE):
                end, closes = match.end(), ends_sentence
                break
        yield start, text[start:end], closes
        start = end
    yield start, text[start:], True


def _join_compounds(reading: Reading, matches: list[re.Match[str]]) -> Reading:
    """Make one token of the morphemes that exactly fill a compound such as C++."""
    compounds = {match.start(): match for match in matches}
    joined = Reading([], [], [])
    index, count = 0, len(reading.tagged)
    while index < count:
        tagged, span, last = reading.tagged[index], reading.ranges[index], index
        if span[1] > span[0] and (match := compounds.get(span[0])):
            while last + 1 < count and reading.ranges[last][1] < match.end():
                last += 1
            if last > index and reading.ranges[last][1] == match.end():
                tagged, span = f"{match[0]}/{'W_EMOJI' if match.lastgroup else 'SL'}", match.span()
            else:
                last = index
        joined.tagged.append(tagged)
        joined.ranges.append(span)
        joined.sentences.append(reading.sentences[index])
        index = last + 1
    return joined


def _reading(text: str, tokens: list[Any], positions: bool) -> Reading:
    tagged = list(map(_TAGGED, tokens))
    compounds = list(COMPOUND.finditer(text))
    if not (positions or compounds):
        return Reading(tagged, [], [])
    reading = Reading(tagged, list(map(_SPAN, tokens)), list(map(_SENTENCE, tokens)))
    return _join_compounds(reading, compounds) if compounds else reading


def read_morphemes(
    texts: Sequence[str], user_words: tuple[UserWord, ...] = (), *, positions: bool = True
) -> list[Reading]:
    """Analyse cleaned texts in one threaded batch. Without ``positions``, trust only ``tagged``."""
    if not texts:
        return []
    pieces = [piece for text in texts for piece in _pieces(text)]
    readings: list[Reading] = []
    sentence = 0
    threads = thread_count()
    with _lock:
        kiwi = _analyser(user_words, threads)
        # Kiwi would read the end of 본다. as the third bullet of a list lettered 가, 나, 다.
        options = {"compatible_jamo": True, "blocklist": [("다.", "SB")]}
        if threads > 1 and len(pieces) > 1:
            results = kiwi.tokenize((text for _, text, _ in pieces), **options)
        else:
            results = (kiwi.tokenize(text, **options) for _, text, _ in pieces)
        for (offset, text, closes), tokens in zip(pieces, results, strict=True):
            part = _reading(text, tokens, positions)
            if offset == 0:
                readings.append(part)
                sentence = 0
            else:
                whole = readings[-1]
                whole.tagged.extend(part.tagged)
                whole.ranges.extend((start + offset, end + offset) for start, end in part.ranges)
                whole.sentences.extend(number + sentence for number in part.sentences)
            sentence += (part.sentences[-1] if part.sentences else 0) + closes
    return readings


@lru_cache(maxsize=1 << 16)
def _fields(tagged: str) -> tuple[str, str, str, str, str]:
    form, tag = split_tagged(tagged)
    return form, form.lower(), korean_lemma(form, tag), UNIVERSAL_OF_KIWI.get(tag, "X"), tag


def _kiwi_cuts(text: str, reading: Reading) -> set[int]:
    """Where Kiwi starts a sentence, except that emoji stay with the sentence they follow."""
    cuts = set()
    reached, current, due = 0, 0, False
    for tagged, (start, end), number in zip(*reading, strict=True):
        due, current = due or number != current, number
        trails = tagged.endswith("/W_EMOJI") and "\n" not in text[reached:start]
        if due and start >= reached and not trails:
            cuts.add(start)
            due = False
        reached = max(reached, end)
    return cuts


def korean_sentence_ranges(text: str, reading: Reading) -> list[Range]:
    """Kiwi's sentences, with a list's bullets and numbers at the head of their items."""
    cuts = _kiwi_cuts(text, reading)
    for start, end in list_items(text):
        if text[max(0, start - 12) : start].rstrip(" \t")[-1:] in "\n":
            cuts.difference_update(range(start, end + 3))
            cuts.add(start)
    return trimmed(text, sorted({0, *cuts, len(text)}))


def korean_sentences(text: str, reading: Reading) -> list[tuple[int, TaggedSentence]]:
    """Each sentence with its start in ``text``."""
    ranges = korean_sentence_ranges(text, reading)
    starts = [start for start, _ in ranges]
    sentences = [TaggedSentence(text[start:end], "ko", []) for start, end in ranges]
    for tagged, (start, end) in zip(reading.tagged, reading.ranges, strict=True):
        index = max(0, bisect_right(starts, start) - 1)
        first, last = ranges[index]
        start, end = (min(max(position, first), last) - first for position in (start, end))
        sentences[index].words.append(Word(start, end, *_fields(tagged)))
    for sentence, _, words in sentences:
        forms, tags = [word.form for word in words], [word.tag for word in words]
        for first, last, lemma in derived_predicates(sentence, forms, tags, [w[:2] for w in words]):
            # A noun is still a word by itself, but a bound root such as 깨끗 is not.
            for at in range(first, last + 1):
                if at == last or words[at].tag == "XR":
                    words[at] = words[at]._replace(lemma=lemma)
    return list(zip(starts, sentences, strict=True))
