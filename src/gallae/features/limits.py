"""Cutting a vocabulary by ``min_df``, ``max_df`` and ``max_features``."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from gallae.errors import GallaeValueError
from gallae.features.counting import Learnt, learn_vocabulary
from gallae.features.ngrams import Ngrams
from gallae.text.packing import Packed


@dataclass(frozen=True)
class Limits:
    """A whole ``min_df`` or ``max_df`` is a number of documents, and a float is a share."""

    min_df: float = 1
    max_df: float = 1.0
    max_features: int | None = None

    def __post_init__(self) -> None:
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

    def learn(self, ngrams: Ngrams, texts: Packed) -> Learnt:
        """The terms within the limits, in sorted order. It is an error if there are none."""
        least = max(math.ceil(_documents(self.min_df, texts.rows)), 1)
        most = _documents(self.max_df, texts.rows)
        learnt = learn_vocabulary(ngrams, texts, min(least, texts.rows + 1))
        kept = np.flatnonzero(learnt.document_frequencies <= most)
        if not len(kept):
            raise self._nothing_left(ngrams, texts, learnt.vocabulary.size)
        if self.max_features is not None and len(kept) > self.max_features:
            counts = learnt.count()
            totals = np.bincount(counts.indices, counts.data, learnt.vocabulary.size)[kept]
            kept = np.sort(kept[np.argsort(-totals, kind="stable")[: self.max_features]])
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
    return int(limit) if _is_count(limit) else round(float(limit) * rows, 6)
