"""Whether an existing table holds people's work, which writing an output there would lose."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from gallae.files.atomic import PathLike, as_path
from gallae.files.limits import UnreadableFile
from gallae.files.tables import names
from gallae.files.tables.reading import open_table
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import LANGUAGES, localized
from gallae.runtime.reporter import collecting_notes
from gallae.sheets.added_columns import CHECKED, RECORD, AddedColumns
from gallae.sheets.authorship import PartedRecord
from gallae.sheets.column_finder import UndecidedColumns
from gallae.sheets.columns import LabelNeed, TableReading
from gallae.sheets.marks import Mark, mark_of
from gallae.sheets.reading import stream_sheets
from gallae.sheets.record import Author, Choice
from gallae.sheets.record_cells import PERSON, cell_check, label_check, parse_cell, text_check
from gallae.sheets.sheet import Sheet


def holds_corrections(
    path: PathLike, reading: TableReading, source: Sheet | None, unread: Sequence[PathLike] = ()
) -> bool:
    """Whether a table that gallae wrote has gained labels or marks that ``source`` lacks.

    Given a ``source``, the labels in a table that gallae never wrote count too. What the ``unread``
    files hold is not lost either. A locked or damaged file raises ``UnreadableFile``.
    """
    if not as_path(path).is_file():
        return False
    known = None if source is None else _work(source)
    if not _holds_more(path, reading, known):
        return False
    with suppress(GallaeValueError), collecting_notes(warnings=True):
        parts = (x for each in unread for x in stream_sheets(each, reading, LabelNeed.IN_PROGRESS))
        if theirs := {each for part in parts for each in _work(part)}:
            return _holds_more(path, reading, theirs)
    return True


def has_columns(path: PathLike | None, columns: Collection[str]) -> bool:
    """Whether there is a table at this path with all of these columns, in either language."""
    if path is None or not as_path(path).is_file():
        return False
    with suppress(GallaeValueError), collecting_notes(warnings=True), open_table(path) as table:
        return any(
            all(localized(name, lang) in table.columns for name in columns) for lang in LANGUAGES
        )
    return False


def _holds_more(path: PathLike, reading: TableReading, known: set[tuple[str, str]] | None) -> bool:
    for tried in (reading, TableReading()):
        try:
            with collecting_notes(warnings=True):
                parts = stream_sheets(path, tried, LabelNeed.IN_PROGRESS)
                return any(_has_work(part, known) for part in parts)
        except PartedRecord:
            return True
        except UnreadableFile:
            raise
        except UndecidedColumns as question:
            if tried is not reading and question.flag == "--label" and known is not None:
                return True
        except GallaeValueError:
            continue
    return False


def _work(sheet: Sheet) -> set[tuple[str, str]]:
    return {*map(_identity, sheet.texts, sheet.labels or ()), *_remarks(sheet)}


def _identity(text: str, label: Any) -> tuple[str, str]:
    return text_check(text), label_check(label)


def _remarks(sheet: Sheet) -> set[tuple[str, str]]:
    """The labels of unknown author, and the marks beside guesses."""
    found = [(row, entry.label) for row, entry in sheet.record.by(Author.UNKNOWN).items()]
    if CHECKED in sheet.added:
        marks, guesses = (
            sheet.cells(sheet.added[CHECKED]),
            sheet.record.by(Author.MODEL, Author.RULE),
        )
        found += [(row, marks[row]) for row in guesses if mark_of(marks[row]) != Mark.NONE]
    return {_identity(sheet.texts[row], remark) for row, remark in found}


def _has_work(sheet: Sheet, known: set[tuple[str, str]] | None) -> bool:
    if _remarks(sheet) - (known or set()):
        return True
    chosen = sheet.record.by(Author.PERSON)
    cells = sheet.cells(sheet.added[RECORD]) if RECORD in sheet.added else None
    named = any(names.label_rank(name) is not None for name in sheet.roles.labelled)
    unrecorded = named and not (sheet.added or sheet.record.entries)
    copied = _was_copied(sheet, known) if unrecorded and known is not None else None
    for row, (text, label) in enumerate(zip(sheet.texts, sheet.labels, strict=True)):
        if label is None or not text.strip() or _identity(text, label) in (known or ()):
            continue
        if row in chosen and chosen[row].choice != Choice.GROUP:
            return True
        if cells is None:
            if copied is not None and not copied[row]:
                return True
        elif not _is_as_recorded(sheet, row, cells[row]):
            return True
    return False


def _was_copied(sheet: Sheet, known: set[tuple[str, str]]) -> list[bool]:
    """``predict`` and ``discover`` copy a table's own labels. Which came with that table?"""
    ours = AddedColumns(sheet.parts[0])
    if not ours.records or not sheet.roles.label:
        return [False] * len(sheet)
    held = [cell.words.held if cell else () for cell in ours.cells(ours.records[-1])]
    # The record knows only the columns that have the model's classes, such as one of the levels.
    for name in reversed(sheet.roles.labelled):
        copied = [cell_check(x) in own for x, own in zip(sheet.cells(name), held, strict=True)]
        if any(copied):
            return copied
    # The record doesn't say, so a label is new if the input has its row without one.
    return [bool(known) and _identity(text, None) not in known for text in sheet.texts]


def _is_as_recorded(sheet: Sheet, row: int, cell: Any) -> bool:
    labels = [level[row] for level in (sheet.levels or {"": sheet.labels}).values()]
    recorded = parse_cell(cell)
    return recorded is not None and all(
        label is None or written == (PERSON, label_check(label))
        for label, written in zip(labels, recorded.labels, strict=False)
    )
