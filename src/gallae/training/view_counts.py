"""Counting each of a recipe's views once, within its budget of terms."""

from typing import NamedTuple

import numpy as np

from gallae.classify.rows import Rows
from gallae.features.counting import Learnt, learn_vocabulary
from gallae.features.vocabulary import Vocabulary
from gallae.model.views import View
from gallae.runtime.errors import GallaeValueError
from gallae.training.dataset import Dataset
from gallae.training.learners import Progress
from gallae.training.recipe import Recipe


class Counted(NamedTuple):
    """One view's terms, and which of them each row has."""

    view: View
    vocabulary: Vocabulary
    rows: Rows
    min_df: int


def count_views(dataset: Dataset, recipe: Recipe, progress: Progress) -> list[Counted]:
    learnt = []
    for view, _ in recipe.ingredients:
        progress(f"Counting {view}")
        learnt.append(learn_vocabulary(view.ngrams, view.read(dataset.batch), recipe.tuning.min_df))
    counted = []
    for (view, _), most in zip(recipe.ingredients, _shares(learnt, recipe.most_terms), strict=True):
        terms, min_df = _commonest(learnt.pop(0), most, recipe.tuning.min_df)
        _, indices, indptr = terms.count(presence=True)
        vocabulary = terms.vocabulary
        counted.append(
            Counted(view, vocabulary, Rows.from_csr(None, indices, indptr, vocabulary.size), min_df)
        )
    if not any(each.rows.terms for each in counted):
        raise GallaeValueError(
            f"No term occurs in min_df={recipe.tuning.min_df} or more rows. Lower min_df."
        )
    return counted


def _shares(learnt: list[Learnt], total: int) -> list[int]:
    """Equal numbers of terms for each view, with what the small ones leave going to the rest."""
    sizes = [each.vocabulary.size for each in learnt]
    for place, size in enumerate(sorted(sizes)):
        if size > (share := total // (len(sizes) - place)):
            return [min(size, max(share, 1)) for size in sizes]
        total -= size
    return sizes


def _commonest(learnt: Learnt, most: int, min_df: int) -> tuple[Learnt, int]:
    """Raise min_df until the terms fit, and drop the one that every text has: its edge."""
    frequencies, vocabulary = learnt.document_frequencies, learnt.vocabulary
    if len(frequencies) > most:
        min_df = int(np.partition(frequencies, -most - 1)[-most - 1]) + 1
    kept = (frequencies >= min_df) & ~vocabulary.is_edge()
    return (learnt if kept.all() else learnt.select(np.flatnonzero(kept))), min_df
