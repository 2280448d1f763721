"""From texts to a weighted document-term matrix, as a scikit-learn transformer."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from gallae.estimators.validation import check_fitted
from gallae.features.counting import TermLimits
from gallae.features.vocabulary import Counts, Vocabulary
from gallae.features.weighting import Scheme, Weighting
from gallae.model.batch import TextBatch, check_lengths
from gallae.model.views import Tokenizer, View, make_view
from gallae.runtime.errors import GallaeValueError
from gallae.text.packing import as_texts
from gallae.text.user_words import check_user_words, read_user_words


@dataclass(eq=False)
class _Space:
    """What fitting learnt, with the settings that were then in force."""

    view: View
    user_words: tuple[Any, ...]
    vocabulary: Vocabulary
    weighting: Weighting
    binary: bool
    dtype: np.dtype

    @cached_property
    def columns(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.vocabulary.terms())}

    def weigh(self, counts: Counts, texts: list[str], queries: bool) -> sparse.csr_matrix:
        counts = counts._replace(data=counts.data.astype(self.dtype, copy=False))
        matrix = counts.matrix(self.vocabulary.size, self.binary)
        if self.weighting.scheme.letters(queries) == "nnn":
            return matrix
        lengths = list(map(len, texts)) if self.weighting.scheme.needs_lengths else None
        self.weighting.apply(matrix, queries=queries, lengths=lengths, in_place=True)
        if not self.weighting.idf(queries).all():
            matrix.eliminate_zeros()
        return matrix


class Vectorizer(
    TransformerMixin,
    BaseEstimator,
    auto_wrap_output_keys=None,  # type: ignore[call-arg]
):
    """Turn texts into a sparse matrix with a row for each text and a column for each term.

    ``analyzer`` is word, char, char_wb, jamo, morpheme, lemma or stem, or a function that gives a
    text's terms. ``tokenizer`` is a function that gives its words, of which n-grams are then made.
    ``weighting`` and its constants are those of ``TermWeighting``, and None leaves plain counts.
    A whole ``min_df`` or ``max_df`` is a number of documents, and a float is a share of them.
    ``pos`` lists the universal parts of speech to keep, and ``user_words`` is a Korean dictionary.
    """

    def __init__(
        self,
        analyzer: str | Tokenizer = "word",
        ngram_range: tuple[int, int] = (1, 2),
        weighting: str | None = "ltc",
        min_df: float = 1,
        *,
        max_df: float = 1.0,
        max_features: int | None = None,
        binary: bool = False,
        stop_words: str | Iterable[str] | None = None,
        pos: str | Iterable[str] | None = None,
        lowercase: bool = True,
        tokenizer: Tokenizer | None = None,
        user_words: Any = None,
        log_base: float = 10.0,
        slope: float = 0.25,
        length_power: float = 0.5,
        k1: float = 1.2,
        b: float = 0.75,
        dtype: Any = "float64",
    ) -> None:
        self.analyzer = analyzer
        self.ngram_range = ngram_range
        self.weighting = weighting
        self.min_df = min_df
        self.max_df = max_df
        self.max_features = max_features
        self.binary = binary
        self.stop_words = stop_words
        self.pos = pos
        self.lowercase = lowercase
        self.tokenizer = tokenizer
        self.user_words = user_words
        self.log_base = log_base
        self.slope = slope
        self.length_power = length_power
        self.k1 = k1
        self.b = b
        self.dtype = dtype

    def fit(self, X: Iterable[str], y: Any = None) -> Self:
        """Learn the terms and their document frequencies. ``y`` plays no part."""
        self._learn(as_texts(X))
        return self

    def fit_transform(self, X: Iterable[str], y: Any = None) -> sparse.csr_matrix:
        """``fit`` and ``transform``, reading the texts once."""
        texts = as_texts(X)
        counts = self._learn(texts)
        return self.model_.weigh(counts, texts, queries=False)

    def transform(self, X: Iterable[str]) -> sparse.csr_matrix:
        """Count and weigh documents. Terms that fitting didn't keep are passed over."""
        return self._transform(X, queries=False)

    def transform_queries(self, X: Iterable[str]) -> sparse.csr_matrix:
        """Weigh queries: by the letters after the dot, if any, and as plain counts under BM25."""
        return self._transform(X, queries=True)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Each column's term."""
        check_fitted(self)
        return np.array(self.model_.vocabulary.terms(), dtype=object)

    @property
    def vocabulary_(self) -> dict[str, int]:
        """Each term's column."""
        check_fitted(self)
        return self.model_.columns

    @property
    def idf_(self) -> np.ndarray:
        """Each term's document-frequency factor."""
        check_fitted(self)
        return self.model_.weighting.idf()

    def _learn(self, texts: list[str]) -> Counts:
        for name in ("binary", "lowercase"):
            if getattr(self, name) not in (True, False):
                raise GallaeValueError(f"{name} is {getattr(self, name)!r}. Give True or False.")
        if self.dtype not in ("float32", "float64", np.float32, np.float64, float):
            raise GallaeValueError(f"dtype is {self.dtype!r}. Choose float32 or float64.")
        name = "nnn" if self.weighting is None else self.weighting
        scheme = Scheme(name, self.log_base, self.slope, self.length_power, self.k1, self.b)
        limits = TermLimits(self.min_df, self.max_df, self.max_features)
        view, words, dtype = self._view(), self._user_words(), np.dtype(self.dtype)
        if not texts:
            raise GallaeValueError("There are no texts to learn terms from. Give at least one.")
        check_lengths(texts)
        learnt = limits.learn(view.ngrams, view.read(TextBatch(texts, words)))
        counts = learnt.count(dtype=dtype)
        total = learnt.entries if self.binary else float(counts.data.sum(dtype=np.float64))
        means = learnt.entries / len(texts), total / len(texts)
        weighting = Weighting(scheme, learnt.document_frequencies, len(texts), *means)
        self.model_ = _Space(view, words, learnt.vocabulary, weighting, bool(self.binary), dtype)
        return counts

    def _view(self) -> View:
        filters: dict[str, Any] = {"stop_words": self.stop_words, "pos": self.pos}
        if not callable(self.analyzer):
            filters |= {"tokenizer": self.tokenizer, "lowercase": self.lowercase}
            return make_view(self.analyzer, self.ngram_range, **filters)
        if self.tokenizer is not None or self.pos is not None:
            raise GallaeValueError(
                "analyzer is a function, which gives the terms itself. Leave out tokenizer and pos."
            )
        return make_view("word", (1, 1), tokenizer=self.analyzer, lowercase=False, **filters)

    def _user_words(self) -> tuple[Any, ...]:
        if isinstance(self.user_words, str | os.PathLike):
            return tuple(read_user_words(self.user_words))
        return check_user_words(() if self.user_words is None else self.user_words)

    def _transform(self, X: Iterable[str], queries: bool) -> sparse.csr_matrix:
        check_fitted(self)
        space, texts = self.model_, as_texts(X)
        check_lengths(texts)
        counts = space.vocabulary.count(space.view.read(TextBatch(texts, space.user_words)))
        return space.weigh(counts, texts, queries)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        return tags
