"""Where each label of a tree goes, in terminal cells. The drawing and the SVG share it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field

from rich.cells import cell_len

from gallae.syntax.tree import Tree

_GAP = 2
# These would command a terminal, reorder its line, or make XML ill-formed.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


@dataclass
class Box:
    """A label and the room that its subtree takes on either side of its centre."""

    text: str
    is_word: bool
    left: int
    right: int
    level: int = 0
    centre: int = 0
    children: list[Box] = field(default_factory=list)

    def walk(self) -> Iterator[Box]:
        stack = [self]
        while stack:
            yield (box := stack.pop())
            stack.extend(reversed(box.children))


def visible(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", unicodedata.normalize("NFC", text))


def lay_out(tree: Tree) -> Box:
    """Put the words on level 0, and each label above the middle of its children."""
    root = tree.fold(lambda word: _box(word, is_word=True), _phrase)
    root.centre = root.left
    for box in root.walk():
        for child in box.children:
            child.centre += box.centre
    return root


def _box(text: str, is_word: bool) -> Box:
    text = visible(text)
    width = max(cell_len(text), 1)
    return Box(text, is_word, left=width // 2, right=width - width // 2)


def _phrase(tree: Tree, children: list[Box]) -> Box:
    box = _box(tree.label, is_word=False)
    box.children = children = children or [_box("ε", is_word=True)]
    edge = -_GAP
    for child in children:
        child.centre = edge + _GAP + child.left
        edge = child.centre + child.right
    middle = (children[0].centre + children[-1].centre) // 2
    for child in children:
        child.centre -= middle
    box.left, box.right = max(box.left, middle), max(box.right, edge - middle)
    box.level = 1 + max(child.level for child in children)
    return box
