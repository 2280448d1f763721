"""English lemmas from a word and its tag: a table of exceptions, then rules keyed by suffix."""

import json
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from gallae.tagging.lemma_irregular import irregular_lemma

LONGEST_SUFFIX = 5
INFLECTED = ("NNS", "NNPS", "VBD", "VBG", "VBN", "VBZ", "JJR", "JJS", "RBR", "RBS")


def family(tag: str) -> str:
    """Tags that inflect alike share their rules."""
    return {"VBN": "VBD", "NNPS": "NNS", "RBR": "JJR", "RBS": "JJS"}.get(tag, tag)


def undo(word: str, edit: str) -> str:
    """Apply an edit such as ``3y``: drop three letters, then add y."""
    return word[: len(word) - int(edit[0])] + edit[1:]


class Lemmatizer:
    """The tables are plain data, as :func:`gallae.tagging.lemma_learning.learn` makes them."""

    def __init__(self, tables: dict[str, Any]) -> None:
        self._exceptions: dict[str, dict[str, str]] = tables["exceptions"]
        self._edits: dict[str, dict[str, list[str]]] = tables["edits"]
        self._verbs = frozenset(tables["verbs"])
        self._known = self._verbs.union(tables["others"])

    def lemma(self, word: str, pos: str, tag: str) -> str:
        lower = word.lower()
        if tag in ("NNP", "NNPS"):
            if tag != "NNPS" or len(lower) != len(word):
                return word
            single = self._base(lower, "NNS")
            return word[: len(single)] if lower.startswith(single) else single.capitalize()
        if tag == "ADD" or pos in ("SYM", "PUNCT"):
            return word
        return self._base(lower, tag)

    def _base(self, word: str, tag: str) -> str:
        if listed := self._exceptions.get(tag, {}).get(word):
            return listed
        return self.by_rule(word, tag)

    def by_rule(self, word: str, tag: str) -> str:
        """The likeliest edit that gives a known lemma, or else the likeliest of all."""
        if tag not in INFLECTED:
            return word
        if irregular := irregular_lemma(word, tag):
            return irregular
        edits = self._edits.get(family(tag), {})
        suffixes = [word[-n:] for n in range(min(LONGEST_SUFFIX, len(word) - 1), 0, -1)]
        likely = [undo(word, edit) for suffix in suffixes for edit in edits.get(suffix, ())]
        likely = [stem.rstrip("'") for stem in likely if len(stem) > 1]
        verbs = [stem for stem in likely if stem != word and stem in self._verbs]
        # English turns nouns into verbs freely, so a lemma of another class is evidence too.
        akin = [stem for stem in likely if stem != word and stem in self._known]
        return ((verbs if tag.startswith("VB") else []) or akin or likely or [word])[0]


@cache
def _bundled() -> Lemmatizer:
    return Lemmatizer(json.loads((files("gallae.tagging") / "lemmas/en.json").read_bytes()))


@lru_cache(maxsize=1 << 16)
def lemma(word: str, pos: str, tag: str) -> str:
    """The dictionary form of an English word, given its universal and Penn Treebank tags."""
    return _bundled().lemma(word, pos, tag)
