"""The grammars that come with gallae. Their terminals are tags, so they need no vocabulary."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from gallae.syntax.chart import BottomUp
from gallae.syntax.packing import Packer, Ranking, tidy
from gallae.syntax.rules import RuleSet, is_terminal, read_rules
from gallae.syntax.tree import PARTIAL, Tree, fewest_spans

_ARTICLES = frozenset(["a", "an", "the", "every", "no"])
_TIME = re.compile(
    "(?:(?:mon|tues|wednes|thurs|fri|satur|sun|yester|to)?day|tomorrow|tonight|morning|afternoon"
    "|evening|night|week|weekend|month|year|decade|hour|minute|time|spring|summer|autumn|winter)s?"
)


def terminals(words: Sequence[str], tags: Sequence[str]) -> list[str]:
    """The tags, with two English kinds of word set apart.

    By tags alone, "the" could be a phrase as "this" is, and "park" an adverbial as "today" is.
    """

    def refined(word: str, tag: str) -> str:
        if tag == "DT" and word.lower() in _ARTICLES:
            return "DT^article"
        return "NN^time" if tag in ("NN", "NNS", "NNP") and _TIME.fullmatch(word.lower()) else tag

    return list(map(refined, words, tags))


@cache
def bundled_rules(korean: bool) -> RuleSet:
    name = "korean.pcfg" if korean else "english.pcfg"
    return read_rules((files("gallae.syntax") / "grammars" / name).read_text("utf-8"), name)


def largest_phrases(rules: RuleSet, words: Sequence[str], tags: Sequence[str]) -> Tree:
    """Cover a sentence with the fewest phrases, each read in its most probable way."""
    # Top-down parsing finds nothing past the first word that fits no sentence.
    chart = BottomUp(rules, terminals(words, tags), depth_first=False)
    symbols: dict[tuple[int, int], list[str]] = {}
    for symbol, start, end in chart.phrases:
        if not (is_terminal(symbol) or symbol.startswith("_") or symbol == rules.start):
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
        children += ranking.build(min(ranked)[1], 0, leaves) if ranked else [leaves[start]]
    return Tree(PARTIAL, children)
