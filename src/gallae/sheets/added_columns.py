"""Which of a table's columns gallae added. It reads marks in these, and writes into no others."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import permutations
from typing import Any

from gallae.files.tables.cells import cell_text
from gallae.sheets.record_cells import PERSON, RecordCell, label_check, parse_cell, text_check
from gallae.sheets.shapes import NUMBERED, is_mark, word_of
from gallae.sheets.sheet import FileRows

RECORD, PREDICTED, SAMPLE, LLM_LABEL = "record", "predicted", "sample", "llm_label"
CONFIDENCE, NEEDS_REVIEW, CHECKED, FILLED = "confidence", "needs_review", "checked", "filled"

_NUMBERED = re.compile(r"(.+?)(?:_\d+)?", re.DOTALL)
_ANSWER = re.compile(r"(?:explanation|sure_label|rule|(?:label|probability)_\d+)(?:_\d+)?")
_TRUE, _FALSE = (
    {"true", "1", "1.0", "참", "wahr", "vrai"},
    {"false", "0", "0.0", "거짓", "falsch", "faux"},
)
_PROBABILITY = re.compile(r"[01](?:[.,]\d*)?(?:e-\d+)?|\d[.,]?\d*e-\d+|\d{1,3}(?:[.,]\d+)?\s?%")
_TOP_ROWS, _TEXT_COLUMNS = 20, 50


def copy_column(label_column: str) -> str:
    """The column in which ``fill`` repeats its guesses."""
    return f"{FILLED}_{label_column}"


def record_column(label_columns: Sequence[str], side_by_side: bool = False) -> str:
    """The name of the record's column.

    It ends with the last level's name or, for columns of themes or codes, the first and the last.
    """
    ends = (label_columns[0], label_columns[-1]) if side_by_side else label_columns[-1:]
    return "_".join((RECORD, *ends))


def usual_name(column: str) -> str:
    """The name without the number that it got because the user had such a column too."""
    found = _NUMBERED.fullmatch(column)
    return found[1] if found else column


def is_true(cell: Any) -> bool:
    return cell_text(cell).strip().casefold() in _TRUE


class AddedColumns:
    """A record is known by its cells. Other columns need gallae's name, and its kind of value."""

    def __init__(self, rows: FileRows) -> None:
        self._rows, self._columns = rows, rows.table.columns
        self._top = rows.batches[0].part(slice(3))
        self._parsed: dict[str, list[RecordCell | None]] = {}

    @cached_property
    def records(self) -> list[str]:
        """The columns that hold a record, also if someone has renamed them."""

        def holds_record(name: str) -> bool:
            if name.startswith(RECORD):
                return any(map(parse_cell, self._rows.values(name)))
            return any(map(parse_cell, self._top.values(name)))

        return list(filter(holds_record, self._columns))

    def cells(self, record: str) -> list[RecordCell | None]:
        if record not in self._parsed:
            self._parsed[record] = list(map(parse_cell, self._rows.values(record)))
        return self._parsed[record]

    def first(self, record: str) -> RecordCell:
        return next(filter(None, map(parse_cell, self._rows.values(record))))

    def target(self, companion: str) -> str | None:
        """The label column that a record or a copy is named for, if the table still has it."""
        name = companion.partition("_")[2]
        return next((x for x in (name, usual_name(name)) if x in self._columns), None)

    @cached_property
    def copies(self) -> list[str]:
        """The columns that repeat the guesses of ``fill``."""
        named = [name for name in self._columns if name.startswith(copy_column(""))]
        if self.records or not named:
            listed = {name for x in self.records for name in self.first(x).words.columns}
            theirs = {usual_name(name) for name in listed} - listed
            return [name for name in named if name not in theirs]
        beside = any(self._nearest(role) for role in (FILLED, NEEDS_REVIEW))
        return [
            x for x in named if self._overlaps(x, self.target(x)) or (beside and self._follows(x))
        ]

    @cached_property
    def predicted(self) -> str | None:
        """The column that ``predict`` wrote last."""
        named = [name for name in reversed(self._columns) if usual_name(name) == PREDICTED]
        if recorded := [name for name in named if name in map(self.target, self.records)]:
            return recorded[0]
        beside = named and self._nearest(CONFIDENCE) and self._nearest(NEEDS_REVIEW)
        return named[0] if beside else None

    @cached_property
    def not_the_users(self) -> set[str]:
        """The columns that are neither the texts nor the labels, whatever their names suggest."""
        answers = [x for x in self._columns if self.predicted and _ANSWER.fullmatch(x)]
        listed = [name for x in self.records for name in self.first(x).words.columns]
        return {*self.records, *self.copies, *answers, *listed}

    def label_columns(self) -> list[list[str]]:
        """The columns that gallae has helped to label: each alone, or the levels of a hierarchy."""
        copied = list(dict.fromkeys(filter(None, map(self.target, self.copies))))
        found = []
        for record in self.records:
            depth = len(self.first(record).labels)
            leaf = self.target(record) or (self._renamed_leaf(record) if depth > 1 else None)
            if leaf and usual_name(leaf) not in (PREDICTED, "group"):
                above = [name for name in copied if name != leaf] or [
                    name for name in self._columns[: self._columns.index(leaf)] if depth > 1
                ]
                found.append([*above[len(above) - depth + 1 :], leaf] if depth > 1 else [leaf])
        copied = [name for name in copied if not any(name in each for each in found)]
        copied = [name for name in copied if name not in self.side_by_side]
        # Only a level that was filled above another has a confidence of its own.
        broader = [name for name in copied if f"{CONFIDENCE}_{name}" in self._columns]
        if broader and len(broader) == len(copied) - 1:
            return [*found, sorted(copied, key=lambda name: name not in broader)]
        found += [[name] for name in copied]
        return [x for x in found if not any(set(x) < set(other) for other in found)]

    @cached_property
    def _shared_record(self) -> str | None:
        """The record of columns that hold a row's labels side by side. It is named for two."""
        own = [x for x in self.records if not self.target(x) and len(self.first(x).labels) == 1]
        return next((x for x in own if self._between(x) or len(self.copies) > 1), None)

    def _between(self, record: str) -> list[str]:
        """The columns from the first to the last of those that a record is named for."""
        for start, first in enumerate(self._columns):
            last = record.removeprefix(f"{RECORD}_{first}_")
            if last != record and last in self._columns[start + 1 :]:
                return self._columns[start : self._place(last) + 1]
        return []

    @cached_property
    def side_by_side(self) -> list[str]:
        """The columns of themes or of codes that gallae has helped to label."""
        if record := self._shared_record:
            apart = {self.target(other) for other in self.records}
            own = (x for x in self._columns if x not in self.not_the_users and x not in apart)
            return list(filter(self.copy_of, own)) or self._between(record)
        copies = [] if self.records else list(filter(self.target, self.copies))
        words = {x: {word_of(cell) for cell in self._rows.values(x)} - {""} for x in copies}
        marks = [x for x in copies if all(map(is_mark, words[x]))]
        found = marks if len(marks) > 1 else [x for x in copies if NUMBERED.fullmatch(x)]
        targets = [str(self.target(copy)) for copy in found]
        levels = any(f"{CONFIDENCE}_{name}" in self._columns for name in targets)
        return targets if len(targets) > 1 and not levels else []

    def recorded_texts(self) -> list[str]:
        """The column, or the two, whose texts the record was written for."""
        if not self.records:
            return []
        checks = {cell.text for cell in self.cells(self.records[-1]) if cell}
        top = self._rows.batches[0].part(slice(_TOP_ROWS))
        texts = {x: list(map(cell_text, top.values(x))) for x in self._columns[:_TEXT_COLUMNS]}
        for columns in (*zip(texts), *permutations(texts, 2)):
            rows = ("".join(cells) for cells in zip(*(texts[x] for x in columns), strict=True))
            if _share_among(map(text_check, filter(None, rows)), checks) > 0.8:
                return list(columns)
        return []

    def record_of(self, columns: Sequence[str], checks: set[str]) -> tuple[str, int] | None:
        """The column that holds the record of these label columns, and their level in that record.

        ``checks`` are the check values of their cells. They identify a column that was renamed, or
        that is a level above the last.
        """
        usual = record_column(columns, len(columns) > 1)
        for record in self.records:
            if record == usual or [self.target(record)] == [*columns]:
                return record, len(self.first(record).labels) - 1
        if len(columns) > 1 and (own := self._shared_record) and {*columns} & {*self.side_by_side}:
            return own, 0
        for record in self.records:
            if any(cell.words.held for cell in self._whole_cells(record)):
                # This column may well be the one that had labels before ``predict`` ran.
                continue
            for level in range(len(self.first(record).labels) - bool(self.target(record))):
                written = (cell.labels[level][1] for cell in self._whole_cells(record))
                if _share_among(filter(None, written), checks) > 0.5:
                    return record, level
        return None

    def copy_of(self, name: str) -> str | None:
        own = [copy for copy in self.copies if self.target(copy) == name]
        lost = [x for x in self.copies if not (own or self.target(x)) and self._overlaps(x, name)]
        # The columns of themes all hold the same few words, so only the rows tell them apart.
        lost = [x for x in lost if not self._shared_record or self._agrees(x, name)]
        return next(iter(own + lost), None)

    def beside(self, record: str | None, label_columns: Sequence[str]) -> dict[str, str]:
        """The columns that were added with this record, or with guesses that have no record."""
        roles = [CONFIDENCE, NEEDS_REVIEW, CHECKED, FILLED]
        roles += [f"{CONFIDENCE}_{name}" for name in label_columns[:-1]]
        copies = {copy_column(x): copy for x in label_columns if (copy := self.copy_of(x))}
        if record is None:
            anchor = next(iter(copies.values()), None) or self._nearest(FILLED)
            found = {role: self._nearest(role, anchor) for role in roles}
            if (start := found[CONFIDENCE]) and (rule := self._nearest("rule", anchor)):
                found["rule"] = rule if self._place(rule) > self._place(start) else None
            return {role: name for role, name in found.items() if name} | copies
        guessed = any(x[0] != PERSON for cell in self._whole_cells(record) for x in cell.labels)
        named = dict(zip(roles, roles, strict=True)) if guessed or copies else {}
        if not copies and self.target(record) == self.predicted:
            named.pop(FILLED, None)
        named |= {usual_name(name): name for name in self.first(record).words.columns}
        found = {role: name for role, name in named.items() if self._fits(role, name)}
        return {role: name for role, name in found.items() if name} | copies | {RECORD: record}

    def _renamed_leaf(self, record: str) -> str | None:
        """The first column whose rows mostly hold what a record says of its last level."""
        written = [cell and cell.labels[-1][1] for cell in self.cells(record)]
        for name in (x for x in self._columns if x not in self.not_the_users):
            pairs = zip(written, self._rows.values(name), strict=True)
            if _share_among((x == label_check(cell) for x, cell in pairs if x), {True}) > 0.5:
                return name
        return None

    def _whole_cells(self, record: str) -> list[RecordCell]:
        depth = len(self.first(record).labels)
        return [cell for cell in self.cells(record) if cell and len(cell.labels) == depth]

    def _nearest(self, role: str, anchor: str | None = None) -> str | None:
        """Of the columns that could have this role, the last before ``anchor``, or the first."""
        found = [x for x in self._columns if usual_name(x) == role and self._fits(role, x)]
        before = [x for x in found if anchor and self._place(x) <= self._place(anchor)]
        return before[-1] if before else next(iter(found), None)

    def _place(self, name: str) -> int:
        return self._columns.index(name)

    def _fits(self, role: str, name: str) -> bool:
        """Whether a column holds only what gallae writes there, and so nothing of the user's."""
        if name not in self._columns:
            return False
        fits: Callable[[str], object] | None = None
        if role.startswith(CONFIDENCE):
            fits = _PROBABILITY.fullmatch
        elif role in (NEEDS_REVIEW, FILLED, SAMPLE):
            fits = (_TRUE | _FALSE).__contains__
        elif role == "suggested":
            fits = str.isdecimal
        if fits is None:
            return True
        cells = set(map(str, filter(None, self._rows.values(name))))
        return all(map(fits, {cell.strip().casefold() for cell in cells} - {"", "nan"}))

    def _follows(self, copy: str) -> bool:
        """Whether most of a column's cells stand beside a label, as a copy's do."""
        cells = zip(
            self._rows.values(copy), self._rows.values(self.target(copy) or copy), strict=True
        )
        return _share_among((not cell_text(y) for x, y in cells if cell_text(x)), {False}) > 0.5

    def _agrees(self, copy: str, name: str) -> bool:
        cells = zip(*(map(cell_text, self._rows.values(x)) for x in (copy, name)), strict=True)
        return _share_among((x == y for x, y in cells if x not in ("", "0")), {True}) > 0.6

    def _overlaps(self, copy: str, name: str | None) -> bool:
        written, own = (
            [label_check(cell) for cell in self._rows.values(x) if cell_text(cell).strip()]
            for x in (copy, name or copy)
        )
        return name is not None and _share_among(written, set(own)) > 0.5


def _share_among(values: Any, known: set[Any]) -> float:
    found = [value in known for value in values]
    return sum(found) / max(len(found), 1)
