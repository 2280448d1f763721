"""Quotations and brackets, inside which a full stop ends no sentence."""

import re

from gallae.text.cleaning import Range

# Past this many characters, an opening mark was more likely never closed.
LONGEST = 600

_OPENER_OF = dict(zip(")]”’」』》\"'", "([“‘「『《\"'", strict=True))
_MARK = re.compile(r"""[()\[\]“”‘’「」『』《》"']|\n[ \t\r]*+\n""")


def _opens(text: str, position: int) -> bool:
    mark = text[position]
    if mark in "\"'":
        before, after = text[position - 1 : position], text[position + 1 : position + 2]
        spaced = not before or before.isspace() or before in "([:—"
        return spaced and not after.isspace() and not (mark == "'" and after.isdigit())
    return mark not in _OPENER_OF


def _is_face(text: str, position: int) -> bool:
    return text[position] in "()" and text.endswith((":", ":-", ";", ";-"), 0, position)


def _is_apostrophe(text: str, position: int) -> bool:
    after = text[position + 1 : position + 2]
    return text[position] in "'’" and after.isascii() and after.isalpha()


def enclosures(text: str) -> list[Range]:
    """The positions of each outermost pair of marks, in order. No pair crosses a blank line."""
    opened: dict[str, list[int]] = {}
    pairs: list[Range] = []
    for match in _MARK.finditer(text):
        mark, position = match[0], match.start()
        if len(mark) > 1:
            opened.clear()
        elif _is_face(text, position):
            continue
        elif _opens(text, position):
            if mark in "([":
                opened.setdefault(mark, []).append(position)
            else:
                opened[mark] = [position]
        elif not _is_apostrophe(text, position) and (waiting := opened.get(_OPENER_OF[mark])):
            start = waiting.pop()
            if position - start > LONGEST:
                continue
            while pairs and pairs[-1][0] > start:
                pairs.pop()
            if pairs and pairs[-1][1] > start:
                start = pairs.pop()[0]
            pairs.append((start, position))
    return pairs
