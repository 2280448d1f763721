"""Hiding personal numbers and addresses before anything is counted or shown."""

import re

# People type these with any dash, and sometimes in full-width characters.
_DASH = r"\-‐-―−－"
_GAP = rf"(?:\s?[{_DASH}.]\s?|\s)"
_ADDRESS = "[A-Za-z0-9Ａ-Ｚａ-ｚ０-９._%+'-]"
_HOST = "[A-Za-z0-9Ａ-Ｚａ-ｚ０-９-]"
_NUMBERS = {
    "card": rf"\d{{4}}(?:{_GAP}?[\d*]{{4}}){{3}}\d{{0,3}}|\d{{4}}{_GAP}?\d{{6}}{_GAP}?\d{{4,5}}",
    "rrn": rf"\d{{6}}\s?[{_DASH}]\s?\d[\d*]{{6}}|\d{{6}}\s?\d{{7}}",
    "tel": "|".join(
        [
            rf"[+＋]\d{{1,3}}(?:{_GAP}?\(?\d\)?){{7,12}}",
            rf"\(?[0０]\d{{1,3}}\)?{_GAP}?\d{{3,4}}{_GAP}?\d{{4}}",
            rf"(?:1{_GAP})?(?:\(\d{{3}}\){_GAP}?|\d{{3}}{_GAP})\d{{3}}{_GAP}\d{{4}}",
            rf"1[568]\d\d[{_DASH}]\d{{4}}|\d{{3}}[{_DASH}]\d{{4}}|\d{{10,11}}",
        ]
    ),
}
_PRIVATE = re.compile(
    rf"(?P<mail>(?<!{_ADDRESS}){_ADDRESS}++[@＠]{_HOST}++(?:[.．]{_HOST}++)+)|(?=[\d(+＋])(?<!\d)(?:"
    + "|".join(f"(?P<{name}>{pattern})" for name, pattern in _NUMBERS.items())
    + r")(?!\d)"
)
# Normalisation drops this character, so it keeps offsets without adding terms.
FILLER = "\u200b"


def _placeholder(match: re.Match[str]) -> str:
    return f"<{match.lastgroup}>".ljust(len(match[0]), FILLER)[: len(match[0])]


def mask(text: str) -> str:
    """Replace phone, card and resident registration numbers and e-mail addresses.

    Each becomes a placeholder such as ``<tel>``, padded to the same length.
    """
    return _PRIVATE.sub(_placeholder, text)
