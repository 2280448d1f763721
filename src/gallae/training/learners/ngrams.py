"""The default recipe's learners: fitted in every fold, then folded into one table a view."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from gallae.classify.network import NetworkSettings, NetworkWeights, TermBags
from gallae.classify.one_vs_rest import OneVsRest
from gallae.classify.quantized import quantize
from gallae.classify.rows import Rows
from gallae.evaluation.labels import Labels
from gallae.features.counting import CorpusTerms, learn_vocabulary
from gallae.features.vocabulary import Vocabulary
from gallae.model.network import NetworkScorer
from gallae.model.scorers import Scorer
from gallae.model.table import TableScorer
from gallae.model.views import View
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.reporter import progress
from gallae.runtime.threads import parallel_map, return_free_memory
from gallae.training.dataset import Dataset
from gallae.training.learners.base import NAMES, HeldOutScores, learner_name
from gallae.training.recipe import Recipe
from gallae.training.splitting import Split

# Weights are rounded to no finer a step than this, in logits.
_FINEST = 0.004
_BLOCK = 100_000
# Above this, memory matters more than the moments that it takes to get it back.
_MANY_ROWS = 100_000


@dataclass(frozen=True)
class NgramLearner:
    recipe: Recipe

    def fit(
        self, dataset: Dataset, split: Split, earlier: Sequence[HeldOutScores]
    ) -> HeldOutScores:
        return _fit(dataset, count_views(dataset, self.recipe), self.recipe, split)


class ViewCounts(NamedTuple):
    """One view's terms, and which of them each row has."""

    view: View
    vocabulary: Vocabulary
    rows: Rows
    min_df: int


def count_views(dataset: Dataset, recipe: Recipe) -> list[ViewCounts]:
    learnt, least = {}, recipe.tuning.min_df
    # Finding a view's terms takes the most memory, so the views take turns at that.
    for number, view in enumerate(recipe.views):
        progress(Message("Counting {features}", features=view.name))
        texts = view.read(dataset.batch)
        _make_room(dataset)
        learnt[number] = learn_vocabulary(view.ngrams, texts, least)
    shares = _shares(list(learnt.values()), recipe.most_terms)

    def count_view(number: int) -> ViewCounts:
        terms, min_df = _commonest(learnt.pop(number), shares[number], least)
        _, indices, indptr = terms.count(presence=True)
        rows = Rows.from_csr(None, indices, indptr, terms.vocabulary.size)
        _make_room(dataset)
        return ViewCounts(recipe.views[number], terms.vocabulary, rows, min_df)

    # The largest view goes first, so that the threads finish together.
    order = sorted(learnt, key=lambda number: -learnt[number].entries)
    found = parallel_map(count_view, order)
    counted = [found[place] for place in np.argsort(order)]
    if not any(each.rows.terms for each in counted):
        raise GallaeValueError(
            Message(
                "No term occurs in min_df={min_df} or more rows. Lower min_df.",
                min_df=recipe.tuning.min_df,
            )
        )
    return counted


def _make_room(dataset: Dataset) -> None:
    """Kiwi has done its work once the texts are read, and holds a quarter of a large run's peak."""
    if dataset.profile.rows > _MANY_ROWS and dataset.batch.used_kiwi:
        from gallae.text.kiwi import release_analysers

        release_analysers()
        return_free_memory()


def _shares(learnt: list[CorpusTerms], total: int) -> list[int]:
    """Equal numbers of terms for each view, with what the small ones leave going to the rest."""
    sizes = [each.vocabulary.size for each in learnt]
    for place, size in enumerate(sorted(sizes)):
        if size > (share := total // (len(sizes) - place)):
            return [min(size, max(share, 1)) for size in sizes]
        total -= size
    return sizes


def _commonest(learnt: CorpusTerms, most: int, min_df: int) -> tuple[CorpusTerms, int]:
    """Raise min_df until the terms fit, and drop the one that every text has: its edge."""
    frequencies, vocabulary = learnt.document_frequencies, learnt.vocabulary
    if len(frequencies) > most:
        min_df = int(np.partition(frequencies, -most - 1)[-most - 1]) + 1
    kept = (frequencies >= min_df) & ~vocabulary.is_edge()
    return (learnt if kept.all() else learnt.select(np.flatnonzero(kept))), min_df


def _fit(
    dataset: Dataset, counted: list[ViewCounts], recipe: Recipe, split: Split
) -> HeldOutScores:
    linear = _LinearFits(dataset, counted, recipe, split)
    names, tasks, network = linear.names, linear.tasks(), None
    if recipe.network is not None:
        network = _NetworkFits(dataset, counted, recipe.network, split)
        names = [*names, Message("network")]
        # Start the network first, because it takes longest.
        tasks = network.tasks() + tasks
    done = count(1)
    stage = Message("Fitting {count} learners on {split}", count=len(names), split=split.name)

    def run(task: Callable[[], None]) -> None:
        task()
        _make_room(dataset)
        progress(stage, next(done) / len(tasks))

    parallel_map(run, tasks)
    # The counts are the largest thing in memory, and ``build`` needs only their terms.
    terms = [(each.view, each.vocabulary) for each in counted]
    del linear.solvers
    if network is not None:
        del network.bags
    scores = linear.scores() if network is None else np.hstack([linear.scores(), network.scores])

    def build(blend: np.ndarray) -> tuple[list[Scorer], np.ndarray]:
        blend = blend.astype(np.float32)
        top = network.scaled(blend[-1]) if network is not None and blend[-1].any() else None

        def fold_up(number: int) -> TableScorer:
            view, vocabulary = terms[number]
            vectors = None if top is None else top.vectors[number]
            return table_scorer(
                view, vocabulary, linear.weights(number, blend), dataset.labels, vectors
            )

        if top is not None:
            tables = parallel_map(fold_up, range(len(terms)))
            return [NetworkScorer(tables, top.hidden_bias, top.weights)], linear.bias(blend)
        # The first view stays whatever its weight, since its terms describe the classes.
        used = {view for (view, _), row in zip(linear.learners, blend, strict=False) if row.any()}
        return [*parallel_map(fold_up, sorted({0, *used}))], linear.bias(blend)

    return HeldOutScores(names, np.ascontiguousarray(scores), build)


class _LinearFits:
    """Each view's linear learners. Two classes are one problem, which counts half for each."""

    def __init__(
        self, dataset: Dataset, counted: list[ViewCounts], recipe: Recipe, split: Split
    ) -> None:
        self.labels = dataset.labels
        members = dataset.members[:, self.labels.problems[0] :]
        trains = split.trains
        complement = self.labels.many_exclusive
        self.solvers = [
            OneVsRest(
                each.rows,
                trains,
                members,
                complement,
                replace(recipe.tuning, min_df=each.min_df),
                dataset.weights,
            )
            for each in counted
        ]
        self.learners = [(v, name) for v, each in enumerate(recipe.parts) for name in each.learners]
        self.names = [
            learner_name(NAMES[name], counted[view].view.name) for view, name in self.learners
        ]
        self._finished = [count(1) for _ in counted]
        held, problems = split.held, members.shape[1]
        self.places = [np.flatnonzero(split.folds[held] == fold) for fold in range(split.size)]
        self.held = [held[places] for places in self.places]
        self._scores = np.empty((problems, len(self.learners), len(held)), np.float32)
        self._weights = [
            np.empty((problems, counted[v].rows.terms), np.float32) for v, _ in self.learners
        ]
        self._terms = [each.rows.terms for each in counted]
        self._biases = np.empty((len(self.learners), problems))

    def tasks(self) -> list[Callable[[], None]]:
        """View by view, so that few are in memory, and the longest first, to finish together."""
        views = sorted(
            {view for view, _ in self.learners}, key=lambda v: -len(self.solvers[v].rows.indices)
        )
        blocks = range(len(self.solvers[0].blocks))
        return [partial(self._fit, view, block) for view in views for block in blocks]

    def _fit(self, view: int, block: int) -> None:
        solver = self.solvers[view]
        own = {number: name for number, (owner, name) in enumerate(self.learners) if owner == view}
        for number, (table, bias, scores) in zip(own, solver.fit(block, own.values()), strict=True):
            for lane, (problem, fold) in enumerate(zip(*solver.blocks[block], strict=True)):
                if fold == len(self.places):
                    self._weights[number][problem] = table[:, lane]
                    self._biases[number, problem] = bias[lane]
                else:
                    self._scores[problem, number, self.places[fold]] = scores[self.held[fold], lane]
        if next(self._finished[view]) == len(solver.blocks):
            solver.forget()

    def _by_label(self, by_problem: np.ndarray) -> np.ndarray:
        return self.labels.by_label(by_problem, 0)

    def scores(self) -> np.ndarray:
        return self._by_label(self._scores).T

    def weights(self, view: int, blend: np.ndarray) -> np.ndarray:
        total = np.zeros((len(self._scores), self._terms[view]), np.float32)
        for number, (owner, _) in enumerate(self.learners):
            if owner == view and blend[number].any():
                total += self._weights[number] * blend[number, : len(total), None]
        return self._by_label(total)

    def bias(self, blend: np.ndarray) -> np.ndarray:
        learners, problems = self._biases.shape
        return self._by_label((self._biases * blend[:learners, :problems]).sum(axis=0))


class _NetworkFits:
    def __init__(
        self, dataset: Dataset, counted: list[ViewCounts], shape: NetworkSettings, split: Split
    ) -> None:
        parts, min_dfs = [each.rows for each in counted], [each.min_df for each in counted]
        self.bags = TermBags(parts, min_dfs, split.trains)
        self.members, self.exclusive = dataset.members, not dataset.labels.multilabel
        self.shape, self.split, self.weights = shape, split, dataset.weights
        self.scores = np.empty((len(split.held), 1, len(dataset.labels)), np.float32)
        self.final: NetworkWeights

    def tasks(self) -> list[Callable[[], None]]:
        """The final fit is the longest and stays in memory, so it starts last but one."""
        folds = list(range(self.split.size))
        folds.insert(-1, self.split.size)
        return [partial(self._fit, fold) for fold in folds]

    def _fit(self, fold: int) -> None:
        network, scores = self.bags.fit(
            self.members, self.exclusive, fold, self.shape, self.weights
        )
        self.scores[self.split.folds[self.split.held] == fold, 0] = scores
        if fold == self.split.size:
            self.final = network

    def scaled(self, blend: np.ndarray) -> NetworkWeights:
        """The final network times its blend weights, with ``weights[unit, label]``.

        The size of the weights moves into the vectors, which are then in logits like the linear
        weights that share their rounding step.
        """
        weights = self.final.weights.T * blend
        size = np.float32(np.sqrt((weights**2).sum(axis=0).mean()))
        vectors = [each * size for each in self.final.vectors]
        return NetworkWeights(
            vectors, self.final.hidden_bias * size, np.ascontiguousarray(weights / size)
        )


def table_scorer(
    view: View,
    vocabulary: Vocabulary,
    weights: np.ndarray,
    labels: Labels,
    vectors: np.ndarray | None = None,
) -> TableScorer:
    """From ``weights[label, term]``, and ``vectors[term, unit]`` if the table feeds a network."""
    columns = labels.centred(weights, 0).T
    if vocabulary.lexicon is not None:
        vocabulary = vocabulary.select(np.arange(vocabulary.size))
    parts = [columns] if vectors is None else [columns, vectors] if columns.any() else [vectors]
    # A block at a time stays in the cache through the steps of rounding.
    step = _BLOCK // sum(part.shape[1] for part in parts) + 1
    blocks = [
        quantize(np.hstack([part[start : start + step] for part in parts]), _FINEST)
        for start in range(0, max(len(columns), 1), step)
    ]
    return TableScorer(view, vocabulary, np.concatenate(blocks))
