"""What is known of rows that are no longer in memory."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gallae.files.tables.documents import Documents
from gallae.training.dataset import MOST_LABELS, label_names

_QUANTILES = 64
_NAMED_ROWS = 8


class Extent(NamedTuple):
    """One piece's size. ``given`` includes skipped rows; ``keys`` are evenly spaced among its."""

    given: int
    rows: int
    characters: int
    keys: np.ndarray


@dataclass(eq=False)
class Census:
    """``places`` names the first rows of those that ``skipped`` counts for each reason."""

    extents: list[Extent] = field(default_factory=list)
    labels: Counter[Any] = field(default_factory=Counter)
    multilabel: bool = False
    skipped: Counter[str] = field(default_factory=Counter)
    places: dict[str, list[str]] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return sum(extent.rows for extent in self.extents)

    @property
    def characters(self) -> int:
        return sum(extent.characters for extent in self.extents)

    def add(self, other: "Census") -> None:
        self.extents += other.extents
        self.labels.update(other.labels)
        self.multilabel |= other.multilabel
        self.skipped.update(other.skipped)
        for reason, places in other.places.items():
            self.places[reason] = (self.places.get(reason, []) + places)[:_NAMED_ROWS]
        if len(self.labels) > MOST_LABELS:
            label_names(self.labels, self.multilabel)  # refuses before the rest is read

    def skipped_notes(self) -> list[str]:
        return [
            f"Skipped {count:,} with {reason}: {', '.join(self.places[reason])}"
            + (f" and {count - _NAMED_ROWS:,} more." if count > _NAMED_ROWS else ".")
            for reason, count in self.skipped.items()
        ]


def take_census(
    documents: Documents,
    labels: list[Any],
    keys: np.ndarray,
    characters: int,
    skipped: dict[str, np.ndarray],
) -> Census:
    """``labels`` and ``keys`` are those of the rows that were kept."""
    marks = min(len(keys), _QUANTILES)
    spaced = keys[(2 * np.arange(marks) + 1) * len(keys) // max(2 * marks, 1)]
    left = {why: np.flatnonzero(which) for why, which in skipped.items() if which.any()}
    return Census(
        [Extent(len(documents), len(keys), characters, spaced)],
        Counter((x for row in labels for x in row) if documents.multilabel else labels),
        documents.multilabel,
        Counter({why: len(rows) for why, rows in left.items()}),
        {
            why: [f"{documents.files[r]} row {documents.rows[r]}" for r in rows[:_NAMED_ROWS]]
            for why, rows in left.items()
        },
    )
