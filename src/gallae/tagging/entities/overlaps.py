"""The choice among marks that overlap."""

from collections.abc import Iterable

from gallae.text.words import Mark


def without_overlaps(ranked: Iterable[tuple[Mark, str]], length: int) -> list[tuple[Mark, str]]:
    """Keep each mark, with its source, unless an earlier one took part of it. Sort by position."""
    taken = bytearray(length)
    kept = []
    for mark, source in ranked:
        if mark.start < mark.end and taken.find(1, mark.start, mark.end) < 0:
            taken[mark.start : mark.end] = b"\1" * (mark.end - mark.start)
            kept.append((mark, source))
    return sorted(kept)
