"""Predicting: every row and column of a table, with the model's answers added."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

from gallae.files.atomic import PathLike
from gallae.files.formats.frames import is_frame, with_columns
from gallae.files.tables.writing import is_stdout, output_format, write_table
from gallae.files.xlsx.sheet import Cell
from gallae.files.xlsx.styles import Tint
from gallae.jobs.job import Job
from gallae.jobs.outputs import check_copy, check_outputs
from gallae.model.answers import Wanted, predicted_columns
from gallae.model.model import Model
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.sheets.annotate import annotate
from gallae.sheets.columns import LabelNeed
from gallae.sheets.editing import write_edited
from gallae.sheets.reading import note_totals
from gallae.sheets.sheet import Sheet


class Predicted(NamedTuple):
    rows: int
    doubtful: int


def run_prediction(
    job: Job,
    model: Model | PathLike,
    wanted: Wanted,
    *,
    uncalibrated: bool = False,
    keep_workbook: bool = False,
    stdout_format: str = "csv",
) -> Predicted:
    """Write the labelled rows to the job's ``output``, or else to standard output."""
    job = job.following(model)
    model = job.models[0].uncalibrated() if uncalibrated else job.models[0]
    with job.running():
        if job.cluster is not None:
            return _predict_on_cluster(job, model, wanted, keep_workbook)
        check_outputs(job, copy=job.output)
        check_copy(job)
        if keep_workbook:
            return _write_into_workbook(job, model, wanted)
        flat, counts = output_format(job.output, stdout_format) != "jsonl", []

        def compute(sheet: Sheet, taken: Collection[str]) -> dict[str, list[Any]]:
            added = predicted_columns(model, sheet, taken, wanted, flat)
            counts.append((added.rows, added.doubtful))
            if sheet.totals:
                note_totals(sheet.parts[0])
            # JSON on standard output is for a program, and no one will correct it.
            piped = not flat and is_stdout(job.output)
            return dict([*added.columns.items()][:-1]) if piped else added.columns

        if isinstance(job.data, Sheet):
            columns = {"text": job.data.texts} | compute(job.read(LabelNeed.NONE), ["text"])
            table = zip(*columns.values(), strict=True)
            write_table(job.output, list(columns), table, job.raw, stdout_format=stdout_format)
        else:
            how: dict[str, Any] = {"raw": job.raw, "stdout_format": stdout_format}
            annotate(job.data, job.output, compute, job.reading, **how)
        return Predicted(*map(sum, zip(*counts, strict=True)))


def _write_into_workbook(job: Job, model: Model, wanted: Wanted) -> Predicted:
    """The rows that need review are tinted."""
    sheet = job.read(LabelNeed.NONE, to_write_back=True)
    if not sheet.parts or sheet.parts[0].table.sheet is None or job.output is None:
        raise GallaeValueError(
            Message("--keep-workbook copies one XLSX file. Give that file, and -o OUT.xlsx.")
        )
    columns, *counts = predicted_columns(model, sheet, sheet.columns, wanted, True)
    predicted, _, review, *_ = columns
    rows = sheet.apart_from_totals(range(len(sheet)))
    edits = {name: {row: Cell(values[row]) for row in rows} for name, values in columns.items()}
    for row in filter(columns[review].__getitem__, rows):
        edits[predicted][row] = Cell(columns[predicted][row], Tint.DOUBT)
    write_edited(sheet, edits, job.output, raw=job.raw)
    return Predicted(*counts)


def _predict_on_cluster(job: Job, model: Model, wanted: Wanted, keep_workbook: bool) -> Predicted:
    from gallae.cluster.prediction import predict_on_cluster

    if isinstance(job.data, Sheet) or keep_workbook:
        flag = "--keep-workbook" if keep_workbook else "--say"
        raise GallaeValueError(
            Message("{flag} doesn't work with --cluster. Leave one out.", flag=flag)
        )
    where = job.data, job.output, str(job.cluster)
    return Predicted(*predict_on_cluster(model, *where, wanted, job.reading, job.raw))


def predict(
    model: Model | PathLike,
    data: Any,
    output: PathLike | None = None,
    *,
    top_k: int | None = None,
    explain: bool = False,
    keep_workbook: bool = False,
    min_confidence: float | None = None,
    threads: int | None = None,
    **reading: Any,
) -> Any:
    """Label a table as ``gallae predict`` does, with columns named as on the command line.

    A data frame comes back as a new one of its kind, with its index and types, and with
    ``predicted``, ``confidence``, ``needs_review`` and their record added. A file comes back as a
    Polars frame. With ``output``, the table is written there instead.
    """
    job = Job.of(data, output=output, min_confidence=min_confidence, threads=threads, **reading)
    job = job.without_settings()
    wanted = Wanted(top_k, explain)
    if output is not None:
        run_prediction(job, model, wanted, keep_workbook=keep_workbook)
        return None
    job = job.following(model)
    with job.running():
        sheet = replace(job, reading=replace(job.reading, every_file=True)).read(LabelNeed.NONE)
        added = predicted_columns(job.models[0], sheet, sheet.columns, wanted, False)
    return with_columns(data if is_frame(data) else sheet.frame(), added.columns)
