"""Noticing that the guesses of ``predict`` were pasted into the table's own label column.

A label that agrees with a guess proves nothing by itself, since a test file is full of those. So
the record of ``predict`` says which classes each row held already, and only newer labels count.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import Any

from gallae.files.tables.cells import cell_text
from gallae.files.tables.spelling import label_key
from gallae.sheets.added_columns import CHECKED, PREDICTED, RECORD, AddedColumns, usual_name
from gallae.sheets.levels import PATH_SEPARATOR
from gallae.sheets.marks import Mark, mark_of
from gallae.sheets.record import Author, Choice, LabelEntry
from gallae.sheets.record_cells import cell_check, label_check
from gallae.sheets.sheet import Sheet

# New labels count as pasted if there are _FEWEST of them, and the share _AGREEING of them equal the
# guess beside them.
_FEWEST, _AGREEING = 15, 0.9
_SAMPLE = 200


def held_classes(sheet: Sheet, classes: Iterable[Any], separator: str) -> list[tuple[str, ...]]:
    """For each row, the check values of its cells in the columns that hold these classes."""
    keys = {label_key(step) for name in classes for step in str(name).split(PATH_SEPARATOR)}

    def is_class(cell: str) -> bool:
        return label_key(cell[:200].split(separator)[0].split(PATH_SEPARATOR)[0]) in keys

    columns = []
    for name in (name for name in sheet.columns if name not in sheet.roles.text):
        cells = sheet.cells(name)
        first = list(islice(filter(None, map(cell_text, cells)), _SAMPLE))
        if 2 * sum(map(is_class, first)) > len(first):
            columns.append(list(map(cell_check, cells)))
    return [tuple(sorted({*filter(None, row)})) for row in zip(*columns, strict=True)]


def without_pasted(sheet: Sheet, ours: AddedColumns) -> Sheet:
    """The sheet in which pasted guesses are of unknown author, unless they were checked."""
    records = [x for x in ours.records if usual_name(x) == f"{RECORD}_{PREDICTED}"]
    column = sheet.roles.label[-1]
    if not records or sheet.roles.label != (column,) or usual_name(column) == PREDICTED:
        return sheet
    cells, chosen = sheet.cells(column), sheet.record.by(Author.PERSON)
    pasted: set[int] = set()
    for record in records:
        shown = sheet.cells(ours.target(record) or record)
        new, alike = 0, []
        for row, written in enumerate(ours.cells(record)):
            label, cell, entry = sheet.labels[row], cells[row], chosen.get(row)
            if not written or label is None or not isinstance(cell, str | int | float):
                continue
            if entry and (entry.accepted or entry.choice == Choice.SAMPLE):
                continue
            if cell_check(cell) not in written.words.held:
                alike += [row] * (is_guess := label_check(label) == written.labels[0][1])
                # A correction in ``predicted`` is pasted along with the guesses.
                new += is_guess or cell_check(shown[row]) not in map(cell_check, (cell, label))
        if len(alike) >= max(_FEWEST, _AGREEING * new):
            pasted.update(alike)
    marks = sheet.cells(ours.beside(None, ()).get(CHECKED, CHECKED))
    pasted = {row for row in pasted if mark_of(marks[row]) != Mark.RIGHT}
    if not pasted:
        return sheet

    def cleared(labels: Iterable[Any]) -> list[Any]:
        return [None if row in pasted else label for row, label in enumerate(labels)]

    entries = [entry for entry in sheet.record.entries if entry.row not in pasted]
    entries += [LabelEntry(row, sheet.labels[row], Author.UNKNOWN) for row in sorted(pasted)]
    return replace(
        sheet,
        labels=cleared(sheet.labels),
        levels=sheet.levels and {name: cleared(own) for name, own in sheet.levels.items()},
        record=replace(sheet.record, entries=entries),
    )
