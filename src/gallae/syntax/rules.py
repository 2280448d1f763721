"""The rules of a grammar, indexed for parsing, and their reader for NLTK's text format."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.reporter import warn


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


_PIECE = re.compile(
    r"""(?P<comment>\#.*)
      | (?P<arrow>->|→)
      | (?P<bar>\|)
      | (?P<word>'[^']*'|"[^"]*")
      | (?P<probability>\[[^\[\]]*\])
      | (?P<category>[\w/](?:[\w/^<>$]|-(?!>))*)
      | (?P<other>\S)""",
    re.VERBOSE,
)
_TOLERANCE = 0.01  # NLTK's, which lets three rules have 0.333 each.


class _Mistake(Exception):
    """What is wrong with a line. The caller knows which line it is."""


def read_rules(text: str, source: str) -> RuleSet:
    """Read a grammar. Messages call it ``source``."""
    numbered: list[tuple[int, Rule]] = []
    start: tuple[int, str] | None = None
    for number, line in _lines(text):
        try:
            if line.startswith("%"):
                start = number, _start(line)
            else:
                numbered += [(number, rule) for rule in _rules(line)]
        except _Mistake as mistake:
            raise GallaeValueError(
                Message(
                    "{source}, line {number}: {mistake}",
                    source=source,
                    number=number,
                    mistake=mistake,
                )
            ) from None
    if not numbered:
        raise GallaeValueError(
            Message("{source} has no rules. Write one a line, as in: S -> NP VP", source=source)
        )
    defined = {rule.lhs for _, rule in numbered}
    if start and start[1] not in defined:
        raise GallaeValueError(
            Message(
                "{source}, line {number}: the start symbol {symbol} has no rule. Add one.",
                source=source,
                number=start[0],
                symbol=start[1],
            )
        )
    _check_probabilities(numbered, source)
    _warn_of_dead_ends(numbered, defined, source)
    return RuleSet(start[1] if start else numbered[0][1].lhs, _merged(numbered))


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Lines with their numbers. One that ends in a backslash continues on the next."""
    parts: list[str] = []
    lines = re.split("\r\n|\r|\n", unicodedata.normalize("NFC", text.removeprefix("\ufeff")))
    for number, line in enumerate([*map(str.strip, lines), ""], 1):
        if line.endswith("\\") and not line.startswith("#"):
            parts.append(line[:-1])
        else:
            if whole := " ".join([*parts, line]).strip():
                yield number - len(parts), whole
            parts = []


def _pieces(line: str) -> Iterator[tuple[str | None, str]]:
    for match in _PIECE.finditer(line):
        piece = match.group()
        if match.lastgroup == "other":
            if piece in "'\"":
                raise _Mistake(
                    Message("the quotation mark {piece} is never closed. Close it.", piece=piece)
                )
            if piece in "‘’“”":
                raise _Mistake(
                    Message(
                        "{piece} is a curly quotation mark. Use a straight ' or \".", piece=piece
                    )
                )
            raise _Mistake(
                Message(
                    "{piece!r} cannot be part of a category. Put words in quotes, and write a "
                    "rule as in: NP -> Det N | 'John'",
                    piece=piece,
                )
            )
        if match.lastgroup != "comment":
            yield match.lastgroup, piece


def _start(line: str) -> str:
    match list(_pieces(line[1:])):
        case [("category", "start"), ("category", symbol)]:
            return symbol
    raise _Mistake(Message("the only directive is %start, with one category, as in: %start S"))


def _rules(line: str) -> Iterator[Rule]:
    if not (pieces := list(_pieces(line))):
        return
    if pieces[0][0] == "bar":
        raise _Mistake(
            Message("it starts with |. To continue a rule, end the line before it with \\.")
        )
    if [kind for kind, _ in pieces[:2]] != ["category", "arrow"]:
        raise _Mistake(Message("a rule starts with one category and an arrow, as in: S -> NP VP"))
    rhs: list[str] = []
    probability = None
    for kind, piece in [*pieces[2:], ("bar", "|")]:
        if kind == "bar":
            yield Rule(pieces[0][1], tuple(rhs), probability)
            rhs, probability = [], None
        elif kind == "arrow":
            raise _Mistake(Message("it has a second arrow. Put each rule on a line of its own."))
        elif kind == "probability":
            if probability is not None:
                raise _Mistake(
                    Message("an alternative has two probabilities. Put | between alternatives.")
                )
            probability = _probability(piece)
        else:
            rhs.append(terminal(piece[1:-1]) if kind == "word" else piece)


def _probability(piece: str) -> float:
    try:
        if 0 <= (value := float(piece[1:-1])) <= 1:
            return value
    except ValueError:
        pass
    raise _Mistake(
        Message(
            "{piece} is not a probability. Give a number from 0 to 1, such as [0.25].", piece=piece
        )
    )


def _check_probabilities(numbered: list[tuple[int, Rule]], source: str) -> None:
    if all(rule.probability is None for _, rule in numbered):
        return
    totals: dict[str, float] = defaultdict(float)
    for number, rule in numbered:
        if rule.probability is None:
            raise GallaeValueError(
                Message(
                    "{source}, line {number}: a rule for {lhs} has no probability, but others do. "
                    "Give one to every alternative or to none.",
                    source=source,
                    number=number,
                    lhs=rule.lhs,
                )
            )
        totals[rule.lhs] += rule.probability
    for number, rule in numbered:
        if abs(totals[rule.lhs] - 1) > _TOLERANCE + 1e-9:
            raise GallaeValueError(
                Message(
                    "{source}, line {number}: the probabilities of {lhs} sum to {totals:g}. Make "
                    "them sum to 1.",
                    source=source,
                    number=number,
                    lhs=rule.lhs,
                    totals=totals[rule.lhs],
                )
            )


def _warn_of_dead_ends(numbered: list[tuple[int, Rule]], defined: set[str], source: str) -> None:
    """NLTK accepts symbols that nothing can match, but they are nearly always slips."""
    lines: dict[str, int] = {}
    for number, rule in numbered:
        for symbol in rule.rhs:
            if symbol == terminal("") or not (is_terminal(symbol) or symbol in defined):
                lines.setdefault(symbol, number)
    if lines:
        (symbol, number), *rest = lines.items()
        others = (
            Message(
                " The same goes for {count} more, such as {symbol}.",
                count=len(rest),
                symbol=rest[0][0],
            )
            if rest
            else ""
        )
        warn(
            Message(
                "{source}, line {number}: {symbol} is neither a word nor a category with a "
                "rule.{others} Put words in quotes, and leave an empty alternative blank.",
                source=source,
                number=number,
                symbol=symbol,
                others=others,
            )
        )


def _merged(numbered: list[tuple[int, Rule]]) -> list[Rule]:
    """A rule written twice must not double the count of trees."""
    rules: dict[tuple[str, tuple[str, ...]], Rule] = {}
    for _, rule in numbered:
        if (twin := rules.get((rule.lhs, rule.rhs))) and twin.probability:
            rule = rule._replace(probability=min(1, twin.probability + (rule.probability or 0)))
        rules[rule.lhs, rule.rhs] = rule
    return list(rules.values())
