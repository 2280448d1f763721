"""Reading the record of labels back from a table, whatever was done to the table in between."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

from gallae.files.tables.cells import cell_text
from gallae.files.tables.table import Batch
from gallae.runtime.messages import Message
from gallae.runtime.reporter import collecting_notes, note
from gallae.sheets.added_columns import (
    CHECKED,
    CONFIDENCE,
    FILLED,
    NEEDS_REVIEW,
    RECORD,
    SAMPLE,
    AddedColumns,
    is_true,
    usual_name,
)
from gallae.sheets.authorship import (
    PartedRecord,
    Standing,
    Written,
    after_theme_changes,
    keeps_themes,
    match_rows,
    parted,
    standings,
)
from gallae.sheets.marks import Mark, mark_of
from gallae.sheets.origins import JudgedColumn, group_entries, record_of_levels, sample_record
from gallae.sheets.record import LabelRecord
from gallae.sheets.record_cells import (
    GUESS,
    UNKNOWN,
    RecordCell,
    RecordWords,
    label_check,
    text_check,
)
from gallae.sheets.shapes import LabelShape
from gallae.sheets.sheet import FileRows

# The tints were sorted apart from the copies of the guesses if more than this many of each lack the
# other.
_STRAY_TINTS = 2


class Recovered(NamedTuple):
    """People's labels in each level, the record, and the added columns that belong to it."""

    levels: list[list[Any]]
    record: LabelRecord
    added: dict[str, str]


class RecordReader:
    """Tells the labels in one table's rows from the guesses beside them."""

    def __init__(self, rows: FileRows, ours: AddedColumns, texts: Sequence[str]) -> None:
        self._rows, self._ours, self._texts = rows, ours, texts
        self._name = rows.table.name

    def read(self, shape: LabelShape) -> Recovered:
        levels, names = shape.parts, list(shape.columns)
        labels = list(map(self.labels, levels))
        tints = self._tints(names)
        if not (self._ours.records or self._ours.beside(None, names) or any(tints.values())):
            return Recovered(labels, self._inferred(LabelRecord(), labels[-1]), {})
        checks = [list(map(label_check, own)) for own in labels]
        records = [
            self._ours.record_of(x.columns, set(own)) for x, own in zip(levels, checks, strict=True)
        ]
        if (last := records[-1]) and last[1] == len(levels) - 1:
            records = [own or (last[0], level) for level, own in enumerate(records)]
        found = [
            self._level(level, names, own, own_checks, record, tints)
            for level, own, own_checks, record in zip(levels, labels, checks, records, strict=True)
        ]
        people, record = record_of_levels(found)
        if not any(records):
            record = self._inferred(record, people[-1])
        return Recovered(people, record, self._reusable(found, names, len(levels)))

    def labels(self, shape: LabelShape) -> list[Any]:
        """The labels as they stand in the cells, whoever wrote them."""
        return [x for batch in self._rows.batches for x in shape.read(self._rows.table, batch)]

    @cached_property
    def _text_checks(self) -> list[str]:
        return list(map(text_check, self._texts))

    def _tints(self, names: Sequence[str]) -> dict[str, set[int]]:
        """For each column of a workbook, the numbers of the rows that are tinted as guesses."""
        table = self._rows.table
        if table.sheet is None or table.source is None:
            return {}
        from gallae.files.xlsx.tints import tinted_rows

        places = {name: table.sheet.positions[name] for name in names}
        found = tinted_rows(table.source, table.sheet.name, list(places.values()))
        return {name: set(found[place]) for name, place in places.items()}

    def _level(
        self,
        shape: LabelShape,
        names: Sequence[str],
        labels: list[Any],
        checks: list[str],
        record: tuple[str, int] | None,
        tints: dict[str, set[int]],
    ) -> JudgedColumn:
        columns, guesses = shape.columns, self._copied(shape)
        added = self._ours.beside(record and record[0], names)
        marks = [Mark.NONE] * len(labels)
        if CHECKED in added:
            marks = list(map(mark_of, self._rows.values(added[CHECKED])))
        written = self._from_copies(columns, guesses, added, checks, record is not None)
        numbers = set().union(*(tints.get(name, ()) for name in columns))
        tinted = [number in numbers for number in self._rows.numbers]
        strays = [row for row, own in enumerate(written) if own is None and tinted[row]]
        plain = [(x, checks[row]) for row, x in enumerate(written) if x and not tinted[row]]
        if record is None and min(len(strays), len(plain)) > _STRAY_TINTS:
            fitting = [check for own, check in plain if own.check == check]
            if len(fitting) > 0.8 * len(plain) and len(set(fitting)) > 1:
                # The values were sorted whole, and the tints stayed behind.
                strays = []
            elif Mark.RIGHT in marks:
                raise self._parted_marks(added[CHECKED])
            else:
                # The tints have moved with their rows, and the added columns haven't.
                written = [Written(GUESS, None) if own else None for own in tinted]
        for row in strays:
            written[row] = Written(GUESS, None)
        words: list[RecordWords | None] = [None] * len(labels)
        moved = False
        if record is not None:
            cells, moved = self._matched(*record, checks, marks, added)
            for row, cell in cells.items():
                copied = not moved and written[row] == Written(GUESS, checks[row])
                own = Written(*cell.labels[record[1]]) if cell else Written(UNKNOWN, None)
                # A replacement throughout the sheet changes a guess and its copy alike.
                written[row] = written[row] if copied and own.sign == GUESS else own
                words[row] = cell.words if cell else None
        same_names = False
        if list in map(type, labels):
            written = after_theme_changes(labels, checks, written, None if moved else guesses)
            same_names = guesses is not None and not moved and keeps_themes(labels, guesses)
        found = standings(self._name, checks, written, marks, same_names)
        return JudgedColumn(labels, found, words, added)

    def _copied(self, shape: LabelShape) -> list[Any] | None:
        """The guesses as their copy has them. A theme that was added since has none."""
        copies = {name: self._ours.copy_of(name) for name in shape.columns}
        if 2 * sum(map(bool, copies.values())) <= len(copies):
            return None
        blank = [None] * len(self._texts)
        cells = {name: self._rows.values(copy) if copy else blank for name, copy in copies.items()}
        with collecting_notes():
            return shape.read(self._rows.table, Batch(cells, self._rows.numbers))

    def _from_copies(
        self,
        columns: Sequence[str],
        guesses: list[Any] | None,
        added: dict[str, str],
        checks: list[str],
        recorded: bool,
    ) -> list[Written | None]:
        """What the copy of the guesses says of each row or, if it is gone, the other columns."""
        if guesses is not None:
            return [None if x is None else Written(GUESS, label_check(x)) for x in guesses]
        copies = any(map(self._ours.copy_of, columns))
        flagged = self._flagged(columns[0], added, checks, recorded or copies)
        return [Written(GUESS, None) if own else None for own in flagged or [False] * len(checks)]

    def _flagged(
        self, name: str, added: dict[str, str], checks: list[str], was_filled: bool
    ) -> list[bool] | None:
        """The rows that ``filled`` or ``confidence`` shows to have got a guess, if either does."""
        if not (was_filled or self._was_filled(name)):
            return None
        if FILLED in added and (was_filled or added.keys() & {CONFIDENCE, NEEDS_REVIEW}):
            flagged = list(map(is_true, self._rows.values(added[FILLED])))
        elif added.keys() >= {CONFIDENCE, NEEDS_REVIEW}:
            flagged = [bool(cell_text(cell)) for cell in self._rows.values(added[CONFIDENCE])]
            # People rate their own confidence too, but then in every row that they label.
            others = self._ours.predicted or all(compress(flagged, checks))
            if others and not was_filled and name != self._ours.predicted:
                return None
        else:
            return None
        return flagged if 2 * sum(map(bool, compress(checks, flagged))) > sum(flagged) else None

    def _was_filled(self, name: str) -> bool:
        """Whether the added columns may be about a column that has neither record nor copy."""
        others = [x for each in self._ours.label_columns() for x in each]
        by_level = [f"{CONFIDENCE}_{x}" for x in (name, *others[-1:])]
        if name == self._ours.predicted or any(x in self._rows.table.columns for x in by_level):
            return True
        return not (others or self._ours.records)

    def _matched(
        self, record: str, level: int, checks: list[str], marks: list[Mark], added: dict[str, str]
    ) -> tuple[dict[int, RecordCell | None], bool]:
        """Each row's cell of the record, or None if a sort lost it, and whether any had moved."""
        depth = len(self._ours.first(record).labels)
        cells = [x if x and len(x.labels) == depth else None for x in self._ours.cells(record)]
        places = match_rows(cells, self._text_checks, checks, level)
        moved = [row for row, place in enumerate(places) if place not in (None, row)]
        if not moved:
            # A row that was copied without the added columns is what its original is.
            alike = {(x.text, x.labels[level][1]): x for x in cells if x}
            keys = zip(self._text_checks, checks, strict=True)
            found = (cell or alike.get(key) for cell, key in zip(cells, keys, strict=True))
            return {row: cell for row, cell in enumerate(found) if cell}, False
        if any(marks[row] != Mark.NONE for row, place in enumerate(places) if place != row):
            raise self._parted_marks(added[CHECKED])

        def agreeing(pairs: Any) -> int:
            return sum(bool(x := cells[at]) and x.labels[level][1] == checks[n] for n, at in pairs)

        if agreeing((row, row) for row in moved) > agreeing((row, places[row]) for row in moved):
            raise parted(self._name)
        note(
            Message(
                "{file}: {rows:,} {rows:row was|rows were} sorted apart from the added columns. "
                "gallae found each one's record again by its text.",
                file=self._name,
                rows=len(moved),
            )
        )
        return {
            row: None if place is None else cells[place] for row, place in enumerate(places)
        }, True

    def _parted_marks(self, column: str) -> PartedRecord:
        return PartedRecord(
            Message(
                "{file}: the rows were sorted apart from the columns that gallae added, so the "
                "marks in {column} may stand beside other rows than you meant. Undo that sort, or "
                "clear the marks.",
                file=self._name,
                column=column,
            )
        )

    def _reusable(self, levels: list[JudgedColumn], names: list[str], depth: int) -> dict[str, str]:
        """The added columns that may be written again: not those shared with unread labels."""
        added = next((x.added for x in reversed(levels) if RECORD in x.added), levels[-1].added)
        copies = {role: name for role, name in added.items() if name in self._ours.copies}
        if RECORD in added:
            shared = len(self._ours.first(added[RECORD]).labels) > depth
        else:
            guessed = any(x not in (Standing.BLANK, Standing.TYPED) for y in levels for x in y[1])
            others = {x for each in self._ours.label_columns() for x in each} - {*names}
            shared = bool(others) or not (guessed or copies)
        return copies if shared else added

    def _inferred(self, record: LabelRecord, labels: list[Any]) -> LabelRecord:
        """For labels with no record, what ``discover``'s groups or a ``sample`` column say."""
        for groups in map(self._ours.target, self._ours.records):
            if groups and usual_name(groups) == "group":
                entries = group_entries(self._rows.values(groups), labels)
                return LabelRecord([*record.entries, *entries])
        if SAMPLE in self._rows.table.columns and not record.entries:
            return sample_record(self._rows.values(SAMPLE), self._texts, labels)
        return record
