"""Which rows are held out, and when."""

from typing import Any, NamedTuple

import numpy as np

from gallae.evaluation.splits import TRAIN_ONLY, holdout, kfold, time_split
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.reporter import note
from gallae.sheets.record import Choice
from gallae.training.dataset import Dataset
from gallae.training.options import Options

_HELD_SHARE = 0.2
# The held-out scores of every learner and label are in memory at once.
_MOST_SCORES = 8_000_000


class Fold(NamedTuple):
    """Row numbers. With ``groups``, the two are the same rows, each scored without its group."""

    train: np.ndarray
    held: np.ndarray
    groups: np.ndarray | None = None


class Split(NamedTuple):
    """Each row's fold, or TRAIN_ONLY. ``name`` says in words how they were chosen.

    Rows that are ``unscored`` stay out of their fold's training, and don't count in the scores.
    """

    folds: np.ndarray
    name: str
    leave_one_out: bool = False
    unscored: np.ndarray | None = None

    @property
    def size(self) -> int:
        return int(self.folds.max(initial=TRAIN_ONLY)) + 1

    @property
    def held(self) -> np.ndarray:
        """The rows that learners score, in order."""
        return np.flatnonzero(self.folds != TRAIN_ONLY)

    @property
    def trains(self) -> np.ndarray:
        """Whether ``[row, fit]`` is learnt from. Each fit leaves out a fold, and the last none."""
        return self.folds[:, None] != np.arange(self.size + 1)

    def each_fold(self, rows: np.ndarray | None = None) -> list[Fold]:
        """``rows`` are the numbers of the rows that were split, if those are not all."""
        rows = np.arange(len(self.folds)) if rows is None else rows
        if self.leave_one_out:
            return [Fold(rows, rows, self.folds)]
        return [Fold(rows[self.folds != n], rows[self.folds == n]) for n in range(self.size)]


def choose_split(dataset: Dataset, options: Options, folds: int = 5) -> Split:
    """Follow the options or, where they are silent, make ``folds`` folds. 1 is a holdout."""
    truth, groups = dataset.truth, dataset.groups
    if dataset.times is not None:
        if options.validation not in (None, "holdout") or options.folds:
            raise GallaeValueError(
                Message(
                    "--time holds out the latest rows, once. Leave out --validation and --folds."
                )
            )
        return _with_sample(_latest_rows(dataset.times, dataset.given_groups), dataset)
    if options.validation == "loo":
        return Split(groups, Message("leave-one-out"), leave_one_out=True)
    cells = len(truth) * len(dataset.labels)
    unasked = options.validation is None and options.folds is None
    if options.validation == "holdout" or (unasked and (folds == 1 or cells > _MOST_SCORES)):
        share = min(_HELD_SHARE, _MOST_SCORES / cells)
        split = holdout(truth, share, groups, options.seed)
        return _with_sample(Split(split, Message("a holdout")), dataset)
    split = kfold(truth, options.folds or (folds if folds > 1 else 5), groups, options.seed)
    return Split(split, Message("{count} folds", count=int(split.max()) + 1))


def _with_sample(split: Split, dataset: Dataset) -> Split:
    """Hold out a random sample too, since only rows that are scored can speak for blank ones."""
    if not (len(dataset.blank) and dataset.record.entries):
        return split
    sampled = dataset.record.chosen_by(dataset.rows, Choice.SAMPLE)
    held = np.isin(dataset.groups, dataset.groups[sampled]) | (split.folds != TRAIN_ONLY)
    if not sampled.any() or held.mean() > 0.5:
        return split
    name = Message("{split} and the sample", split=split.name)
    return split._replace(folds=np.where(held, 0, TRAIN_ONLY), name=name)


def _latest_rows(times: list[Any], groups: np.ndarray | None) -> Split:
    """A later copy of an earlier text is scored, as in use. A group's later rows are not."""
    split = Split(time_split(times, _HELD_SHARE), Message("the latest rows"))
    if groups is None:
        return split
    late = split.folds != TRAIN_ONLY
    unscored = late & np.isin(groups, groups[~late])
    if np.count_nonzero(late & ~unscored) < 2:
        raise GallaeValueError(
            Message(
                "The latest rows belong to groups that have earlier rows too, so none can be "
                "scored. Leave out --group or --time."
            )
        )
    if unscored.any():
        note(
            Message(
                "{count:,} of the latest rows aren't scored, because their groups have earlier "
                "rows.",
                count=np.count_nonzero(unscored),
            )
        )
    return split._replace(unscored=unscored)


def crossing_parts(dataset: Dataset, rows: np.ndarray, parts: int, seed: int) -> np.ndarray:
    """Deal these rows' groups into parts at random, with each class spread evenly."""
    _, first, group = np.unique(dataset.groups[rows], return_index=True, return_inverse=True)
    classes = np.zeros(len(first), np.int64)
    places, numbers = dataset.labels.cells(dataset.truth[rows[first]])
    classes[places] = numbers
    order = np.lexsort([np.random.default_rng([seed, parts]).random(len(first)), classes])
    return np.argsort(order)[group] % parts
