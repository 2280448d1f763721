"""Spans written as one tag a token: B-X begins a span of type X, I-X continues it, O is outside."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

_PREFIXES = ("B-", "I-", "E-", "S-")


def marks_spans(tags: Iterable[str]) -> bool:
    """Whether a tag set describes spans, as opposed to parts of speech."""
    inside = set(tags) - {"O"}
    return bool(inside) and all(tag.startswith(_PREFIXES) for tag in inside)


def spans(tags: Sequence[str]) -> list[tuple[int, int, str]]:
    """The ``(start, end, type)`` of each span in one sentence, in tokens, ``end`` exclusive.

    As in the CoNLL evaluation, an I-X that continues nothing begins a span. E-X ends a span and
    S-X is a span of one token.
    """
    found: list[tuple[int, int, str]] = []
    open_type = None
    for index, tag in enumerate(tags):
        if not tag.startswith(_PREFIXES):
            open_type = None
            continue
        kind = tag[2:]
        start = found.pop()[0] if kind == open_type and tag[0] in "IE" else index
        found.append((start, index + 1, kind))
        open_type = kind if tag[0] in "BI" else None
    return found


def may_follow(previous: str, tag: str) -> bool:
    """Whether IOB2 allows ``tag`` after ``previous``. A sentence starts as if after O."""
    return not tag.startswith("I-") or previous[2:] == tag[2:]


def _measures(matched: int, found: int, support: int) -> dict[str, Any]:
    return {
        "precision": matched / found if found else 0.0,
        "recall": matched / support if support else 0.0,
        "f1": 2 * matched / (found + support) if matched else 0.0,
        "support": support,
    }


def span_scores(
    gold: Sequence[Sequence[str]], predicted: Sequence[Sequence[str]]
) -> dict[str, Any]:
    """Precision, recall and F1 of whole spans: a span counts if its ends and type all match."""
    right, found = (
        {(row, *span) for row, tags in enumerate(lists) for span in spans(tags)}
        for lists in (gold, predicted)
    )
    counts = [Counter(span[-1] for span in group) for group in (right & found, found, right)]
    return {
        **_measures(*(count.total() for count in counts)),
        "types": {
            kind: _measures(*(count[kind] for count in counts))
            for kind in sorted(counts[1] | counts[2])
        },
    }
