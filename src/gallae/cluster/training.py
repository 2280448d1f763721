"""Training on the workers of a cluster, which read, shuffle, count and fit the rows."""

from dataclasses import replace

from gallae.cluster.engine import DaskEngine, dask_engine
from gallae.cluster.partitions import (
    Partition,
    Survey,
    divide,
    open_partition,
    shared_paths,
    survey_files,
)
from gallae.files.tables.documents import Request, batch_documents
from gallae.files.tables.table import ReadOptions
from gallae.training.options import Options
from gallae.training.streaming.budget import USUAL_LIMIT, Budget
from gallae.training.streaming.census import Census
from gallae.training.streaming.files import FileJob, FileRun
from gallae.training.streaming.pieces import Piece, make_piece
from gallae.training.streaming.run import check_options, run_sharded

_Made = dict[int, tuple[Piece, Census]]


def train_on_cluster(job: FileJob, address: str) -> FileRun:
    check_options(job.options, "--cluster", job.time)
    budget, paths = Budget.of(job.memory or USUAL_LIMIT, job.options), shared_paths(job.source)
    reading = dict(job.reading)
    layout = (reading.pop(name, None) for name in ("sheet", "encoding", "separator"))
    options = replace(ReadOptions(*layout), batch_rows=budget.batch_rows)
    request = Request.of(**reading, labelled=True)
    options = request.hinting(options)
    with dask_engine(address) as engine:
        surveys = _survey(engine, paths, request, options)
        for survey in surveys:
            for line in survey.notes:
                job.note(line)
        job.chosen(surveys[0].text, surveys[0].label)
        job.progress("Reading")
        partitions = divide(surveys, options, engine.slots)
        settings = request.label_separator, job.group, job.options, budget
        made = [engine.run(_read, partition, *settings) for partition in partitions]
        counting = [engine.run(_censuses, handle) for handle in made]
        found = {
            (partition.file, number): (engine.run(_piece, handle, number), part)
            for partition, handle, counted in zip(partitions, made, counting, strict=True)
            for number, part in engine.fetch(counted).items()
        }
        census, pieces = Census(), []
        for place in sorted(found):
            pieces.append(found[place][0])
            census.add(found.pop(place)[1])
        del made
        job.report(census, paths[0])
        run = run_sharded(
            engine, pieces, census, job.options, budget, job.progress, every_term=not job.memory
        )
    return FileRun(run, census)


def _survey(
    engine: DaskEngine, paths: list[str], request: Request, options: ReadOptions
) -> list[Survey]:
    """Later files follow the columns of the first."""
    (first,) = survey_files(engine, paths[:1], request, options)
    request = replace(request, prefer_text=tuple(first.text), prefer_label=tuple(first.label))
    return [first, *survey_files(engine, paths[1:], request, options)]


def _read(
    partition: Partition, separator: str | None, group: str | None, options: Options, budget: Budget
) -> _Made:
    text, label = partition.survey.text, partition.survey.label
    with open_partition(partition) as (table, batches):
        return {
            number: make_piece(
                batch_documents(table, batch, text, label, separator, []), group, options, budget
            )
            for number, batch in batches
            if len(batch)
        }


def _censuses(made: _Made) -> dict[int, Census]:
    return {number: census for number, (_, census) in made.items()}


def _piece(made: _Made, number: int) -> Piece:
    return made[number][0]
