"""From cells to labels: one a row, a list in one cell, or a 0/1 column for each."""

import unicodedata
from functools import cache
from typing import Any

from gallae.files.tables.cells import cell_text, is_number, tidy, unguard
from gallae.files.tables.table import Batch, Table
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, excerpt, listed

_YES = {"1", "1.0", "true", "yes", "y", "o", "○", "예"}
_NO = {"0", "0.0", "false", "no", "n", "×", "아니오", "아니요", ""}


def read_labels(table: Table, batch: Batch, columns: list[str], separator: str | None) -> list[Any]:
    """For each row a label, a list of labels, or None if its cells are blank."""
    if not columns:
        return [None] * len(batch)
    if len(columns) > 1:
        return _from_flags(table, batch, columns)

    @cache
    def clean(text: str) -> str | None:
        return tidy(unguard(text) if table.format == "delimited" else text) or None

    def label(value: Any) -> Any:
        if separator is None and isinstance(value, str):
            return clean(value)
        if isinstance(value, list):
            parts = [cell_text(part) for part in value]
        elif (text := clean(cell_text(value))) is None or separator is None:
            return text
        else:
            parts = text.split(separator)
        return [part for part in dict.fromkeys(map(clean, parts)) if part]

    return list(map(label, batch.values(columns[0])))


def spelling_notes(labels: list[Any]) -> list[str]:
    """Name labels that differ only in case, width, spacing, a full stop or a number's form."""
    if list in set(map(type, labels)):
        labels = [part for label in labels for part in label or ()]
    groups: dict[str | float, list[str]] = {}
    for label in filter(None, dict.fromkeys(labels)):
        folded = "".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
        groups.setdefault(float(folded) if is_number(folded) else folded, []).append(label)
    alike = [group for group in groups.values() if len(group) > 1]
    return [
        Message(
            "The labels {labels} are read as different classes. If they are one, spell them alike.",
            labels=listed(list(map(repr, group)), 5),
        )
        for group in alike[:10]
    ]


def _from_flags(table: Table, batch: Batch, columns: list[str]) -> list[Any]:
    labels: list[Any] = []
    for number, *cells in zip(batch.numbers, *map(batch.values, columns), strict=True):
        flags = [cell_text(cell).strip().casefold() for cell in cells]
        for column, flag, cell in zip(columns, flags, cells, strict=True):
            if flag not in _YES and flag not in _NO:
                raise GallaeValueError(
                    Message(
                        "{name}, row {number}: {column} is {cell!r}. With several --label "
                        "columns, each must hold 0 or 1. For labels written as words, name one "
                        "column.",
                        name=table.name,
                        number=number,
                        column=column,
                        cell=excerpt(cell_text(cell)),
                    )
                )
        marked = [column for column, flag in zip(columns, flags, strict=True) if flag in _YES]
        labels.append(marked if any(flags) else None)
    return labels
