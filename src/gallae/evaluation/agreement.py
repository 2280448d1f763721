"""How far coders agree: the share of agreement, Cohen's kappa and Krippendorff's alpha.

Each vote is a vector, and two votes differ by their squared distance. A 1 for each label gives the
nominal coefficients, and with several labels a row those pooled over the labels. A place on a scale
gives the ordinal alpha and the kappa with quadratic weights.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from typing import Any

import numpy as np
from scipy import sparse

from gallae.evaluation.bootstrap import resampled_blocks
from gallae.evaluation.estimates import score_interval
from gallae.evaluation.labels import MOST_LABELS, Labels, labels_named
from gallae.evaluation.metrics import scale_of
from gallae.files.tables.spelling import usual_spellings
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, listed
from gallae.sheets.levels import PATH_SEPARATOR

#: Krippendorff's bars for alpha: to rely on the labels, and to draw tentative conclusions.
RELIABLE, TENTATIVE = 0.8, 0.667
#: A crowd has more pairs than anyone reads, so those that share the most rows are reported.
MOST_PAIRS = 200
#: A class that fewer rows were given gets no interval and no verdict.
FEWEST_ROWS = 10
_MOST_CONFUSIONS = 50
# If no disagreement was seen, up to this many may still be expected: the 95% Poisson bound.
_UNSEEN = 3.7


@dataclass(frozen=True, eq=False)
class VoteTable:
    """The votes of the rows that have two or more. Each array has an entry for each vote.

    ``units`` numbers those rows from 0, and ``answers`` gives each vote's place in ``distinct``.
    """

    units: np.ndarray
    coders: np.ndarray
    answers: np.ndarray
    names: list[str]
    distinct: list[tuple[int, ...]]
    labels: Labels

    @classmethod
    def of(cls, votes: Sequence[Mapping[str, Any]]) -> "VoteTable":
        """``votes`` has each row's labels by coder. Spellings of one label count as that label."""
        pairs = [(unit, *each) for unit, row in enumerate(votes) for each in row.items()]
        several = any(isinstance(label, list) for *_, label in pairs)
        lists = [tuple(x) if isinstance(x, list) else (x,) for *_, x in pairs]
        usual = usual_spellings(label for each in lists for label in each)
        if len(usual) > MOST_LABELS:
            Labels.of(usual.values())
        labels = labels_named(sorted(usual.values(), key=str), several)
        numbers = {x: tuple(sorted({labels.number(y, "") for y in x})) for x in set(lists)}
        distinct = {x: place for place, x in enumerate(sorted(set(numbers.values())))}
        names = {x: place for place, x in enumerate(sorted({name for _, name, _ in pairs}))}
        return cls(
            np.array([unit for unit, *_ in pairs]),
            np.array([names[name] for _, name, _ in pairs]),
            np.array([distinct[numbers[x]] for x in lists]),
            list(names),
            list(distinct),
            labels,
        )

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.units)

    @cached_property
    def members(self) -> sparse.csr_array:
        """``[vote, label]``: 1 where the vote has the label."""
        ends = np.cumsum([0, *map(len, self.distinct)])
        numbers = np.array([number for each in self.distinct for number in each], np.int64)
        shape = len(self.distinct), len(self.labels)
        return sparse.csr_array((np.ones(len(numbers)), numbers, ends), shape)[self.answers]

    @cached_property
    def alike(self) -> np.ndarray:
        """For each vote, the share of its row's other votes that are the same."""
        cells = self.units * len(self.distinct) + self.answers
        _, cell, counts = np.unique(cells, return_inverse=True, return_counts=True)
        return (counts[cell] - 1) / (self.sizes[self.units] - 1)

    @property
    def agreement(self) -> float:
        """The chance that two coders of a row gave it the same answer. Every row counts alike."""
        return float(np.mean(np.bincount(self.units, self.alike) / self.sizes))

    def cut(self, depth: int) -> "VoteTable":
        """The same votes, with each path cut to its first levels."""
        short = [PATH_SEPARATOR.join(str(x).split(PATH_SEPARATOR)[:depth]) for x in self.labels]
        labels = type(self.labels)(list(usual_spellings(short).values()))
        cut = [tuple(sorted({labels.number(short[n], "") for n in x})) for x in self.distinct]
        places = {x: place for place, x in enumerate(dict.fromkeys(cut))}
        answers = np.array([places[x] for x in cut])[self.answers]
        return replace(self, answers=answers, distinct=list(places), labels=labels)


def measure_agreement(
    votes: Sequence[Mapping[str, Any]], order: Sequence[Any] = (), *, pairs: bool = True
) -> dict[str, Any]:
    """``votes`` are those of rows that have two or more. docs/teams.md describes the result."""
    table = VoteTable.of(votes)
    labels, scale = table.labels, _scale(table.labels, order)
    depth = max((str(label).count(PATH_SEPARATOR) + 1 for label in labels), default=1)
    found, classes = _overall(table, scale)
    return found | {
        "metric": "ordinal" if scale is not None else "sets" if labels.multilabel else "nominal",
        "coders": _by_coder(table),
        "pairs": list(_pairs(table, scale)) if pairs else [],
        "classes": sorted(classes, key=lambda x: (x["reliability"] is None, x["alpha"] or 0)),
        "levels": [{"level": n} | _overall(table.cut(n), None)[0] for n in range(1, depth)],
        "confusions": _confusions(table),
    }


def reliability(alpha: float | None) -> str | None:
    if alpha is None:
        return None
    return "reliable" if alpha >= RELIABLE else "tentative" if alpha >= TENTATIVE else "unreliable"


def _scale(labels: Labels, order: Sequence[Any]) -> np.ndarray | None:
    """Only an order that was given counts, since classes may be numbered without having one."""
    if not order:
        return None
    if (scale := scale_of(labels, order)) is None:
        raise GallaeValueError(
            Message(
                "--order must list every label, and each row must have just one. The labels are "
                "{labels}.",
                labels=listed(list(map(str, labels))),
            )
        )
    return scale


def _overall(
    table: VoteTable, scale: np.ndarray | None
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The figures of all the classes together, and those of each against the rest."""
    rows, members, counts = len(table.sizes), table.members, table.members.sum(axis=0)
    observed, expected = _disagreements(table, members)
    by_row = _summing(table.units) @ members
    # Of the votes for a class, the share that a second coder of the row repeats.
    repeated = (by_row.multiply(by_row) - by_row).T @ (1 / (table.sizes - 1)) / counts
    classes = [
        {"label": label, "rows": int(used), "agreement": float(repeated[n])}
        | _coefficient("alpha", observed[:, n], expected[:, n], 1 / rows)
        for n, (label, used) in enumerate(zip(table.labels, (by_row > 0).sum(axis=0), strict=True))
    ]
    for each in classes:
        each["reliability"] = reliability(each["alpha"])
        if each["rows"] < FEWEST_ROWS:
            each |= {"alpha_interval": None, "reliability": None}
    step = 2.0
    if scale is not None:
        # Krippendorff's ordinal distance is that of the mid-ranks, which the resamples keep.
        rising = np.argsort(scale)
        ranks = (np.cumsum(counts[rising]) - counts[rising] / 2)[np.argsort(rising)]
        observed, expected = _disagreements(table, sparse.csr_array((members @ ranks)[:, None]))
        step = float(np.ptp(ranks) / max(len(ranks) - 1, 1)) ** 2
    found = {"rows": rows} | _share(table.agreement, rows)
    found |= _coefficient("alpha", observed.sum(axis=1), expected.sum(axis=1), step / rows)
    return found | {"reliability": reliability(found["alpha"])}, classes


def _disagreements(table: VoteTable, vectors: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Alpha's observed and expected disagreement, as ``[resample, coordinate]``."""
    by_row, sizes = _summing(table.units), table.sizes[:, None]
    sums, squares = by_row @ vectors, by_row @ vectors.multiply(vectors)
    within = (squares.multiply(sizes) - sums.multiply(sums)).multiply(1 / (sizes - 1))
    count, within, sums, squares = _resampled(sizes, within, sums, squares)
    return 2 * within / count, 2 * (count * squares - sums**2) / (count * (count - 1))


def _pairs(table: VoteTable, scale: np.ndarray | None) -> Iterator[dict[str, Any]]:
    numbers = np.arange(len(table.units)) + 1
    places = sparse.csr_array((numbers, (table.coders, table.units)))
    voted = (places > 0).astype(np.int64)
    shared = sparse.triu(voted @ voted.T, 1).tocoo()
    members = table.members
    vectors = members if scale is None else sparse.csr_array((members @ scale)[:, None])
    for at in np.lexsort((shared.col, shared.row, -shared.data))[:MOST_PAIRS]:
        coders = [shared.row[at], shared.col[at]]
        own = places[coders].toarray()
        first, second = own[:, own.all(axis=0)] - 1
        x, y, rows = vectors[first], vectors[second], len(first)
        lengths = (x.multiply(x) + y.multiply(y)).sum(axis=1)[:, None]
        products = x.multiply(y).sum(axis=1)[:, None]
        count, lengths, products, x, y = _resampled(np.ones((rows, 1)), lengths, products, x, y)
        chance = (x * y).sum(axis=1, keepdims=True) / count
        observed, expected = ((lengths - 2 * each) / count for each in (products, chance))
        same = float(np.mean(table.answers[first] == table.answers[second]))
        yield (
            {"coders": [table.names[number] for number in coders], "rows": rows}
            | _share(same, rows)
            | _coefficient("kappa", observed[:, 0], expected[:, 0], (1 + (scale is None)) / rows)
        )


def _summing(groups: np.ndarray) -> sparse.csr_array:
    """The matrix that adds up the entries of each group."""
    return sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))


def _resampled(*tallies: Any) -> list[np.ndarray]:
    """The sums of each ``[row, column]``: first of the rows as they are, then of resamples."""
    block, drawn = resampled_blocks(tallies[0].shape[0], seed=0)
    by_block = _summing(block)
    return [drawn @ (by_block @ sparse.csr_array(each)).toarray() for each in tallies]


def _share(share: float, rows: int) -> dict[str, Any]:
    return {"agreement": share, "agreement_interval": list(score_interval(share, rows))}


def _coefficient(
    name: str, observed: np.ndarray, expected: np.ndarray, one_more: float
) -> dict[str, Any]:
    """``one_more`` is what one further disputed row would add to the observed disagreement."""
    defined = expected > 1e-12
    if not defined[0]:
        return {name: None, f"{name}_interval": None}
    values = 1 - observed[defined] / expected[defined]
    low, high = np.quantile(values, [0.025, 0.975])
    # If the coders always agree, or never, so does every resample and the interval has no width. So
    # it is widened for the few rows of the other kind that could have been missed.
    unseen = _UNSEEN * one_more / expected[0]
    low, high = max(min(low, 1 - unseen), -1.0), min(max(high, unseen), 1.0)
    value = float(values[0])
    return {name: value, f"{name}_interval": [min(float(low), value), max(float(high), value)]}


def _by_coder(table: VoteTable) -> list[dict[str, Any]]:
    rows = np.bincount(table.coders)
    shares = np.bincount(table.coders, table.alike) / rows
    return [
        {"name": name, "rows": count, "agreement": share}
        for name, count, share in zip(table.names, rows.tolist(), shares.tolist(), strict=True)
    ]


def _confusions(table: VoteTable) -> list[dict[str, Any]]:
    """The labels that coders chose in place of each other. None is a label that was left out."""
    answers: dict[int, set[int]] = {}
    differing = table.alike < 1
    for unit, answer in np.column_stack([table.units, table.answers])[differing].tolist():
        answers.setdefault(unit, set()).add(answer)
    counts, none = Counter[tuple[int, ...]](), len(table.labels)
    for own in answers.values():
        found = set[tuple[int, ...]]()
        for a, b in combinations((set(table.distinct[x]) for x in own), 2):
            found.update(tuple(sorted(x)) for x in product(a - b or [none], b - a or [none]))
        counts.update(sorted(found))
    names = [*table.labels, None]
    return [
        {"labels": [names[number] for number in pair], "rows": rows}
        for pair, rows in counts.most_common(_MOST_CONFUSIONS)
    ]
