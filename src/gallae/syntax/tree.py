"""Parse trees."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from gallae.runtime.errors import GallaeValueError
from gallae.syntax.limits import MAX_DEPTH, MAX_NODES
from gallae.syntax.recursion import Call, run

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
                f"A tree passes the limit of {MAX_DEPTH} levels or {MAX_NODES:,} nodes. "
                "Use a shorter sentence or flatter rules."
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
        from gallae.syntax.drawing import draw

        return draw(self, width)

    def to_svg(self) -> str:
        from gallae.syntax.svg import to_svg

        return to_svg([self])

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


def _atom(text: str) -> str:
    """Spell brackets as the Penn Treebank does, so that the list can be read back."""
    return re.sub(r"\s", "_", text).replace("(", "-LRB-").replace(")", "-RRB-")
