"""Spans written as one tag a token: B-X begins a span of type X, I-X continues it, O is outside."""

from collections.abc import Iterable, Sequence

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
