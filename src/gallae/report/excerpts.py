"""Users' texts, cut to a size that a page can hold. A cut always shows as an ellipsis."""

from typing import NamedTuple

import numpy as np

from gallae.text.masking import FILLER

_PASSAGE = 500
_WORD = 120
SHADES = 4


class Word(NamedTuple):
    """``shade`` runs from ``-SHADES`` to ``SHADES``, by the share's sign and size."""

    text: str
    share: float = 0.0
    shade: int = 0


def shorten(text: str, most: int) -> str:
    text = text.replace(FILLER, "")
    return text if len(text) <= most else text[: most - 1] + "…"


def passage(words: list[str], shares: np.ndarray) -> list[Word]:
    """Shade the words, and keep the stretch of a long text that holds the most evidence."""
    if not words:
        return []
    words = [shorten(word, _WORD) for word in words]
    sizes = np.abs(shares)
    offsets = np.cumsum([0, *(len(word) + 1 for word in words)])
    totals = np.append(0, np.cumsum(sizes))
    stops = np.searchsorted(offsets, offsets[:-1] + _PASSAGE, "right") - 1
    start = int(np.argmax(totals[stops] - totals[:-1]))
    stop = int(stops[start])
    shades = np.rint(SHADES * shares / (sizes.max() or 1)).astype(int)
    kept = [Word(words[at], float(shares[at]), int(shades[at])) for at in range(start, stop)]
    return [Word("…")] * (start > 0) + kept + [Word("…")] * (stop < len(words))
