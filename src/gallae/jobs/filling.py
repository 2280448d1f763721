"""Filling: learn from a table's labelled rows, and write a guess into each blank label cell."""

from dataclasses import replace
from typing import Any, NamedTuple

from gallae.files.atomic import PathLike
from gallae.jobs.assisting import with_language_model
from gallae.jobs.exploring import page_language
from gallae.jobs.guessing import FilledCells, fill_cells
from gallae.jobs.job import Job
from gallae.jobs.outputs import check_copy, check_outputs
from gallae.jobs.training import Trained, train_on
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, joined
from gallae.runtime.reporter import progress, warn
from gallae.sheets.added_columns import LLM_LABEL
from gallae.sheets.choosing import candidates_hint
from gallae.sheets.columns import LabelNeed
from gallae.sheets.editing import edited_frame, write_edited
from gallae.sheets.sheet import Sheet


class Filled(NamedTuple):
    trained: Trained
    sheet: Sheet
    cells: FilledCells


def run_filling(job: Job, model_output: PathLike | None = None) -> Filled:
    """Write the filled table to the job's ``output``, if any, and save the model if asked."""
    job.check_one_table("fill")
    check_outputs(job, copy=job.output, model=model_output)
    with job.running():
        sheet = job.read(LabelNeed.IN_PROGRESS, to_write_back=True, to_train=True)
        _check_labels(sheet, job)
        check_copy(job, sheet)
        if (
            job.llm is None
            and LLM_LABEL in sheet.added
            and any(sheet.cells(sheet.added[LLM_LABEL]))
        ):
            warn(
                Message(
                    "A language model helped to fill this table. Without --llm, the new guesses "
                    "rest on people's labels alone."
                )
            )
        trained = train_on(replace(job, output=model_output), sheet, automated=True)
        progress(Message("Labelling the blank rows"))
        cells = fill_cells(
            trained.sheet_model, sheet, trained.assistance and trained.assistance.given
        )
        if job.output is not None:
            lang = page_language(job, sheet.texts)
            for row in write_edited(sheet, cells.edits, job.output, raw=job.raw, lang=lang):
                cells.guessed.pop(row, None)
    return Filled(trained, sheet, cells)


def _check_labels(sheet: Sheet, job: Job) -> None:
    if job.options.classes or sheet.classes or any(label is not None for label in sheet.labels):
        return
    nothing = Message(
        "{name} has no labelled row to learn from. Label the rows that gallae suggest picks, name "
        "the classes with --classes, or find them with gallae discover.",
        name=sheet.files[0],
    )
    raise GallaeValueError(joined([nothing, *filter(None, [candidates_hint(sheet)])]))


def fill(
    data: Any, output: PathLike | None = None, *, model: PathLike | None = None, **options: Any
) -> Any:
    """Label a table's blank rows as ``gallae fill`` does. The options are those of ``train``.

    A data frame comes back as a new one of its kind, with its index and types, and a file as a
    Polars frame. With ``output``, the table is written there instead. ``model`` saves the model.
    """
    job = Job.of(data, output=output, **with_language_model(options))
    _, sheet, cells = run_filling(job, model)
    return edited_frame(data, sheet, cells.edits) if output is None else None
