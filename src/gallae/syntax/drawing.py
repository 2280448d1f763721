"""Trees drawn with box characters or as SVG, from one layout in terminal cells."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from html import escape

from rich.cells import cell_len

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


def lay_out(root: Box) -> Box:
    """Turn each centre from a distance from the parent's into a column."""
    root.centre = root.left
    for box in root.walk():
        for child in box.children:
            child.centre += box.centre
    return root


def label_box(text: str, is_word: bool = True) -> Box:
    text = visible(text)
    width = max(cell_len(text), 1)
    return Box(text, is_word, left=width // 2, right=width - width // 2)


def phrase_box(label: str, children: list[Box]) -> Box:
    """Words are on level 0, and each label is above the middle of its children."""
    box = label_box(label, is_word=False)
    box.children = children = children or [label_box("ε")]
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


def draw(root: Box, width: int | None = None) -> str:
    if width is not None and root.left + root.right > width:
        return _outline(root)
    # Rows count upwards: a level's labels, then the lines that join them to the level above.
    rows: list[list[tuple[int, str]]] = [[] for _ in range(2 * root.level + 1)]
    for box in root.walk():
        rows[2 * box.level].append((box.centre - cell_len(box.text) // 2, box.text))
        if box.children:
            rows[2 * box.level - 1].append((box.children[0].centre, _fork(box)))
        for child in box.children:
            for row in range(2 * child.level + 1, 2 * box.level - 1):
                rows[row].append((child.centre, "│"))
    return "\n".join(_line(row) for row in reversed(rows))


def _fork(box: Box) -> str:
    if len(box.children) == 1:
        return "│"
    first, *inner, last = (child.centre for child in box.children)
    marks = dict.fromkeys(inner, "┬") | {first: "┌", last: "┐"}
    marks[box.centre] = "┼" if box.centre in inner else "┴"
    return "".join(marks.get(column, "─") for column in range(first, last + 1))


def _line(pieces: list[tuple[int, str]]) -> str:
    parts, column = [], 0
    for start, text in sorted(pieces):
        parts.append(" " * (start - column) + text)
        column = start + cell_len(text)
    return "".join(parts)


def _outline(root: Box) -> str:
    lines, pending = [], [(root, "", "")]
    while pending:
        box, branch, stem = pending.pop()
        if len(box.children) == 1 and box.children[0].is_word:
            lines.append(f"{branch}{box.text}  {box.children[0].text}")
            continue
        lines.append(branch + box.text)
        for place, child in enumerate(reversed(box.children)):
            marks = ("├─ ", "│  ") if place else ("└─ ", "   ")
            pending.append((child, stem + marks[0], stem + marks[1]))
    return "\n".join(lines)


_CELL, _ROW, _MARGIN = 9, 44, 24
_FONTS = "ui-monospace, Consolas, Menlo, 'DejaVu Sans Mono', 'Malgun Gothic', monospace"


def to_svg(roots: Sequence[Box]) -> str:
    """The trees one below another. Labels stay text, so the viewer's fonts draw the Hangul."""
    lines, labels = [], []
    width = height = 0
    for root in roots:
        baseline = height + _MARGIN + 10 + root.level * _ROW
        for box in root.walk():
            x, y = _MARGIN + box.centre * _CELL, baseline - box.level * _ROW
            style = 'fill="#111"' if box.is_word else 'fill="#1f5fa8" font-weight="bold"'
            labels.append(f'<text x="{x}" y="{y}" {style}>{escape(box.text)}</text>')
            for child in box.children:
                # A line slants for one row and then drops, so it crosses no other label.
                column, top = _MARGIN + child.centre * _CELL, baseline - child.level * _ROW - 16
                lines.append(f"M{x} {y + 6}L{column} {y + _ROW - 16}V{top}")
        width = max(width, (root.left + root.right) * _CELL + 2 * _MARGIN)
        height = baseline + _MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="{_FONTS}" font-size="15" '
            'text-anchor="middle" role="img" aria-label="Parse trees">',
            '<rect width="100%" height="100%" fill="#fff"/>',
            f'<path d="{"".join(lines)}" fill="none" stroke="#777"/>',
            *labels,
            "</svg>\n",
        ]
    )
