"""Trends: each class's count and share by period and segment, as a table, a workbook and a page."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gallae.evaluation.labels import Labels, as_labels
from gallae.exploration.drivers import explained, new_topics
from gallae.exploration.findings import Classes, Findings, Topic, find
from gallae.exploration.periods import (
    BY_FILE,
    MOST_PERIODS,
    Periods,
    check_unit,
    cut_into_periods,
    file_periods,
)
from gallae.exploration.row_answers import answer_rows, profile_of
from gallae.exploration.score_gaps import compare_scores, read_scores
from gallae.exploration.themes import find_themes
from gallae.exploration.trends import Trend
from gallae.files.atomic import PathLike
from gallae.files.tables.cells import cell_text, label_text
from gallae.files.tables.writing import output_format, write_table
from gallae.jobs.exploring import page_language
from gallae.jobs.job import Job, is_table
from gallae.jobs.outputs import check_outputs
from gallae.jobs.training import arguments
from gallae.model.batch import checked_columns, row_values
from gallae.model.model import Model, classifier_of
from gallae.runtime.errors import GallaeTypeError, GallaeValueError
from gallae.runtime.messages import Message, listed, speaking
from gallae.runtime.reporter import warn
from gallae.sheets.columns import LabelNeed, as_names, find_column
from gallae.sheets.dates import read_dates
from gallae.sheets.record import Choice
from gallae.sheets.sheet import Sheet
from gallae.text.packing import is_missing

#: Names of the table's columns, or each column's values by its name.
By = str | list[str] | Mapping[str, Iterable[Any]] | None


def run_trend(
    job: Job,
    model: Model | PathLike,
    every: str | None = None,
    level: str | None = None,
    by: By = None,
    score: str | Iterable[Any] | None = None,
) -> Trend:
    """The job's ``output`` gets a workbook with charts or a plain table, and ``report`` a page.

    ``level`` is one of the model's levels, whose classes then take the place of its leaves.
    ``score`` names a column of numbers, such as stars, or holds them.
    """
    job = job.following(model, parts=["time"])
    check_outputs(job, table=(job.output, (Message("period"), Message("rows"))))
    with job.running():
        sheet, findings = count_classes(job, every, level, by, score)
        topics = new_topics(sheet.texts, findings.periods, job.options.mask)
        found = Trend(with_words(job, findings, topics, sheet.texts))
        if not findings.validated:
            warn(
                Message(
                    "This model was never validated, so these are plain counts of its predictions, "
                    "with no intervals."
                )
            )
        if found.drifted:
            warn(
                Message(
                    "The texts of {periods} have drifted from the training data, so their shares "
                    "are less certain. Label some of them, and train again.",
                    periods=listed(found.drifted, 6),
                )
            )
        write_trend(job, found, page_language(job, sheet.texts))
    return found


def count_classes(
    job: Job,
    every: str | None = None,
    level: str | None = None,
    by: By = None,
    score: str | Iterable[Any] | None = None,
) -> tuple[Sheet, Findings]:
    """The rows of a job that follows a model, and their figures, without phrases or quotes."""
    check_unit(every)
    classifier = classifier_of(job.models[0])
    depth = _depth(classifier.labels, level)
    sheet = job.read(LabelNeed.IF_NAMED)
    segments = _segments(sheet, by)
    scores = None if score is None else _scores(sheet, score)
    undated = bool(segments or scores or classifier.labels.multilabel) and not every
    if sheet.time is None and not (undated or every == BY_FILE):
        raise GallaeValueError(Message("A trend needs dates. Name their column with --time."))
    periods = periods_of(job, sheet, every)
    labels, answers = answer_rows(classifier, sheet)
    profile = profile_of(classifier, len(labels))
    found = find(answers, periods, segments, Classes.of(labels, depth), profile)
    grouped = sheet.record.chosen_by(found.counted, Choice.GROUP) & found.answers.labelled
    found = replace(found, grouped=int(grouped.sum()))
    return sheet, replace(found, scores=scores and compare_scores(found, *scores))


def with_words(job: Job, findings: Findings, topics: list[Topic], texts: list[str]) -> Findings:
    """The figures of ``count_classes``, with their new topics, phrases and quotes."""
    if (own := classifier_of(job.models[0])).labels.multilabel:
        findings = replace(findings, themes=find_themes(findings, own, texts, job.options.mask))
    return explained(findings, topics, texts, job.options.mask)


def _scores(sheet: Sheet, score: str | Iterable[Any]) -> tuple[str, np.ndarray]:
    if isinstance(score, str) and sheet.parts:
        name = sheet.parts[0].own_name(score, "--score")
        return name, read_scores(name, sheet.cells(name))
    cells = [None if is_missing(x) else x for x in row_values("score", score, len(sheet))]
    return "score", read_scores("score", cells)


def write_trend(job: Job, found: Trend, lang: str) -> None:
    if job.output is not None and output_format(job.output) == "xlsx":
        from gallae.exploration.trend_workbook import write_trend_workbook

        with speaking(lang):
            write_trend_workbook(job.output, found)
    elif job.output is not None:
        write_table(job.output, found.columns, (list(row.values()) for row in found), job.raw)
    if job.report is not None:
        from gallae.exploration.trend_page import write_trend_page

        write_trend_page(job.report, found.findings, lang)


def _depth(labels: Labels, level: str | None) -> int:
    if level is None:
        return len(labels.levels)
    if not labels.levels:
        raise GallaeValueError(Message("This model has no levels. Leave out --level."))
    if (found := find_column(list(labels.levels), level)) is None:
        raise GallaeValueError(
            Message(
                "The model has no level {level!r}. Its levels are {levels}.",
                level=level,
                levels=listed(list(labels.levels)),
            )
        )
    return labels.levels.index(found) + 1


def _segments(sheet: Sheet, by: By) -> dict[str, list[str | None]]:
    if isinstance(by, Mapping):
        return {
            name: [None if is_missing(x) else label_text(cell_text(x)) or None for x in cells]
            for name, cells in checked_columns(by, len(sheet), "by").items()
        }
    if by and not sheet.parts:
        raise GallaeTypeError(
            Message(
                "by names a column, but the texts are a list. Pass a dict from the column's name "
                "to its values."
            )
        )
    names = [sheet.parts[0].own_name(name, "--by") for name in as_names(by, "by")]
    return {name: sheet.column(name) for name in names}


def periods_of(job: Job, sheet: Sheet, every: str | None) -> Periods:
    """Rows with no date, or with neither a text nor a label, are in no period, and are named."""
    blank = np.array([not text.strip() for text in sheet.texts], bool)
    if sheet.labels is not None:
        blank &= np.array([x is None for x in as_labels(sheet.labels, len(sheet))[0]], bool)
    if blank.all():
        raise GallaeValueError(Message("No row has a text."))
    periods = Periods(None, [None], np.where(blank, -1, 0))
    if every == BY_FILE:
        if not 1 < len(set(sheet.files)) <= MOST_PERIODS:
            raise GallaeValueError(
                Message(
                    "--every file needs from 2 to {most:,} files, the earliest first.",
                    most=MOST_PERIODS,
                )
            )
        periods = file_periods(sheet.files, blank)
    elif sheet.time is not None:
        times = row_values("time", sheet.time, len(sheet))
        dated = [None if skip else time for time, skip in zip(times, blank, strict=True)]
        dates = read_dates(dated, order=job.date_order, timezone=job.timezone, rows=sheet.file_rows)
        periods = cut_into_periods(dates, every)
    undated = (periods.numbers < 0) & ~blank
    for reason, which in ((Message("no text"), blank), (Message("no date"), undated)):
        if skipped := sheet.apart_from_totals(np.flatnonzero(which).tolist()):
            warn(
                Message(
                    "Skipped {rows:,} with {reason}: {places}.",
                    rows=len(skipped),
                    reason=reason,
                    places=sheet.place_names(skipped, 8),
                )
            )
    return periods


def trend(
    model: Model | PathLike,
    texts: Any,
    time: Iterable[Any] | None = None,
    *,
    label: str | Iterable[Any] | None = None,
    by: By = None,
    score: str | Iterable[Any] | None = None,
    every: str | None = None,
    level: str | None = None,
    columns: Mapping[str, Iterable[Any]] | None = None,
    output: PathLike | None = None,
    report: PathLike | None = None,
    lang: str | None = None,
    threads: int | None = None,
    **reading: Any,
) -> Trend:
    """Each label's count and share by period and segment, and what changed, differs and is new.

    The result is a list with a dictionary for each period, segment and label: ``period``, a key for
    each column of ``by``, ``label``, ``rows``, ``predicted``, ``in_sheet``, the estimates ``count``
    and ``share``, and the share's 95% interval from ``low`` to ``high``. It also has ``changes``,
    ``differences``, ``new_topics`` and ``drifted``. ``label`` holds people's labels, with None for
    a blank. A file or a data frame may take the place of the texts, and ``time``, ``label`` and
    ``by`` then name its columns, as does ``score``. With a ``score`` for each row, ``scores`` says
    which labels go with low ones. With several labels a row, there are ``themes`` and ``pairs``.
    """
    given = arguments(locals(), "reading")
    del given["model"], given["every"], given["level"], given["by"], given["score"]
    if label is not None and not is_table(texts):
        given["labels"] = given.pop("label")
    return run_trend(Job.of_texts(**given).without_settings(), model, every, level, by, score)
