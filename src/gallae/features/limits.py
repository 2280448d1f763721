"""Cutting a vocabulary by ``min_df``, ``max_df`` and ``max_features``."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

import numpy as np

from gallae.features.counting import Learnt, learn_vocabulary
from gallae.features.ngrams import Ngrams
from gallae.runtime.errors import GallaeValueError
from gallae.text.packing import Packed


@dataclass(frozen=True)
class Limits:
    """A whole ``min_df`` or ``max_df`` is a number of documents, and a float is a share."""

    min_df: float = 1
    max_df: float = 1.0
    max_features: int | None = None
    # 1 is one document and 1.0 is all of them, though the two compare equal.
    _counts: tuple[bool, bool] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_counts", (_is_count(self.min_df), _is_count(self.max_df)))
        for name in ("min_df", "max_df"):
            value = getattr(self, name)
            if not (_is_count(value) or _is_share(value)):
                raise GallaeValueError(
                    f"{name} is {value!r}. Give a whole number of documents, such as 2, or a "
                    "share of them from 0.0 to 1.0."
                )
        if self.max_features is not None and not _is_count(self.max_features):
            raise GallaeValueError(
                f"max_features is {self.max_features!r}. Give a whole number of 1 or more, or None."
            )

    @property
    def floor(self) -> int:
        """The least documents that a term needs, however many documents there are."""
        return min(int(self.min_df), 2**31 - 1) if _is_count(self.min_df) else 1

    def least(self, documents: int) -> int:
        return max(math.ceil(_documents(self.min_df, documents)), 1)

    def keep(
        self, frequencies: np.ndarray, documents: int, totals: Callable[[], np.ndarray]
    ) -> np.ndarray:
        """The terms within the limits. ``totals`` counts each term's uses, for max_features."""
        least, most = self.least(documents), _documents(self.max_df, documents)
        kept = np.flatnonzero((frequencies >= least) & (frequencies <= most))
        if self.max_features is None or len(kept) <= self.max_features:
            return kept
        return np.sort(kept[np.argsort(-totals()[kept], kind="stable")[: self.max_features]])

    def learn(self, ngrams: Ngrams, texts: Packed) -> Learnt:
        """The terms within the limits, in sorted order. It is an error if there are none."""
        learnt = learn_vocabulary(ngrams, texts, min(self.least(texts.rows), texts.rows + 1))

        def totals() -> np.ndarray:
            counts = learnt.count()
            return np.bincount(counts.indices, counts.data, learnt.vocabulary.size)

        kept = self.keep(learnt.document_frequencies, texts.rows, totals)
        if not len(kept):
            raise self._nothing_left(ngrams, texts, learnt.vocabulary.size)
        return learnt if len(kept) == learnt.vocabulary.size else learnt.select(kept)

    def _nothing_left(self, ngrams: Ngrams, texts: Packed, frequent: int) -> GallaeValueError:
        name, before = "max_df", frequent
        if not frequent:
            name, before = "min_df", learn_vocabulary(ngrams, texts).vocabulary.size
        if not before:
            return GallaeValueError(
                "The texts hold no terms: they are empty, shorter than ngram_range, or all "
                "filtered out by stop_words or pos. Check the texts and those settings."
            )
        return GallaeValueError(
            f"{name}={getattr(self, name)} leaves no terms in the {texts.rows:,} documents: "
            f"{before:,} before it and 0 after. {'Raise' if frequent else 'Lower'} {name}."
        )


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1


def _is_share(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, Integral) and 0 <= float(value) <= 1


def _documents(limit: Any, rows: int) -> float:
    # Without the rounding, 0.07 of 100 documents would be more than 7.
    return min(int(limit), 2**31 - 1) if _is_count(limit) else round(float(limit) * rows, 6)
