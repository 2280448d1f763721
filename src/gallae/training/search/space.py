"""A search space: the values to try for each setting, and the trials that can be drawn from it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from gallae.features.ngrams import LETTER_UNITS
from gallae.training.learners.base import NAMES
from gallae.training.learners.method_plan import FILTERS, setting_names
from gallae.training.options import check_names
from gallae.training.recipe import Profile, default_range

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


_OWN: dict[str, dict[str, Dimension]] = {
    "svm": {
        "weighting": ["ltc", "bnc"],
        "C": Range(0.1, 3.0, log=True),
        "class_weight": [None, "balanced"],
    },
    "nbsvm": {"C": Range(0.1, 3.0, log=True), "alpha": [0.03, 0.3]},
    "nb": {
        "weighting": ["ltc", "bnn"],
        "variant": ["complement", "multinomial"],
        "alpha": Range(0.03, 1.0, log=True),
    },
    "logistic": {
        "weighting": ["ltc", "bnc"],
        "C": Range(1.0, 100.0, log=True),
        "class_weight": [None, "balanced"],
    },
    "knn": {
        "weighting": ["ltc", "btc"],
        "k": Range(1, 64, log=True, whole=True, steps=7),
        "vote": ["majority", "weighted"],
    },
}
# Logistic regression and kNN take far longer and seldom win, so they are tried only when asked for.
_USUAL = ("svm", "nbsvm", "nb")


def default_space(profile: Profile, fixed: Settings, grid: bool) -> Space:
    """``fixed`` holds what --method and --set give."""
    given = dict.fromkeys(fixed.keys() - {"method"})
    able = [name for name in NAMES if given.keys() <= set(setting_names(name))]
    if "method" in fixed:
        methods = [fixed["method"]]
    else:
        methods = [name for name in _USUAL if name in able] or able or list(NAMES)
    known = dict.fromkeys(name for method in methods for name in setting_names(method))
    check_names(given, known, "/".join(methods))
    own = _OWN
    if grid and len(methods) > 1:
        # Every combination would be hundreds of trials, so a list keeps only its first value.
        own = {
            method: {name: d[:1] if isinstance(d, list) else d for name, d in dimensions.items()}
            for method, dimensions in _OWN.items()
        }
    return Space(methods, {"features": _features(profile, fixed)}, own, fixed)


def _features(profile: Profile, fixed: Settings) -> list[Settings]:
    analyzers: list[Any] = [["word", "char"], "char", "word"]
    if "analyzer" in fixed:
        analyzers = [fixed["analyzer"]]
    elif any(fixed.get(name) is not None for name in FILTERS):
        analyzers = ["morpheme" if profile.korean and not fixed.get("tokenizer") else "word"]
    elif profile.long and profile.wide <= 0.1:
        analyzers = ["word"]
    elif profile.korean and not profile.long:
        analyzers.append("jamo")
    choices: list[Settings] = []
    for analyzer in analyzers:
        if not isinstance(analyzer, str):
            choices.append({"analyzer": analyzer})
            continue
        shortest, longest = default_range(analyzer, profile)
        ends = [longest, longest - (2 if analyzer == "jamo" else 1)]
        if analyzer not in LETTER_UNITS and len(analyzers) > 1:
            del ends[1:]
        choices += [{"analyzer": analyzer, "ngram_range": (shortest, end)} for end in ends]
    return choices
