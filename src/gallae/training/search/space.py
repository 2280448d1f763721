"""A search space: the values to try for each setting, and the trials that can be drawn from it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from gallae.features.ngrams import LETTER_UNITS
from gallae.training.method_plan import FILTERS, setting_names

Settings = dict[str, Any]

# Each choice of these is a table of settings that go together.
BUNDLES = ("trial", "features")


@dataclass(frozen=True)
class Range:
    """The numbers from ``low`` to ``high``. A grid takes ``steps`` of them."""

    low: float
    high: float
    log: bool = False
    whole: bool = False
    steps: int = 4

    def at(self, share: float) -> float:
        if self.log:
            return self.tidy(self.low * (self.high / self.low) ** share)
        return self.tidy(self.low + (self.high - self.low) * share)

    def tidy(self, value: float) -> float:
        """Three digits are all that matter, and a person can type them into --set."""
        if self.whole:
            return round(value)
        return min(max(float(f"{value:.3g}"), self.low), self.high)


Dimension = list[Any] | Range


def values_of(dimension: Dimension) -> list[Any]:
    if not isinstance(dimension, Range):
        return dimension
    return list(dict.fromkeys(map(dimension.at, np.linspace(0, 1, dimension.steps).tolist())))


@dataclass(frozen=True)
class Space:
    """``own`` holds the dimensions of each method alone. ``fixed`` overrides all that is drawn."""

    methods: list[str]
    shared: dict[str, Dimension] = field(default_factory=dict)
    own: dict[str, dict[str, Dimension]] = field(default_factory=dict)
    fixed: Settings = field(default_factory=dict)

    @property
    def has_ranges(self) -> bool:
        dimensions = (d for method in self.methods for d in self.dimensions(method).values())
        return any(isinstance(dimension, Range) for dimension in dimensions)

    def dimensions(self, method: str) -> dict[str, Dimension]:
        names = {*BUNDLES, *setting_names(method)} - self.fixed.keys()
        return {n: d for n, d in (self.shared | self.own.get(method, {})).items() if n in names}

    def grid(self) -> Iterator[Settings]:
        """Every combination. Some may be the same, once what doesn't apply is left out."""
        for method in self.methods:
            dimensions = self.dimensions(method)
            for values in product(*map(values_of, dimensions.values())):
                yield self._settle(method, dict(zip(dimensions, values, strict=True)))

    def draw(self, choose: Callable[[str, Dimension], Any]) -> Settings:
        """One trial. ``choose`` gets a name that stands for one dimension only."""
        method = choose("method", self.methods)
        own = self.own.get(method, {})
        drawn = {
            name: choose(f"{method}.{name}" if name in own else name, dimension)
            for name, dimension in self.dimensions(method).items()
        }
        return self._settle(method, drawn)

    def each_value(self) -> Iterator[Settings]:
        """A few trials that between them hold every listed value and both ends of each range."""
        for method in self.methods:
            values = {name: values_of(d) for name, d in self.dimensions(method).items()}
            for turn in range(max(map(len, values.values()), default=1)):
                yield self._settle(method, {n: x[turn % len(x)] for n, x in values.items()})

    def _settle(self, method: str, drawn: Settings) -> Settings:
        settings = {"method": method} | {n: x for n, x in drawn.items() if n not in BUNDLES}
        for name in reversed(BUNDLES):
            settings |= drawn.get(name, {})
        settings |= self.fixed
        unused = set() if "analyzer" in self.fixed or _has_words(settings) else set(FILTERS)
        if settings.get("variant") == "bernoulli" and settings["method"] == "nb":
            unused.add("weighting")
        names = {"method", *setting_names(settings["method"])} - unused
        return {name: value for name, value in settings.items() if name in names}


def _has_words(settings: Mapping[str, Any]) -> bool:
    asked = settings.get("analyzer", "word")
    analyzers = asked if isinstance(asked, list | tuple) else [asked]
    return any(name not in (*LETTER_UNITS, "pair") for name in analyzers)
