"""``gallae.train``."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from gallae.files.atomic import PathLike, check_output
from gallae.model.model import Model, classifier_of
from gallae.model.scoring import score_rows
from gallae.model.storage import load
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.threads import limit_threads
from gallae.training.dataset import prepare
from gallae.training.learners.base import Progress, silent
from gallae.training.memory import check_dataset, parse_size
from gallae.training.options import Options
from gallae.training.run import train_model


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
    with limit_threads(threads):
        dataset = prepare(texts, labels, options, group, time)
        dataset.warn_of_skipped()
        check_dataset(dataset, options, parse_size(memory))
        run = train_model(dataset, options, progress or silent)
        parts = classifier_of(run.model)
        tested = None if test is None else score_rows(parts, *test, beta=options.beta or 1.0)
        parts.about["test"] = tested and tested.scores
        if report is not None:
            from gallae.report.page import write_report

            write_report(report, run.model, run=run, tested=tested, lang=lang, examples=examples)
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
    return Options().updated(**parts.about["options"], user_words=parts.user_words).updated(**given)
