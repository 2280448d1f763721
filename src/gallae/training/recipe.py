"""The default recipe's choices, made from the data's script, length and size alone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gallae.classify.network import NetworkSettings
from gallae.classify.one_vs_rest import LinearSettings
from gallae.features.checks import check_flag, check_number
from gallae.features.counting import TermLimits
from gallae.features.ngrams import LETTER_UNITS, Ngrams
from gallae.features.symbols import FIRST_WIDE
from gallae.model.views import View, make_view
from gallae.text.packing import Packed
from gallae.training.options import Options, check_names

SETTINGS = (
    "analyzer",
    "ngram_range",
    "pos",
    "stop_words",
    "lowercase",
    "min_df",
    "max_features",
    "C",
    "word_vectors",
)
# Texts with more characters than this, on average, are long documents.
_LONG = 300
# The bytes that a model's terms may take in memory, which keeps its file small and quick to open.
_TABLE_BYTES = 24_000_000
# No model has more terms than this, which bounds the memory of training it.
_MOST_TERMS = 3_000_000
_PAIRS = Ngrams("pair", 1, 2, punctuation=True)
# More labels than this are many.
_MANY = 20
_MANY_ROWS = 5_000
# Below this much work, every learner and fold together take about a second.
_SMALL = 5e6
# Above this, a learner that seldom adds much is not worth its time.
_LARGE = 2e8


class Profile(NamedTuple):
    """``hangul`` and ``wide`` are shares of the letters; Chinese and Japanese are wide too."""

    rows: int
    labels: int
    length: float
    hangul: float
    wide: float

    @classmethod
    def of(cls, texts: Packed, labels: int) -> "Profile":
        sample = texts.values[:: len(texts.values) // 200_000 + 1]
        letters = sample[(sample >= ord("a")) & ((sample <= ord("z")) | (sample >= 0xC0))]
        hangul = ((letters >= 0xAC00) & (letters <= 0xD7A3)) | (letters >> 7 == 0x3100 >> 7)
        size = max(len(letters), 1)
        wide = np.count_nonzero(letters >= FIRST_WIDE)
        return cls(
            texts.rows,
            labels,
            len(texts.values) / max(texts.rows, 1),
            hangul.sum() / size,
            wide / size,
        )

    @property
    def korean(self) -> bool:
        return self.hangul > 0.1

    @property
    def long(self) -> bool:
        return self.length > _LONG

    @property
    def min_df(self) -> int:
        """A term of one row helps a small set, and only swells a large one's model."""
        return 2 if self.rows > 1000 else 1

    @property
    def work(self) -> float:
        """The characters that one linear learner reads in a pass, for all of its classes."""
        return (1 if self.labels == 2 else self.labels) * self.rows * self.length


class ViewLearners(NamedTuple):
    view: View
    learners: tuple[str, ...]


@dataclass(frozen=True)
class Recipe:
    """``folds`` is 1 for a holdout. ``most_terms`` is for all the views of ``parts`` together.

    Those views record whether a text has a term, and the one that is ``counted`` how often.
    """

    parts: list[ViewLearners]
    tuning: LinearSettings
    folds: int
    most_terms: int
    network: NetworkSettings | None = None
    word_vectors: bool = False
    counted: View | None = None

    @property
    def views(self) -> list[View]:
        return [part.view for part in self.parts]


def choose_recipe(profile: Profile, options: Options) -> Recipe:
    settings = options.settings
    check_names(settings, SETTINGS, "auto")
    # Whoever names the terms means the model to use those and no others.
    own_terms = bool(settings.keys() & {"analyzer", "ngram_range", "pos", "stop_words"})
    views = _asked_views(profile, options) if own_terms else _views(profile, options.effort)
    word_vectors = settings.get("word_vectors", options.effort != "fast" and not own_terms)
    check_flag("word_vectors", word_vectors)
    if not settings.get("lowercase", True):
        views = [replace(view, lowercase=False) for view in views]
    check_number("C", settings.get("C", 1), 1e-6, 1e9)
    limits = TermLimits(settings.get("min_df", profile.min_df), 1.0, settings.get("max_features"))
    # More rows to a class bring more noise that a margin should not bend for.
    C = float(np.clip(np.sqrt(500 * profile.labels / profile.rows), 0.5, 2))
    min_df = limits.least(profile.rows)
    # With many rows, a looser solution validates as well and takes a third less time.
    tolerance = 0.2 if profile.rows > _MANY_ROWS and options.effort == "normal" else 0.1
    tuning = LinearSettings(settings.get("C", C), min_df, tolerance=tolerance, seed=options.seed)
    shape = _network(profile, options)
    width = profile.labels + 14 + (shape.width if shape else 0)
    most = max(_TABLE_BYTES // width, 60_000)
    if options.effort == "best":
        most = min(int(np.clip(20 * profile.rows, 5 * most, 10 * most)), _MOST_TERMS)
    counted = None
    chosen = own_terms or limits.max_features or options.effort == "fast"
    if profile.long and profile.wide > 0.1 and not chosen:
        # A long text holds most of the common syllables, so only their counts tell it from another.
        counted = View(Ngrams("char", 1, 2), lowercase=views[0].lowercase)
    return Recipe(
        [
            ViewLearners(view, _learners(view, profile, options.effort, bool(shape)))
            for view in views
        ],
        tuning,
        _folds(profile, options.effort),
        limits.max_features or most,
        shape,
        word_vectors,
        counted,
    )


def _network(profile: Profile, options: Options) -> NetworkSettings | None:
    """A hidden layer pays on short texts of several classes, and adds little elsewhere."""
    best = options.effort == "best"
    if not best and (options.effort == "fast" or profile.long or profile.labels == 2):
        return None
    width = 128 if profile.labels > _MANY else 32
    # Few rows need more passes to make enough steps.
    passes = int(np.clip(60_000 // profile.rows, 8, 20))
    if best:
        # Every term has a weight for each unit. With two classes and many rows, and so millions
        # of terms, 16 units validate as well as 64.
        width = 16 if profile.labels == 2 and profile.rows > 50_000 else 2 * width
        return NetworkSettings(width, 3 * passes, gap=12, seed=options.seed)
    # Very many rows make enough steps in fewer.
    passes = min(passes, max(250_000 // profile.rows, 6))
    return NetworkSettings(width, passes, seed=options.seed)


def _learners(view: View, profile: Profile, effort: str, network: bool) -> tuple[str, ...]:
    # A network that has many rows to learn from leaves the weakest linear learner nothing to add.
    outdone = network and profile.rows > _MANY_ROWS and effort != "best"
    if effort != "fast" and profile.work < _SMALL:
        return ("nbsvm", "nb") if outdone else ("nbsvm", "nb", "svm")
    main = view.ngrams.unit == "char" and not view.crop
    if network and profile.labels > _MANY and not profile.long:
        # A linear learner's time grows with the classes, and the network's hardly does.
        if not (main or view.tokens):
            return ()
        return ("nbsvm",) if outdone else ("nbsvm", "nb")
    plain = effort == "best" or (effort == "normal" and main and profile.work < _LARGE)
    plain = plain and profile.labels > 2 and not outdone
    return ("nbsvm", "nb", "svm") if plain else ("nbsvm", "nb")


def _folds(profile: Profile, effort: str) -> int:
    """Eight fits run as fast as one, so 7 folds and the final fit, or 3 and it, waste no lane."""
    if profile.work < _SMALL or (profile.labels == 2 and effort == "normal"):
        return 7
    return 3 if profile.work < (4 * _SMALL if effort == "fast" else 5 * _LARGE) else 1


def _letters(unit: str, shortest: int, longest: int, crop: int = 0) -> View:
    return View(Ngrams(unit, shortest, longest, edges=True), crop=crop)


def _views(profile: Profile, effort: str) -> list[View]:
    wide, mixed = profile.wide > 0.1, 0.1 < profile.wide < 0.5
    views = [View(Ngrams("word", 1, 2, edges=True, punctuation=True))]
    if profile.long:
        views.append(_letters("char", 2, 3) if wide else _letters("char", 4, 4))
        # A document's opening, often its title, says more than any other stretch.
        views.append(_letters("char", 1, 4, 100) if wide else _letters("char", 2, 5, 200))
        if effort == "fast":
            del views[2 if wide else 1]
    else:
        views.append(_letters("char", 1 if wide else 2, 4 if wide and not mixed else 5))
        if effort != "fast":
            views.append(View(_PAIRS))
            if profile.korean:
                # Korean marks a question, a request or a verdict at a sentence's end.
                views += [_letters("jamo", 2, 7), _letters("char", 1, 4, -10)]
    if effort == "best":
        if profile.korean:
            views.append(View(Ngrams("token", 1, 3 - profile.long, edges=True), "morpheme"))
            if not profile.long:
                views.append(View(Ngrams("skip", 1, 2), "morpheme"))
        if profile.long:
            views.append(View(_PAIRS, crop=500))
    return views


def default_range(analyzer: str, profile: Profile) -> tuple[int, int]:
    """The n-gram lengths that suit an analyzer on this data."""
    if analyzer == "jamo":
        return (2, 5) if profile.long else (2, 7)
    if analyzer in LETTER_UNITS:
        shortest, longest = (1, 4) if profile.wide > 0.1 else (2, 5)
        return shortest, longest - profile.long
    return 1, 2


def asked_analyzers(settings: Mapping[str, Any], usual: list[str]) -> list[tuple[str, bool]]:
    """Each analyzer, and whether the filters are for it: they are for those that have words."""
    asked = settings.get("analyzer", usual)
    analyzers = list(asked) if isinstance(asked, list | tuple) and asked else [asked]
    filtered = [name for name in analyzers if name not in (*LETTER_UNITS, "pair")] or analyzers
    return [(name, name in filtered) for name in analyzers]


def _asked_views(profile: Profile, options: Options) -> list[View]:
    """The views that the settings name. A filter without an analyzer means words or morphemes."""
    settings = options.settings
    filters: dict[str, Any] = {name: settings.get(name) for name in ("pos", "stop_words")}
    usual = (
        ["morpheme" if profile.korean else "word"] if any(filters.values()) else ["word", "char"]
    )
    views = [
        make_view(
            name,
            settings.get("ngram_range", default_range(name, profile)),
            lowercase=settings.get("lowercase", True),
            edges=name != "pair",
            punctuation=True,
            **(filters if filtered else {}),
        )
        for name, filtered in asked_analyzers(settings, usual)
    ]
    return list(dict.fromkeys(views))
