"""The space that is searched when the user gives none."""

from typing import Any

from gallae.features.ngrams import LETTER_UNITS
from gallae.training.learners import NAMES
from gallae.training.method_plan import FILTERS, setting_names
from gallae.training.recipe import Profile, default_range
from gallae.training.search.space import Dimension, Range, Settings, Space
from gallae.training.settings import check_names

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
    check_names(given, known, " or ".join(methods))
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
