"""The confusion matrix's cells, each with as many of its rows as the page has room for."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gallae.report.embedding import embedded_size
from gallae.report.excerpts import shorten
from gallae.report.subject import Subject, has_label

MOST_CELLS = 10_000
_ROWS_A_CELL = 50
_TEXT_LENGTH = 300
_BYTES = 1_500_000


class _Cell(NamedTuple):
    """With several labels a row, ``column`` is "tp", "fn", "fp" or "tn" of the label ``row``."""

    row: int
    column: int | str
    right: bool
    size: int
    members: list[int]


def confusion_cells(subject: Subject) -> dict[str, Any]:
    """The occupied ``cells``, largest first, and how many were ``left_out``.

    A cell's ``rows`` are ``[position, probability, text]``, the surest first.
    """
    cells = list(_label_cells(subject) if subject.model.multilabel else _pair_cells(subject))
    cells.sort(key=lambda cell: -cell.size)
    kept = cells[:MOST_CELLS]
    return {
        "cells": [
            {"at": cell[:2], "right": cell.right, "count": cell.size, "rows": rows}
            for cell, rows in zip(kept, _samples(subject, kept), strict=True)
        ],
        "left_out": len(cells) - len(kept),
    }


def _pair_cells(subject: Subject) -> Iterator[_Cell]:
    size = len(subject.names)
    places = subject.rows.truth.astype(np.int64) * size + subject.chosen
    order = np.lexsort([-subject.rows.outcome.confidence, places])
    found, starts = np.unique(places[order], return_index=True)
    for place, members in zip(found.tolist(), np.split(order, starts[1:]), strict=True):
        true, given = divmod(place, size)
        yield _Cell(true, given, true == given, len(members), members[:_ROWS_A_CELL].tolist())


def _label_cells(subject: Subject) -> Iterator[_Cell]:
    for number in subject.weakest:
        has, given = has_label(subject.rows.truth, number), subject.chosen[:, number]
        chances = _chances(subject, number)
        order = np.argsort(np.where(given, -chances, chances), kind="stable")
        kinds = {"tp": has & given, "fn": has & ~given, "fp": ~has & given, "tn": ~has & ~given}
        for kind, inside in kinds.items():
            if len(members := order[inside[order]]):
                first = members[:_ROWS_A_CELL].tolist()
                yield _Cell(number, kind, kind in ("tp", "tn"), len(members), first)


def _chances(subject: Subject, number: int) -> np.ndarray:
    chances = subject.rows.probabilities
    return chances[:, number] if number < subject.known else np.zeros(len(chances))


def _samples(subject: Subject, cells: list[_Cell]) -> list[list[Any]]:
    """Deal one row to each cell in turn, mistakes first, until the room is used up."""
    samples: list[list[Any]] = [[] for _ in cells]
    turns = sorted(
        (rank, cell.right, at) for at, cell in enumerate(cells) for rank in range(len(cell.members))
    )
    room = _BYTES
    for rank, _, at in turns:
        cell = cells[at]
        row = cell.members[rank]
        chances = _chances(subject, cell.column if isinstance(cell.column, int) else cell.row)
        entry: list[Any] = [subject.position(row), float(chances[row])]
        if subject.examples:
            entry.append(shorten(subject.rows.texts[row], _TEXT_LENGTH))
        if (room := room - embedded_size(entry) - 1) < 0:
            break
        samples[at].append(entry)
    return samples
