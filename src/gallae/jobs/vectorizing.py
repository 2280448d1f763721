"""Vectorizing: from texts to a weighted document-term matrix."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gallae.features.checks import State, check_flag
from gallae.features.counting import TermLimits
from gallae.features.vocabulary import Counts, Vocabulary
from gallae.features.weighting import Scheme, Weighting
from gallae.files.formats.matrices import terms_path, write_matrix
from gallae.jobs.job import Job
from gallae.jobs.outputs import check_outputs
from gallae.model.batch import TextBatch, check_lengths
from gallae.model.views import Tokenizer, View, make_view
from gallae.model.working import weighting_steps
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, joined
from gallae.sheets.columns import LabelNeed
from gallae.text.user_words import check_user_words, read_user_words


@dataclass(eq=False)
class TermSpace:
    """The terms and their statistics, with the settings under which they were learnt."""

    view: View
    user_words: tuple[Any, ...]
    vocabulary: Vocabulary
    weighting: Weighting
    binary: bool
    dtype: np.dtype

    @cached_property
    def columns(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.vocabulary.terms())}

    def count(self, texts: list[str]) -> Counts:
        check_lengths(texts)
        return self.vocabulary.count(self.view.read(TextBatch(texts, self.user_words)))

    def weigh(self, counts: Counts, texts: list[str], queries: bool) -> sparse.csr_matrix:
        """The weights may take the place of the ``counts``."""
        counts = counts._replace(data=counts.data.astype(self.dtype, copy=False))
        matrix = counts.matrix(self.vocabulary.size, self.binary)
        if self.weighting.scheme.letters(queries) == "nnn":
            return matrix
        lengths = list(map(len, texts)) if self.weighting.scheme.needs_lengths else None
        self.weighting.apply(matrix, queries=queries, lengths=lengths, in_place=True)
        if not self.weighting.idf(queries).all():
            matrix.eliminate_zeros()
        return matrix

    def to_state(self) -> State:
        """For a pickle, which unlike a model file may hold the user's tokenizer function."""
        (terms, arrays), (weighting, statistics) = (
            self.vocabulary.to_data(),
            self.weighting.to_state(),
        )
        settings = {
            "view": replace(self.view, tokens=None).to_json(),
            "tokens": self.view.tokens,
            "user_words": list(map(tuple, self.user_words)),
            "weighting": weighting,
            "binary": self.binary,
            "dtype": self.dtype.name,
        }
        return terms | settings, arrays | statistics

    @classmethod
    def from_state(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> "TermSpace":
        view = replace(View.from_json(settings["view"]), tokens=settings["tokens"])
        return cls(
            view,
            check_user_words(settings["user_words"]),
            Vocabulary.from_data(view.ngrams, settings, arrays),
            Weighting.from_state(settings["weighting"], arrays),
            settings["binary"],
            np.dtype(settings["dtype"]),
        )


@dataclass(frozen=True)
class VectorSettings:
    """The parameters of ``gallae.Vectorizer``, which describes them."""

    analyzer: str | Tokenizer = "word"
    ngram_range: tuple[int, int] = (1, 2)
    weighting: str | None = "ltc"
    min_df: float = 1
    max_df: float = 1.0
    max_features: int | None = None
    binary: bool = False
    stop_words: str | Iterable[str] | None = None
    pos: str | Iterable[str] | None = None
    lowercase: bool = True
    tokenizer: Tokenizer | None = None
    user_words: Any = None
    log_base: float = 10.0
    slope: float = 0.25
    length_power: float = 0.5
    k1: float = 1.2
    b: float = 0.75
    dtype: Any = "float64"

    @classmethod
    def names(cls) -> list[str]:
        return sorted(each.name for each in fields(cls))

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "VectorSettings":
        known = cls.names()
        for name in (name for name in settings if name not in known):
            refusal = Message(
                "There is no setting {name!r}. The settings are {known}.",
                name=name,
                known=", ".join(known),
            )
            hints = [
                Message("Did you mean {name}?", name=x) for x in get_close_matches(name, known, 1)
            ]
            raise GallaeValueError(joined([refusal, *hints]))
        return cls(**settings)

    def learn(self, texts: list[str]) -> tuple[TermSpace, Counts]:
        """The terms of the texts, and their counts in each."""
        for name in ("binary", "lowercase"):
            check_flag(name, getattr(self, name))
        if self.dtype not in ("float32", "float64", np.float32, np.float64, float):
            raise GallaeValueError(
                Message("dtype is {value!r}. Choose float32 or float64.", value=self.dtype)
            )
        name = "nnn" if self.weighting is None else self.weighting
        scheme = Scheme(name, self.log_base, self.slope, self.length_power, self.k1, self.b)
        limits = TermLimits(self.min_df, self.max_df, self.max_features)
        view, words, dtype = self._view(), self._user_words(), np.dtype(self.dtype)
        if not texts:
            raise GallaeValueError(
                Message("There are no texts to learn terms from. Give at least one.")
            )
        check_lengths(texts)
        learnt = limits.learn(view.ngrams, view.read(TextBatch(texts, words)))
        counts = learnt.count(dtype=dtype)
        total = learnt.entries if self.binary else float(counts.data.sum(dtype=np.float64))
        means = learnt.entries / len(texts), total / len(texts)
        weighting = Weighting(scheme, learnt.document_frequencies, len(texts), *means)
        return TermSpace(
            view, words, learnt.vocabulary, weighting, bool(self.binary), dtype
        ), counts

    def _view(self) -> View:
        filters: dict[str, Any] = {"stop_words": self.stop_words, "pos": self.pos}
        if not callable(self.analyzer):
            filters |= {"tokenizer": self.tokenizer, "lowercase": self.lowercase}
            return make_view(self.analyzer, self.ngram_range, **filters)
        if self.tokenizer is not None or self.pos is not None:
            raise GallaeValueError(
                Message(
                    "analyzer is a function, which gives the terms itself. Leave out tokenizer "
                    "and pos."
                )
            )
        return make_view("word", (1, 1), tokenizer=self.analyzer, lowercase=False, **filters)

    def _user_words(self) -> tuple[Any, ...]:
        if isinstance(self.user_words, str | os.PathLike):
            return tuple(read_user_words(self.user_words))
        return check_user_words(() if self.user_words is None else self.user_words)


class Vectorized(NamedTuple):
    """``places`` has the columns that name the matrix's rows."""

    space: TermSpace
    matrix: sparse.csr_matrix
    texts: list[str]
    places: dict[str, list[Any]]

    def steps(self, row: int) -> list[dict[str, Any]]:
        """For each term of one document: its count, df and idf, and the weight that they give."""
        space, weights = self.space, self.matrix[row].toarray()[0]
        counts = space.count([self.texts[row]])
        return weighting_steps(space.vocabulary, space.weighting, counts, weights, queries=False)


def run_vectorizing(job: Job, settings: Mapping[str, Any], transpose: bool = False) -> Vectorized:
    """Vectorize a table's texts. The job's ``output`` gets the matrix."""
    checked, output = VectorSettings.of(settings), job.output and os.fspath(job.output)
    if output and (beside := terms_path(output)):
        check_outputs(job, others=[output, beside])
    elif output:
        check_outputs(job, table=(output, ["term" if transpose else "row"]))
    with job.running():
        sheet = job.read(LabelNeed.NONE)
        space, counts = checked.learn(sheet.texts)
        matrix = space.weigh(counts, sheet.texts, queries=False)
    places = sheet.place_columns()
    if output:
        write_matrix(output, matrix, list(space.columns), places, transpose=transpose, raw=job.raw)
    return Vectorized(space, matrix, sheet.texts, places)
