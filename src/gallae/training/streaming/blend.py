"""The default recipe's learners, from statistics that add up over shards."""

from dataclasses import replace
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from gallae.classify.one_vs_rest import LinearSettings, log_count_ratios
from gallae.classify.rows import Rows, lane_blocks
from gallae.features.vocabulary import Vocabulary
from gallae.model.scorers import Scorer
from gallae.model.views import View
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.reporter import progress
from gallae.runtime.threads import thread_count
from gallae.training.learners.base import NAMES, HeldOutScores, learner_name
from gallae.training.learners.ngrams import table_scorer
from gallae.training.memory import Budget
from gallae.training.options import Options
from gallae.training.recipe import Profile, Recipe, ViewLearners, choose_recipe
from gallae.training.streaming.corpus import Shard, ShardedRows
from gallae.training.streaming.engine import Engine, Handle
from gallae.training.streaming.solvers import Machines, ShardRows, descend, row_scales
from gallae.training.streaming.terms import Tally, merge_tallies, tally_shard

# The vocabulary comes from this much text. Terms that it lacks are too rare to earn a place.
_SAMPLE_CHARACTERS = 16_000_000
_PASSES = 4


class _TermSums(NamedTuple):
    """``table[term]`` holds the term's rows, their squared scales, and its rows in each problem."""

    rows: int
    table: np.ndarray


class _ViewPlan(NamedTuple):
    """Naive Bayes is the last of the ``learners``. ``complement`` is as in ``OneVsRest``."""

    learners: tuple[str, ...]
    problems: np.ndarray
    complement: bool
    tuning: LinearSettings


def sharded_recipe(profile: Profile, options: Options) -> Recipe:
    """The views of one step less effort, because every view's counts are stored in full."""
    recipe = choose_recipe(profile, replace(options, effort="fast"))
    parts = recipe.parts
    if options.effort == "best":
        parts = choose_recipe(profile, replace(options, effort="normal")).parts
    # With two labels the plain SVM adds nothing that NB-SVM lacks.
    plain = options.effort != "fast" and profile.labels != 2
    learners = ("nbsvm", "svm", "nb") if plain else ("nbsvm", "nb")
    min_df = recipe.tuning.min_df if "min_df" in options.settings else max(recipe.tuning.min_df, 2)
    return replace(
        recipe,
        parts=[ViewLearners(each.view, learners) for each in parts],
        tuning=replace(recipe.tuning, min_df=min_df),
    )


def fit_blend_learners(
    engine: Engine, corpus: ShardedRows, recipe: Recipe, budget: Budget
) -> HeldOutScores:
    labels, problems = corpus.labels, corpus.labels.problems
    room = min(recipe.most_terms, budget.terms(len(problems), thread_count()))
    share = _SAMPLE_CHARACTERS / corpus.summary.characters
    sampled = corpus.training[: ceil(share * len(corpus.training))]
    names, scores, fitted = [], [], []
    for number, (view, learners) in enumerate(recipe.parts):
        progress(Message("Counting {features}", features=view.name))
        tally = engine.fold(
            partial(merge_tallies, budget.tallied_terms), tally_shard, sampled, view
        )
        most = max(room // (len(recipe.parts) - number), 1)
        chosen = engine.run(_choose_terms, tally, most, recipe.tuning.min_df)
        del tally
        if not (vocabulary := engine.fetch(chosen)).size:
            continue
        room -= vocabulary.size
        plan = _ViewPlan(learners, problems, labels.many_exclusive, recipe.tuning)
        held_out, weights = _fit_view(engine, corpus, view, chosen, plan)
        names += [learner_name(NAMES[name], view.name) for name in plan.learners]
        scores.append(held_out)
        fitted.append((view, vocabulary, weights))
    if not fitted:
        raise GallaeValueError(
            Message(
                "No term occurs in min_df={min_df} or more rows. Lower min_df.",
                min_df=recipe.tuning.min_df,
            )
        )

    def build(blend: np.ndarray) -> tuple[list[Scorer], np.ndarray]:
        scorers: list[Scorer] = []
        bias, first = np.zeros(len(corpus.labels)), 0
        for view, vocabulary, weights in fitted:
            own = blend[first : first + weights.shape[1], problems].astype(np.float32)
            total = labels.by_label(np.einsum("tlp,lp->tp", weights, own))
            scorers.append(table_scorer(view, vocabulary, total[:-1].T, labels))
            bias += total[-1]
            first += len(own)
        return scorers, bias

    return HeldOutScores(names, labels.by_label(np.concatenate(scores, axis=1)), build)


def _fit_view(
    engine: Engine,
    corpus: ShardedRows,
    view: View,
    vocabulary: Handle,
    plan: _ViewPlan,
) -> tuple[np.ndarray, np.ndarray]:
    """The sample's ``scores[row, learner, problem]``, and ``weights[term, learner, problem]``."""

    def fit(blocks: list[Handle], sums: Handle, stage: str) -> Handle:
        machines = engine.run(_machines, sums, plan)
        weights = descend(
            engine,
            machines,
            blocks,
            # A few small shards cost little, and need more passes to settle.
            max(_PASSES, plan.tuning.passes // len(blocks)),
            plan.tuning.seed,
            lambda done: progress(stage, done),
        )
        return engine.run(_with_bayes, weights, sums, plan)

    training, held, (sample,) = (
        [engine.store(_count, shard, view, vocabulary) for shard in shards]
        for shards in (corpus.training, corpus.held, [corpus.sample_shard])
    )
    sums = engine.fold(_add, _sum_up, training, plan.problems)
    scores = engine.run(
        _score,
        sample,
        fit(training, sums, Message("Fitting {what} for validation", what=view.name)),
    )
    sums = engine.run(_add, sums, engine.fold(_add, _sum_up, held, plan.problems))
    weights = fit(training + held, sums, Message("Fitting {what} on all rows", what=view.name))
    shape = -1, len(plan.learners), len(plan.problems)
    return engine.fetch(scores).reshape(shape), engine.fetch(weights).reshape(shape)


def _choose_terms(tally: Tally, most: int, min_df: int) -> Vocabulary:
    """The commonest terms, but for the one that every text has: its edge."""
    tally = tally.commonest(most, min_df)
    return tally.select(~tally.vocabulary.is_edge()).sorted().vocabulary


def _count(shard: Shard, view: View, vocabulary: Vocabulary) -> ShardRows:
    _, indices, indptr = vocabulary.count(view.read(shard.batch()))
    return ShardRows(Rows.from_csr(None, indices, indptr, vocabulary.size), shard.truth)


def _sum_up(block: ShardRows, problems: np.ndarray) -> _TermSums:
    squares = row_scales(block.rows) ** 2
    factors = np.hstack([np.ones_like(squares), squares, block.members(problems)])
    table = np.empty((block.rows.terms, factors.shape[1]), np.float32)
    for lanes in lane_blocks(factors.shape[1]):
        table[:, lanes] = block.rows.totals(factors[:, lanes])
    return _TermSums(len(squares), table)


def _add(first: _TermSums, second: _TermSums) -> _TermSums:
    return _TermSums(first.rows + second.rows, first.table + second.table)


def _log_ratios(sums: _TermSums, alpha: float, complement: bool = False) -> np.ndarray:
    """The log of each term's smoothed share of a problem's rows, or all, over that of the rest."""
    everywhere, inside = sums.table[:, :1], sums.table[:, 2:]
    return log_count_ratios(everywhere if complement else inside, everywhere - inside, alpha)


def _machines(sums: _TermSums, plan: _ViewPlan) -> Machines:
    columns = []
    for name in plan.learners:
        if name == "nbsvm":
            columns.append(np.abs(_log_ratios(sums, plan.tuning.ratio_smoothing)))
        elif name == "svm":
            rarity = np.log((sums.rows + 1) / (sums.table[:, :1] + 1)) + 1
            columns.append(np.repeat(rarity**2, len(plan.problems), axis=1))
    squares = np.hstack(columns)
    # Scaled so that the mean training row has length 1, which lets one C suit every view.
    lengths = np.einsum("t,tm->m", sums.table[:, 1], squares, dtype=np.float64) / sums.rows
    squares /= np.maximum(lengths, 1e-6).astype(np.float32)
    costs = np.full((2, squares.shape[1]), plan.tuning.C, np.float32)
    problems = np.tile(plan.problems, len(columns))
    return Machines(problems, squares, costs, 0.5, plan.tuning.tolerance)


def _with_bayes(weights: np.ndarray, sums: _TermSums, plan: _ViewPlan) -> np.ndarray:
    ratios = _log_ratios(sums, plan.tuning.bayes_smoothing, plan.complement)
    return np.hstack([weights, np.pad(ratios, ((0, 1), (0, 0)))])


def _score(block: ShardRows, weights: np.ndarray) -> np.ndarray:
    sums = np.empty((len(block.truth), weights.shape[1]), np.float32)
    for lanes in lane_blocks(weights.shape[1]):
        sums[:, lanes] = block.rows.times(weights[:-1, lanes])
    return sums * row_scales(block.rows) + weights[-1]
