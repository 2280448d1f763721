"""What ``discover``, ``suggest`` and ``trend`` share."""

from dataclasses import replace
from typing import Any

from gallae.files.kept.sheet import Cell
from gallae.files.tables.editing import write_edited
from gallae.files.tables.names import label_rank
from gallae.files.tables.table import free_name
from gallae.files.tables.writing import write_table
from gallae.jobs.examples import Examples
from gallae.jobs.job import Job
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.reporter import note
from gallae.text.packing import as_texts
from gallae.training.counted_texts import CountedTexts

_latest: list[CountedTexts] = []


def count_texts(job: Job, rows: Examples) -> CountedTexts:
    """The latest texts stay counted, since a loop of labelling asks about the same ones again."""
    texts, encoder = as_texts(rows.texts), job.options.encoder
    for counted in _latest[:]:
        if counted.encoder == encoder and counted.given == texts:
            return counted
    _latest[:] = [counted := CountedTexts(texts, encoder)]
    return counted


def read_any_labels(job: Job) -> Examples:
    """A sheet may have no column of labels yet. Its channels or products are then not labels."""
    if "labels" in job.given:
        return job.read()
    if job.reading.label or job.reading.level or isinstance(job.data, Examples):
        return job.read(labelled=None)
    try:
        rows = job.read(labelled=None)
    except GallaeValueError as error:
        try:
            rows = job.read(labelled=False)
        except GallaeValueError:
            raise error from None
        if rows.documents and any(label_rank(x) is not None for x in rows.documents.columns):
            raise
        return rows
    found = rows.names.get("label")
    if found and label_rank(found[0]) is None and None not in list(rows.truth):
        note(
            Message(
                "{column} is filled in every row, so it is not taken for the labels.",
                column=found[0],
            )
        )
        return replace(rows, labels=None, names=rows.names | {"label": []})
    return rows


def page_language(job: Job, texts: list[str]) -> str:
    from gallae.report.shell import language_of

    return job.lang or language_of(texts)


def table_of(rows: Examples) -> tuple[list[str], list[list[Any]]]:
    """The names and the cells of the user's columns."""
    if rows.documents is None:
        return ["text"], [as_texts(rows.texts)]
    columns = rows.documents.columns
    return columns, list(map(rows.documents.cells, columns))


def write_rows_with(job: Job, rows: Examples, name: str, values: list[Any]) -> None:
    """Write every row and column to the job's ``output``, with one column more."""
    if rows.documents is None:
        write_table(job.output, ["text", name], zip(rows.texts, values, strict=True), job.raw)
        return
    cells = {row: Cell(value) for row, value in enumerate(values) if value is not None}
    edits = {free_name(name, rows.documents.columns): cells}
    write_edited(rows.documents, edits, job.output, raw=job.raw)
