"""Base noun phrases, by patterns over tags. Each word becomes a letter for a regex to read."""

import re
from collections.abc import Iterator

from gallae.text.words import Mark, TaggedSentence, Word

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
_ENGLISH = re.compile(rf"(?:d{{1,2}}{_MODIFIERS})?(?:a[c,](?=a)|a|n(?:s{_MODIFIERS}(?=n))?)++|p")
_KOREAN_TAGS = {
    **dict.fromkeys(("NNG", "NNP", "NR", "SN", "SL", "SH", "W_SERIAL"), "n"),
    **{"NNB": "b", "NP": "p", "MM": "d", "XPN": "d", "XSN": "s", "JKG": "g"},
    **dict.fromkeys(("XSV", "XSA", "XSM"), "v"),
}
# A noun before 하다 or 되다 (공부했다) is part of the verb.
_KOREAN = re.compile(r"d{0,3}(?:[np]s*+(?!v)|(?<=[dns])bs*+|(?<=[nsbp])g(?=d{0,3}n)d{0,3})++")
_HEAD = re.compile(".*[npbs]")


def _letter(word: Word, language: str) -> str:
    if language == "ko":
        return _KOREAN_TAGS.get(word.tag, "-")
    if word.form == ",":
        return ","
    return _ENGLISH_TAGS.get(word.tag) or _ENGLISH_POS.get(word.pos, "-")


def noun_phrases(sentence: TaggedSentence) -> Iterator[Mark]:
    """A noun with the determiners and modifiers before it, or a pronoun. None overlap."""
    words = sentence.words
    letters = "".join(_letter(word, sentence.language) for word in words)
    for match in (_KOREAN if sentence.language == "ko" else _ENGLISH).finditer(letters):
        # Matching the whole run and then backing up to its last noun keeps time linear.
        if phrase := _HEAD.match(letters, *match.span()):
            yield Mark(words[phrase.start()].start, words[phrase.end() - 1].end, "NP")
