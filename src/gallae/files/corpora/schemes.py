"""Tags that mark spans, in the schemes and spellings that corpora use.

IOB2, IOBES, BILOU and BMES name the same four roles with different letters. The letter stands
before or after the type, as in B-PER, B_PER, PER_B and PER-B, or alone.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

BEGIN, INSIDE, END = "BIE"
OUTSIDE = ("O", "-", "_")

_ROLES = dict(zip("BIMELSUW", "BIIEESSS", strict=True))
_TAG = re.compile(r"([BIMELSUW])([-_])(.+)|(.+)([-_])([BIMELSUW])|([BIMELSUW])")


class SpanTag(NamedTuple):
    role: str
    kind: str
    # Such as B-X or X_B. A letter alone has none.
    spelling: str


@lru_cache(maxsize=4096)
def span_tag(tag: str) -> SpanTag | None:
    if not (found := _TAG.fullmatch(tag)):
        return None
    if found[1]:
        return SpanTag(_ROLES[found[1]], found[3], f"B{found[2]}X")
    if found[6]:
        return SpanTag(_ROLES[found[6]], found[4], f"X{found[5]}B")
    return SpanTag(_ROLES[found[7]], "", "")


def marks_spans(tags: Iterable[str]) -> bool:
    """Whether a tag set describes spans, as opposed to parts of speech."""
    parsed = [span_tag(tag) for tag in set(tags).difference(OUTSIDE)]
    # Letters alone may be anything, such as the sizes S, M and L.
    return all(parsed) and any(tag and (tag.kind or tag.role == BEGIN) for tag in parsed)


def continues(previous: str, tag: str) -> bool:
    """Whether ``tag`` goes on with the span of the token before."""
    before, here = span_tag(previous), span_tag(tag)
    if not (before and here):
        return False
    return (
        before.role in (BEGIN, INSIDE)
        and here.role in (INSIDE, END)
        and here.kind in (before.kind, "")
    )


def spans(tags: Sequence[str]) -> list[tuple[int, int, str]]:
    """The ``(start, end, type)`` of each span in one sentence, in tokens, ``end`` exclusive.

    As in the CoNLL evaluation, an I-X that continues nothing begins a span.
    """
    found: list[tuple[int, int, str]] = []
    for index, tag in enumerate(tags):
        if parsed := span_tag(tag):
            goes_on = index and continues(tags[index - 1], tag)
            start, _, kind = found.pop() if goes_on else (index, index, parsed.kind or "SPAN")
            found.append((start, index + 1, kind))
    return found


def well_formed(tags: Sequence[str]) -> list[list[bool]]:
    """For each of a tag set, whether each may follow it. A sentence's edge is like O."""
    roles = [parsed.role if (parsed := span_tag(tag)) else "O" for tag in tags]
    # In a scheme that marks ends, a span can't stop without one.
    unfinished = (BEGIN, INSIDE) if END in roles else ()
    return [
        [
            continues(previous, tag) or not (before in unfinished or role in (INSIDE, END))
            for tag, role in zip(tags, roles, strict=True)
        ]
        for previous, before in zip(tags, roles, strict=True)
    ]
