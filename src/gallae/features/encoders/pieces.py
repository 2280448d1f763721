"""Cutting long texts into pieces that an encoder reads whole."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

# Longer texts are cut before they are counted, which bounds the tokenizer's memory.
_MOST_CHARACTERS = 20_000


class Piece(NamedTuple):
    owner: int
    text: str
    tokens: int


def cut(texts: list[str], count: Callable[[list[str]], list[int]], most: int) -> list[Piece]:
    """Pieces of at most ``most`` tokens that together hold every character of each text.

    Each piece is counted again, because a word can take more tokens once it is cut.
    """
    waiting = [
        (owner, part)
        for owner, text in enumerate(texts)
        for part in _divide(text, len(text) // _MOST_CHARACTERS + 1)
    ]
    pieces = []
    while waiting:
        counted, waiting = zip(waiting, count([text for _, text in waiting]), strict=True), []
        for (owner, text), tokens in counted:
            if tokens <= most or len(text) == 1:
                pieces.append(Piece(owner, text, tokens))
            else:
                waiting += [(owner, part) for part in _divide(text, tokens // most + 1)]
    return pieces


def _divide(text: str, parts: int) -> list[str]:
    """About equal parts, which end with a sentence or at least with a word where one is near."""
    if parts == 1:
        return [text]
    cuts, reach = {0, len(text)}, len(text) // parts // 4
    for part in range(1, parts):
        even = len(text) * part // parts
        stop = max(text.rfind(mark, even - reach, even) for mark in (". ", "? ", "! "))
        space = stop + 1 if stop >= 0 else text.rfind(" ", even - reach, even)
        cuts.add(space + 1 if space >= 0 else even)
    return [text[start:end] for start, end in pairwise(sorted(cuts))]
