"""Labelling files on a cluster, into a folder of parts that appears whole or not at all."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from gallae.cluster.engine import dask_engine
from gallae.cluster.partitions import Partition, divide, open_partition, shared_paths, survey_files
from gallae.files.atomic import PathLike, as_path, check_output
from gallae.files.tables.reading import Sources
from gallae.files.tables.table import BATCH_ROWS
from gallae.files.tables.writing import is_stdout, output_format, write_batches
from gallae.model.answers import Wanted, predicted_columns
from gallae.model.model import Model, classifier_of
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.sheets.annotate import batch_sheet, extended
from gallae.sheets.columns import LabelNeed, TableReading

_PART = re.compile(r"part-\d{5,}-\d{6,}\.[a-z.]+")


def part_name(file: int, batch: int, ending: str) -> str:
    """Sorted by name, the parts are in the order of the input."""
    return f"part-{file:05}-{batch:06}{ending}"


def check_folder(output: PathLike, inputs: list[str]) -> Path:
    """Refuse to replace anything but an empty folder or an earlier output."""
    target = Path(os.path.realpath(as_path(output)))
    if not target.exists():
        check_output(target)
    elif not target.is_dir() or not all(map(_is_part, target.iterdir())):
        raise GallaeValueError(
            Message(
                "With --cluster the output is a folder of parts, and {output} is something else "
                "that exists already. Give another name.",
                output=output,
            )
        )
    for path in inputs:
        if target in Path(path).resolve().parents:
            raise GallaeValueError(
                Message(
                    "Writing {output} would replace the input {path}. Give the output another "
                    "name.",
                    output=output,
                    path=path,
                )
            )
    return target


def _is_part(path: Path) -> bool:
    return path.is_file() and _PART.fullmatch(path.name) is not None


@contextmanager
def staging_folder(target: Path) -> Iterator[Path]:
    """Yield a folder whose parts become ``target`` when the block ends without an error."""
    work = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.tmp")
    staged, finished, earlier = (work / name for name in ("staged", "finished", "earlier"))
    staged.mkdir(parents=True)
    try:
        yield staged
        finished.mkdir()
        # A worker that was killed may have left a temporary file behind.
        for part in list(filter(_is_part, staged.iterdir())):
            part.rename(finished / part.name)
        if check_folder(target, []).exists():
            target.rename(earlier)
        try:
            finished.rename(target)
        except BaseException:
            if earlier.exists():
                earlier.rename(target)
            raise
    finally:
        shutil.rmtree(work, ignore_errors=True)


class PartCounts(NamedTuple):
    rows: int
    doubtful: int


class _Layout(NamedTuple):
    folder: Path
    ending: str
    columns: list[str]
    titles: dict[str, str]
    raw: bool


def predict_on_cluster(
    model: Model,
    source: Sources,
    output: PathLike | None,
    address: str,
    wanted: Wanted,
    reading: TableReading,
    raw: bool,
    batch_rows: int = BATCH_ROWS,
) -> PartCounts:
    """Write one part in the folder ``output`` for each batch of ``source``."""
    if output is None or is_stdout(output):
        raise GallaeValueError(
            Message(
                "With --cluster the workers write a folder of parts. Name it with -o, such as -o "
                "labelled.parquet."
            )
        )
    paths = shared_paths(source)
    target = check_folder(output, paths)
    ending = _ending(Path(output), paths[0])
    reading = replace(reading, use=list(classifier_of(model).columns))
    with staging_folder(target) as folder, dask_engine(address) as engine:
        surveys = survey_files(engine, paths, reading, LabelNeed.NONE)
        columns = list(dict.fromkeys(name for survey in surveys for name in survey.columns))
        titles = {name: title for survey in surveys for name, title in survey.titles.items()}
        layout, shared = _Layout(folder, ending, columns, titles, raw), engine.share(model)
        running = [
            engine.run(_label, partition, shared, wanted, layout)
            for partition in divide(surveys, reading.layout(batch_rows), engine.slots)
        ]
        done = list(map(engine.fetch, running))
    return PartCounts(sum(each.rows for each in done), sum(each.doubtful for each in done))


def _ending(output: Path, first_input: str) -> str:
    """That of the folder's name or, if it has none, Parquet for Parquet and else CSV."""
    if not output.suffix:
        return ".parquet" if first_input.lower().endswith(".parquet") else ".csv"
    return f".{output_format(output)}" + ".gz" * (output.suffix.lower() == ".gz")


def _label(partition: Partition, model: Model, wanted: Wanted, layout: _Layout) -> PartCounts:
    """A batch always goes to the same part, so a task that runs twice repeats no row."""
    if not layout.folder.is_dir():
        raise GallaeValueError(
            Message(
                "A worker finds no folder {folder}. Write to a place that every worker sees at "
                "this same path.",
                folder=layout.folder,
            )
        )
    rows = doubtful = 0
    flat = not layout.ending.startswith(".jsonl")
    with open_partition(partition) as (table, batches):
        for number, batch in batches:
            sheet = batch_sheet(table, batch, partition.survey.roles)
            new = predicted_columns(model, sheet, layout.columns, wanted, flat)
            path = layout.folder / part_name(partition.file, number, layout.ending)
            extra: dict[str, Any] = {"raw": layout.raw, "titles": layout.titles}
            write_batches(
                path, [*layout.columns, *new.columns], [extended(batch, new.columns)], **extra
            )
            rows, doubtful = rows + new.rows, doubtful + new.doubtful
    return PartCounts(rows, doubtful)
