"""The figures behind a report's charts: confusions, thresholds and confidence."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gallae.evaluation.curves import coverage_curve, precision_recall_curve, reliability, roc_curve
from gallae.model.scoring import ScoredRows
from gallae.report.shell import embed, shorten
from gallae.report.subject import ReportSubject

MOST_CELLS = 10_000
_ROWS_A_CELL = 50
_TEXT_LENGTH = 300
# The quotes must be masked, and the taggers that find names read this many bytes in three seconds.
_BYTES = 400_000
_STOPS = np.arange(101) / 100
# All the curves of one kind share this many points.
_POINTS = 12_000


class _ConfusionCell(NamedTuple):
    """With several labels a row, ``column`` is "tp", "fn", "fp" or "tn" of the label ``row``."""

    row: int
    column: int | str
    right: bool
    size: int
    members: list[int]


def confusion_cells(subject: ReportSubject) -> dict[str, Any]:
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


def _pair_cells(subject: ReportSubject) -> Iterator[_ConfusionCell]:
    size = len(subject.names)
    places = subject.rows.truth.astype(np.int64) * size + subject.chosen
    order = np.lexsort([-subject.rows.outcome.confidence, places])
    found, starts = np.unique(places[order], return_index=True)
    for place, members in zip(found.tolist(), np.split(order, starts[1:]), strict=True):
        true, given = divmod(place, size)
        yield _ConfusionCell(
            true, given, true == given, len(members), members[:_ROWS_A_CELL].tolist()
        )


def _label_cells(subject: ReportSubject) -> Iterator[_ConfusionCell]:
    for number in subject.weakest:
        has, given = subject.rows.labels.has(subject.rows.truth, number), subject.chosen[:, number]
        chances = _chances(subject, number)
        order = np.argsort(np.where(given, -chances, chances), kind="stable")
        kinds = {"tp": has & given, "fn": has & ~given, "fp": ~has & given, "tn": ~has & ~given}
        for kind, inside in kinds.items():
            if len(members := order[inside[order]]):
                first = members[:_ROWS_A_CELL].tolist()
                yield _ConfusionCell(number, kind, kind in ("tp", "tn"), len(members), first)


def _chances(subject: ReportSubject, number: int) -> np.ndarray:
    chances = subject.rows.probabilities
    return chances[:, number] if number < subject.known else np.zeros(len(chances))


def _samples(subject: ReportSubject, cells: list[_ConfusionCell]) -> list[list[Any]]:
    """Deal one row to each cell in turn, mistakes first, until the room is used up."""
    samples: list[list[Any]] = [[] for _ in cells]
    turns = sorted(
        (rank, cell.right, at) for at, cell in enumerate(cells) for rank in range(len(cell.members))
    )
    room, shown = _BYTES, []
    for rank, _, at in turns:
        cell = cells[at]
        row = cell.members[rank]
        chances = _chances(subject, cell.column if isinstance(cell.column, int) else cell.row)
        entry: list[Any] = [subject.position(row), float(chances[row])]
        if subject.examples:
            entry.append(shorten(subject.rows.texts[row], _TEXT_LENGTH))
        if (room := room - len(embed(entry).encode("utf-8", "replace")) - 1) < 0:
            break
        samples[at].append(entry)
        shown.append((entry, subject.rows.texts[row]))
    if subject.examples:
        quotes = subject.quotes([text for _, text in shown], _TEXT_LENGTH)
        for (entry, _), quote in zip(shown, quotes, strict=True):
            entry[2] = quote
    return samples


def threshold_charts(subject: ReportSubject) -> list[dict[str, Any]]:
    """One entry for each label that some rows have and some lack, the one to open first."""
    own = {each["label"]: each["threshold"] for each in subject.info["thresholds"]}
    labels = subject.rows.labels
    first = [labels.index(label) for label in own] if len(own) == 1 else []
    numbers = dict.fromkeys([*first, *subject.detailed])
    points = min(200, _POINTS // len(numbers))
    charts = (_chart(subject, number, own.get(labels[number]), points) for number in numbers)
    return [chart for chart in charts if chart is not None]


def _chart(
    subject: ReportSubject, number: int, own: float | None, points: int
) -> dict[str, Any] | None:
    positive = subject.rows.labels.has(subject.rows.truth, number)
    chances = subject.rows.probabilities[:, number]
    roc = roc_curve(positive, chances, points)
    precision = precision_recall_curve(positive, chances, points)
    if roc is None or precision is None:
        return None
    stops = _STOPS if own is None else np.union1d(_STOPS, [own])

    def passing(values: np.ndarray) -> list[int]:
        return (len(values) - np.searchsorted(np.sort(values), stops)).tolist()

    return {
        "label": number,
        "own": own is not None,
        "start": int(np.searchsorted(stops, 0.5 if own is None else own)),
        "stops": stops.tolist(),
        # The first stop is 0, which every row passes, so these also give the totals.
        "tp": passing(chances[positive]),
        "fp": passing(chances[~positive]),
        "roc": {"x": roc["false_positive_rate"], "y": roc["true_positive_rate"]},
        "pr": {"x": precision["recall"], "y": precision["precision"]},
        "auc": roc["area"],
        "ap": precision["area"],
    }


def confidence_charts(rows: ScoredRows) -> dict[str, Any]:
    right, confidence = rows.correct, rows.outcome.confidence
    coverage = coverage_curve(right, confidence)
    if rows.labels.multilabel:
        # As in the score's calibration error, each label of each row is one decision.
        chosen, chances = rows.outcome.chosen, rows.probabilities
        right = (rows.truth[:, : chosen.shape[1]] == chosen).ravel()
        confidence = np.where(chosen, chances, 1 - chances).ravel()
    return {"calibration": reliability(right, confidence), "coverage": coverage}
