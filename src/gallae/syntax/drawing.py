"""Trees drawn with box characters."""

from rich.cells import cell_len

from gallae.syntax.layout import Box, lay_out, visible
from gallae.syntax.tree import Tree


def draw(tree: Tree, width: int | None = None) -> str:
    root = lay_out(tree)
    if width is not None and root.left + root.right > width:
        return _outline(tree)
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


def _outline(tree: Tree) -> str:
    def phrase(node: Tree, children: list[list[str]]) -> list[str]:
        if node.word is not None or not children:
            return [visible(f"{node.label}  {node.word or 'ε'}")]
        lines = [visible(node.label)]
        for number, (head, *rest) in enumerate(children, 1):
            branch, stem = ("└─ ", "   ") if number == len(children) else ("├─ ", "│  ")
            lines += [branch + head, *(stem + line for line in rest)]
        return lines

    return "\n".join(tree.fold(lambda word: [visible(word)], phrase))
