"""Parsing raw text with the bundled grammars, over the tags that its words may have."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from gallae.analysis.analyzer import analyze
from gallae.analysis.document import Document, Token
from gallae.analysis.english import tag_chances
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.syntax.bundled import bundled_rules, largest_phrases, other_tags, terminals
from gallae.syntax.chart import ChartLimitError, ParseStep, check_strategy, fill_chart
from gallae.syntax.forest import Ambiguity, Forest
from gallae.syntax.readings import SentenceReading, likeliest_readings
from gallae.syntax.tree import Tree, checked_words

MOST_READINGS = 5
# Each more tag makes the chart larger, so a longer sentence keeps to the tagger's own.
_WORDS_WITH_CHOICES = 60
# The tagger's probabilities are tried as they are, and then evened out: a temperature, and the
# least probability that a tag needs.
_ATTEMPTS = ((1.0, 0.05), (2.5, 0.04))

Choices = list[dict[str, float]]


class Strategy(NamedTuple):
    direction: str = "top-down"
    search: str = "depth-first"
    trace: Callable[[ParseStep], object] | None = None


@dataclass(frozen=True)
class Parsed:
    """``forest`` holds every tree with the tags that the readings use.

    Without a full parse it is None, and the one reading is the largest phrases under ``PARTIAL``.
    """

    words: tuple[str, ...]
    forest: Forest | None
    readings: list[SentenceReading]
    ambiguities: list[Ambiguity] = field(default_factory=list)

    @property
    def best(self) -> Tree:
        return self.readings[0].tree


def parse_text(text: str, strategy: Strategy | None = None) -> Parsed:
    # No token holds a space, so a text that is too long is refused before it is tagged.
    checked_words(text.split())
    return parse_document(analyze(text, builtin_entities=False), strategy)


def parse_document(document: Document, strategy: Strategy | None = None) -> Parsed:
    """Parse all of a document's tokens as one sentence, in the language that most are in."""
    strategy, tokens = strategy or Strategy(), document.tokens
    check_strategy(strategy.direction, strategy.search)
    if not tokens:
        raise GallaeValueError(Message("The sentence is empty. Give at least one word."))
    in_korean = [s.language == "ko" for s in document.sentences for _ in s.tokens]
    korean = 2 * sum(in_korean) >= len(tokens)
    # A morpheme's text can be a syllable that it shares: 봤 is 보 and 았.
    words = checked_words(t.form if k else t.text for t, k in zip(tokens, in_korean, strict=True))
    rules = bundled_rules(korean)
    listed = [other_tags(token.form, token.lemma, token.tag) for token in tokens]

    def forest_of(choices: Choices, lenient: bool, strategy: Strategy) -> Forest:
        chart = fill_chart(rules, terminals(words, choices, lenient), *strategy)
        return Forest(chart, words, tagged=True)

    def quote(start: int, end: int, whole: bool) -> str:
        first, last = tokens[start].start, tokens[end - 1].end
        if korean and whole:
            # A morpheme such as 보 is shown with the rest of its word.
            last += len(re.split("[^가-힣]", document.text[last : last + 20])[0])
            first -= len(re.split("[^가-힣]", document.text[max(first - 20, 0) : first])[-1])
        return " ".join(document.text[first:last].split())

    with suppress(ChartLimitError):
        for choices, lenient in _attempts(tokens, listed, korean):
            if forest := forest_of(choices, lenient, Strategy()):
                readings, ambiguities = likeliest_readings(forest, listed, quote, MOST_READINGS)
                shown = zip(*(reading.tree.tags() for reading in readings), strict=True)
                used = [{t: own[t] for t in tags} for own, tags in zip(choices, shown, strict=True)]
                if used != choices or strategy != Strategy():
                    forest = forest_of(used, lenient, strategy)
                return Parsed(words, forest, readings, ambiguities)
        if strategy.trace:
            forest_of([{token.tag: 1.0} for token in tokens], True, strategy)
    partial = largest_phrases(rules, words, [token.tag for token in tokens])
    return Parsed(words, None, [SentenceReading(partial)])


def _attempts(tokens: list[Token], listed: Choices, korean: bool) -> Iterator[tuple[Choices, bool]]:
    """Each word's weighted tags, and whether to be lenient: first the likely tags, then more."""
    own = [{token.tag: 1.0} for token in tokens]
    if len(tokens) > _WORDS_WITH_CHOICES:
        yield own, True
        return
    for number, (temperature, least) in enumerate(_ATTEMPTS[: 1 if korean else None]):
        chances = own if korean else tag_chances([token.form for token in tokens], temperature)
        choices = []
        for token, row, others in zip(tokens, chances, listed, strict=True):
            tags = {tag: p / max(row.values()) for tag, p in row.items() if p >= least}
            ruled_out = {tag for tag, weight in others.items() if not weight}
            # Where the dictionary corrects the tagger, the tagger's doubts are a last resort.
            weights = others | ({} if ruled_out and not number else tags) | {token.tag: 1.0}
            choices.append({tag: weights[tag] for tag in weights if tag not in ruled_out})
        yield choices, number > 0
