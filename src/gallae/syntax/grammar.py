"""The public face of grammars, written or learnt."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from gallae.files.atomic import PathLike
from gallae.files.decoding import open_binary, read_text
from gallae.runtime.errors import GallaeTypeError, GallaeValueError
from gallae.runtime.messages import Message
from gallae.syntax.chart import ParseStep, fill_chart
from gallae.syntax.forest import Forest
from gallae.syntax.rules import RuleSet, read_rules, terminal
from gallae.syntax.tree import Tree, checked_words
from gallae.text.tokens import token_ranges

if TYPE_CHECKING:
    from gallae.syntax.treebank_grammar import TreebankGrammar


class Grammar:
    """A context-free grammar, with or without probabilities.

    Make one with :meth:`from_string` or :meth:`from_file`.
    """

    def __init__(self, source: RuleSet | TreebankGrammar) -> None:
        if not hasattr(source, "rules"):
            raise GallaeTypeError(
                Message("Use Grammar.from_string(rules) or Grammar.from_file(path).")
            )
        self._source = source

    @classmethod
    def from_string(cls, rules: str) -> Grammar:
        """Read rules in NLTK's text format, such as ``NP -> Det N | 'John'``."""
        if not isinstance(rules, str):
            raise GallaeTypeError(
                Message(
                    "rules is of type {kind}. Give one string with a rule on each line, or use "
                    "Grammar.from_file(path).",
                    kind=type(rules).__name__,
                )
            )
        return cls(read_rules(rules, Message("The grammar")))

    @classmethod
    def from_file(cls, path: PathLike, encoding: str | None = None) -> Grammar:
        """Read a text file of rules, or a file that ``gallae grammar train`` saved."""
        if not is_archive(path):
            return cls(read_rules(read_text(path, encoding), str(path)))
        # Only a learnt grammar needs Numba, which is slow to import.
        from gallae.syntax.treebank_grammar import load_grammar

        return cls(load_grammar(path))

    @property
    def learnt(self) -> bool:
        """Whether the grammar was learnt from a treebank."""
        return not isinstance(self._source, RuleSet)

    def __contains__(self, word: str) -> bool:
        if isinstance(self._source, RuleSet):
            return terminal(word) in self._source.terminals
        return word in self._source

    def parse(
        self,
        tokens: Iterable[str],
        direction: str = "top-down",
        search: str = "depth-first",
        *,
        trace: Callable[[ParseStep], object] | None = None,
    ) -> Forest:
        """Find every tree of a sentence. If there is none, the forest's ``failure`` says why.

        ``direction`` is "top-down" or "bottom-up", and ``search`` is "depth-first" or
        "breadth-first". They change the steps, which go to ``trace``, but not the trees.
        """
        words = checked_words(tokens)
        if trace is not None and not callable(trace):
            raise GallaeTypeError(
                Message("trace is {trace!r}. Give a function, such as print.", trace=trace)
            )
        if not isinstance(self._source, RuleSet):
            raise GallaeValueError(
                Message(
                    "A learnt grammar allows nearly any tree, so only the most probable is found. "
                    "Use best(tokens)."
                )
            )
        return Forest(fill_chart(self._source, words, direction, search, trace), words)

    def best(self, tokens: Iterable[str]) -> Tree:
        """The most probable tree, or without probabilities the first.

        With no full parse, written rules raise an error that says why, and a learnt grammar gives
        the largest phrases under the label ``PARTIAL``.
        """
        if not isinstance(self._source, RuleSet):
            return self._source.best(tokens)
        if (forest := self.parse(tokens)).failure:
            raise GallaeValueError(forest.failure.message)
        return next(iter(forest))


def is_archive(path: PathLike) -> bool:
    with open_binary(path) as stream:
        return stream.read(4) == b"PK\x03\x04"


def split_sentence(sentence: str, grammar: Grammar) -> list[str]:
    """Split at spaces, then part punctuation and clitics from each piece that the grammar lacks."""
    words = []
    for piece in sentence.split():
        if piece in grammar:
            words.append(piece)
            continue
        parts = [piece[start:end] for start, end in token_ranges(piece)]
        # A message about an unknown word should quote it as it was typed.
        words += parts if grammar.learnt or any(part in grammar for part in parts) else [piece]
    return words
