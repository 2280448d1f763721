"""``gallae.train``."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from gallae.files.atomic import PathLike, check_output
from gallae.model.model import Model, classifier_of, load
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.reporter import Reporter, reporting
from gallae.runtime.threads import limit_threads
from gallae.training.dataset import Dataset
from gallae.training.memory import check_dataset, parse_size
from gallae.training.options import Options
from gallae.training.run import train_model

Progress = Callable[[str], None]


class _Callback(Reporter):
    def __init__(self, callback: Progress) -> None:
        self.callback = callback

    def progress(self, message: str, done: float | None = None) -> None:
        self.callback(message if done is None else f"{message}: {done:.0%}")


def calling(progress: Progress | None) -> AbstractContextManager[None]:
    return reporting(_Callback(progress)) if progress else nullcontext()


def train(
    texts: Iterable[str],
    labels: Iterable[Any],
    *,
    effort: str | None = None,
    method: str | None = None,
    set: Mapping[str, Any] | None = None,
    seed: int | None = None,
    threads: int | None = None,
    memory: str | int | None = None,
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
    encoder: PathLike | None = None,
    like: Model | PathLike | None = None,
    test: tuple[Iterable[str], Iterable[Any]] | None = None,
    report: PathLike | None = None,
    lang: str | None = None,
    examples: bool = True,
    progress: Progress | None = None,
    **settings: Any,
) -> Model:
    """Train and validate a classifier. The options are the flags of ``gallae train``.

    A label is a string, a number or a boolean, or a list of them if rows have several. ``group``
    and ``time`` give a value for each text, and ``test`` is a pair of texts and labels. A method's
    settings go in ``set`` or as keywords, as in ``method="knn", k=7``.
    """
    if set is not None and not isinstance(set, Mapping):
        raise GallaeValueError(f"set is {set!r:.60}. Give a dict, such as {{'k': 7}}.")
    if test is not None and not (isinstance(test, tuple | list) and len(test) == 2):
        raise GallaeValueError("test must be a pair: (texts, labels).")
    options = make_options(
        like,
        effort=effort,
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
        encoder=encoder,
    )
    if report is not None:
        from gallae.report.page import check_language

        check_language(lang)
        check_output(report)
    with limit_threads(threads), calling(progress):
        dataset = Dataset.of(texts, labels, options, group, time)
        dataset.warn_of_skipped()
        check_dataset(dataset, options, parse_size(memory))
        run = train_model(dataset, options)
        run = run if test is None else run.tested_on(*test)
        if report is not None:
            from gallae.report.page import write_report

            write_report(
                report, run.model, run=run, tested=run.tested, lang=lang, examples=examples
            )
    return run.model


def make_options(like: Model | PathLike | None = None, **given: Any) -> Options:
    """The defaults, or the options of the model ``like``, with those given in their place."""
    if isinstance(given.get("label_map"), str | os.PathLike):
        from gallae.files.tables.label_map import read_label_map

        given["label_map"] = read_label_map(given["label_map"])
    if isinstance(given.get("user_words"), str | os.PathLike):
        from gallae.text.user_words import read_user_words

        given["user_words"] = read_user_words(given["user_words"])
    if isinstance(given.get("encoder"), os.PathLike):
        given["encoder"] = os.fspath(given["encoder"])
    if like is None:
        return Options().updated(**given)
    parts = classifier_of(like if isinstance(like, Model) else load(like))
    return Options.from_json(parts.about["options"], parts.user_words).updated(**given)
