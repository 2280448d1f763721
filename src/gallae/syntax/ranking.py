"""A packed forest's trees, cheapest first: Huang and Chiang's (2005) lazy k-best algorithm."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

from gallae.syntax.packing import PHRASE, WORD, Node
from gallae.syntax.recursion import Call, run
from gallae.syntax.tree import Tree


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

    def build(self, number: int, rank: int, leaves: Sequence[Tree | str]) -> list[Tree | str]:
        """What a node adds to its parent's children, for a rank whose cost is known."""

        def visit(number: int, rank: int) -> Call[list[Tree | str]]:
            node, derivation = self._nodes[number], self._found[number][rank]
            if node.kind == WORD:
                return [leaves[node.start]]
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
