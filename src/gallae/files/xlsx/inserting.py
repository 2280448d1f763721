"""Inserting blank columns as Excel does: what lies to the right moves, and references follow it."""

import re
from html import escape, unescape

from gallae.files.formats.workbook import MAX_COLUMNS
from gallae.files.xlsx.cells import Area, areas, column_of, letters
from gallae.files.xlsx.markup import attributes, element, with_attributes
from gallae.files.xlsx.package import Package

_CELL, _COLUMN = r"\$?[A-Z]{1,3}\$?\d+", r"\$?[A-Z]{1,3}"
# A string, or a table's column in brackets, is matched only to be passed over.
_REFERENCE = re.compile(
    r'"[^"]*+"|'
    r"(?<![\w.$])(?:(?P<sheet>'(?>[^']|'')++'|(?:\[\d+\])?[\w.]++(?::[\w.]++)?)!)?"
    rf"(?P<cells>{_CELL}(?::{_CELL})?|{_COLUMN}:{_COLUMN})(?![\w.(!\[])|"
    r"'(?>[^']|'')++'!|\[(?>'.|[^][])*+\]"
)
_LETTERS = re.compile(r"(\$?)([A-Z]{1,3})")
_FORMULAS = "f|formula[12]?|definedName|calculatedColumnFormula|totalsRowFormula|Fmla[A-Za-z]+"
_FORMULA = re.compile(rf"(?P<tag><(?:\w+:)?(?:{_FORMULAS})(?:\s[^<>]*)?>)(?P<text>[^<]+)")
_LINK = re.compile(r"""(?P<tag>\s(?:fmla[A-Za-z]+|textlink)="|cfvo\s[^<>]*val=")(?P<text>[^"]+)""")
_TAG = re.compile(r"<[^<>]+>(?:(?<=sqref>)[^<]+)?")
_PLACE = re.compile(r"""(\s(?:r|r1|r2|ref|sqref|activeCell)\s*=\s*["']|sqref>)([A-Z$][^"']*)""")
_ANCHOR = re.compile(r"(<(?:\w+:)?(?:col|Column|Anchor)>)([\d,\s]+)")
# Shared strings hold no reference, and Power Query's custom parts are no UTF-8.
_REFERRING = re.compile(r"(?i)^(?!customXml/).*(?<!sharedStrings)\.xml$")
# The kinds of part that belong to one sheet, and name its cells without naming it.
_OWN = "table comments threadedComment drawing vmlDrawing pivotTable ctrlProp"


class _ImmovableError(Exception):
    """The insertion would cut through something that must stay in one piece."""


def insert_columns(package: Package, sheet: str, at: int, count: int) -> bool:
    """Insert ``count`` columns before the column ``at``, from 0, and say whether that can be done.

    It can't where it would cut through a table, a pivot table or an array formula.
    """
    part, shift = package.sheets[sheet], _Shift(sheet, at, count)
    own = {part, *(x for kind in _OWN.split() for x in package.related(part, kind).values())}
    changed = {}
    try:
        for name in package.names():
            if name in own or _REFERRING.search(name):
                old = package.read(name)
                new = shift.formulas(old, name in own)
                new = shift.places(new) if name in own else shift.pivot_source(new)
                if new != old:
                    changed[name] = new
    except (_ImmovableError, UnicodeDecodeError):
        return False
    for name, xml in changed.items():
        package.write(name, xml)
    return True


class _Shift:
    def __init__(self, sheet: str, at: int, count: int) -> None:
        self._sheet, self._at, self._count = sheet.casefold(), at, count

    def formulas(self, xml: str, own: bool) -> str:
        """Follow the references to the sheet, which in its ``own`` parts needn't name it."""

        def shifted(found: re.Match[str]) -> str:
            shared = re.search(r"""\sref\s*=\s*["']([^"']+)""", found["tag"])
            span = Area.of(shared[1]) if shared and "shared" in found["tag"] else Area(0, 0, 0, 0)
            text = unescape(found["text"])
            new = _REFERENCE.sub(lambda x: self._reference(x, own, span.right - span.left), text)
            return found[0] if new == text else found["tag"] + escape(new)

        return _LINK.sub(shifted, _FORMULA.sub(shifted, xml))

    def places(self, xml: str) -> str:
        """Move the cells and ranges, the widths, and the anchors of pictures and comments."""
        for name in ("table", "autoFilter", "location", "f"):
            if any(area.left < self._at <= area.right for area in areas(name, xml)):
                raise _ImmovableError
        if re.search(r"<(?:\w+:)?c(?=[\s/>])(?![^<>]*\sr\s*=)", xml):
            # A cell that doesn't state its place would not move.
            raise _ImmovableError
        xml = _TAG.sub(lambda tag: _PLACE.sub(lambda x: x[1] + self._cells(x[2]), tag[0]), xml)
        return element("col").sub(self._width, _ANCHOR.sub(self._anchor, xml))

    def pivot_source(self, xml: str) -> str:
        def shifted(found: re.Match[str]) -> str:
            own = attributes(found)
            if own.get("sheet", "").casefold() != self._sheet or "id" in own or "ref" not in own:
                return found[0]
            return with_attributes(found[0], ref=self._cells(own["ref"]))

        return element("worksheetSource").sub(shifted, xml)

    def _reference(self, found: re.Match[str], own: bool, copies: int) -> str:
        """A shared formula stands also for its ``copies`` to the right, which must shift alike."""
        name = re.sub("^'|'$|'(')", r"\1", found["sheet"] or "").casefold()
        if not found["cells"] or not (name == self._sheet if name else own):
            return found[0]
        for fixed, column in _LETTERS.findall(found["cells"]):
            if not fixed and column_of(column) < self._at <= column_of(column) + copies:
                raise _ImmovableError
        return found[0].removesuffix(found["cells"]) + self._cells(found["cells"])

    def _cells(self, ranges: str) -> str:
        return _LETTERS.sub(lambda x: x[1] + letters(self._moved(column_of(x[2]))), ranges)

    def _anchor(self, found: re.Match[str]) -> str:
        """A lone column, or a comment's box, whose first and fifth numbers are columns."""
        numbers = [int(x) for x in re.findall(r"\d+", found[2])]
        numbers[::4] = map(self._moved, numbers[::4])
        return found[1] + ", ".join(map(str, numbers))

    def _width(self, found: re.Match[str]) -> str:
        ends = {x: int(n) for x, n in attributes(found).items() if x in ("min", "max")}
        return with_attributes(found[0], **{x: self._moved(n - 1) + 1 for x, n in ends.items()})

    def _moved(self, column: int) -> int:
        moves = self._at <= column < MAX_COLUMNS
        return min(column + self._count, MAX_COLUMNS - 1) if moves else column
