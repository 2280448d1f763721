"""From random draws to weights under which labelled rows add up to the rows that are still blank.

A row's ``chance`` is the sum of its chances in the draws whose pools held it. Each drawn row stands
for the rows that had the same chance. Some of those have been labelled since, often the hard ones,
and are no longer blank, so each of them is subtracted again with a negative weight.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gallae.sheets.record import Draw

# A draw of this many rows was handed over as a list. Smaller ones were shown a row at a time.
_LIST = 10
# The sample represents rows that were added later once about this many of those have been drawn.
_FEWEST_DRAWN = 8


#: A ``Draw``, whose pool and rows may be arrays.
DrawnRows = tuple[ArrayLike, ArrayLike]


class DrawProgress(NamedTuple):
    """How far the labelling of some draws has come. All rows are given by their positions.

    ``draws`` hold only the rows that were answered. A row is ``skipped`` if it has no answer though
    a later one has, and ``pending`` if the labelling hasn't reached it.
    """

    draws: list[DrawnRows]
    skipped: np.ndarray
    pending: np.ndarray

    @classmethod
    def of(cls, draws: Sequence[Draw], answered: np.ndarray, known: np.ndarray) -> "DrawProgress":
        """``answered`` and ``known`` say of each position whether it has an answer, and a text."""
        done: list[DrawnRows] = []
        none = np.zeros(0, np.int64)
        skipped, pending, waiting = [none], [none], none
        for draw in draws:
            pool, rows = (_known(part, known) for part in draw)
            if answered[rows].any():
                pool = np.flatnonzero(np.bincount(np.append(pool, rows)))
                done.append((pool, rows[answered[rows]]))
            if len(rows) < _LIST:
                rows = np.append(waiting, rows)
                reached = _reached(answered[rows])
                waiting = rows[reached:]
            else:
                # A list is worked through in the order that it was drawn in, or down the sheet.
                rows = min(rows, np.sort(rows), key=lambda order: _reached(answered[order]))
                reached = _reached(answered[rows])
                pending.append(rows[reached:])
            skipped.append(rows[:reached][~answered[rows[:reached]]])
        unreached = np.unique(np.concatenate([*pending, waiting]))
        return cls(done, np.unique(np.concatenate(skipped)), unreached)


def _known(rows: Sequence[int], known: np.ndarray) -> np.ndarray:
    places = np.asarray(rows, np.int64)
    places = places[places < len(known)]
    return places[known[places]]


def _reached(answered: np.ndarray) -> int:
    return int(np.flatnonzero(answered).max(initial=-1)) + 1


class SampleWeights(NamedTuple):
    """Each array has an entry for each position. A blank row is ``covered`` if it is spoken for."""

    drawn: np.ndarray
    chance: np.ndarray
    weights: np.ndarray
    covered: np.ndarray

    @classmethod
    def of(cls, draws: Sequence[DrawnRows], blank: np.ndarray) -> "SampleWeights":
        """``blank`` says of each position whether it is among the rows to be spoken for."""
        drawn, chance = np.zeros(len(blank), bool), np.zeros(len(blank))
        # Rows that were added to the sheet together first appear in the same pool.
        arrival = np.full(len(blank), len(draws))
        for number, draw in enumerate(draws):
            pool, rows = (np.asarray(part, np.int64) for part in draw)
            pool = pool[~drawn[pool]]
            chance[pool] += np.count_nonzero(~drawn[rows]) / max(len(pool), 1)
            arrival[pool] = np.minimum(arrival[pool], number)
            drawn[rows] = True
        left = np.bincount(arrival[blank], minlength=len(draws) + 1)
        total = np.bincount(arrival[blank], chance[blank], len(draws) + 1)
        total[1:][total[1:] < _FEWEST_DRAWN] = 0
        stands_for = np.divide(left, total, out=np.zeros(len(left)), where=total > 0)[arrival]
        weights = (drawn - chance) * stands_for * ~blank
        return cls(drawn, chance, weights, blank & (stands_for > 0))
