"""Some of a model's validation rows, without their texts: how it behaves on data like its own."""

from typing import NamedTuple

import numpy as np

from gallae.evaluation.labels import Labels
from gallae.files.archive import Archive, saved_array
from gallae.runtime.messages import Message

_MOST_VALUES, _MOST_ROWS = 200_000, 5_000


class HeldOutSample(NamedTuple):
    """Each row's calibrated probabilities, its true labels, and its share of familiar letters.

    That share is NaN where it isn't known. ``support`` is each label's weight among all the
    validation rows.
    """

    probabilities: np.ndarray
    truth: np.ndarray
    familiar: np.ndarray
    support: np.ndarray

    @classmethod
    def of(
        cls,
        labels: Labels,
        logits: np.ndarray,
        truth: np.ndarray,
        familiar: np.ndarray,
        weights: np.ndarray | None,
    ) -> "HeldOutSample":
        """A random part of each class, and all of a rare one. Light rows are kept less often."""
        random = np.random.default_rng(0)
        rows = random.permutation(len(truth))
        if weights is not None:
            weights = weights / weights.mean()
            rows = rows[random.random(len(rows)) < weights[rows]]
        if not labels.multilabel:
            order = np.argsort(truth[rows], kind="stable")
            classes = truth[rows][order]
            turns = np.arange(len(order)) - np.searchsorted(classes, classes)
            rows = rows[order][np.argsort(turns, kind="stable")]
        rows = np.sort(rows[: min(_MOST_ROWS, _MOST_VALUES // len(labels))])
        return cls(
            labels.probabilities(logits[rows]).astype(np.float16),
            truth[rows].astype(np.int16),
            familiar[rows].astype(np.float16),
            labels.counts(truth, weights).astype(np.float32),
        )

    def arrays(self) -> dict[str, np.ndarray]:
        return {f"sample/{name}": array for name, array in self._asdict().items()}

    @classmethod
    def restore(cls, archive: Archive, labels: Labels) -> "HeldOutSample | None":
        if "sample/truth" not in archive.arrays:
            return None
        probabilities = archive.array("sample/probabilities", np.float16, 2)
        truth = archive.array("sample/truth", np.int16, 1 + labels.multilabel)
        familiar = archive.arrays["sample/familiar"]
        # The check refuses NaN, which here stands for a share that isn't known.
        saved_array({"familiar": np.nan_to_num(familiar)}, "familiar", np.float16, [None])
        support = archive.array("sample/support", np.float32, 1)
        if not (
            probabilities.shape == (len(truth), len(labels)) == (len(familiar), len(support))
            and truth.shape == probabilities.shape[: truth.ndim]
            and ((probabilities >= 0) & (probabilities <= 1)).all()
            and ((truth >= 0) & (truth < (2 if labels.multilabel else len(labels)))).all()
            and ((support >= 0) & (support < np.inf)).all()
        ):
            raise ValueError(Message("its validation rows don't match its labels"))
        return cls(probabilities, truth, familiar, support)
