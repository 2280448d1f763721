"""Several people's labels in one table: a column for each coder, or another tool's export."""

import re
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from gallae.files.tables import names
from gallae.files.tables.nested import Vote, annotation_votes, is_annotations, response_votes
from gallae.files.tables.table import Batch, free_name
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, listed
from gallae.runtime.reporter import collecting_notes, note
from gallae.sheets.added_columns import AddedColumns
from gallae.sheets.choosing import choose_columns
from gallae.sheets.column_finder import UndecidedColumns
from gallae.sheets.columns import ColumnRoles, LabelNeed, TableReading, find_column
from gallae.sheets.label_cells import as_list, read_labels
from gallae.sheets.record import vote_key
from gallae.sheets.sheet import FileRows, Sheet
from gallae.sheets.votes import with_votes

#: What begins the heading of each coder's column in the sheet of disputed rows.
CODER_PREFIX = "coder: "
#: ``--coder file`` says that each file is one coder's.
EACH_FILE = "file"
_PERSON = "coder|rater|annotator|labell?er|judge|코더|평가자|평정자|작업자|라벨러|주석자"
_CODER = re.compile(rf"(?:{_PERSON})(?:[\s_:.-]+\S.*|\d+|[a-z]|[가-힣])", re.IGNORECASE)
_WHO = re.compile(rf"(?:{_PERSON}|worker|user)(?:id|name)?")
_SETTLED = re.compile(
    r"(?:settled|final|gold|agreed|consensus|adjudicated|resolved|확정|최종|합의)\w{0,8}"
)
_MOST_CLASSES, _FEW_ROWS = 500, 6


def choose_with_coders(
    rows: FileRows, reading: TableReading, need: LabelNeed, ours: AddedColumns, alone: bool
) -> ColumnRoles:
    """As ``choose_columns``. Beside coders' columns, the label's holds what has been settled.

    One column in ``coders`` says whose each row is. ``alone`` says that there is no other file.
    """
    if need in (LabelNeed.NONE, LabelNeed.AS_WRITTEN) or rows.table.project is not None:
        return choose_columns(rows, reading, need, ours)
    coders = _coder_columns(rows, reading, need, ours, alone)
    if not coders:
        return choose_columns(rows, reading, need, ours)
    free = [name for name in rows.table.columns if name not in coders]
    others = FileRows(replace(rows.table, columns=free), rows.batches)
    if len(coders) == 1:
        return replace(choose_columns(others, reading, need, ours), coders=(*coders,))
    settled = _settled_column(rows, reading, coders, ours)
    # If the label is not the one that the coders voted on, their columns are ignored unless asked
    # for.
    is_other = settled is None or _given_labels(rows, reading) not in ([], [settled])
    if is_other and not reading.coder and need != LabelNeed.CODED:
        return choose_columns(rows, reading, need, ours)
    if not (reading.label or reading.level):
        reading = replace(reading, label=settled or None)
    wanted = LabelNeed.IN_PROGRESS if reading.label or reading.level else LabelNeed.NONE
    try:
        roles = choose_columns(others, reading, wanted, ours) if free else ColumnRoles()
    except UndecidedColumns:
        # Agreement is measured on the labels alone.
        if need != LabelNeed.CODED:
            raise
        roles = ColumnRoles()
    note(
        Message(
            "{name}: a coder in each of {columns}.", name=rows.table.name, columns=listed(coders)
        )
    )
    separator = roles.label_separator or reading.label_separator
    return replace(roles, coders=(*coders,), label_separator=separator)


def _coder_columns(
    rows: FileRows, reading: TableReading, need: LabelNeed, ours: AddedColumns, alone: bool
) -> list[str]:
    columns, asked = rows.table.columns, reading.asked("coder")
    if asked:
        by_file = asked == (EACH_FILE,) and not alone
        return [] if by_file else [*dict.fromkeys(rows.own_name(x, "--coder") for x in asked)]
    if {"annotator", "annotation_id"} <= {*columns}:
        return ["annotator"]
    free = [name for name in columns if name not in ours.not_the_users]
    named = _sharing_labels(rows, reading, list(filter(_CODER.fullmatch, free)))
    if named or not alone or need != LabelNeed.CODED:
        return named
    if who := [name for name in free if _WHO.fullmatch(names.key(name))]:
        return who[:1]
    given = _given_labels(rows, reading)
    # A column of row numbers could pass for numbered classes, so one with no repeats is left out.
    free = [x for x in free if len(_labels_used(rows, reading, x)) < max(len(rows), _FEW_ROWS)]
    free = [x for x in free if x not in given and not names.is_bookkeeping(x)]
    return _sharing_labels(rows, reading, [x for x in free if not _SETTLED.fullmatch(names.key(x))])


def _labels_used(rows: FileRows, reading: TableReading, column: str) -> set[str]:
    try:
        with collecting_notes():
            labels = _read(rows, rows.values(column), reading.label_separator)
    except GallaeValueError:
        return set()
    return {key for label in labels if label is not None for key in vote_key(label)}


def _sharing_labels(rows: FileRows, reading: TableReading, columns: list[str]) -> list[str]:
    """The columns that draw on one set of labels, if there are several and no other such set."""
    used = {name: _labels_used(rows, reading, name) for name in columns if len(columns) > 1}
    used = {name: own for name, own in used.items() if 0 < len(own) <= _MOST_CLASSES}
    groups = {
        tuple(x for x, other in used.items() if 2 * len(own & other) > min(len(own), len(other)))
        for own in used.values()
    }
    largest = max(groups, key=len, default=())
    if len(largest) < 2 or any(len(x) > 1 and not {*x} <= {*largest} for x in groups):
        return []
    return list(largest)


def _given_labels(rows: FileRows, reading: TableReading) -> list[str]:
    """The table's columns that a flag or a model names as the labels."""
    wanted = reading.asked("label") + reading.asked("level") or reading.preferred("label")
    return [name for x in wanted if (name := find_column(rows.table.columns, x))]


def _settled_column(
    rows: FileRows, reading: TableReading, coders: list[str], ours: AddedColumns
) -> str | None:
    """The name of the column of settled labels, or "" if there is none.

    It is None if the table has a label column that the coders didn't vote on.
    """
    voted = set().union(*(_labels_used(rows, reading, name) for name in coders))
    free = [x for x in rows.table.columns if x not in coders and x not in ours.not_the_users]
    named = [x for x in free if _SETTLED.fullmatch(names.key(x))]
    named += [x for x in free if names.label_rank(x) is not None]
    for name in named:
        own = _labels_used(rows, reading, name)
        if not own or own & voted or names.stated_separator(name):
            return name
    return None if named else ""


def _read(rows: FileRows, cells: list[Any], separator: str | None) -> list[Any]:
    batch = Batch({"vote": cells}, rows.numbers if len(cells) == len(rows) else [0] * len(cells))
    return read_labels(rows.table, batch, "vote", separator)


def with_table_votes(sheet: Sheet, exports: bool) -> Sheet:
    """One table's sheet with the votes in its coders' columns or, if wanted, in an export's."""
    rows, roles = sheet.parts[0], sheet.roles
    if len(roles.coders) > 1:
        columns = {
            name.removeprefix(CODER_PREFIX): [
                label
                for batch in rows.batches
                for label in read_labels(rows.table, batch, name, roles.label_separator)
            ]
            for name in roles.coders
        }
        votes = {
            row: {name: own[row] for name, own in columns.items() if own[row] is not None}
            for row in range(len(sheet))
            if row not in sheet.totals
        }
        roles = replace(roles, label=roles.label or (free_name("label", rows.table.columns),))
        return with_votes(replace(sheet, roles=roles), votes, sheet.labels)
    found = _exported_votes(rows, roles.label[0]) if exports and len(roles.label) == 1 else []
    if not any(len(own) > 1 for own in found):
        return sheet
    # Whoever gave only ground truths, beside other coders, was settling their differences.
    coders = {vote.coder for own in found for vote in own if not vote.is_truth}
    labels = iter(_read(rows, [x.value for own in found for x in own], roles.label_separator))
    votes, settled = {}, [None] * len(sheet)
    for row, own in enumerate(found):
        votes[row] = {}
        for vote, label in zip(own, labels, strict=False):
            if label is not None and (vote.coder in coders or len(coders) < 2):
                votes[row][free_name(vote.coder, votes[row])] = label
            if vote.is_truth:
                settled[row] = sheet.labels[row]
    return with_votes(sheet, votes, settled)


def _exported_votes(rows: FileRows, column: str) -> list[list[Vote]]:
    """Each row's votes, if the labels' column is a question of Label Studio's or Argilla's."""
    outer, _, field = column.partition(".")
    if column.endswith(".responses"):
        parts = (map(as_list, rows.values(column + x)) for x in ("", ".users", ".status"))
        keys = ("value", "user_id", "status")
        return [
            response_votes([dict(zip(keys, x, strict=True)) for x in zip_longest(*lists)])
            for lists in zip(*parts, strict=True)
        ]
    cells = rows.values(outer) if field else []
    if outer == "responses":
        return [response_votes(x.get(field)) if isinstance(x, dict) else [] for x in cells]
    return [annotation_votes(x, field) if is_annotations(x) else [] for x in cells]
