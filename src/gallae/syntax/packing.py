"""A chart's trees as a graph without cycles in which they share parts, and the best of them.

Trees are ranked by Huang and Chiang's (2005) lazy k-best algorithm.
"""

import heapq
import math
from collections.abc import Sequence
from typing import NamedTuple

from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.syntax.chart import Chart, Phrase
from gallae.syntax.rules import is_terminal
from gallae.syntax.tree import Call, Tree, run

WORD, PHRASE, PREFIX = "word", "phrase", "prefix"
# Categories that all rewrite as each other have a number of paths that grows factorially.
_MAX_CYCLE_VISITS = 300_000
_NONE: frozenset[str] = frozenset()

Option = tuple[float, tuple[int, ...]]


class Node(NamedTuple):
    """A word, a phrase, or the first children of a phrase.

    Each option is one way to build it: a cost, and the numbers of at most two earlier nodes.
    """

    kind: str
    label: str
    start: int
    end: int
    options: list[Option]


def tidy(node: Node) -> Node:
    """Apply the naming of the bundled grammars: ``VP^ing`` is a VP, and ``_Verb`` is no phrase."""
    if node.kind == WORD:
        return node
    kind = PREFIX if node.label.startswith("_") else node.kind
    return node._replace(kind=kind, label=node.label.lstrip("_").partition("^")[0])


class Packer:
    """Collects into ``nodes`` the parts of a chart that a phrase's trees use.

    A cycle such as ``A -> B``, ``B -> A`` allows endless trees. Those kept have no phrase inside
    another of the same category and span, so each node is built for the categories above it.
    """

    def __init__(self, chart: Chart) -> None:
        self.nodes: list[Node] = []
        self.cyclic = False
        self._chart = chart
        self._numbers: dict[tuple[object, ...], int | None] = {}
        self._cycle_visits = 0

    def pack(self, phrase: Phrase) -> int | None:
        """The number of the phrase's node, or None if the chart lacks it."""
        return run(self._phrase(*phrase, _NONE)) if phrase in self._chart.phrases else None

    def _phrase(self, symbol: str, start: int, end: int, above: frozenset[str]) -> Call[int | None]:
        if is_terminal(symbol):
            key = (symbol, start, end, _NONE)
            if key not in self._numbers:
                cost = -math.log(self._chart.symbols[start][symbol])
                self._keep(key, Node(WORD, symbol, start, end, [(cost, ())]))
            return self._numbers[key]
        if above:
            above = self._relevant(above, symbol)
        if symbol in above:
            self.cyclic = True
            return None
        if (key := (symbol, start, end, above)) not in self._numbers:
            options: list[Option] = []
            # Sorting makes the order of the trees the same under every strategy.
            for number in sorted(self._chart.phrases[symbol, start, end]):
                rule = self._chart.rules.rules[number]
                ways = yield self._ways(number, len(rule.rhs), start, end, above | {symbol})
                cost = rule.cost
                options += [(cost, parts) for parts in ways]
            self._keep(key, Node(PHRASE, symbol, start, end, options))
        return self._numbers[key]

    def _prefix(
        self, rule: int, dot: int, start: int, end: int, above: frozenset[str]
    ) -> Call[int | None]:
        if (key := (rule, dot, start, end, above)) not in self._numbers:
            ways = yield self._ways(rule, dot, start, end, above)
            label = self._chart.rules.rules[rule].lhs
            self._keep(key, Node(PREFIX, label, start, end, [(0.0, parts) for parts in ways]))
        return self._numbers[key]

    def _ways(
        self, rule: int, dot: int, start: int, end: int, above: frozenset[str]
    ) -> Call[list[tuple[int, ...]]]:
        """The ways in which the symbols before a rule's dot cover a span."""
        if dot == 0:
            return [()]
        symbol = self._chart.rules.rules[rule].rhs[dot - 1]
        known = self._numbers.get
        ways: list[tuple[int, ...]] = []
        for split in sorted(self._chart.splits[rule, dot, start, end]):
            right = (symbol, split, end, above if split == start else _NONE)
            if (last := known(right)) is None and (last := (yield self._phrase(*right))) is None:
                continue
            if dot == 1:
                ways.append((last,))
                continue
            left = (rule, dot - 1, start, split, above if split == end else _NONE)
            if (rest := known(left)) is None and (rest := (yield self._prefix(*left))) is None:
                continue
            ways.append((rest, last))
        return ways

    def _relevant(self, above: frozenset[str], symbol: str) -> frozenset[str]:
        """Only categories on a cycle with ``symbol`` can come again below it."""
        cycle = self._chart.rules.cycle
        above = frozenset(other for other in above if cycle[other] == cycle[symbol])
        self._cycle_visits += bool(above)
        if self._cycle_visits > _MAX_CYCLE_VISITS:
            raise GallaeValueError(
                Message(
                    "The grammar's cycles through {symbol} take more than the limit of {limit:,} "
                    "steps to follow. Remove rules that only rename a category.",
                    symbol=symbol,
                    limit=_MAX_CYCLE_VISITS,
                )
            )
        return above

    def _keep(self, key: tuple[object, ...], node: Node) -> None:
        self._numbers[key] = len(self.nodes) if node.options else None
        if node.options:
            self.nodes.append(node)


class Derivation(NamedTuple):
    """One of a node's options, with the rank of the derivation taken for each of its parts."""

    cost: float
    option: int
    ranks: tuple[int, ...]


class Ranking:
    """Finds the derivations of each node only as far as they are asked for."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._nodes = nodes
        self._found: list[list[Derivation]] = []
        self._candidates: dict[int, list[Derivation]] = {}
        self._spent: set[int] = set()
        best: list[float] = []
        for node in nodes:
            cost, option = min(
                (cost + sum([best[part] for part in parts]), option)
                for option, (cost, parts) in enumerate(node.options)
            )
            best.append(cost)
            self._found.append([Derivation(cost, option, (0,) * len(node.options[option][1]))])

    def cost(self, number: int, rank: int) -> float | None:
        """The cost of a node's tree of this rank, or None if it has no more trees."""
        return self._found[number][rank].cost if run(self._reach(number, rank)) else None

    def build(self, number: int, rank: int, words: Sequence[str], tagged: bool) -> list[Tree | str]:
        """What a node adds to its parent's children, for a rank whose cost is known.

        If the chart was filled from the tags of ``tagged`` words, each word hangs below its tag.
        """

        def visit(number: int, rank: int) -> Call[list[Tree | str]]:
            node, derivation = self._nodes[number], self._found[number][rank]
            if node.kind == WORD:
                word, tag = words[node.start], node.label[1:-1].partition("^")[0]
                return [Tree(tag, [word]) if tagged else word]
            children = []
            for part in zip(node.options[derivation.option][1], derivation.ranks, strict=True):
                children += yield visit(*part)
            return [Tree(node.label, children)] if node.kind == PHRASE else children

        return run(visit(number, rank))

    def _reach(self, number: int, rank: int) -> Call[bool]:
        found, options = self._found[number], self._nodes[number].options
        while len(found) <= rank and number not in self._spent:
            if number not in self._candidates:
                self._candidates[number] = sorted(
                    self._derivation(number, option, (0,) * len(parts))
                    for option, (_, parts) in enumerate(options)
                    if option != found[0].option
                )
            candidates = self._candidates[number]
            _, option, ranks = found[-1]
            for side, part in enumerate(options[option][1]):
                # The first rank moves only while the second is 0, so no pair is reached twice.
                if not any(ranks[side + 1 :]) and (yield self._reach(part, ranks[side] + 1)):
                    moved = (*ranks[:side], ranks[side] + 1, *ranks[side + 1 :])
                    heapq.heappush(candidates, self._derivation(number, option, moved))
            if candidates:
                found.append(heapq.heappop(candidates))
            else:
                self._spent.add(number)
        return rank < len(found)

    def _derivation(self, number: int, option: int, ranks: tuple[int, ...]) -> Derivation:
        cost, parts = self._nodes[number].options[option]
        cost += sum(self._found[part][rank].cost for part, rank in zip(parts, ranks, strict=True))
        return Derivation(cost, option, ranks)
