"""``gallae.tune``."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

from gallae.files.atomic import PathLike, check_output
from gallae.jobs.training import Progress, calling, make_options
from gallae.model.model import Model
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.threads import limit_threads
from gallae.training.dataset import Dataset
from gallae.training.search.run import SearchRequest, Spread, run_search


@dataclass(frozen=True, eq=False)
class Tuned:
    """The winner, refitted on all rows, and the leaderboard, best first.

    A trial has ``number``, ``settings``, ``training``, ``validation`` and ``metric``.
    """

    model: Model
    trials: list[dict[str, Any]]


def tune(
    texts: Iterable[str],
    labels: Iterable[Any],
    *,
    search: str | None = None,
    space: Mapping[str, Any] | PathLike | None = None,
    trials: int | None = None,
    seconds: float | None = None,
    metric: str = "macro_f1",
    journal: PathLike | None = None,
    cluster: str | None = None,
    method: str | None = None,
    set: Mapping[str, Any] | None = None,
    seed: int | None = None,
    threads: int | None = None,
    validation: str | None = None,
    folds: int | None = None,
    group: Iterable[Any] | None = None,
    time: Iterable[Any] | None = None,
    positive: Any = None,
    min_precision: float | None = None,
    min_recall: float | None = None,
    beta: float | None = None,
    threshold: float | None = None,
    auto_accuracy: float | None = None,
    mask: bool | None = None,
    label_map: Mapping[Any, Any] | PathLike | None = None,
    user_words: Iterable[Any] | PathLike | None = None,
    test: tuple[Iterable[str], Iterable[Any]] | None = None,
    report: PathLike | None = None,
    lang: str | None = None,
    examples: bool = True,
    progress: Progress | None = None,
    **settings: Any,
) -> Tuned:
    """Search for the best method and settings. The options are the flags of ``gallae tune``.

    ``space`` is a TOML file or a dict of the same shape. With ``journal``, a file, the search
    resumes after an interruption. ``model.validation`` comes from rows that the search never saw.
    """
    if set is not None and not isinstance(set, Mapping):
        raise GallaeValueError(f"set is {set!r:.60}. Give a dict, such as {{'k': 7}}.")
    if test is not None and not (isinstance(test, tuple | list) and len(test) == 2):
        raise GallaeValueError("test must be a pair: (texts, labels).")
    request = SearchRequest(search, space, trials, seconds, metric, journal)
    options = make_options(
        method=method,
        settings={**(set or {}), **settings},
        seed=seed,
        validation=validation,
        folds=folds,
        positive=positive,
        min_precision=min_precision,
        min_recall=min_recall,
        beta=beta,
        threshold=threshold,
        auto_accuracy=auto_accuracy,
        mask=mask,
        label_map=label_map,
        user_words=user_words,
    )
    if report is not None:
        from gallae.report.page import check_language

        check_language(lang)
        check_output(report)
    with limit_threads(threads), calling(progress):
        dataset = Dataset.of(texts, labels, options, group, time)
        dataset.warn_of_skipped()
        found = run_search(dataset, options, request, spread_over(cluster))
        run = found.run if test is None else found.run.tested_on(*test)
        if report is not None:
            from gallae.report.page import write_report

            write_report(
                report,
                run.model,
                run=run,
                tested=run.tested,
                trials=found.trials,
                lang=lang,
                examples=examples,
            )
    return Tuned(run.model, found.trials)


def spread_over(cluster: str | None) -> Spread:
    if cluster is None:
        return nullcontext
    from gallae.cluster.tuning import spread_trials

    return partial(spread_trials, cluster)
