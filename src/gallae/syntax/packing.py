"""A chart's trees as a graph without cycles, in which trees share their common parts."""

from typing import NamedTuple

from gallae.runtime.errors import GallaeValueError
from gallae.syntax.chart import Chart, Phrase
from gallae.syntax.recursion import Call, run
from gallae.syntax.rules import is_terminal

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
                self._keep(key, Node(WORD, symbol, start, end, [(0.0, ())]))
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
                f"The grammar's cycles through {symbol} take more than the limit of "
                f"{_MAX_CYCLE_VISITS:,} steps to follow. Remove rules that only rename a category."
            )
        return above

    def _keep(self, key: tuple[object, ...], node: Node) -> None:
        self._numbers[key] = len(self.nodes) if node.options else None
        if node.options:
            self.nodes.append(node)
