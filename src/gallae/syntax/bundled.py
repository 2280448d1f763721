"""The grammars that come with gallae. Their terminals are tags, so they need no vocabulary."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files

from gallae.syntax.chart import BottomUp
from gallae.syntax.packing import Packer, Ranking, tidy
from gallae.syntax.rules import RuleSet, is_terminal, read_rules
from gallae.syntax.tree import PARTIAL, Tree, fewest_spans

_ARTICLES = frozenset(["a", "an", "the", "every", "no"])
# 친구와 영화를 보았다 is "saw a film with a friend" or "saw a friend and a film".
_WITH_OR_AND = frozenset(["와", "과", "랑", "이랑", "하고"])
_PAST = re.compile("(?!hundred|hatred)(?![a-z]*bed$)[a-z]*[aeiouy][a-z]*[^e]ed")
_OTHER_TAG = 0.02
# A partial parse looks for no longer phrase, since time grows with the cube of the length.
_WINDOW = 60
_SAYING = re.compile(
    "(?:say|said|think|thought|know|knew|known|believe?|hope?|guess|feel|felt|mean|meant|hear|heard"
    "|see|saw|seen|find|found|wish|suppose?|assume?|reali[sz]e?|notice?|claim|add|admit|admitt"
    "|agree?|announce?|argue?|report|suggest|insist|promise?|understand|understood|remember"
    "|forget|forgot|show|doubt|bet|expect|decide?|note?|explain|warn|suspect|imagine?|figure?"
    "|seem|ensure?|fear|learn|learnt|discover|confirm|recommend|swear|swore|tell|told)"
    "(?:s|es|ed|ing)?"
)
_TIME = re.compile(
    "(?:(?:mon|tues|wednes|thurs|fri|satur|sun|yester|to)?day|tomorrow|tonight|morning|afternoon"
    "|evening|night|week|weekend|month|year|decade|hour|minute|time|spring|summer|autumn|winter)s?"
)


def terminals(
    words: Sequence[str], choices: Sequence[Mapping[str, float]], lenient: bool = True
) -> list[dict[str, float]]:
    """Each word's weighted tags, with some English kinds of word set apart.

    By tags alone, "the" could be a phrase as "this" is, "park" an adverbial as "today" is, and
    "ate" could take a clause as "said" does. If ``lenient``, any verb may, at a low weight.
    """
    rows: list[dict[str, float]] = [{} for _ in words]
    for word, tags, row in zip(map(str.lower, words), choices, rows, strict=True):
        for tag, weight in tags.items():
            if tag == "DT" and word in _ARTICLES:
                row["DT^article"] = weight
            elif tag in ("NN", "NNS", "NNP") and _TIME.fullmatch(word):
                row[f"{tag}^time"] = weight
            else:
                row[tag] = weight
            if tag.startswith("VB") and (lenient or _SAYING.fullmatch(word)):
                row[f"{tag}^say"] = weight * (1 if _SAYING.fullmatch(word) else _OTHER_TAG)
    return rows


@cache
def _homographs() -> dict[str, list[str]]:
    text = (files("gallae.syntax") / "grammars" / "english.words").read_text("utf-8")
    lines = (line.split(":") for line in text.splitlines() if not line.startswith("#"))
    table: dict[str, list[str]] = {}
    for tags, words in lines:
        for word in words.split():
            table.setdefault(word, []).extend(tags.split())
    return table


def other_tags(word: str, lemma: str, tag: str) -> dict[str, float]:
    """The tags that a word can have whatever its context, weighted against ``tag``, or 0."""
    if word in _WITH_OR_AND and tag in ("JKB", "JC"):
        return {"JC": 0.7} if tag == "JKB" else {"JKB": 0.05}
    if tag in ("NN", "VBD", "VBN") and _PAST.fullmatch(word):
        # The tagger takes a verb that it never saw, after a noun, for more of that noun.
        return {"VBD": 0.5, "VBN": 0.05, "NN": 0}
    if tag.startswith("NNP"):
        return {}
    tags = _homographs().get(word.lower(), [])
    if tag in ("NNS", "VBZ") and {"NN", "VB"} <= set(_homographs().get(lemma, ())):
        tags = ["NNS", "VBZ"]
    return dict.fromkeys([*tags, *["VBP"] * ("VB" in tags)], _OTHER_TAG)


@cache
def bundled_rules(korean: bool) -> RuleSet:
    name = "korean.pcfg" if korean else "english.pcfg"
    return read_rules((files("gallae.syntax") / "grammars" / name).read_text("utf-8"), name)


def largest_phrases(rules: RuleSet, words: Sequence[str], tags: Sequence[str]) -> Tree:
    """Cover a sentence with the fewest phrases, each read in its most probable way."""
    if len(words) > _WINDOW:
        breaks = [at for at in range(_WINDOW) if tags[at] in (",", ".", ":", "SP", "SF", "EC")]
        cut = 1 + max(breaks, default=_WINDOW - 1)
        halves = (largest_phrases(rules, words[x], tags[x]) for x in (slice(cut), slice(cut, None)))
        return Tree(PARTIAL, [phrase for half in halves for phrase in half.children])
    # Top-down parsing finds nothing past the first word that fits no sentence.
    chart = BottomUp(rules, terminals(words, [{tag: 1.0} for tag in tags]), depth_first=False)
    symbols: dict[tuple[int, int], list[str]] = {}
    for symbol, start, end in chart.phrases:
        if not (is_terminal(symbol) or symbol.startswith("_") or symbol in (rules.start, "FRAG")):
            symbols.setdefault((start, end), []).append(symbol)
    packer = Packer(chart)
    spans = {
        span: [packer.pack((symbol, *span)) for symbol in sorted(symbols.get(span, ()))]
        for span in fewest_spans(dict.fromkeys(symbols, 0.0), len(words))
    }
    ranking = Ranking(list(map(tidy, packer.nodes)))
    leaves = [Tree(tag, [word]) for tag, word in zip(tags, words, strict=True)]
    children: list[Tree | str] = []
    for (start, _), numbers in spans.items():
        ranked = [(ranking.cost(number, 0), number) for number in numbers if number is not None]
        children += ranking.build(min(ranked)[1], 0, words, True) if ranked else [leaves[start]]
    return Tree(PARTIAL, children)
