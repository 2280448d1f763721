"""Patterns over tokens, in time linear in the sentence's length: a user's, and noun phrases."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from gallae.text.words import TaggedSentence, TextSpan, Word

SHAPES: dict[str, Callable[[str], bool]] = {
    "capitalized": lambda form: form[:1].isupper(),
    "upper": str.isupper,
    "lower": str.islower,
    "digits": str.isdecimal,
}
REPEATS = ("?", "*", "+")

_FAILS = -1


@dataclass(frozen=True)
class TokenCondition:
    """Conditions on one token, all of which must hold. An empty set is no condition."""

    text: frozenset[str] = frozenset()
    lemma: frozenset[str] = frozenset()
    pos: frozenset[str] = frozenset()
    tag: frozenset[str] = frozenset()
    shape: frozenset[str] = frozenset()
    lists: frozenset[str] = frozenset()
    regex: re.Pattern[str] | None = None
    repeat: str = ""

    def accepts(self, word: Word, listed: set[str]) -> bool:
        return (
            (not self.text or word.form.lower() in self.text)
            and (not self.lemma or word.lemma.lower() in self.lemma)
            and (not self.pos or word.pos in self.pos)
            and (not self.tag or word.tag in self.tag)
            and (not self.shape or any(SHAPES[name](word.form) for name in self.shape))
            and (not self.lists or not self.lists.isdisjoint(listed))
            and (not self.regex or self.regex.fullmatch(word.form) is not None)
        )


def _furthest(
    steps: Sequence[TokenCondition], tokens: Sequence[tuple[Word, set[str]]], ends: list[int]
) -> list[int]:
    """For each start, the largest of ``ends`` that ``steps`` can reach from it.

    Working back from the last step fills one row a step, where backtracking could take
    exponential time.
    """
    reach = ends
    for step in reversed(steps):
        row = list(reach) if step.repeat in ("?", "*") else [_FAILS] * len(reach)
        loops = step.repeat in ("*", "+")
        for index in reversed(range(len(tokens))):
            onward = max(reach[index + 1], row[index + 1]) if loops else reach[index + 1]
            if onward > row[index] and step.accepts(*tokens[index]):
                row[index] = onward
        reach = row
    return reach


@dataclass(frozen=True)
class Pattern:
    """``tokens`` are marked where ``before`` precedes them and ``after`` follows."""

    label: str
    tokens: tuple[TokenCondition, ...]
    before: tuple[TokenCondition, ...] = ()
    after: tuple[TokenCondition, ...] = ()

    def find(self, words: list[Word], listed: list[set[str]]) -> list[TextSpan]:
        """The longest match from the left, then the next, and so on."""
        tokens = list(zip(words, listed, strict=True))
        anywhere = [0] * (len(words) + 1)
        followed = _furthest(self.after, tokens, anywhere)
        ends = [_FAILS if state == _FAILS else index for index, state in enumerate(followed)]
        reach = _furthest(self.tokens, tokens, ends)
        preceded = _furthest(self.before[::-1], tokens[::-1], anywhere)[::-1]
        marks, free = [], 0
        for first, last in enumerate(reach):
            if free <= first < last and preceded[first] != _FAILS:
                end = max(word.end for word in words[first:last])
                marks.append(TextSpan(words[first].start, end, self.label))
                free = last
        return marks


def find_patterns(
    patterns: Sequence[Pattern], sentence: TaggedSentence, names: Sequence[TextSpan]
) -> list[TextSpan]:
    """The matches of every pattern, the longest first, and else in the patterns' order."""
    if not patterns:
        return []
    labels: dict[int, set[str]] = {}
    for start, end, label in names:
        for position in range(start, end):
            labels.setdefault(position, set()).add(label)
    unlisted: set[str] = set()
    listed = [labels.get(word.start, unlisted) for word in sentence.words]
    marks = [mark for pattern in patterns for mark in pattern.find(sentence.words, listed)]
    return sorted(marks, key=lambda mark: mark.start - mark.end)


_ENGLISH_TAGS = {"PRP$": "d", "WP$": "d", "POS": "s", "VBN": "v", "VBG": "v", "$": "a", "WDT": "p"}
_ENGLISH_POS = {
    "DET": "d",
    "ADJ": "a",
    "ADV": "r",
    "NUM": "n",
    "NOUN": "n",
    "PROPN": "n",
    "PRON": "p",
    "CCONJ": "c",
}
# A participle or an adverb is a modifier only after a determiner or a possessive.
_MODIFIERS = "(?:r{0,2}[av]){0,3}"
_ENGLISH = re.compile(rf"(?:d{{1,2}}{_MODIFIERS})?(?>a[c,](?=a)|a|n(?:s{_MODIFIERS}(?=n))?)++|p")
_KOREAN_TAGS = {
    **dict.fromkeys(("NNG", "NNP", "NR", "SN", "SL", "SH", "W_SERIAL"), "n"),
    **{"NNB": "b", "NP": "p", "MM": "d", "XPN": "d", "XSN": "s", "JKG": "g"},
    **dict.fromkeys(("XSV", "XSA", "XSM"), "v"),
}
# A noun before 하다 or 되다 (공부했다) is part of the verb.
_KOREAN = re.compile(r"d{0,3}(?>[np]s*+(?!v)|(?<=[dns])bs*+|(?<=[nsbp])g(?=d{0,3}n)d{0,3})++")
_HEAD = re.compile(".*[npbs]")


def _letter(word: Word, language: str) -> str:
    """Each word becomes a letter for a regular expression to read."""
    if language == "ko":
        return _KOREAN_TAGS.get(word.tag, "-")
    if word.form == ",":
        return ","
    return _ENGLISH_TAGS.get(word.tag) or _ENGLISH_POS.get(word.pos, "-")


def noun_phrases(sentence: TaggedSentence) -> Iterator[TextSpan]:
    """A noun with the determiners and modifiers before it, or a pronoun. None overlap."""
    words = sentence.words
    letters = "".join(_letter(word, sentence.language) for word in words)
    for match in (_KOREAN if sentence.language == "ko" else _ENGLISH).finditer(letters):
        # Matching the whole run and then backing up to its last noun keeps time linear.
        if phrase := _HEAD.match(letters, *match.span()):
            yield TextSpan(words[phrase.start()].start, words[phrase.end() - 1].end, "NP")


def without_overlaps(
    ranked: Iterable[tuple[TextSpan, str]], length: int
) -> list[tuple[TextSpan, str]]:
    """Keep each mark, with its source, unless an earlier one took part of it. Sort by position."""
    taken = bytearray(length)
    kept = []
    for mark, source in ranked:
        if mark.start < mark.end and taken.find(1, mark.start, mark.end) < 0:
            taken[mark.start : mark.end] = b"\1" * (mark.end - mark.start)
            kept.append((mark, source))
    return sorted(kept)
