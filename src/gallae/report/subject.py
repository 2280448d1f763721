"""What a report is about: a model, and the rows that it answered."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from gallae.analysis.quotes import masked_quotes
from gallae.model.forecast import Forecast
from gallae.model.model import Model, classifier_of
from gallae.model.scoring import ScoredRows
from gallae.report.agreement import coders_in_words
from gallae.report.assistance import accuracies, assistance_in_words
from gallae.report.shell import shorten
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message

if TYPE_CHECKING:
    from gallae.training.run import TrainingRun

_LABEL_LENGTH = 60
# Curves and terms take kilobytes a class, so only so many classes get them.
_MOST_DETAILED = 200
_GOALS = [0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999]


@dataclass(eq=False)
class ReportSubject:
    model: Model
    run: "TrainingRun | None"
    validated: ScoredRows | None
    tested: ScoredRows | None
    trials: list[dict[str, Any]]
    examples: bool
    masked: bool = True
    for_workbench: bool = False

    @cached_property
    def rows(self) -> ScoredRows:
        """The test rows if there are any, and otherwise the held-out rows."""
        if self.tested is not None:
            return self.tested
        if self.validated is None:
            raise GallaeValueError(
                Message(
                    "A report needs scored rows, and this model has none. Label some rows first."
                )
            )
        return self.validated

    @property
    def held_out(self) -> bool:
        return self.tested is None

    @property
    def scores(self) -> dict[str, Any]:
        return self.rows.scores

    @cached_property
    def forecast(self) -> Forecast | None:
        """What is said of the blank rows, in place of the held-out scores, if anything is."""
        found = classifier_of(self.model).forecast
        return found if self.held_out and (found.blank or found.cautious) else None

    def automation(self, goal: float) -> dict[str, Any]:
        return (self.forecast or self.rows).automation(goal)

    @cached_property
    def info(self) -> dict[str, Any]:
        return self.model.info()

    @property
    def coders(self) -> list[str]:
        return coders_in_words(self.info["coders"]) if self.info["coders"] else []

    @property
    def assistance(self) -> dict[str, Any] | None:
        """What is said of a language model's help, if one was asked."""
        if not (summary := self.info["llm"]):
            return None
        return {"sentences": assistance_in_words(summary), "accuracies": accuracies(summary)}

    @cached_property
    def known(self) -> int:
        """Label numbers from this one on are true labels that the model lacks."""
        return len(self.model.labels)

    @cached_property
    def names(self) -> list[str]:
        """Each label as it is shown. A path has room for each of its levels."""
        most = _LABEL_LENGTH * max(len(self.rows.labels.levels), 1)
        return [shorten(str(label), most) for label in self.rows.labels]

    @cached_property
    def chosen(self) -> np.ndarray:
        """The answers, in the shape of ``rows.truth``."""
        return self.rows.labels.widen(self.rows.outcome.chosen)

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

    @cached_property
    def goals(self) -> list[dict[str, Any]]:
        """What ``--auto-accuracy`` gives at the model's own goal, and at stricter ones."""
        own = self.rows.options["auto_accuracy"]
        accuracy = self.scores["accuracy"]
        if self.forecast is not None:
            accuracy = self.forecast.estimate.accuracy if self.forecast.estimate else 0
        above = [goal for goal in _GOALS if goal > max(accuracy, own or 0)]
        return list(map(self.automation, [own] * bool(own) + above[:5] or _GOALS[-1:]))

    def quotes(self, texts: list[str], most: int) -> list[str]:
        """Users' texts as the page shows them, however the model itself was trained."""
        return [shorten(x, most) for x in (masked_quotes(texts, most) if self.masked else texts)]

    def position(self, row: int) -> int:
        """A scored row's number in its file, or else its place among the rows read, from 1."""
        place = int(self.rows.rows[row])
        return self.rows.file_rows[place] if self.rows.file_rows else place + 1
