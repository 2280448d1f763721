"""Why a sentence has no tree."""

from collections.abc import Sequence
from dataclasses import dataclass

from gallae.syntax.chart import TopDown
from gallae.syntax.rules import RuleSet, is_terminal, terminal

_LISTED = 12


@dataclass(frozen=True)
class Failure:
    """The parse stops at ``tokens[position]``, which is ``word``, or None at the sentence's end.

    ``expected`` holds the words that could come there. It is empty for an unknown word.
    """

    position: int
    word: str | None
    expected: tuple[str, ...]
    message: str

    def __str__(self) -> str:
        return self.message


def explain_failure(rules: RuleSet, words: Sequence[str]) -> Failure:
    for position, word in enumerate(words):
        if terminal(word) not in rules.terminals:
            message = (
                f"No parse: the grammar lacks {word!r}, word {position + 1} (position {position}). "
                "Add a rule for it, or check its spelling and case."
            )
            return Failure(position, word, (), message)
    # Only a top-down chart is sure to hold nothing but beginnings of a sentence.
    chart = TopDown(rules, words, depth_first=False)
    position = max((end for *_, end in chart.splits), default=0)
    wanted = {symbol for symbol, at in chart.waiting if at == position}
    wanted |= {first for lhs, first in rules.by_lhs if first and lhs in wanted}
    expected = tuple(sorted(symbol[1:-1] for symbol in wanted if is_terminal(symbol)))
    choices = [repr(word) for word in expected[:_LISTED]]
    if len(expected) > _LISTED:
        choices.append(f"one of {len(expected) - _LISTED:,} more")
    if (rules.start, 0, position) in chart.phrases:
        choices.append("the end of the sentence")
    found = words[position] if position < len(words) else None
    place = "the end of the sentence" if found is None else f"{found!r}, word {position + 1}"
    remedy = f"Expected {_either(choices)}." if choices else "No word can come there."
    message = f"No parse: it fails at {place} (position {position}). {remedy}"
    return Failure(position, found, expected, message)


def _either(choices: list[str]) -> str:
    *most, last = choices
    return f"{', '.join(most)} or {last}" if most else last
