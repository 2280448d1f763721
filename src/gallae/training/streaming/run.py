"""One training run over shards, from pieces of files to a validated model."""

import numpy as np

from gallae.model.familiarity import Familiarity
from gallae.model.model import parts_of
from gallae.runtime.errors import GallaeValueError
from gallae.training.deciding import positive_number
from gallae.training.finishing import TrainingRun, finish
from gallae.training.folds import Split
from gallae.training.learners import Progress
from gallae.training.memory import without_labels
from gallae.training.method_plan import plan_method
from gallae.training.options import Options
from gallae.training.recipe import Profile
from gallae.training.streaming.blend import fit_blend_learners, sharded_recipe
from gallae.training.streaming.budget import Budget
from gallae.training.streaming.census import Census
from gallae.training.streaming.corpus import Shard, arrange
from gallae.training.streaming.engine import Engine, Handle
from gallae.training.streaming.methods import fit_method_learner
from gallae.training.streaming.pieces import Piece

# A model recognises at most this many of its training texts, at 8 bytes each.
_MOST_SEEN = 250_000


def check_options(options: Options, flag: str, time: str | None = None) -> None:
    """Refuse, before any file is read, what needs all the rows at once."""
    obstacles = {
        "--method knn keeps every row in the model": options.method == "knn",
        "--encoder keeps every row's vector in memory": options.encoder is not None,
        "--time sorts all the rows": time is not None,
        "--folds refits once for each fold": options.folds is not None,
        f"--validation {options.validation} holds out every row in turn": (
            options.validation in ("kfold", "loo")
        ),
    }
    for reason, present in obstacles.items():
        if present:
            raise GallaeValueError(f"{reason}, so it doesn't go with {flag}. Leave one out.")
    # Settings are checked against stand-ins for the data, so that a slip costs no reading.
    profile = Profile(rows=1, labels=2, length=1, hangul=0, wide=0)
    if options.method == "auto":
        sharded_recipe(profile, options)
    else:
        plan_method(options.method, without_labels(options.settings), profile, [])


def run_sharded(
    engine: Engine,
    pieces: list[Handle],
    census: Census,
    options: Options,
    budget: Budget,
    progress: Progress,
    *,
    every_term: bool = False,
) -> TrainingRun:
    """``pieces`` is emptied, to free their space. ``every_term`` lets a named method keep all."""
    progress("Shuffling")
    corpus = arrange(engine, pieces, census, options, budget)
    seen = engine.fetch(engine.fold(_lowest, _hashes, pieces))
    pieces.clear()
    sample, labels = corpus.sample, corpus.labels
    positive_number(options, labels)
    profile, familiarity = engine.fetch(engine.run(_look_at, corpus.training[0], len(labels)))
    profile = profile._replace(rows=census.rows, length=census.characters / census.rows)
    if options.method == "auto":
        recipe = sharded_recipe(profile, options)
        views = [each.view for each in recipe.ingredients]
        learners = fit_blend_learners(engine, corpus, recipe, budget, progress)
    else:
        plan = plan_method(options.method, options.settings, profile, labels)
        limit, views = None if every_term else budget, list(plan.features.views)
        learners = fit_method_learner(engine, corpus, plan, limit, options.seed, progress)
    progress("Blending and validating")
    split = Split(np.zeros(len(sample.truth), np.int64), "a held-out sample")
    run = finish(sample, split, [learners], options)
    parts = parts_of(run.model)
    parts.about["rows"], parts.seen, parts.familiarity = census.rows, seen, familiarity
    if profile.hangul and any(isinstance(view.tokens, str) for view in views):
        from gallae.text.kiwi import kiwi_version

        parts.about["kiwi"] = kiwi_version()
    return run


def _hashes(piece: Piece) -> np.ndarray:
    return np.unique(piece.hashes)[:_MOST_SEEN]


def _lowest(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    merged = np.sort(np.concatenate([first, second]), kind="stable")
    return np.delete(merged, np.flatnonzero(merged[1:] == merged[:-1]))[:_MOST_SEEN]


def _look_at(shard: Shard, labels: int) -> tuple[Profile, Familiarity]:
    texts = shard.batch().normalized()
    return Profile.of(texts, labels), Familiarity.learn(texts)
