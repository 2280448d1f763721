"""Where the trees of a forest differ, and why."""

from collections.abc import Sequence
from dataclasses import dataclass

from gallae.syntax.packing import PHRASE, PREFIX, WORD, Node


@dataclass(frozen=True)
class Ambiguity:
    """The words ``tokens[start:end]`` can be read in more than one way.

    A lexical ambiguity's readings are the categories of one word. A structural one's are two of
    the ways to divide a phrase that need no word to change its category.
    """

    kind: str
    start: int
    end: int
    text: str
    readings: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.kind} [{self.start}:{self.end}] {self.text}: {' or '.join(self.readings)}"


def find_ambiguities(nodes: Sequence[Node], words: Sequence[str], tagged: bool) -> list[Ambiguity]:
    """The ambiguities of the last node, shortest first. ``tagged`` words have one category."""
    used = _used(nodes)
    # A bit stands for one word in one category, and a mask for those that a node's trees use.
    categories: list[dict[str, int]] = [{} for _ in words]
    columns = [0] * len(words)
    masks: dict[int, int] = {}
    bits = 0
    found: dict[tuple[str, int, int], Ambiguity] = {}
    for number in used:
        node = nodes[number]
        options = []
        for _, parts in node.options:
            if (category := _category(nodes, node, parts, tagged)) is None:
                options.append(masks[parts[0]] | masks[parts[-1]] if parts else 0)
                continue
            if category not in categories[node.start]:
                categories[node.start][category] = 1 << bits
                columns[node.start] |= 1 << bits
                bits += 1
            options.append(categories[node.start][category])
        masks[number] = 0
        for mask in options:
            masks[number] |= mask
        if pair := _compatible(options, columns[node.start : node.end]):
            readings = tuple(_reading(nodes, node, option, words) for option in pair)
            text = " ".join(words[node.start : node.end])
            found[node.label, node.start, node.end] = Ambiguity(
                "structural", node.start, node.end, text, readings
            )
    lexical = []
    for position, choices in enumerate(categories):
        names = tuple(sorted(name for name, bit in choices.items() if bit & masks[used[-1]]))
        if len(names) > 1:
            lexical.append(Ambiguity("lexical", position, position + 1, words[position], names))
    return sorted([*lexical, *found.values()], key=lambda a: (a.end - a.start, a.start))


def _used(nodes: Sequence[Node]) -> list[int]:
    """Cutting a cycle can leave nodes that no tree of the last node uses."""
    used = {len(nodes) - 1}
    for number in reversed(range(len(nodes))):
        if number in used:
            used.update(part for _, parts in nodes[number].options for part in parts)
    return sorted(used)


def _category(
    nodes: Sequence[Node], node: Node, parts: tuple[int, ...], tagged: bool
) -> str | None:
    """The category that an option gives a word. Among other symbols, a word is its own."""
    if node.kind == WORD:
        return node.label
    alone = node.kind == PHRASE and len(parts) == 1 and nodes[parts[0]].kind == WORD
    return node.label if alone and not tagged else None


def _compatible(masks: list[int], columns: list[int]) -> tuple[int, int] | None:
    """The first two options that have a category in common for every word."""
    for second, mask in enumerate(masks):
        for first in range(second):
            shared = masks[first] & mask
            if all(shared & column for column in columns):
                return first, second
    return None


def _reading(nodes: Sequence[Node], node: Node, option: int, words: Sequence[str]) -> str:
    pieces = [node.label]
    pending = list(reversed(node.options[option][1]))
    while pending:
        kind, label, start, end, options = nodes[pending.pop()]
        if kind == PREFIX:
            pending += reversed(options[0][1])
        elif kind == WORD:
            pieces.append(words[start])
        else:
            pieces.append(f"[{' '.join([label, *words[start:end]])}]")
    return f"[{' '.join(pieces)}]"
