"""Training on files that are larger than memory."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import getitem
from typing import Any, NamedTuple

from gallae.files.atomic import as_path
from gallae.files.tables.columns import no_rows
from gallae.files.tables.documents import stream_documents
from gallae.files.tables.labels import spelling_notes
from gallae.files.tables.reading import Sources, expand_sources
from gallae.training.finishing import TrainingRun
from gallae.training.learners import Progress, silent
from gallae.training.memory import check_whole_files
from gallae.training.options import Options
from gallae.training.streaming.budget import Budget
from gallae.training.streaming.census import Census
from gallae.training.streaming.engine import Handle, disk_engine
from gallae.training.streaming.pieces import make_piece
from gallae.training.streaming.run import check_options, run_sharded


@dataclass(frozen=True)
class FileJob:
    """``reading`` holds the keywords of ``read_documents``, and ``memory`` is in bytes.

    ``chosen`` is told the text and label columns as soon as they are known.
    """

    source: Sources
    reading: dict[str, Any]
    options: Options
    group: str | None = None
    time: str | None = None
    memory: int | None = None
    progress: Progress = silent
    note: Callable[[str], None] = silent
    chosen: Callable[[list[str], list[str]], None] = lambda text, label: None

    def report(self, census: Census, first_file: str) -> None:
        if not (given := sum(extent.given for extent in census.extents)):
            raise no_rows(first_file)
        read = f"Read {given:,} rows with {len(census.labels):,} labels."
        for line in [*spelling_notes(list(map(str, census.labels))), read, *census.skipped_notes()]:
            self.note(line)


class FileRun(NamedTuple):
    run: TrainingRun
    census: Census


def train_streaming(job: FileJob) -> FileRun:
    check_options(job.options, "--stream", job.time)
    budget, paths = Budget.of(job.memory, job.options), expand_sources(job.source)
    check_whole_files((path for path in map(as_path, paths) if path.is_file()), budget.room)
    with disk_engine() as engine:
        census, rows = Census(), 0
        pieces: list[Handle] = []
        notes: list[str] = []
        for documents in stream_documents(
            paths, **job.reading, labelled=True, batch_rows=budget.batch_rows
        ):
            _pass_on(notes := documents.notes, job.note)
            if not pieces:
                job.chosen(documents.text_columns, documents.label_columns)
            made = make_piece(documents, job.group, job.options, budget)
            pieces.append(engine.store(getitem, made, 0))
            census.add(made[1])
            job.progress(f"Reading: {(rows := rows + len(documents)):,} rows")
            del documents, made
        _pass_on(notes, job.note)
        job.report(census, paths[0])
        return FileRun(
            run_sharded(engine, pieces, census, job.options, budget, job.progress), census
        )


def _pass_on(notes: list[str], note: Callable[[str], None]) -> None:
    for line in notes:
        note(line)
    notes.clear()
