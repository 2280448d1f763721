"""Trees as an SVG image. Labels stay text, so the viewer's fonts draw the Hangul."""

from collections.abc import Sequence
from html import escape

from gallae.syntax.layout import lay_out
from gallae.syntax.tree import Tree

_CELL, _ROW, _MARGIN = 9, 44, 24
_FONTS = "ui-monospace, Consolas, Menlo, 'DejaVu Sans Mono', 'Malgun Gothic', monospace"


def to_svg(trees: Sequence[Tree]) -> str:
    """One image with the trees one below another."""
    lines, labels = [], []
    width = height = 0
    for root in map(lay_out, trees):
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
