"""The rules of a grammar, indexed for parsing."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def terminal(word: str) -> str:
    """The symbol of a word. It keeps its quotes, which no category can have."""
    return f"'{unicodedata.normalize('NFC', word)}'"


def is_terminal(symbol: str) -> bool:
    return symbol.startswith("'")


class Rule(NamedTuple):
    lhs: str
    rhs: tuple[str, ...]
    probability: float | None = None

    @property
    def cost(self) -> float:
        """The negative log probability, or 0 where there is none."""
        if self.probability is None:
            return 0.0
        return -math.log(self.probability) if self.probability else math.inf


class RuleSet:
    """Rules, and their numbers by what a parser looks them up by."""

    def __init__(self, start: str, rules: Sequence[Rule]) -> None:
        self.start = start
        self.rules = tuple(rules)
        self.probabilistic = self.rules[0].probability is not None
        self.terminals = {symbol for rule in rules for symbol in rule.rhs if is_terminal(symbol)}
        self.empty = [number for number, rule in enumerate(rules) if not rule.rhs]
        self.by_first: dict[str, list[int]] = {}
        # Keyed by category and first word, or None for a rule that starts with no word.
        self.by_lhs: dict[tuple[str, str | None], list[int]] = {}
        for number, (lhs, rhs, _) in enumerate(rules):
            word = rhs[0] if rhs and is_terminal(rhs[0]) else None
            self.by_lhs.setdefault((lhs, word), []).append(number)
            if rhs:
                self.by_first.setdefault(rhs[0], []).append(number)
        self.cycle = _cycles(self.rules)


def _nullable(rules: Sequence[Rule]) -> set[str]:
    """The categories that can stand for no words."""
    users = defaultdict(list)
    for rule in rules:
        for symbol in set(rule.rhs):
            users[symbol].append(rule)
    found: set[str] = set()
    pending = [rule for rule in rules if not rule.rhs]
    while pending:
        lhs, rhs, _ = pending.pop()
        if lhs not in found and found.issuperset(rhs):
            found.add(lhs)
            pending.extend(users[lhs])
    return found


def _cycles(rules: Sequence[Rule]) -> dict[str, int]:
    """Number the categories so that those that can be rewritten as each other share a number."""
    nullable = _nullable(rules)
    index = {lhs: i for i, lhs in enumerate(dict.fromkeys(rule.lhs for rule in rules))}
    parents, children = [], []
    for lhs, rhs, _ in rules:
        solid = [symbol for symbol in rhs if symbol not in nullable]
        for symbol in (solid or rhs) if len(solid) < 2 else ():
            if symbol in index:
                parents.append(index[lhs])
                children.append(index[symbol])
    graph = coo_array(([1] * len(parents), (parents, children)), shape=(len(index), len(index)))
    _, groups = connected_components(graph, connection="strong")
    return dict(zip(index, groups.tolist(), strict=True))
