"""Dividing files among workers, each of which reads its own part."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil
from pathlib import Path
from typing import NamedTuple

import polars as pl

from gallae.cluster.engine import DaskEngine
from gallae.files.atomic import as_path
from gallae.files.formats.parquet import refusing_damage, scan_parquet
from gallae.files.tables.reading import STDIN, Sources, expand_sources, open_table
from gallae.files.tables.table import Batch, ReadOptions, Table
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.reporter import collecting_notes, note
from gallae.sheets.choosing import choose_columns
from gallae.sheets.columns import ColumnRoles, LabelNeed, TableReading
from gallae.sheets.sheet import FileRows

_PARQUET_BATCHES = 5
# A text file is divided once for each worker, within these sizes of a partition.
_LEAST_BYTES, _MOST_BYTES = 1_000_000, 128_000_000


class Survey(NamedTuple):
    """What the start of a file shows. ``rows`` is known for Parquet alone."""

    path: str
    columns: list[str]
    titles: dict[str, str]
    roles: ColumnRoles
    notes: list[str]
    size: int
    rows: int | None


class Partition(NamedTuple):
    """The ``part``-th of ``parts`` of the ``file``-th file."""

    survey: Survey
    options: ReadOptions
    file: int
    part: int
    parts: int


def shared_paths(source: Sources) -> list[str]:
    """Absolute paths, because a worker has a folder of its own."""
    paths = expand_sources(source)
    for path in paths:
        if path == STDIN or (as_path(path).exists() and not as_path(path).is_file()):
            raise GallaeValueError(
                Message(
                    "{path} is not a file that workers can open. With --cluster, name files or "
                    'give a pattern, such as "data/*.parquet".',
                    path=path,
                )
            )
    return [str(as_path(path).absolute()) for path in paths]


def survey_file(path: str, reading: TableReading, need: LabelNeed) -> Survey:
    if not Path(path).is_file():
        raise GallaeValueError(
            Message(
                "A worker finds no file {path}. Check its name, and that every worker sees it at "
                "this same path.",
                path=path,
            )
        )
    with collecting_notes() as notes, open_table(path, reading.layout()) as table:
        roles = choose_columns(FileRows(table, [next(table.batches)]), reading, need)
        if table.open_ended:
            for _ in table.batches:
                pass
    rows = (
        scan_parquet(Path(path)).select(pl.len()).collect().item()
        if table.format == "parquet"
        else None
    )
    size = Path(path).stat().st_size
    return Survey(path, table.columns, table.titles, roles, notes, size, rows)


def survey_files(
    engine: DaskEngine, paths: list[str], reading: TableReading, need: LabelNeed
) -> list[Survey]:
    surveying = [engine.run(survey_file, path, reading, need) for path in paths]
    surveys = list(map(engine.fetch, surveying))
    for line in (line for survey in surveys for line in survey.notes):
        note(line)
    return surveys


def divide(surveys: list[Survey], options: ReadOptions, slots: int) -> list[Partition]:
    share = sum(survey.size for survey in surveys) / slots
    partitions = []
    for file, survey in enumerate(surveys):
        if survey.rows is None:
            parts = ceil(survey.size / min(max(share, _LEAST_BYTES), _MOST_BYTES))
        else:
            parts = ceil(survey.rows / (options.batch_rows * _PARQUET_BATCHES))
        parts = max(parts, 1)
        partitions += [Partition(survey, options, file, part, parts) for part in range(parts)]
    return partitions


@contextmanager
def open_partition(partition: Partition) -> Iterator[tuple[Table, Iterator[tuple[int, Batch]]]]:
    """Yield the table, and the partition's batches with their numbers in the file.

    Only a reading from the start can tell a quoted line break from the end of a row. So each
    partition of a text file parses all of it, and keeps every ``parts``-th batch.
    """
    survey, options, _, part, parts = partition
    if survey.rows is not None:
        table = Table(survey.path, "parquet", survey.columns, iter(()))
        yield table, _parquet_batches(survey.path, part, options.batch_rows)
        return
    with open_table(survey.path, options) as table:
        yield table, ((n, batch) for n, batch in enumerate(table.batches) if n % parts == part)


def _parquet_batches(path: str, part: int, size: int) -> Iterator[tuple[int, Batch]]:
    first = part * _PARQUET_BATCHES
    with refusing_damage(path):
        frame = scan_parquet(Path(path)).slice(first * size, _PARQUET_BATCHES * size).collect()
    for number, rows in enumerate(frame.iter_slices(size) if len(frame) else [frame], first):
        start = number * size + 1
        yield number, Batch(rows.to_dict(), list(range(start, start + len(rows))))
