"""Parse trees, the sizes past which parsing stops, and recursion that no depth overflows."""

from __future__ import annotations

import re
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Set
from typing import Any, TypeVar

from gallae.runtime.errors import GallaeTypeError, GallaeValueError
from gallae.runtime.messages import Message
from gallae.syntax import drawing

MAX_WORDS = 200
# A tree nests twice this deep in JSON, which Python's json module can still read and write.
MAX_DEPTH = 300
MAX_NODES = 20_000
MAX_STEPS = 2_000_000
# Python prints no integer of more than 4,300 digits.
MAX_COUNT_DIGITS = 4_000


def checked_words(tokens: Iterable[str]) -> tuple[str, ...]:
    """The tokens of one sentence, if they are strings and not too many."""
    if isinstance(tokens, str):
        raise GallaeTypeError(
            Message(
                "tokens is a single string, but a list of words belongs here. Use tokens.split()."
            )
        )
    if not isinstance(tokens, Iterable) or isinstance(tokens, Mapping | Set):
        raise GallaeTypeError(
            Message("tokens is of type {kind}. Give a list of words.", kind=type(tokens).__name__)
        )
    words: list[str] = []
    for token in tokens:
        if not isinstance(token, str):
            raise GallaeTypeError(
                Message(
                    "Token {count} is of type {kind}. Give strings.",
                    count=len(words) + 1,
                    kind=type(token).__name__,
                )
            )
        if len(words) == MAX_WORDS:
            raise GallaeValueError(
                Message(
                    "The sentence has more than {limit} words, which is the limit. Split it into "
                    "shorter sentences.",
                    limit=MAX_WORDS,
                )
            )
        words.append(token)
    return tuple(words)


Result = TypeVar("Result")
Call = Generator[Any, Any, Result]


def run(call: Call[Result]) -> Result:
    """Run a generator that writes each recursive call as ``value = yield function(...)``."""
    stack = [call]
    value: Any = None
    while stack:
        try:
            stack.append(stack[-1].send(value))
            value = None
        except StopIteration as stop:
            stack.pop()
            value = stop.value
    return value


Value = TypeVar("Value")

# The label above the phrases of a sentence that has no full parse.
PARTIAL = "PARTIAL"


class Tree:
    """A label over words and other trees. ``str(tree)`` is the bracketed list.

    A tree from a probabilistic grammar has its ``probability`` at the root.
    """

    __slots__ = ("_size", "children", "depth", "label", "probability")

    def __init__(
        self, label: str, children: Iterable[Tree | str], probability: float | None = None
    ) -> None:
        self.label = label
        self.children: tuple[Tree | str, ...] = tuple(children)
        self.probability = probability
        subtrees = [child for child in self.children if isinstance(child, Tree)]
        self.depth: int = 1 + max((child.depth for child in subtrees), default=0)
        self._size: int = 1 + sum(child._size for child in subtrees)
        if self.depth > MAX_DEPTH or self._size > MAX_NODES:
            raise GallaeValueError(
                Message(
                    "A tree passes the limit of {levels} levels or {nodes:,} nodes. Use a shorter "
                    "sentence or flatter rules.",
                    levels=MAX_DEPTH,
                    nodes=MAX_NODES,
                )
            )

    def walk(self) -> Iterator[Tree | str]:
        """Every subtree and word, parents first, from left to right."""
        stack: list[Tree | str] = [self]
        while stack:
            yield (node := stack.pop())
            if isinstance(node, Tree):
                stack.extend(reversed(node.children))

    def fold(
        self, word: Callable[[str], Value], phrase: Callable[[Tree, list[Value]], Value]
    ) -> Value:
        """Compute a value for each word, then for each subtree from its children's values."""

        def visit(tree: Tree) -> Call[Value]:
            values = []
            for child in tree.children:
                values.append(word(child) if isinstance(child, str) else (yield visit(child)))
            return phrase(tree, values)

        return run(visit(self))

    @property
    def word(self) -> str | None:
        """The word, if this tree is a tag over a single word."""
        only = self.children[0] if len(self.children) == 1 else None
        return only if isinstance(only, str) else None

    def leaves(self) -> list[str]:
        return [node for node in self.walk() if isinstance(node, str)]

    def tags(self) -> list[str]:
        return [n.label for n in self.walk() if isinstance(n, Tree) and n.word is not None]

    def to_dict(self) -> dict[str, Any]:
        """Nested ``{"label", "children"}`` objects with strings for words, ready for JSON."""

        def phrase(tree: Tree, children: list[Any]) -> Any:
            return {"label": tree.label, "children": children}

        result: Any = self.fold(str, phrase)
        if self.probability is not None:
            result["probability"] = self.probability
        return result

    def draw(self, width: int | None = None) -> str:
        """A drawing for the terminal. One that is wider than ``width`` is turned on its side."""
        return drawing.draw(self._layout(), width)

    def to_svg(self) -> str:
        return to_svg([self])

    def _layout(self) -> drawing.Box:
        return drawing.lay_out(
            self.fold(drawing.label_box, lambda tree, boxes: drawing.phrase_box(tree.label, boxes))
        )

    def _shape(self) -> tuple[Any, ...]:
        return tuple(n if isinstance(n, str) else (n.label, len(n.children)) for n in self.walk())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and self._shape() == other._shape()

    def __hash__(self) -> int:
        return hash(self._shape())

    def __str__(self) -> str:
        return self.fold(_atom, lambda tree, parts: f"({' '.join([_atom(tree.label), *parts])})")

    def __repr__(self) -> str:
        return f"<Tree {self}>"


def to_svg(trees: Iterable[Tree]) -> str:
    return drawing.to_svg([tree._layout() for tree in trees])


def _atom(text: str) -> str:
    """Spell brackets as the Penn Treebank does, so that the list can be read back."""
    return re.sub(r"\s", "_", text).replace("(", "-LRB-").replace(")", "-RRB-")


def fewest_spans(costs: Mapping[tuple[int, int], float], length: int) -> list[tuple[int, int]]:
    """Cover the words with the fewest spans, then the cheapest. A lone word always serves."""
    best: list[tuple[int, float, int]] = [(0, 0.0, 0)]
    for end in range(1, length + 1):
        best.append(
            min(
                (best[start][0] + 1, best[start][1] + costs.get((start, end), 0.0), start)
                for start in range(end)
                if (start, end) in costs or start == end - 1
            )
        )
    spans = []
    while length:
        spans.append((best[length][2], length))
        length = best[length][2]
    return spans[::-1]
