"""What a report is about: a model, and the rows that it answered."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from gallae.model.model import Model
from gallae.model.scoring import ScoredRows
from gallae.report.shell import shorten

if TYPE_CHECKING:
    from gallae.training.run import TrainingRun

_LABEL_LENGTH = 60
# Curves and terms take kilobytes a class, so only so many classes get them.
_MOST_DETAILED = 200


def has_label(truth: np.ndarray, number: int) -> np.ndarray:
    return truth == number if truth.ndim == 1 else truth[:, number].astype(bool)


@dataclass(eq=False)
class ReportSubject:
    model: Model
    run: "TrainingRun | None"
    tested: ScoredRows | None
    trials: list[dict[str, Any]]
    examples: bool

    @cached_property
    def rows(self) -> ScoredRows:
        """The test rows if there are any, and otherwise the held-out rows."""
        if self.tested is not None:
            return self.tested
        if self.run is None:
            raise ValueError("A report needs scored rows. Pass run or tested.")
        return self.run.validated

    @property
    def held_out(self) -> bool:
        return self.tested is None

    @property
    def scores(self) -> dict[str, Any]:
        return self.rows.scores

    @cached_property
    def info(self) -> dict[str, Any]:
        return self.model.info()

    @cached_property
    def known(self) -> int:
        """Label numbers from this one on are true labels that the model lacks."""
        return len(self.model.labels)

    @cached_property
    def names(self) -> list[str]:
        """Each label as it is shown."""
        return [shorten(str(label), _LABEL_LENGTH) for label in self.rows.labels]

    @cached_property
    def chosen(self) -> np.ndarray:
        """The answers, in the shape of ``rows.truth``."""
        chosen = self.rows.outcome.chosen
        if chosen.ndim == 1:
            return chosen
        return np.pad(chosen.astype(bool), ((0, 0), (0, len(self.names) - self.known)))

    @cached_property
    def weakest(self) -> list[int]:
        """Label numbers by rising F1. A label without rows has no score, and comes last."""
        classes = self.scores["classes"]
        return sorted(
            range(len(classes)),
            key=lambda n: (not classes[n]["support"], classes[n]["f1"], -classes[n]["support"]),
        )

    @cached_property
    def detailed(self) -> list[int]:
        """The labels that get curves and terms."""
        return [number for number in self.weakest if number < self.known][:_MOST_DETAILED]

    def position(self, row: int) -> int:
        """A scored row's number in its file, or else its place among the rows read, from 1."""
        place = int(self.rows.rows[row])
        return self.rows.file_rows[place] if self.rows.file_rows else place + 1
