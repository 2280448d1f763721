"""Which rows are held out, and when."""

from typing import NamedTuple

import numpy as np

from gallae.evaluation.splits import TRAIN_ONLY, holdout, kfold, time_split
from gallae.runtime.errors import GallaeValueError
from gallae.training.dataset import Dataset
from gallae.training.options import Options

_HELD_SHARE = 0.2
# The held-out scores of every learner and label are in memory at once.
_MOST_SCORES = 8_000_000


class Split(NamedTuple):
    """Each row's fold, or TRAIN_ONLY. ``name`` says in words how they were chosen."""

    folds: np.ndarray
    name: str

    @property
    def size(self) -> int:
        return int(self.folds.max()) + 1

    @property
    def held(self) -> np.ndarray:
        """The rows that are scored, in order."""
        return np.flatnonzero(self.folds != TRAIN_ONLY)


def choose_split(dataset: Dataset, options: Options, folds: int = 5) -> Split:
    """Follow the options or, where they are silent, make ``folds`` folds. 1 is a holdout."""
    truth, groups = dataset.truth, dataset.groups
    if dataset.times is not None:
        if options.validation not in (None, "holdout") or options.folds:
            raise GallaeValueError(
                "--time holds out the latest rows, once. Leave out --validation and --folds."
            )
        return Split(time_split(dataset.times, _HELD_SHARE, groups), "the latest rows")
    if options.validation == "loo":
        return Split(groups, "leave-one-out")
    cells = len(truth) * len(dataset.labels)
    unasked = options.validation is None and options.folds is None
    if options.validation == "holdout" or (unasked and (folds == 1 or cells > _MOST_SCORES)):
        share = min(_HELD_SHARE, _MOST_SCORES / cells)
        return Split(holdout(truth, share, groups, options.seed), "a holdout")
    split = kfold(truth, options.folds or (folds if folds > 1 else 5), groups, options.seed)
    return Split(split, f"{split.max() + 1} folds")
