"""All the trees of a sentence, packed, and where they differ."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import count

from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, joined, localized
from gallae.syntax.chart import Chart, Failure, either, explain_failure
from gallae.syntax.packing import PHRASE, PREFIX, WORD, Node, Packer, Ranking, tidy
from gallae.syntax.tree import MAX_COUNT_DIGITS, Tree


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
        return localized(self.describe())

    def describe(self) -> Message:
        kind = Message("lexical") if self.kind == "lexical" else Message("structural")
        place = f"[{self.start}:{self.end}] {self.text}:"
        return joined([kind, place, reduce(lambda a, b: either([a, b]), self.readings)])


def find_ambiguities(nodes: Sequence[Node], words: Sequence[str]) -> list[Ambiguity]:
    """The ambiguities of the last node, shortest first."""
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
            if (category := _category(nodes, node, parts)) is None:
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


def _category(nodes: Sequence[Node], node: Node, parts: tuple[int, ...]) -> str | None:
    """The category that an option gives a word. Among other symbols, a word is its own."""
    if node.kind == WORD:
        return node.label
    alone = node.kind == PHRASE and len(parts) == 1 and nodes[parts[0]].kind == WORD
    return node.label if alone else None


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
    # The first children of a phrase are no phrase themselves.
    return f"[{' '.join(pieces)}{' …' * (node.kind == PREFIX)}]"


_MAX_COUNT = 10**MAX_COUNT_DIGITS


class Forest:
    """The trees of one sentence. Iterating builds them one at a time, most probable first.

    ``cyclic`` is true if endlessly many more trees repeat a category over the same words.
    """

    _tagged = False

    def __init__(self, chart: Chart, words: Sequence[str], tagged: bool = False) -> None:
        """With ``tagged``, the chart was filled from the words' tags, by a bundled grammar."""
        packer = Packer(chart)
        self._root = packer.pack((chart.rules.start, 0, len(words)))
        self._nodes = list(map(tidy, packer.nodes)) if tagged else packer.nodes
        self._rules = chart.rules
        self._words = words
        self._tagged = tagged
        self.cyclic = packer.cyclic

    def count(self) -> int:
        """The exact number of trees, found without listing them."""
        if self._root is None:
            return 0
        counts: list[int] = []
        for node in self._nodes:
            counts.append(sum(math.prod([counts[p] for p in parts]) for _, parts in node.options))
            if counts[-1] >= _MAX_COUNT:
                raise GallaeValueError(
                    Message(
                        "The number of trees passes the limit of {limit:,} digits. Use a less "
                        "ambiguous grammar.",
                        limit=MAX_COUNT_DIGITS,
                    )
                )
        return counts[self._root]

    def __bool__(self) -> bool:
        return self._root is not None

    def __iter__(self) -> Iterator[Tree]:
        if self._root is None:
            return
        ranking = Ranking(self._nodes)
        for rank in count():
            if (cost := ranking.cost(self._root, rank)) is None:
                return
            (tree,) = ranking.build(self._root, rank, self._words, self._tagged)
            assert isinstance(tree, Tree)
            if self._rules.probabilistic:
                tree.probability = math.exp(-cost)
            yield tree

    @cached_property
    def ambiguities(self) -> list[Ambiguity]:
        """Each place where the trees differ, shortest first."""
        return find_ambiguities(self._nodes, self._words) if self else []

    @cached_property
    def failure(self) -> Failure | None:
        """Why there is no tree, or None if there is one."""
        return None if self else explain_failure(self._rules, self._words)

    def __repr__(self) -> str:
        return f"<Forest, count {self.count():,}>" if self else f"<Forest. {self.failure}>"
