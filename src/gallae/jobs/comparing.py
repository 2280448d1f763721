"""Comparing two models on rows that neither was trained on, and listing the answers that differ."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from gallae.files.atomic import PathLike
from gallae.files.tables.writing import write_table
from gallae.jobs.job import Job
from gallae.jobs.outputs import check_outputs
from gallae.jobs.training import arguments
from gallae.model.comparison import compare_classifiers
from gallae.model.model import Model, classifier_of
from gallae.sheets.columns import LabelNeed
from gallae.sheets.sheet import Sheet

ANSWERS = ("label", "old", "new")


class Compared(NamedTuple):
    """``result`` is what ``gallae.compare`` returns."""

    result: dict[str, Any]
    sheet: Sheet

    def cells(self, change: Mapping[str, Any]) -> list[Any]:
        """A changed row's label and answers, each fit for a cell."""
        mark = self.sheet.roles.label_separator or "|"
        answers = (change[name] for name in ANSWERS)
        return [mark.join(map(str, x)) if isinstance(x, list) else x for x in answers]


def run_comparison(job: Job, old: Model | PathLike, new: Model | PathLike) -> Compared:
    """Compare the models. If the rows came from a table, the job's ``output`` gets the changes."""
    job = job.following(old, new)
    check_outputs(job, table=(job.output, ("change", *ANSWERS)))
    before, after = map(classifier_of, job.models)
    used = [name for own in (before, after) for name in own.training.columns.get("use", ())]
    job = replace(
        job, reading=replace(job.reading, remembered={**job.reading.remembered, "use": used})
    )
    with job.running():
        rows, options = job.read(LabelNeed.FOR_SCORING), job.options
        result = compare_classifiers(
            before, after, rows.texts, rows.labels, options.label_map, options.seed, rows.used
        )
    compared = Compared(result, rows)
    if job.output is not None and rows.parts:
        write_table(job.output, *_changed_rows(compared, rows), job.raw)
    return compared


def _changed_rows(compared: Compared, sheet: Sheet) -> tuple[list[str], list[list[Any]]]:
    """Each row's place, change, answers and text, and then the rest of the user's columns."""
    places = sheet.place_columns()
    shown = [x[0] for x in (sheet.text_columns, sheet.label_columns) if len(x) == 1]
    others = {name: sheet.cells(name) for name in sheet.columns if name not in shown}
    rows = [
        [
            *(column[change["row"]] for column in places.values()),
            change["change"],
            *compared.cells(change),
            *(column[change["row"]] for column in (sheet.texts, *others.values())),
        ]
        for change in compared.result["changes"]
    ]
    return [*places, "change", *ANSWERS, "text", *others], rows


def compare(
    old: Model | PathLike,
    new: Model | PathLike,
    texts: Any,
    labels: Iterable[Any] | None = None,
    *,
    label_map: Mapping[Any, Any] | PathLike | None = None,
    seed: int = 0,
    threads: int | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """Say whether ``new`` is better than ``old``, by a paired bootstrap on texts that neither saw.

    The result holds the ``verdict``, ``accuracy``, ``macro_f1``, the ``classes``, and the
    ``changes``: the rows, by position from 0, whose answers differ. If too few texts are new to
    both models, ``judged`` is False and every verdict is "unclear". The rows are given as to
    ``gallae.train``.
    """
    given = arguments(locals(), "reading")
    del given["old"], given["new"]
    return run_comparison(Job.of_texts(**given).without_settings(), old, new).result
