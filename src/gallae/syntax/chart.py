"""One chart, filled in either direction and in either search order.

An edge is a rule matched up to a dot, over a span of words. New edges wait on an agenda. The
direction decides which rules are proposed, and the search order which edge is taken next.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gallae.runtime.errors import GallaeValueError
from gallae.syntax.limits import MAX_STEPS
from gallae.syntax.rules import RuleSet, terminal

Edge = tuple[int, int, int, int]  # rule, dot, start, end
Phrase = tuple[str, int, int]  # symbol, start, end


class Step(NamedTuple):
    """One edge as it is taken from the agenda, and the action that made it."""

    action: str
    start: int
    end: int
    edge: str

    def __str__(self) -> str:
        return f"{self.action:<8} {f'[{self.start}:{self.end}]':<9} {self.edge}"


class Chart:
    """What both directions share: an edge that wants a symbol moves its dot over that symbol."""

    def __init__(
        self,
        rules: RuleSet,
        words: Sequence[str],
        depth_first: bool,
        trace: Callable[[Step], object] | None = None,
    ) -> None:
        self.rules = rules
        self.symbols = [terminal(word) for word in words]
        # For each edge, the positions at which the symbol before its dot can start.
        self.splits: dict[Edge, list[int]] = {}
        # For each phrase found, the rules that build it.
        self.phrases: dict[Phrase, list[int]] = {}
        self.waiting: dict[tuple[str, int], list[Edge]] = defaultdict(list)
        self._ends: dict[tuple[str, int], list[int]] = defaultdict(list)
        self._new: list[tuple[str, Edge]] = []
        self._steps = 0
        for position, symbol in enumerate(self.symbols):
            self._found(symbol, position, position + 1)
        self.begin()
        self._search(depth_first, trace)

    def begin(self) -> None:
        """Propose the first edges."""

    def on_wanted(self, symbol: str, position: int) -> None:
        """Called the first time that an edge needs ``symbol`` at ``position``."""

    def on_found(self, symbol: str, start: int, end: int) -> None:
        """Called once for each word and phrase."""

    def add(self, action: str, edge: Edge, split: int) -> None:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise GallaeValueError(
                f"Parsing passed the limit of {MAX_STEPS:,} steps. "
                "Use a shorter sentence or a less ambiguous grammar."
            )
        if edge in self.splits:
            self.splits[edge].append(split)
        else:
            self.splits[edge] = [split]
            self._new.append((action, edge))

    def _search(self, depth_first: bool, trace: Callable[[Step], object] | None) -> None:
        agenda: deque[tuple[str, Edge]] = deque()
        while self._new or agenda:
            if depth_first:
                agenda.extendleft(reversed(self._new))
            else:
                agenda.extend(self._new)
            self._new.clear()
            action, edge = agenda.popleft()
            number, dot, start, end = edge
            lhs, rhs, _ = self.rules.rules[number]
            if trace:
                trace(Step(action, start, end, " ".join([lhs, "->", *rhs[:dot], "•", *rhs[dot:]])))
            if dot < len(rhs):
                self._wait(edge, rhs[dot])
            else:
                if (lhs, start, end) not in self.phrases:
                    self._found(lhs, start, end)
                self.phrases[lhs, start, end].append(number)

    def _wait(self, edge: Edge, symbol: str) -> None:
        number, dot, start, position = edge
        action = "scan" if symbol in self.rules.terminals else "complete"
        for end in self._ends.get((symbol, position), ()):
            self.add(action, (number, dot + 1, start, end), position)
        if (symbol, position) not in self.waiting:
            self.on_wanted(symbol, position)
        self.waiting[symbol, position].append(edge)

    def _found(self, symbol: str, start: int, end: int) -> None:
        self.phrases[symbol, start, end] = []
        self._ends[symbol, start].append(end)
        for number, dot, origin, _ in self.waiting.get((symbol, start), ()):
            self.add("complete", (number, dot + 1, origin, end), start)
        self.on_found(symbol, start, end)


class TopDown(Chart):
    """Expands the start symbol, and each category that an edge then needs, as Earley does."""

    def begin(self) -> None:
        self.waiting[self.rules.start, 0] = []
        self.on_wanted(self.rules.start, 0)

    def on_wanted(self, symbol: str, position: int) -> None:
        # Of a large vocabulary, only the word that comes next is worth predicting.
        for first in [*self.symbols[position : position + 1], None]:
            for number in self.rules.by_lhs.get((symbol, first), ()):
                self.add("predict", (number, 0, position, position), position)


class BottomUp(Chart):
    """Starts from the words, and proposes each rule that begins with something found."""

    def begin(self) -> None:
        for position in range(len(self.symbols) + 1):
            for number in self.rules.empty:
                self.add("project", (number, 0, position, position), position)

    def on_found(self, symbol: str, start: int, end: int) -> None:
        for number in self.rules.by_first.get(symbol, ()):
            self.add("project", (number, 1, start, end), start)


def fill_chart(
    rules: RuleSet,
    words: Sequence[str],
    direction: str,
    search: str,
    trace: Callable[[Step], object] | None = None,
) -> Chart:
    if direction not in ("top-down", "bottom-up"):
        raise GallaeValueError(f"direction is {direction!r}. Choose top-down or bottom-up.")
    if search not in ("depth-first", "breadth-first"):
        raise GallaeValueError(f"search is {search!r}. Choose depth-first or breadth-first.")
    strategy = TopDown if direction == "top-down" else BottomUp
    return strategy(rules, words, search == "depth-first", trace)
