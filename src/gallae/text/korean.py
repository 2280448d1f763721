"""Korean sentences and their morphemes, from Kiwi's reading of a text."""

from bisect import bisect_right
from functools import lru_cache

from gallae.text.cleaning import Range
from gallae.text.kiwi import Reading, split_tagged
from gallae.text.sentences import list_items, trimmed
from gallae.text.tagged import TaggedSentence, Word
from gallae.text.tagsets import UNIVERSAL_OF_KIWI, korean_lemma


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
    return list(zip(starts, sentences, strict=True))
