"""From cells to labels: one a row, or several in a list, an object or a joined text."""

import ast
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import zip_longest
from typing import Any

from gallae.files.tables.cells import ERROR_VALUES, cell_text, is_number, label_text, unguard
from gallae.files.tables.nested import commonest_response, is_responses
from gallae.files.tables.spelling import label_key, usual_spellings
from gallae.files.tables.table import Batch, Table
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, cell_excerpt, listed
from gallae.runtime.reporter import note

_ITEM = re.compile(
    r"""'(?>[^'\\]|\\.)*+'|"(?>[^"\\]|\\.)*+"|-?[0-9]++(?:\.[0-9]*+)?|(?i:true|false)"""
)
# A list as JSON, Python and NumPy write it, the last without commas.
_ITEMS = re.compile(rf"\s*+(?>(?:{_ITEM.pattern})(?:\s*+,\s*+|\s++|$))*+")
# What NumPy and R write around an item or a list.
_NUMPY_ITEM = re.compile(rf"np\.\w+\(({_ITEM.pattern})\)")
OPENINGS = ("[", "(", "{", "c(")
_BARE_LIST = re.compile(r"""\s*\[[^][()'"]*\]\s*""")
_LONGEST_OBJECT = 100_000
_LITERAL_FAULTS = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
# The first marks seldom stand inside a label, and the others often do.
_JOINERS, _LOOSE_JOINERS = ",;|#\n", "/+&· "


def read_labels(table: Table, batch: Batch, column: str, separator: str | None) -> list[Any]:
    """For each row a label, a list of labels, or None if its cell is blank."""

    @cache
    def clean(text: str) -> str | None:
        return label_text(unguard(text) if table.format == "delimited" else text) or None

    written = cache(_written_value)

    def label(value: Any) -> Any:
        if isinstance(value, str):
            value = written(value) if value.lstrip().startswith(OPENINGS) else value
            if separator is None and isinstance(value, str):
                return clean(value)
        value = _chosen(value) if isinstance(value, dict) else value
        if isinstance(value, dict):
            raise GallaeValueError(
                Message(
                    "{name}: {column} holds the object {cell}, which is no label. Give each "
                    "label in it a 0 or a 1, or name one of its fields, as in --label "
                    "{column}.{field}.",
                    name=table.name,
                    column=column,
                    cell=cell_excerpt(cell_text(value)),
                    field=next(iter(value)),
                )
            )
        if isinstance(value, list | tuple):
            lists.append(value)
            parts = [cell_text(part) for part in value]
        elif (text := clean(cell_text(value))) is None or separator is None:
            return text
        else:
            parts = text.split(separator)
        return [part for part in dict.fromkeys(map(clean, parts)) if part]

    lists: list[Any] = []
    labels = list(map(label, _label_cells(table, batch, column)))
    if repeats := table.repeats.get(column):
        later = (map(label, filled_cells(table, batch, name)) for name in repeats)
        labels = list(map(_gathered, labels, *later))
    if _are_flags(lists):
        raise GallaeValueError(
            Message(
                "{name}: {column} holds rows of 0s and 1s, such as {cell}, which don't name the "
                "labels. Write the labels' names, or give each label a column of its own.",
                name=table.name,
                column=column,
                cell=cell_excerpt(cell_text(lists[0])),
            )
        )
    return labels


def _label_cells(table: Table, batch: Batch, column: str) -> list[Any]:
    """A column's cells, with one answer in place of each list of Argilla's responses."""
    cells = filled_cells(table, batch, column)
    if column.endswith(".responses"):
        # The flat export has a list of values, and a list of their states beside it.
        states = map(as_list, batch.values(f"{column}.status"))
        return [
            commonest_response([{"value": x, "status": y} for x, y in zip_longest(values, state)])
            for values, state in zip(map(as_list, cells), states, strict=True)
        ]
    if any(map(is_responses, cells)):
        return [commonest_response(cell) if is_responses(cell) else cell or None for cell in cells]
    return _bare_lists(cells)


def as_list(cell: Any) -> list[Any]:
    if isinstance(cell, str) and cell.startswith("[") and len(cell) < _LONGEST_OBJECT:
        with suppress(*_LITERAL_FAULTS):
            # NumPy's form, with no commas, would read as one joined string.
            cell = flat if isinstance(flat := _written_value(cell), list) else _literal(cell)
    return cell if isinstance(cell, list) else [cell or None]


def _gathered(*labels: Any) -> list[str] | None:
    parts = (x for label in labels for x in (label if isinstance(label, list) else [label]))
    return list(filter(None, dict.fromkeys(parts))) or None


def filled_cells(table: Table, batch: Batch, column: str) -> list[Any]:
    """A column's cells, with a spreadsheet's error values made blank and named in a note."""
    cells = batch.values(column)
    if table.format not in ("excel", "delimited") or ERROR_VALUES.isdisjoint(cells):
        return cells
    faults = [i for i, cell in enumerate(cells) if cell in ERROR_VALUES]
    note(
        Message(
            "{name}: {column} holds an error value such as {value}, read as blank, in "
            "{count:row|rows} {rows}.",
            name=table.name,
            column=column,
            value=cells[faults[0]],
            count=len(faults),
            rows=listed([str(batch.numbers[i]) for i in faults], 5),
        )
    )
    return ["" if cell in ERROR_VALUES else cell for cell in cells]


def spelling_notes(labels: Iterable[Any]) -> list[str]:
    """Name the labels that are read as one class, and those that look like several in one cell.

    ``labels`` has each row's label or list of labels, or is a Counter.
    """
    if not isinstance(labels, Counter):
        labels = Counter(y for x in labels for y in (x if isinstance(x, list) else [x]) if y)
    usual, groups = usual_spellings(labels), defaultdict(list)
    for label in labels:
        groups[usual[label_key(label)]].append(repr(label))
    notes: list[str] = [
        Message("{labels} are read as one class, {name!r}.", labels=listed(group, 5), name=name)
        for name, group in groups.items()
        if len(group) > 1
    ]
    return notes[:10] + _joining_notes(list(map(str, groups)))


def _joining_notes(labels: list[str]) -> list[str]:
    known = set(labels)

    def looks_joined(label: str, mark: str) -> bool:
        parts = [part.strip() in known for part in label.split(mark) if part.strip()]
        return len(parts) > 1 and (any(parts) if mark in _JOINERS else all(parts))

    found = {m: [x for x in labels if looks_joined(x, m)] for m in _JOINERS + _LOOSE_JOINERS}
    mark = max(found, key=lambda mark: len(found[mark]))
    if not found[mark]:
        return []
    return [
        Message(
            "Labels such as {labels} look like several joined in one cell, and each is read as a "
            'class of its own. To part them, give --label-separator "{mark}".',
            labels=listed(list(map(repr, found[mark][:3]))),
            mark=mark.replace("\n", "\\n"),
        )
    ]


def _bare_lists(cells: list[Any]) -> list[Any]:
    """Spark and YAML write [a, b] without quotes. In a column of these, [a] is a list too."""
    bare = all(x is None or (type(x) is str and (not x or _BARE_LIST.fullmatch(x))) for x in cells)
    if bare and any(cell and "," in cell for cell in cells):
        return [cell and cell.strip()[1:-1].split(",") for cell in cells]
    return cells


def _written_value(text: str) -> Any:
    """The list or object that a cell spells out, or else its text: ``[배송]`` is a label."""
    whole = text.strip().removeprefix("c")
    inner, brackets = _NUMPY_ITEM.sub(r"\1", whole[1:-1]), whole[0] + whole[-1]
    try:
        if brackets in ("[]", "()", "{}") and _ITEMS.fullmatch(inner):
            items = _ITEM.findall(inner)
            if brackets == "[]" or all(item[0] in "'\"" for item in items):
                return [_literal(item) if item[0] in "'\"" else item.rstrip(".") for item in items]
        elif brackets == "{}" and len(text) < _LONGEST_OBJECT:
            value = _literal(text.strip())
            return value if isinstance(value, dict) and _chosen(value) is not value else text
    except _LITERAL_FAULTS:
        pass
    return text


def _literal(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return ast.literal_eval(text)


def _chosen(value: dict[Any, Any]) -> Any:
    """The labels that spaCy's cats or Label Studio's choices mark. Other objects are kept."""
    marks = {name: cell_text(mark).casefold() for name, mark in value.items()}
    marks = {name: {"true": "1", "false": "0"}.get(x, x) for name, x in marks.items() if x}
    if not marks:
        return None
    if list(value) == ["choices"]:
        chosen = value["choices"]
    elif all(is_number(mark) and 0 <= float(mark) <= 1 for mark in marks.values()):
        chosen = [name for name, mark in marks.items() if float(mark) >= 0.5]
    else:
        return value
    return chosen[0] if isinstance(chosen, list) and len(chosen) == 1 else chosen


def _are_flags(lists: list[Any]) -> bool:
    """Whether these are one-hot rows, which as lists of labels would teach the labels 0 and 1."""
    lengths = set(map(len, lists))
    if len(lengths) != 1 or lengths.pop() < 2:
        return False
    return all(
        label_text(cell_text(x)).lower() in ("0", "1", "true", "false")
        for row in lists
        for x in row
    )
