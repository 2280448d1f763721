"""The default recipe: count each view once, fit its learners in every fold, and fold them up."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from gallae.classify.panel import Panel
from gallae.classify.quantized import quantize
from gallae.classify.rows import Rows
from gallae.errors import GallaeValueError
from gallae.features.counting import Learnt, learn_vocabulary
from gallae.features.ngrams import WORD_UNITS
from gallae.features.trie import ROOT
from gallae.features.vocabulary import Vocabulary
from gallae.model.scorers import Scorer
from gallae.model.table import TableScorer
from gallae.model.views import View
from gallae.runtime.threads import parallel_map
from gallae.training.dataset import Dataset
from gallae.training.folds import Split
from gallae.training.learners import Learners, Progress
from gallae.training.recipe import Recipe

# Weights are rounded to no finer a step than this, in logits.
_FINEST = 0.004
_NAMES = {"nbsvm": "NB-SVM", "nb": "naive Bayes", "svm": "SVM"}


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
    edge = 0 if vocabulary.ngrams.unit in WORD_UNITS else ord(" ")
    blank = (vocabulary.parents == ROOT) & (vocabulary.last_symbols == edge)
    kept = (frequencies >= min_df) & ~blank[: vocabulary.size]
    return (learnt if kept.all() else learnt.select(np.flatnonzero(kept))), min_df


def fit_ngram_learners(
    dataset: Dataset, counted: list[Counted], recipe: Recipe, split: Split, progress: Progress
) -> Learners:
    labels, held = len(dataset.labels), split.held
    # Two classes are one problem, whose score counts half for one and half against the other.
    binary = labels == 2 and not dataset.multilabel
    members = dataset.truth if dataset.multilabel else dataset.truth[:, None] == np.arange(labels)
    members = members[:, 1:] if binary else members
    trains = split.folds[:, None] != np.arange(split.size + 1)
    complement = not (binary or dataset.multilabel)
    panels = [Panel(each.rows, trains, members, complement, recipe.tuning) for each in counted]
    parallel_map(Panel.prepare, panels)
    learners = [(v, name) for v, each in enumerate(recipe.ingredients) for name in each.learners]
    problems, held_folds = members.shape[1], split.folds[held]
    scores = np.empty((problems, len(learners), len(held)), np.float32)
    weights = [np.empty((problems, counted[v].rows.terms), np.float32) for v, _ in learners]
    biases = np.empty((len(learners), problems))
    places = [np.flatnonzero(held_folds == fold) for fold in range(split.size)]
    tasks = [(number, b) for number in range(len(learners)) for b in range(len(panels[0].blocks))]
    tasks.sort(key=lambda task: -len(counted[learners[task[0]][0]].rows.indices))
    finished: list[tuple[int, int]] = []

    def fit(task: tuple[int, int]) -> None:
        number, block = task
        view, name = learners[number]
        table, bias, all_scores = panels[view].fit(block, name)
        for lane, (problem, fold) in enumerate(zip(*panels[view].blocks[block], strict=True)):
            if fold == split.size:
                weights[number][problem], biases[number, problem] = table[:, lane], bias[lane]
            else:
                scores[problem, number, places[fold]] = all_scores[held[places[fold]], lane]
        finished.append(task)
        progress(
            f"Fitting {len(learners)} learners on {split.name}: {len(finished) / len(tasks):.0%}"
        )

    parallel_map(fit, tasks)
    views = [(each.view, each.vocabulary) for each in counted]

    def build(blend: np.ndarray) -> tuple[list[Scorer], np.ndarray]:
        blend = (blend[:, :1] if binary else blend).astype(np.float32)

        def fold_up(view: int) -> Scorer:
            own = [number for number, (owner, _) in enumerate(learners) if owner == view]
            total = reduce(np.add, (weights[number] * blend[number, :, None] for number in own))
            return table_scorer(
                *views[view], _both(total) if binary else total, not dataset.multilabel
            )

        bias = (biases * blend).sum(axis=0)
        used = {view for (view, _), row in zip(learners, blend, strict=True) if row.any()}
        return parallel_map(fold_up, sorted(used)), _both(bias) if binary else bias

    names = [f"{_NAMES[name]} on {counted[view].view}" for view, name in learners]
    return Learners(names, np.ascontiguousarray((_both(scores) if binary else scores).T), build)


def _both(difference: np.ndarray) -> np.ndarray:
    return np.concatenate([-difference / 2, difference / 2])


def table_scorer(
    view: View, vocabulary: Vocabulary, weights: np.ndarray, centre: bool
) -> TableScorer:
    """From ``weights[label, term]``. Labels that exclude each other need only their differences."""
    if centre:
        weights = weights - weights.mean(axis=0)
    if vocabulary.lexicon is not None:
        vocabulary = vocabulary.select(np.arange(vocabulary.size))
    return TableScorer(view, vocabulary, quantize(weights.T, _FINEST))
