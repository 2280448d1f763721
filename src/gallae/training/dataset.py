"""Every row that a user gives, sorted by what it can teach."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gallae.evaluation.labels import Labels, as_labels, rename
from gallae.evaluation.levels import hierarchy_of, paths_of
from gallae.evaluation.splits import group_ids, merge_groups
from gallae.files.tables.spelling import label_key, means_review
from gallae.files.tables.tones import split_tone
from gallae.model.batch import Columns, TextBatch, check_lengths, checked_columns, row_values
from gallae.model.familiarity import Familiarity, text_hashes
from gallae.model.scoring import row_weights
from gallae.model.telling_words import typical_phrases
from gallae.runtime.errors import GallaeTypeError, GallaeValueError
from gallae.runtime.messages import Message, listed
from gallae.runtime.reporter import warn
from gallae.sheets.record import LabelRecord
from gallae.sheets.shapes import as_list
from gallae.text.packing import as_texts, is_missing
from gallae.training.near_copies import fold_groups
from gallae.training.options import Options
from gallae.training.recipe import Profile

# A class with fewer rows is named in a warning.
RARE = 5
NO_TEXT, NO_LABEL, NO_WEIGHT = Message("no text"), Message("no label"), Message("a weight of 0")
# A few blank labels may be an oversight, so their rows are named. More are work still to do.
FEW_BLANKS = 8


class Origin(NamedTuple):
    """Where rows came from: the names of their ``columns``, and their numbers in their one file."""

    columns: Mapping[str, Any] = {}
    file_rows: list[int] | None = None


@dataclass(frozen=True, eq=False)
class Dataset:
    """``batch`` holds the labelled rows, and ``rows`` their positions among those given.

    ``truth``, ``hashes``, ``groups``, ``times`` and ``weights`` have an entry for each of them.
    Rows that share a number in ``groups`` share a fold: near-copies of a text, and the rows of one
    of the user's ``given_groups``. ``skipped`` maps each reason to the positions that are neither
    learnt from as examples nor scored.

    In a hierarchy, ``above`` has a data set for each level above the leaves. Its rows are these,
    followed by those whose label stops short of a leaf and reaches that level.
    """

    batch: TextBatch
    truth: np.ndarray
    labels: Labels
    rows: np.ndarray
    hashes: np.ndarray
    groups: np.ndarray
    given_groups: np.ndarray | None = None
    times: list[Any] | None = None
    weights: np.ndarray | None = None
    unlabelled: TextBatch = field(default_factory=lambda: TextBatch([]))
    above: tuple["Dataset", ...] = ()
    skipped: dict[str, list[int]] = field(default_factory=dict)
    origin: Origin = field(default_factory=Origin)
    #: Its positions are those of ``rows``.
    record: LabelRecord = field(default_factory=LabelRecord)
    #: The position of each row of ``unlabelled``.
    unlabelled_rows: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    #: The places in ``unlabelled`` of the rows that await a guess, which an estimate is about.
    blank: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))

    @classmethod
    def of(
        cls,
        texts: Iterable[str],
        labels: Iterable[Any] | None,
        options: Options,
        group: Iterable[Any] | None = None,
        time: Iterable[Any] | None = None,
        *,
        columns: Columns | None = None,
        levels: Columns | None = None,
        weights: Iterable[Any] | None = None,
        unlabelled: Iterable[str] = (),
        origin: Origin | None = None,
        record: LabelRecord | None = None,
    ) -> "Dataset":
        """``levels`` holds a column of labels for each level, and takes the place of ``labels``.

        The ``unlabelled`` texts get the positions after those of ``texts``.
        """
        texts, more = as_texts(texts), as_texts(unlabelled)
        size, spare = len(texts), [None] * len(more)
        check_lengths(texts + more)
        whole = TextBatch.of(texts, options.masking, options.user_words, columns)
        if more:
            whole = whole.followed_by(TextBatch.of(more, options.masking))
        empty = np.diff(whole.normalized().offsets) == 0
        weight = row_weights(weights, size)
        levels = checked_columns(levels, size, "levels")
        if levels and labels is not None:
            raise GallaeTypeError(
                Message("{one} and {other} mean the same. Give one.", one="labels", other="levels")
            )
        weightless = np.zeros(len(whole), bool)
        weightless[:size] = weight is not None and weight == 0
        values, names = _labelling(labels, levels, options, ~(empty | weightless)[:size])
        blank = np.array([value is None for value in values + spare], bool)
        taught = np.flatnonzero(~(empty | blank | weightless))
        short = np.array([bool(levels) and values[row] in names.branches for row in taught], bool)
        taught = np.append(taught[~short], taught[short])

        batch = whole.take(taught)
        hashes = text_hashes(batch.normalized())
        truth = names.encode([values[row] for row in taught[: np.count_nonzero(~short)].tolist()])
        groups = group_ids(fold_groups(batch.normalized(), hashes, names.cells(truth)).tolist())
        given = None
        if group is not None:
            keys = row_values("group", group, size)
            # A row without a group belongs with no other.
            given = group_ids(object() if is_missing(keys[n]) else keys[n] for n in taught)
            groups = merge_groups(groups, given) if len(taught) else groups
        times = None if time is None else row_values("time", time, size)
        both = cls(
            batch,
            np.zeros(len(taught), np.int64),
            names,
            taught,
            hashes,
            groups,
            given,
            times and [times[row] for row in taught],
            None if weight is None else weight[taught] * len(taught) / (weight[taught].sum() or 1),
        )
        leaves = both.take(np.arange(np.count_nonzero(~short)))
        reasons = {
            NO_TEXT: empty,
            NO_LABEL: blank & ~empty,
            NO_WEIGHT: weightless & ~empty & ~blank,
        }
        open_rows = np.setdiff1d(np.flatnonzero(~empty), leaves.rows, assume_unique=True)
        awaiting = ~reasons[NO_WEIGHT][open_rows]
        # The further texts count only if the sheet has no blank row, and they lack no column.
        if whole.columns or (awaiting & (open_rows < size)).any():
            awaiting &= open_rows < size
        return replace(
            leaves,
            truth=truth,
            unlabelled_rows=open_rows,
            blank=np.flatnonzero(awaiting),
            unlabelled=whole.take(open_rows),
            above=tuple(_level(both, values, depth) for depth in range(1, len(names.levels))),
            skipped={
                reason: np.flatnonzero(which[:size]).tolist()
                for reason, which in reasons.items()
                if which[:size].any()
            },
            origin=origin or Origin(),
            record=record or LabelRecord(),
        )

    @property
    def counts(self) -> np.ndarray:
        """The number of rows with each label."""
        return self.labels.counts(self.truth)

    @property
    def members(self) -> np.ndarray:
        """Whether each row has each label."""
        return self.labels.members(self.truth)

    @cached_property
    def profile(self) -> Profile:
        texts = self.batch if len(self.batch) else self.unlabelled
        return Profile.of(texts.normalized(), len(self.labels))

    @cached_property
    def familiarity(self) -> tuple[Familiarity, np.ndarray]:
        """The texts' common runs of letters, and each text's share of them as if it were new."""
        texts = self.batch if len(self.batch) else self.unlabelled
        return Familiarity.learn_with_shares(texts.normalized())

    @cached_property
    def phrases(self) -> list[dict[str, int]]:
        return typical_phrases(self.batch.texts, self.truth, self.labels)

    def take(self, places: np.ndarray) -> "Dataset":
        """The labelled rows at these places, with all of the unlabelled ones."""
        return replace(
            self,
            batch=self.batch.take(places),
            truth=self.truth[places],
            rows=self.rows[places],
            hashes=self.hashes[places],
            groups=self.groups[places],
            given_groups=None if self.given_groups is None else self.given_groups[places],
            times=self.times and [self.times[place] for place in places.tolist()],
            weights=None if self.weights is None else self.weights[places],
            above=(),
        )

    def warn_of_skipped(self) -> None:
        for reason, rows in self.skipped.items():
            if reason == NO_LABEL and len(rows) > FEW_BLANKS:
                continue
            warn(
                Message(
                    "Skipped the rows with {reason}: {rows:,}, the first at index {first}.",
                    reason=reason,
                    rows=len(rows),
                    first=rows[0],
                )
            )


def _labelling(
    labels: Iterable[Any] | None, levels: Columns | None, options: Options, usable: np.ndarray
) -> tuple[list[Any], Labels]:
    """Each row's label after the label map, and the labels of the usable rows and of --classes."""
    size, classes = len(usable), dict(options.classes)
    if levels:
        paths = paths_of(levels, size, options.label_map)
        values, names = hierarchy_of(paths, usable, tuple(levels), classes)
    else:
        values, several = as_labels([None] * size if labels is None else labels, size)
        _warn_of_unused(options.label_map, values)
        values = rename(values, options.label_map)
        kept = [x for x, use in zip(values, usable.tolist(), strict=True) if use and x is not None]
        found = Labels([]).including(kept)
        classes = _by_tone(classes, found) if several else classes
        found = found.including(classes)
        ruled = [x["label"] for x in options.rules if x["label"] is not None]
        forced = found.including(x for x in ruled if not means_review(x))
        if several:
            _refuse_bare_themes(forced[len(found) :], found)
        names = Labels.of(forced if len(found) else found, several)
        if new := list(map(str, forced[len(found) :])):
            warn(
                Message(
                    "The rules name {names}, which no row has. Only a rule can choose it.",
                    names=listed(new, 10),
                )
            )
    described = {names[n]: text for x, text in classes.items() if (n := names.find(x)) is not None}
    return values, replace(names, descriptions={x: text for x, text in described.items() if text})


def _by_tone(classes: dict[Any, Any], found: Labels) -> dict[Any, Any]:
    """A class that names a theme stands for that theme in each tone that the rows give it."""
    toned: dict[str, list[Any]] = {}
    for label in found:
        toned.setdefault(label_key(split_tone(label)[0]), []).append(label)
    return {x: text for name, text in classes.items() for x in toned.get(label_key(name), [name])}


def _refuse_bare_themes(ruled: list[Any], found: Labels) -> None:
    """A rule makes its label certain, and a theme's name alone doesn't say in which tone."""
    for name in ruled:
        if (toned := list(_by_tone({name: None}, found))) != [name]:
            raise GallaeValueError(
                Message(
                    "A rule names the theme {name} without a tone. Write one of these: {labels}.",
                    name=name,
                    labels=listed(list(map(str, toned))),
                )
            )


def _level(rows: Dataset, values: list[Any], depth: int) -> Dataset:
    """The rows whose label settles the first ``depth`` levels, labelled with those."""
    leaves = rows.labels
    labels, parents = leaves.level(depth)
    numbers = dict(zip(leaves, parents.tolist(), strict=True))
    for branch, under in leaves.branches.items():
        if len(own := set(parents[under].tolist())) == 1:
            numbers[branch] = own.pop()
    truth = np.array([numbers.get(values[row], -1) for row in rows.rows.tolist()], np.int64)
    return replace(rows, truth=truth, labels=labels).take(np.flatnonzero(truth >= 0))


def warn_of_rare(labels: Labels, counts: np.ndarray) -> None:
    if rare := [str(label) for label, n in zip(labels, counts, strict=True) if 0 < n < RARE]:
        warn(
            Message(
                "Too few rows (under {rare}) to learn and validate {names}. Add examples, or "
                "merge classes with --label-map.",
                rare=RARE,
                names=listed(rare, 10),
            )
        )


def _warn_of_unused(pairs: Iterable[Any], values: list[Any]) -> None:
    if mapped := dict(pairs):
        used = {x for row in values for x in as_list(row)}
        present = set(map(label_key, used))
        if unused := [str(old) for old in mapped if label_key(old) not in present]:
            warn(
                Message(
                    "The label map names {names}, which no row has. Check the spelling.",
                    names=listed(unused, 10),
                )
            )


def require_examples(dataset: Dataset) -> None:
    if not len(dataset.truth):
        raise GallaeValueError(
            Message("No row has both a text and a label. Check the chosen columns.")
        )
