"""Where sentences end, by punctuation, capitals and layout, and which of them are Korean."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from gallae.text.cleaning import EMOJI, HANGUL, LATIN, Range
from gallae.text.tokens import EMAIL, EMOTICON, LEADING, NUMBERED, OPENERS, TITLES, TRAILING, URL

# Past this many characters, an opening mark was more likely never closed.
_LONGEST_ENCLOSURE = 600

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
    """Each outermost pair of quotation marks or brackets, inside which no sentence ends."""
    opened: dict[str, list[int]] = {}
    pairs: list[Range] = []
    for match in _MARK.finditer(text):
        mark, position = match[0], match.start()
        if len(mark) > 1:  # No pair crosses a blank line.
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
            if position - start > _LONGEST_ENCLOSURE:
                continue
            while pairs and pairs[-1][0] > start:
                pairs.pop()
            if pairs and pairs[-1][1] > start:
                start = pairs.pop()[0]
            pairs.append((start, position))
    return pairs


_STOP = re.compile(
    r"(?P<stop>\.(?> \.(?!\w)){2,}+|[.!?…。]++)(?P<closers>[\"'”’)\]」』]*+)"
    rf"(?P<faces>(?> ?(?:{EMOJI}|{EMOTICON}))*+)"
)
_NEXT = re.compile(r"(?P<gap>\s*+)(?P<openers>[\"'“‘(\[]{0,3})(?P<word>[^\W_]{1,30}|\S)?")
_LAST_WORD = re.compile(r"(?<![^\W_])(?>[^\W_]|°|\.(?=[^\W\d_]))++\Z")
_INITIALS = re.compile(r"[a-z](?:\.[a-z])*")
_ADDRESS = re.compile(f"{EMAIL}|{URL}")
_CODE = re.compile(r"[.@/_]\w|\(")
_OPENING_PHRASE = re.compile(r"\s*+(?:At|In|On|By|From|For|Around|After|Before)(?: \S++){1,2}")
_BULLETS = "•‣⁃◦▪●■▶※"
_ITEM = re.compile(
    rf"(?<!\S)(?:(?P<bullet>[{_BULLETS}] ?)?\(?(?P<count>\d{{1,2}}(?:[-.]\d{{1,2}}){{0,3}}|[a-z])"
    rf"(?P<style>\.\)|[.)])(?=[ \t]++\S)|(?P<dot>[{_BULLETS}]|[-*](?= )))"
)
_BREAK = re.compile(r"\n\s*+")
_HANGUL = re.compile(f"[{HANGUL}]")
_SHORT_LINE = 45
_UNFINISHED = re.compile(
    r"(?:[,;&-]|\b(?:a|an|the|of|to|in|on|at|by|for|from|with|and|or|but|that|is|are|was|were"
    r"|Mrs?\.|Ms\.|Dr\.))\Z"
)


def trimmed(text: str, cuts: Iterable[int]) -> list[Range]:
    """The pieces between sorted ``cuts``, without the white space around them."""
    ranges = []
    for start, end in pairwise(cuts):
        piece = text[start:end]
        if kept := len(piece.strip()):
            start += len(piece) - len(piece.lstrip())
            ranges.append((start, start + kept))
    return ranges


def list_items(text: str) -> Iterator[Range]:
    """The bullet or number of each list item. Within a line, numbers must count up."""
    expected, last = None, 0
    for match in _ITEM.finditer(text):
        before = text[max(0, match.start() - 12) : match.start()].rstrip(" \t")
        opens_line = not before or before.endswith("\n")
        if match["dot"]:
            if opens_line or match["dot"] not in "-*":
                yield match.span()
            continue
        count, style = match["count"], match["style"]
        continues = (count, style) == expected and match.start() - last < 300
        begins = count in ("1", "a") and before.endswith((":", ".", "!", "?"))
        begins = begins and before.lower().rpartition(" ")[2][:-1] not in NUMBERED | TRAILING
        if opens_line or continues or begins or match["bullet"]:
            following = str(int(count) + 1) if count.isdecimal() else chr(ord(count[0]) + 1)
            expected, last = (following, style), match.end()
            yield match.span()


def _line_breaks(text: str) -> Iterator[int]:
    """Blank lines, and breaks after headings. A line that was merely wrapped goes on."""
    start = 0
    for match in _BREAK.finditer(text):
        line, after = text[start : match.start()].strip(), text[match.end() : match.end() + 1]
        start = match.end()
        heading = len(line) < _SHORT_LINE and after.isupper() and not _UNFINISHED.search(line)
        switches = bool(_HANGUL.search(line[-3:])) != bool(_HANGUL.match(after))
        if heading or switches or match[0].count("\n") > 1:
            yield match.start()


def _ends_sentence(text: str, start: int, match: re.Match[str]) -> bool:
    """Whether the stop in ``match`` ends the sentence that began at ``start``."""
    stop, position = match["stop"], match.start()
    following = _NEXT.match(text, match.end())
    assert following is not None
    word = following["word"]
    if not word or word in ",;:)]":
        return False
    if "。" in stop:
        return True
    last = _LAST_WORD.search(text[max(start, position - 30) : position])
    previous = last[0] if last else ""
    key = previous.lower()
    opener = word[0].isupper() and word.lower() in OPENERS
    opener = opener and not (len(word) == 1 and text.startswith(".", following.end()))
    spaced = bool(following["gap"] or match["faces"])

    if stop == "." and not match["closers"]:
        if key in LEADING or (key in NUMBERED and word[0].isdigit()):
            return False
        if key in TRAILING or _INITIALS.fullmatch(key):
            opening = position - start < 40 and _OPENING_PHRASE.fullmatch(text, start, position)
            if opening or not spaced:
                return False
            return opener or bool(_HANGUL.match(word)) or ("." in key and word.lower() in TITLES)
    if not spaced:
        if _CODE.match(text, following.end()) or not previous or len(stop) > 1:
            return False
        if _HANGUL.match(previous[-1]) or _HANGUL.match(word):
            return previous[-1].isalpha() and word[0].isalpha() and not match["closers"]
        return opener or (len(key) > 1 and previous.islower() and word.istitle())
    if match["closers"]:
        quoted = word.startswith(("라고", "하고", "라며", "하며", "라는", "하는"))
        return not (word[0].islower() or quoted or following["openers"].startswith("("))
    dots = stop.count(".") + 3 * stop.count("…")
    if dots in (2, 3):
        return word[0].isupper() and word != "I"
    if word[0].islower():
        # A name may hold an exclamation mark, as Yahoo! does.
        name = stop == "!" and previous.istitle() and position - len(previous) > start + 1
        return dots < 2 and not name
    return True


def _within(ranges: list[Range], position: int) -> bool:
    index = bisect_left(ranges, (position, 0))
    return index > 0 and position <= ranges[index - 1][1]


def sentence_ranges(text: str) -> list[Range]:
    """The sentences of ``text``. Together they cover every character but white space."""
    enclosed = enclosures(text)
    items = [item for item in list_items(text) if not _within(enclosed, item[0])]
    addresses = [(found.start(), found.end() - 1) for found in _ADDRESS.finditer(text)]
    layout = sorted({0, *_line_breaks(text), *(start for start, _ in items)})
    cuts = [0]
    for match in _STOP.finditer(text):
        position = match.start()
        if (
            _within(enclosed, match.end("closers"))
            or _within(items, position + 1)
            or _within(addresses, position)
        ):
            continue
        start = max(cuts[-1], layout[bisect_left(layout, position + 1) - 1])
        if _ends_sentence(text, start, match):
            cuts.append(match.end())
    return trimmed(text, sorted({*cuts, *layout, len(text)}))


_LATIN = re.compile(f"[{LATIN}]")
_LATIN_WORD = re.compile(rf"(?<![^\s\"“(])[{LATIN}]++(?![\w@]|[.:/]\S)")
_HANGUL_WORD = re.compile(f"[{HANGUL}]+")
_PARTICLES_AND_ENDINGS = tuple("은는이가을를에의도다요까죠네고며서만로과와임함음됨어해")


class Stretch(NamedTuple):
    start: int
    end: int
    korean: bool


def has_hangul(text: str) -> bool:
    return not text.isascii() and _HANGUL.search(text) is not None


def _is_korean(sentence: str) -> bool | None:
    """Judge by grammar, since either language borrows the other's nouns. None without words."""
    english = _LATIN_WORD.findall(sentence)
    korean = _HANGUL_WORD.findall(sentence)
    if not korean:
        return False if any(len(word) > 1 for word in english) else None
    return (
        len(english) < 2 * len(korean)
        or OPENERS.isdisjoint(word.lower() for word in english)
        or korean[-1].endswith(_PARTICLES_AND_ENDINGS)
    )


def stretches(text: str) -> list[Stretch]:
    """Cut ``text`` where the language changes. Only the Korean stretches need Kiwi."""
    if not has_hangul(text):
        return [Stretch(0, len(text), False)]
    if not _LATIN.search(text):
        return [Stretch(0, len(text), True)]
    found: list[Stretch] = []
    for start, end in sentence_ranges(text):
        korean = _is_korean(text[start:end])
        if found and korean in (None, found[-1].korean):
            found[-1] = found[-1]._replace(end=end)
        elif korean is not None:
            found.append(Stretch(start if found else 0, end, korean))
    return found
