"""The reader of grammars in NLTK's text format."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator

from gallae.runtime.errors import GallaeValueError
from gallae.runtime.reporter import warn
from gallae.syntax.rules import Rule, RuleSet, is_terminal, terminal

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
            raise GallaeValueError(f"{source}, line {number}: {mistake}") from None
    if not numbered:
        raise GallaeValueError(f"{source} has no rules. Write one a line, as in: S -> NP VP")
    defined = {rule.lhs for _, rule in numbered}
    if start and start[1] not in defined:
        raise GallaeValueError(
            f"{source}, line {start[0]}: the start symbol {start[1]} has no rule. Add one."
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
                raise _Mistake(f"the quotation mark {piece} is never closed. Close it.")
            if piece in "‘’“”":
                raise _Mistake(f"{piece} is a curly quotation mark. Use a straight ' or \".")
            raise _Mistake(
                f"{piece!r} cannot be part of a category. Put words in quotes, "
                "and write a rule as in: NP -> Det N | 'John'"
            )
        if match.lastgroup != "comment":
            yield match.lastgroup, piece


def _start(line: str) -> str:
    match list(_pieces(line[1:])):
        case [("category", "start"), ("category", symbol)]:
            return symbol
    raise _Mistake("the only directive is %start, with one category, as in: %start S")


def _rules(line: str) -> Iterator[Rule]:
    if not (pieces := list(_pieces(line))):
        return
    if pieces[0][0] == "bar":
        raise _Mistake("it starts with |. To continue a rule, end the line before it with \\.")
    if [kind for kind, _ in pieces[:2]] != ["category", "arrow"]:
        raise _Mistake("a rule starts with one category and an arrow, as in: S -> NP VP")
    rhs: list[str] = []
    probability = None
    for kind, piece in [*pieces[2:], ("bar", "|")]:
        if kind == "bar":
            yield Rule(pieces[0][1], tuple(rhs), probability)
            rhs, probability = [], None
        elif kind == "arrow":
            raise _Mistake("it has a second arrow. Put each rule on a line of its own.")
        elif kind == "probability":
            if probability is not None:
                raise _Mistake("an alternative has two probabilities. Put | between alternatives.")
            probability = _probability(piece)
        else:
            rhs.append(terminal(piece[1:-1]) if kind == "word" else piece)


def _probability(piece: str) -> float:
    try:
        if 0 <= (value := float(piece[1:-1])) <= 1:
            return value
    except ValueError:
        pass
    raise _Mistake(f"{piece} is not a probability. Give a number from 0 to 1, such as [0.25].")


def _check_probabilities(numbered: list[tuple[int, Rule]], source: str) -> None:
    if all(rule.probability is None for _, rule in numbered):
        return
    totals: dict[str, float] = defaultdict(float)
    for number, rule in numbered:
        if rule.probability is None:
            raise GallaeValueError(
                f"{source}, line {number}: a rule for {rule.lhs} has no probability, but others "
                "do. Give one to every alternative or to none."
            )
        totals[rule.lhs] += rule.probability
    for number, rule in numbered:
        if abs(totals[rule.lhs] - 1) > _TOLERANCE + 1e-9:
            raise GallaeValueError(
                f"{source}, line {number}: the probabilities of {rule.lhs} sum to "
                f"{totals[rule.lhs]:g}. Make them sum to 1."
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
        others = f" The same goes for {len(rest)} more, such as {rest[0][0]}." if rest else ""
        warn(
            f"{source}, line {number}: {symbol} is neither a word nor a category with a rule."
            f"{others} Put words in quotes, and leave an empty alternative blank."
        )


def _merged(numbered: list[tuple[int, Rule]]) -> list[Rule]:
    """A rule written twice must not double the count of trees."""
    rules: dict[tuple[str, tuple[str, ...]], Rule] = {}
    for _, rule in numbered:
        if (twin := rules.get((rule.lhs, rule.rhs))) and twin.probability:
            rule = rule._replace(probability=min(1, twin.probability + (rule.probability or 0)))
        rules[rule.lhs, rule.rhs] = rule
    return list(rules.values())
