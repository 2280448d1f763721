"""Parsing raw text with the bundled grammars, over the tags that analysis gives."""

from collections.abc import Callable
from typing import NamedTuple

from gallae.analysis.analyzer import analyze
from gallae.analysis.document import Document
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.syntax.bundled import bundled_rules, largest_phrases, terminals
from gallae.syntax.chart import ParseStep, fill_chart
from gallae.syntax.forest import Forest
from gallae.syntax.tree import Tree, checked_words


class Parsed(NamedTuple):
    """``partial`` holds the largest phrases when the forest is empty."""

    words: tuple[str, ...]
    forest: Forest
    partial: Tree | None


def parse_text(
    text: str,
    direction: str = "top-down",
    search: str = "depth-first",
    trace: Callable[[ParseStep], object] | None = None,
) -> Parsed:
    # No token holds a space, so a text that is too long is refused before it is tagged.
    checked_words(text.split())
    return parse_document(analyze(text, builtin_entities=False), direction, search, trace)


def parse_document(
    document: Document,
    direction: str = "top-down",
    search: str = "depth-first",
    trace: Callable[[ParseStep], object] | None = None,
) -> Parsed:
    """Parse all of a document's tokens as one sentence, in the language that most are in."""
    if not document.tokens:
        raise GallaeValueError(Message("The sentence is empty. Give at least one word."))
    korean = [s.language == "ko" for s in document.sentences for _ in s.tokens]
    # A morpheme's text can be a syllable that it shares: 봤 is 보 and 았.
    pairs = zip(document.tokens, korean, strict=True)
    words = checked_words(token.form if is_korean else token.text for token, is_korean in pairs)
    tags = [token.tag for token in document.tokens]
    rules = bundled_rules(korean=2 * sum(korean) >= len(korean))
    chart = fill_chart(rules, terminals(words, tags), direction, search, trace)
    forest = Forest(chart, words, tags)
    return Parsed(words, forest, None if forest else largest_phrases(rules, words, tags))
