"""Learning the lemmatiser's tables from words with their tags and lemmas."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from gallae.tagging.lemma_irregular import irregular_lemma
from gallae.tagging.lemmatizer import INFLECTED, LONGEST_SUFFIX, Lemmatizer, family

# An edit that fewer distinct words share is an irregularity, and goes among the exceptions.
_FEWEST_WORDS = 4


def _suffix_edits(lemmas: dict[tuple[str, str], str]) -> dict[str, dict[str, list[str]]]:
    """For each family of tags and each suffix, the edits seen with it, commonest first."""
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    inflected = {
        (family(tag), word, lemma.lower())
        for (tag, word), lemma in lemmas.items()
        if tag in INFLECTED and word.isalpha() and not irregular_lemma(word, tag)
    }
    uses: Counter[tuple[str, str]] = Counter()
    for name, word, lemma in sorted(inflected):
        shared = next(n for n in range(len(word), -1, -1) if lemma.startswith(word[:n]))
        dropped = len(word) - shared
        edit = f"{dropped}{lemma[shared:]}"
        uses[name, edit] += 1
        for length in range(max(dropped, 1), min(LONGEST_SUFFIX, len(word)) + 1):
            counts[name, word[-length:]][edit] += 1
    edits: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for (name, suffix), seen in counts.items():
        if regular := [edit for edit, _ in seen.most_common() if uses[name, edit] >= _FEWEST_WORDS]:
            edits[name][suffix] = regular
    return dict(edits)


def learn(words: Iterable[tuple[str, str, str]]) -> dict[str, Any]:
    """Tables for :class:`Lemmatizer` from (word, Penn Treebank tag, lemma) triples."""
    votes: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for word, tag, lemma in words:
        if tag not in ("NNP", "NNPS", "ADD"):
            votes[tag, word.lower()][lemma] += 1
    lemmas = {key: seen.most_common(1)[0][0] for key, seen in votes.items()}
    known: dict[str, set[str]] = defaultdict(set)
    for (tag, _), lemma in lemmas.items():
        if tag[:2] in ("NN", "VB", "JJ") and lemma.isalpha() and len(lemma) > 2:
            known[tag[:2]].add(lemma.lower())
    # Whether -ed or -ing swallowed an e shows in every known verb, inflected in the corpus or not.
    regular: dict[tuple[str, str], str] = {}
    for verb in sorted(known["VB"]):
        if re.search("[^aeiouy]e$|[^aeiouy]{2}$", verb):
            stem = verb.removesuffix("e")
            regular |= {("VBD", stem + "ed"): verb, ("VBG", stem + "ing"): verb}
    tables: dict[str, Any] = {
        "edits": _suffix_edits(regular | lemmas),
        "verbs": sorted(known["VB"]),
        "others": sorted((known["NN"] | known["JJ"]) - known["VB"]),
        "exceptions": {},
    }
    rules = Lemmatizer(tables)
    for (tag, word), lemma in lemmas.items():
        if lemma != rules.by_rule(word, tag):
            tables["exceptions"].setdefault(tag, {})[word] = lemma
    return tables
