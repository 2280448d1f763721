"""A model's guesses for a sheet's blank label cells, as edits that say which cells are guesses."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from gallae.files.xlsx.styles import Tint
from gallae.model.answers import answer_columns, guess_authors
from gallae.model.model import Model
from gallae.sheets.added_columns import (
    CHECKED,
    CONFIDENCE,
    FILLED,
    LLM_LABEL,
    NEEDS_REVIEW,
    PREDICTED,
    copy_column,
)
from gallae.sheets.editing import Edits
from gallae.sheets.levels import PATH_SEPARATOR
from gallae.sheets.marks import Mark, mark_of
from gallae.sheets.record import Author, LabelEntry
from gallae.sheets.record_cells import label_check
from gallae.sheets.recording import SheetEdits
from gallae.sheets.shapes import LabelCells
from gallae.sheets.sheet import Sheet
from gallae.sheets.votes import without_disputes

_NO_CLASS = "(none)"


class FilledCells(NamedTuple):
    """The edits, and for each row that got a guess, by position, whether it needs review."""

    edits: Edits
    guessed: dict[int, bool]


def fill_cells(
    model: Model | None, sheet: Sheet, asked: Mapping[int, list[str]] | None = None
) -> FilledCells:
    """Guess each row that has a text and lacks a label, or lacks the narrower levels of one.

    The sheet's labels are people's. A cell that holds another is rewritten, and a guess that is now
    confirmed loses its tint. A label of unknown author stays as it is, and stays marked. Without a
    model, only people's labels are written. A row on which coders differ counts as blank.

    ``asked`` has the classes that a language model named for some rows, which get a column.
    """
    sheet = without_disputes(sheet)
    labels, unknown = sheet.labels or [None] * len(sheet), sheet.record.by(Author.UNKNOWN)
    rows = [row for row, label in enumerate(labels) if _is_open(sheet, row, label)]
    answers = {} if model is None else _answers(model, sheet, rows, [labels[row] for row in rows])
    if asked:
        _add_asked(answers, [asked.get(row) for row in rows], sheet.multilabel)
    edits = SheetEdits(sheet, answers.get(PREDICTED, ()))
    names, typed = edits.label_columns, list(map(edits.spelt, labels))
    _write_peoples(sheet, edits, typed, set(rows))
    marks = list(map(mark_of, checks := sheet.cells(edits.name(CHECKED))))
    repeated = (PREDICTED, f"{CONFIDENCE}_{names[-1]}", "sure_label")
    roles = [role for role in answers if not role.startswith(repeated)]
    added: defaultdict[str, dict[int, Any]] = defaultdict(dict)
    entries = [*(x for x in sheet.record.entries if x.author == Author.PERSON), *unknown.values()]
    copies = list(map(copy_column, names))
    authors, guessed = guess_authors(answers) if answers else [], {}

    def write(row: int, cells: LabelCells, sure: int, replacing: bool = True) -> None:
        for level in range(len(typed[row]), len(cells)):
            tint = Tint.GUESS if level < sure else Tint.DOUBT
            if cells[level] is not None:
                value = edits.set_label(row, level, cells[level] if replacing else ..., tint)
                added[copies[level]][row] = value if replacing else edits.old(row, level)
        added[FILLED][row] = True

    for number, row in enumerate(rows if answers else ()):
        answer = {role: column[number] for role, column in answers.items()}
        guess = edits.spelt(answer[PREDICTED])
        # A model that learnt from names alone gives one theme, however many the row has.
        is_partial = sheet.multilabel and not isinstance(answer[PREDICTED], list)
        answer[NEEDS_REVIEW] |= marks[row] == Mark.WRONG or is_partial
        if row in unknown:
            differs = label_check(answer[PREDICTED]) != label_check(unknown[row].label)
            added[NEEDS_REVIEW][row] = answer[NEEDS_REVIEW] or differs
        elif len(guess) > len(typed[row]):
            sure = len(edits.spelt(answer.get("sure_label"))) * (marks[row] != Mark.WRONG)
            write(row, guess, sure if answer[NEEDS_REVIEW] else len(names))
            for role in roles:
                added[role][row] = answer[role]
            entries.append(LabelEntry(row, answer[PREDICTED], authors[number]))
            guessed[row] = answer[NEEDS_REVIEW]
    for row, entry in unknown.items():
        sure = 0 if added[NEEDS_REVIEW].get(row, True) else len(names)
        old = (edits.old(row, level) for level in range(len(edits.spelt(entry.label))))
        write(row, tuple(None if cell == "" else cell for cell in old), sure, replacing=False)
    stale = CONFIDENCE, LLM_LABEL
    for role in dict.fromkeys((*roles, *(x for x in sheet.added if x.startswith(stale)))):
        edits.set_column(role, added[role])
    if NEEDS_REVIEW in sheet.added:
        edits.set_column(NEEDS_REVIEW, added[NEEDS_REVIEW])
    # A tick beside a cell that was emptied must not confirm the next guess.
    # A blank is written too, which unlocks its cell on a protected sheet.
    cleared = (row for row in added[FILLED] if marks[row] == Mark.RIGHT or checks[row] is None)
    edits.set_cells(CHECKED, dict.fromkeys(cleared))
    for role in (FILLED, *copies):
        edits.set_column(role, added[role])
    edits.set_record(replace(sheet.record, entries=entries))
    return FilledCells(edits.cells, guessed)


def _add_asked(answers: dict[str, list[Any]], asked: list[list[str] | None], several: bool) -> None:
    """A row that must have one class needs review if the language model found none for it."""
    answers[LLM_LABEL] = [None if x is None else "|".join(x) or _NO_CLASS for x in asked]
    marks = zip(answers[NEEDS_REVIEW], asked, strict=True)
    answers[NEEDS_REVIEW] = [mark or (names == [] and not several) for mark, names in marks]


def _is_open(sheet: Sheet, row: int, label: Any) -> bool:
    """A row whose narrower level was typed under a blank one is left as its author had it."""
    levels = list((sheet.levels or {}).values())
    depth = 0 if label in (None, "") else len(str(label).split(PATH_SEPARATOR)) if levels else 1
    lacking = depth < max(len(levels), 1) and not any(x[row] for x in levels[depth:])
    return lacking and bool(sheet.texts[row].strip())


def _write_peoples(
    sheet: Sheet, edits: SheetEdits, typed: list[LabelCells], open_: set[int]
) -> None:
    """Put people's labels in their cells, without a tint, and take back the earlier guesses."""
    unknown, guesses = sheet.record.by(Author.UNKNOWN), sheet.record.by(Author.MODEL, Author.RULE)
    levels = len(edits.label_columns)
    for row, cells in enumerate(typed):
        for level, cell in enumerate(cells):
            if not edits.says(row, level, cell):
                edits.set_label(row, level, cell)
            elif sheet.added:
                edits.set_label(row, level, ...)
        if row in guesses or (row not in unknown and row in open_):
            for level in range(len(cells), levels):
                edits.set_label(row, level, None)


def _answers(model: Model, sheet: Sheet, rows: list[int], known: list[Any]) -> dict[str, list[Any]]:
    more: dict[str, Any] = {}
    if sheet.used:
        whole = {name: list(values) for name, values in sheet.used.items()}
        more["columns"] = {name: [values[row] for row in rows] for name, values in whole.items()}
    if any(known):
        more["within"] = known
    texts = [sheet.texts[row] for row in rows]
    return answer_columns(model, texts, flat=False, support=True, **more)
