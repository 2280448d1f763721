"""What a trend found, as data: its tables, changes and differences, and the rows behind each.

Classes are numbered as the tables' columns, and rows by their positions among the data's.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, pairwise
from typing import Any, NamedTuple

import numpy as np

from gallae.evaluation.labels import Labels
from gallae.exploration.contrasts import FEWEST_ROWS, beyond_chance, contrast_scores
from gallae.exploration.periods import Periods
from gallae.exploration.shares import (
    RowAnswers,
    ShareTable,
    ValidationProfile,
    cell_sums,
    estimate_shares,
)
from gallae.exploration.theme_findings import ScoreFindings, ThemeFindings
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message

MOST_FIGURES, MOST_SEGMENTS = 200_000, 1000

# A period has drifted if it has this share of unusual rows more than the training periods have.
_DRIFTED = 0.15
_AS_MANY = 0.85

_ContrastScores = Callable[[np.ndarray, ShareTable], np.ndarray]


class Classes(NamedTuple):
    """The tables' columns: the model's classes, and then the branches above them.

    ``adding[class, column]`` says which classes a column counts. ``reported`` are the columns that
    the caller asked for, and ``parents`` gives each one's column at the top level, if it has one.
    """

    names: list[Any]
    adding: np.ndarray
    reported: list[int]
    parents: dict[int, int]

    @classmethod
    def of(cls, labels: Labels, depth: int) -> "Classes":
        """``depth`` is the number of levels in the reported classes' paths."""
        names, adding = list(labels), [np.eye(len(labels), dtype=np.float32)]

        def columns_at(level: int) -> np.ndarray:
            if level == len(labels.levels):
                return np.arange(len(labels))
            above, numbers = labels.level(level)
            adding.append(above.members(numbers).astype(np.float32))
            names.extend(above)
            return numbers + len(names) - len(above)

        if labels.multilabel:
            return cls._of_themes(labels)
        own = columns_at(depth).tolist()
        parents = dict(zip(own, columns_at(1).tolist(), strict=True)) if depth > 1 else {}
        return cls(names, np.hstack(adding), sorted(set(own)), parents)

    @classmethod
    def _of_themes(cls, labels: Labels) -> "Classes":
        """A theme that has tones is a branch above them."""
        themes, tones = labels.themes.parts
        toned, size = np.unique(themes[tones >= 0]).tolist(), len(labels)
        adding = np.hstack([np.eye(size), themes[:, None] == toned]).astype(np.float32)
        parents = {n: size + toned.index(x) for n, x in enumerate(themes.tolist()) if x in toned}
        names = [*labels, *(labels.themes.names[theme] for theme in toned)]
        return cls(names, adding, list(range(size)), parents)

    @property
    def top(self) -> list[int]:
        return sorted({self.parents.get(column, column) for column in self.reported})

    def under(self, column: int) -> list[int]:
        return [own for own, parent in self.parents.items() if parent == column]


class Breakdown(NamedTuple):
    """The table whose cells are the ``values`` of the column ``name``. A blank is None."""

    name: str
    values: list[str | None]
    table: ShareTable


class SegmentDifference(NamedTuple):
    """A class's ``share`` in one segment of a breakdown, which differs from that in the others."""

    breakdown: int
    segment: int
    column: int
    share: float
    others: float
    score: float


class Quote(NamedTuple):
    row: int
    text: str


class Driver(NamedTuple):
    """A phrase that grew or shrank within a class, and the class's rows that hold it."""

    phrase: str
    before: np.ndarray
    after: np.ndarray
    quotes: list[Quote]


class ShareChange(NamedTuple):
    """A class's share differs between two periods. It is ``steady`` if it moved by small steps.

    The leading changes are ``explained``, by ``drivers`` or else by typical ``quotes``. ``segment``
    is the breakdown and the segment in which most of such a change lies, and ``topic`` the new
    topic that makes up most of it, if there is one.
    """

    column: int
    since: int
    period: int
    score: float
    steady: bool = False
    explained: bool = False
    drivers: Sequence[Driver] = ()
    quotes: Sequence[Quote] = ()
    segment: tuple[int, int] | None = None
    topic: int | None = None

    @property
    def rose(self) -> bool:
        return self.score > 0

    @property
    def periods(self) -> tuple[int, int]:
        return self.since, self.period


class Topic(NamedTuple):
    """Rows of one period that are about something that the earlier periods lacked.

    ``since`` is the period of its first few rows, if that is an earlier one.
    """

    period: int
    name: str
    rows: np.ndarray
    quotes: list[Quote]
    since: int | None = None


@dataclass(frozen=True, eq=False)
class Findings:
    """``table`` has a cell for each period, and ``crossed`` one for each entry of ``crossings``.

    A crossing is a period's number and a segment's in each breakdown. The tables and ``answers``
    hold only the rows that were counted, whose positions among the data's are in ``counted``.
    The model was ``validated`` if there are intervals, and ``skewed`` if its labels were.
    ``grouped`` counts the labels that people gave to whole groups of rows.
    """

    periods: Periods
    classes: Classes
    counted: np.ndarray
    answers: RowAnswers
    validated: bool
    skewed: bool
    table: ShareTable
    crossings: np.ndarray
    crossed: ShareTable
    breakdowns: list[Breakdown]
    changes: list[ShareChange]
    differences: list[SegmentDifference]
    drifted: list[int]
    grouped: int = 0
    topics: list[Topic] = field(default_factory=list)
    themes: ThemeFindings | None = None
    scores: ScoreFindings | None = None

    @cached_property
    def multilabel(self) -> bool:
        return bool((self.answers.in_sheet.sum(axis=1) != 1).any())

    def share(self, period: int, column: int) -> float:
        return float(self.table.count[period, column] / self.table.rows[period])

    def by_size(self, columns: Sequence[int]) -> list[int]:
        totals = self.table.count.sum(axis=0)
        return sorted(columns, key=lambda column: -totals[column])

    def leading(self, columns: Sequence[int], most: int) -> list[int]:
        """The columns to show where not all fit: the largest, but first those that stand out."""
        named: list[ShareChange | SegmentDifference] = [*self.changes, *self.differences]
        notable = list(dict.fromkeys(each.column for each in named if each.column in columns))
        return self.by_size(
            list(dict.fromkeys(notable[: most // 2] + self.by_size(columns)))[:most]
        )

    def distinct_changes(self) -> list[ShareChange]:
        """A branch's change is left out where that of one of its classes says the same."""
        parents = self.classes.parents
        said = {(parents.get(x.column), x.periods, x.rose) for x in self.changes}
        return [x for x in self.changes if (x.column, x.periods, x.rose) not in said]

    def distinct_differences(self) -> list[SegmentDifference]:
        """The differences between segments, without those that repeat another.

        A branch's difference is left out where one of its classes says the same. And where one
        segment has far more of a class, every other has less than the rest, which is no news.
        """
        parents = self.classes.parents
        said = {(parents.get(x.column), x[:2], x.score > 0) for x in self.differences}
        clearest = {
            (x.breakdown, x.column): x.score
            for x in sorted(self.differences, key=lambda x: abs(x.score))
        }
        return [
            x
            for x in self.differences
            if (x.column, x[:2], x.score > 0) not in said
            and x.score * clearest[x.breakdown, x.column] > 0
        ]

    def ends_rise(self, change: ShareChange) -> bool:
        """Whether a class falls straight after it rose."""
        rises = ((x.column, x.period) for x in self.changes if x.rose)
        return not change.rose and (change.column, change.since) in rises

    def is_diluted(self, change: ShareChange) -> bool:
        """Whether a class's share fell mostly because the other classes grew."""
        before, after = self.table.in_sheet[list(change.periods), change.column]
        return not change.rose and bool(after >= _AS_MANY * before)

    def positions(self, key: str) -> np.ndarray:
        """The rows that a key names, such as ``p3.c0``. They meet each of its parts.

        ``p3`` is a period, ``c0`` the rows that the sheet has in a class, ``s0-2`` a breakdown's
        segment and ``o0-2`` its others, ``t1`` a new topic, and ``d0-1`` a change's driver. People
        labelled the ``labelled`` rows, and a model the ``guessed``. ``all`` were counted.
        """
        rows = self.counted
        try:
            for part in key.split("."):
                rows = np.intersect1d(rows, self._named(part))
        except IndexError:
            raise GallaeValueError(Message("The report has no rows {key!r}.", key=key)) from None
        return rows

    def _named(self, part: str) -> np.ndarray:
        kind, *numbers = re.split(r"-?(\d+)", part)
        match kind, [int(number) for number in numbers[::2]]:
            case "all", []:
                return self.counted
            case "labelled", []:
                return self.counted[self.answers.labelled]
            case "guessed", []:
                return self.counted[~self.answers.labelled]
            case "p", [period]:
                return self.counted[self.table.cells == period]
            case "c", [column]:
                own = self.classes.adding[:, column] > 0
                return self.counted[self.answers.in_sheet[:, own].any(axis=1)]
            case "s", [breakdown, segment]:
                return self.counted[self.breakdowns[breakdown].table.cells == segment]
            case "o", [breakdown, segment]:
                return self.counted[self.breakdowns[breakdown].table.cells != segment]
            case "t", [topic]:
                return self.topics[topic].rows
            case "d", [change, number]:
                driver = self.changes[change].drivers[number]
                return np.concatenate([driver.before, driver.after])
        raise IndexError(part)


def find(
    answers: RowAnswers,
    periods: Periods,
    segments: Mapping[str, Sequence[str | None]],
    classes: Classes,
    profile: ValidationProfile | None,
) -> Findings:
    """The shares, changes and differences. Topics and quotes need the texts, and come later.

    ``segments`` has the cells of each column to break the shares down by.
    """
    counted = np.flatnonzero(periods.numbers >= 0)
    answers, numbers = answers.take(counted), periods.numbers[counted]
    cut = {
        name: _segments(name, [own[at] for at in counted.tolist()])
        for name, own in segments.items()
    }
    keys = np.column_stack([numbers, *(cells for _, cells in cut.values())])
    crossings, crossing = np.unique(keys, axis=0, return_inverse=True)
    if len(crossings) * len(classes.names) > MOST_FIGURES:
        raise GallaeValueError(
            Message(
                "{cells:,} periods and segments, of {labels:,} classes, pass the limit of {most:,} "
                "shares. Choose longer periods with --every, or fewer columns with --by.",
                cells=len(crossings),
                labels=len(classes.names),
                most=MOST_FIGURES,
            )
        )
    table = crossed = estimate_shares(answers, numbers, profile, classes.adding)
    if cut:
        totals = (crossings[:, 0], table.count)
        crossed = estimate_shares(answers, crossing.ravel(), profile, classes.adding, totals)
    breakdowns = []
    for place, (name, (values, cells)) in enumerate(cut.items(), 1):
        own = estimate_shares(answers, cells, profile, classes.adding)
        # A segment's counts are the sums of its crossings', so that every table agrees.
        count = cell_sums(crossed.count, crossings[:, place], len(values)).astype(np.int64)
        low, high = np.minimum(own.low, count), np.maximum(own.high, count)
        breakdowns.append(Breakdown(name, values, replace(own, count=count, low=low, high=high)))

    tested = np.isin(np.arange(len(classes.names)), classes.reported + classes.top)

    def scores(contrasts: np.ndarray, own: ShareTable) -> np.ndarray:
        return contrast_scores(contrasts, own, answers, profile, classes.adding)[:, tested]

    columns = np.flatnonzero(tested).tolist()
    usual = np.average(table.unusual, weights=table.training) if table.training.any() else 0
    drifted = (table.unusual > usual + _DRIFTED) & (table.rows >= FEWEST_ROWS)
    return Findings(
        periods,
        classes,
        counted,
        answers,
        profile is not None,
        profile is not None and profile.skewed,
        table,
        crossings,
        crossed,
        breakdowns,
        _changes(table, scores, columns),
        _differences(breakdowns, scores, columns),
        np.flatnonzero(drifted).tolist(),
    )


def _segments(name: str, cells: list[str | None]) -> tuple[list[str | None], np.ndarray]:
    """The distinct values, with 9 before 10 and a blank last, and each row's place among them."""
    values = sorted(
        set(cells), key=lambda x: (x is None, re.sub(r"\d+", lambda n: n[0].zfill(20), x or ""), x)
    )
    if len(values) > MOST_SEGMENTS:
        raise GallaeValueError(
            Message(
                "The column {name!r} has {values:,} different values, and the limit for --by is "
                "{most:,}. Name a column with a few, such as a channel or an age group.",
                name=name,
                values=len(values),
                most=MOST_SEGMENTS,
            )
        )
    place = {value: number for number, value in enumerate(values)}
    return values, np.array([place[cell] for cell in cells])


def _changes(
    table: ShareTable, scores_of: _ContrastScores, columns: list[int]
) -> list[ShareChange]:
    """Each period against the one before, and a steady slope over them all. The latest first."""
    tested = np.flatnonzero(table.rows >= FEWEST_ROWS)
    if len(tested) < 2:
        return []
    spans, each = list(pairwise(tested.tolist())), np.eye(len(table.rows))[tested]
    contrasts = np.diff(each, axis=0)
    if sloped := len(tested) > 2:
        sizes = table.rows[tested]
        slope = sizes * (tested - np.average(tested, weights=sizes)) @ each
        contrasts = np.vstack([contrasts, slope / slope.clip(0).sum()])
        spans.append((spans[0][0], spans[-1][1]))
    scores = scores_of(contrasts, table)
    # Readers care most for the latest step and the slope, so each of those two tests weighs as much
    # as all the earlier steps together.
    weights = np.ones_like(scores)
    weights[len(tested) - 2 :] = max(len(tested) - 2, 1)
    found, signs = beyond_chance(scores, weights=weights / weights.mean()), np.sign(scores)
    if sloped:
        # A slope is reported by its ends, so they have to agree with it. A jump that is already
        # named needs no second mention.
        first, last = table.shares(table.count)[tested[[0, -1]]][:, columns]
        found[-1] &= signs[-1] == np.sign(last - first)
        found[-1] &= ~(found[:-1] & (signs[:-1] == signs[-1])).any(axis=0)
    changes = [
        ShareChange(columns[at], *spans[step], float(scores[step, at]), step == len(tested) - 1)
        for step, at in np.argwhere(found).tolist()
    ]
    return sorted(changes, key=lambda x: (-x.period, not x.rose, -abs(x.score)))


def _differences(
    breakdowns: list[Breakdown], scores_of: _ContrastScores, columns: list[int]
) -> list[SegmentDifference]:
    """Each segment against all the others of its breakdown. The clearest first."""
    tried = []
    for number, (_, _, table) in enumerate(breakdowns):
        rest = table.rows.sum() - table.rows
        tested = np.flatnonzero(np.minimum(table.rows, rest) >= FEWEST_ROWS)
        if not len(tested):
            continue
        own = np.eye(len(table.rows))[tested]
        scores = scores_of(own - (1 - own) * table.rows / rest[tested, None], table)
        shares = table.shares(table.count)
        others = (table.count.sum(axis=0) - table.count) / np.maximum(rest, 1)[:, None]
        for (step, at), score in np.ndenumerate(scores):
            cell = int(tested[step]), columns[at]
            tried.append(
                SegmentDifference(number, *cell, *map(float, (shares[cell], others[cell], score)))
            )
    found = compress(tried, beyond_chance(np.array([each.score for each in tried])))
    # Of two segments, one's excess is the other's lack, and is named once.
    named = [x for x in found if x.score > 0 or len(breakdowns[x.breakdown].values) > 2]
    return sorted(named, key=lambda each: (each.score < 0, -abs(each.score)))
