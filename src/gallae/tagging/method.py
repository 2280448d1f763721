"""What each tagging method provides, and what it learns from."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from gallae.runtime.errors import GallaeValueError
from gallae.tagging.batch import Batch
from gallae.tagging.stored import Stored

Arrays = dict[str, np.ndarray]
Settings = Mapping[str, Any]

_FOLDS = 10


@dataclass(frozen=True)
class Setting:
    """A number that the user may set. It is whole if its default is."""

    default: float
    low: float
    high: float
    # The trainer that reads it, for a method that has several.
    only_with: str | None = None

    def check(self, name: str, value: Any) -> float:
        whole = isinstance(self.default, int)
        number: Any = value if isinstance(value, Real) and type(value) is not bool else math.nan
        if not self.low <= number <= self.high or (whole and number % 1):
            raise GallaeValueError(
                f"{name} is {value!r}. Give a {'whole ' * whole}number "
                f"from {self.low:,} to {self.high:,}."
            )
        return int(number) if whole else float(number)


@dataclass(frozen=True)
class Choice:
    """A setting that is one of a few names. The first is the default."""

    names: tuple[str, ...]
    only_with = None

    @property
    def default(self) -> str:
        return self.names[0]

    def check(self, name: str, value: Any) -> str:
        if not isinstance(value, str) or value not in self.names:
            raise GallaeValueError(f"{name} is {value!r}. Choose {' or '.join(self.names)}.")
        return value


@dataclass(frozen=True)
class Lesson:
    """A training corpus. ``targets`` holds each token's index in ``tags``."""

    batch: Batch
    targets: np.ndarray
    tags: list[str]
    seed: int
    progress: Callable[[str], None]
    dev: tuple[Batch, np.ndarray] | None = None
    vectors: str | None = None

    def folds(self) -> Iterator[slice]:
        """Consecutive runs of whole sentences, as slices of the tokens.

        Neighbouring sentences share names and topics, so only an unbroken run looks to the rest
        of the corpus as new text does.
        """
        offsets = self.batch.offsets
        cuts = offsets[np.linspace(0, len(offsets) - 1, _FOLDS + 1).astype(int)]
        return (slice(start, end) for start, end in pairwise(cuts.tolist()) if end > start)

    def transition_counts(self, states: np.ndarray, size: int) -> np.ndarray:
        """How often each state follows each other. State ``size`` is the sentence's edge."""
        path = np.insert(states, self.batch.offsets, size)
        pairs = path[:-1].astype(np.int64) * (size + 1) + path[1:]
        return np.bincount(pairs, minlength=(size + 1) ** 2).reshape(size + 1, size + 1)


class Method(ABC):
    """The learnt part of a tagger. It deals in tag numbers."""

    SETTINGS: ClassVar[Mapping[str, Setting | Choice]]
    # Whether batches may be decoded on the thread pool.
    CONCURRENT: ClassVar[bool] = True

    @classmethod
    @abstractmethod
    def fit(cls, lesson: Lesson, settings: Settings) -> Self: ...

    @classmethod
    @abstractmethod
    def restore(cls, stored: Stored, tags: int, columns: int) -> Self:
        """Rebuild from what ``details`` and ``arrays`` gave, checking all of it."""

    @abstractmethod
    def decode(self, batch: Batch) -> np.ndarray:
        """The tag number of each token."""

    @abstractmethod
    def arrays(self) -> Arrays: ...

    def details(self) -> dict[str, Any]:
        """What is saved as JSON."""
        return {}

    def rules(self, tags: list[str]) -> list[str]:
        """The learnt rules in words, for a method that has any."""
        return []
