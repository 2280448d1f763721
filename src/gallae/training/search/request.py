"""What a user asks of a search, beside the options of training."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gallae.features.checks import check_choice, check_number
from gallae.files.atomic import PathLike
from gallae.runtime.errors import GallaeValueError
from gallae.training.method_scores import METRICS
from gallae.training.search.strategies import MOST_TRIALS, SEARCHES


@dataclass(frozen=True)
class Request:
    """The flags of ``gallae tune``. ``journal`` is the file from which the search resumes."""

    search: str | None = None
    space: PathLike | Mapping[str, Any] | None = None
    trials: int | None = None
    seconds: float | None = None
    metric: str = "macro_f1"
    journal: PathLike | None = None

    def __post_init__(self) -> None:
        if self.search is not None:
            check_choice("search", self.search, SEARCHES)
        check_choice("metric", self.metric, METRICS)
        if self.seconds is not None:
            check_number("seconds", self.seconds, 0, above=True)
        if self.trials is not None and not (
            isinstance(self.trials, int | np.integer) and 1 <= self.trials <= MOST_TRIALS
        ):
            raise GallaeValueError(
                f"trials is {self.trials!r}. Give a whole number from 1 to {MOST_TRIALS:,}."
            )
