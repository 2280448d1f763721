"""The order in which trials are proposed. The same seed and scores always give the same order."""

import hashlib
import json
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.training.search.space import Dimension, Range, Settings, Space

SEARCHES = ("manual", "grid", "random", "bayes")
MOST_TRIALS = 10_000
# After this many repeats in a row, a sampler is taken to have nothing new.
_RANDOM_REPEATS, _BAYES_REPEATS = 1000, 5
_ROUND = 32
_RANDOM_START = 8


def key_of(settings: Settings) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return sorted((str(name), plain(each)) for name, each in value.items())
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        return sorted(value) if isinstance(value, set | frozenset) else value

    return hashlib.sha256(json.dumps(plain(settings), default=repr).encode()).hexdigest()[:24]


def choose_search(space: Space) -> str:
    return "manual" if "trial" in space.shared else "bayes" if space.has_ranges else "grid"


def whole_grid(space: Space, search: str = "grid") -> list[Settings]:
    trials = list(islice(space.grid(), MOST_TRIALS + 1))
    if len(trials) > MOST_TRIALS:
        raise GallaeValueError(
            Message(
                "The grid has more than the limit of {most_trials:,} trials. List fewer values, "
                "or use --search random or bayes.",
                most_trials=MOST_TRIALS,
            )
        )
    trials = list({key_of(settings): settings for settings in trials}.values())
    listed = space.shared.get("trial", [{}])
    if search == "manual" and isinstance(listed, list) and len(trials) > len(listed):
        raise GallaeValueError(
            Message(
                "A manual search runs the trials that you list, and this space gives {trials:,} "
                "combinations. Write each as a [[trial]] table, or use --search grid.",
                trials=len(trials),
            )
        )
    return trials


def random_rounds(space: Space, seed: int) -> Iterator[list[Settings]]:
    """Trials without repeats, some at a time, so that those with the same features run together."""
    random = np.random.default_rng(seed)
    trials: Iterator[Settings]
    if not space.has_ranges and next(islice(space.grid(), MOST_TRIALS, None), None) is None:
        grid = whole_grid(space)
        trials = (grid[number] for number in random.permutation(len(grid)))
    else:
        trials = _random_draws(space, random)
    while batch := list(islice(trials, _ROUND)):
        yield batch


def _random_draws(space: Space, random: np.random.Generator) -> Iterator[Settings]:
    def choose(_: str, dimension: Dimension) -> Any:
        if not isinstance(dimension, Range):
            return dimension[random.integers(len(dimension))]
        if dimension.whole and not dimension.log:
            return int(random.integers(int(dimension.low), int(dimension.high) + 1))
        return dimension.at(random.random())

    seen, repeats = set(), 0
    while repeats < _RANDOM_REPEATS:
        repeats += 1
        if (key := key_of(settings := space.draw(choose))) not in seen:
            seen.add(key)
            repeats = 0
            yield settings


def bayes_rounds(
    space: Space, seed: int, width: int, score: Callable[[Settings], float]
) -> Iterator[list[Settings]]:
    """Optuna's TPE, ``width`` trials a round. A round is scored before the next is asked for."""
    import optuna

    loudness = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_START)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    optuna.logging.set_verbosity(loudness)
    spare = (settings for batch in random_rounds(space, seed) for settings in batch)
    seen: set[str] = set()
    repeats = 0
    while True:
        asked = [study.ask() for _ in range(width)]
        drawn = [space.draw(_suggester(trial)) for trial in asked]
        fresh = {key: settings for settings in drawn if (key := key_of(settings)) not in seen}
        repeats = 0 if fresh else repeats + 1
        if repeats >= _BAYES_REPEATS:
            # TPE has settled on trials that have run, so the budget goes to one that hasn't.
            if (other := next((x for x in spare if key_of(x) not in seen), None)) is None:
                return
            fresh = {key_of(other): other}
        seen.update(fresh)
        if fresh:
            yield list(fresh.values())
        for trial, settings in zip(asked, drawn, strict=True):
            study.tell(trial, score(settings))


def _suggester(trial: Any) -> Callable[[str, Dimension], Any]:
    def choose(name: str, dimension: Dimension) -> Any:
        if not isinstance(dimension, Range):
            return dimension[trial.suggest_categorical(name, range(len(dimension)))]
        suggest = trial.suggest_int if dimension.whole else trial.suggest_float
        return dimension.tidy(suggest(name, dimension.low, dimension.high, log=dimension.log))

    return choose
