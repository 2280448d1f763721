"""``gallae.train_files``."""

from typing import Any

from gallae.files.tables.columns import Names
from gallae.files.tables.reading import Sources
from gallae.jobs.training import Progress, calling, make_options
from gallae.model.model import Model
from gallae.runtime.errors import GallaeTypeError
from gallae.runtime.reporter import warn
from gallae.runtime.threads import limit_threads
from gallae.training.memory import parse_size
from gallae.training.streaming.run import FileRun, FileTraining, train_streaming

_IN_MEMORY_ONLY = ("test", "report", "lang", "examples")


def train_files(
    source: Sources,
    text: Names = None,
    label: Names = None,
    *,
    memory: str | int | None = None,
    cluster: str | None = None,
    group: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    label_separator: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Model:
    """Train on files without holding them in memory, like ``gallae train --stream``.

    ``memory`` is a limit such as ``"2GB"``. ``cluster`` is a Dask scheduler's address, or
    ``"local"``. ``group`` names a column. The other options are those of ``gallae.train``.
    """
    if strays := [name for name in _IN_MEMORY_ONLY if name in options]:
        raise GallaeTypeError(
            f"train_files has no option {strays[0]!r}. Use the command: gallae train --stream"
        )
    time, settings = options.pop("time", None), options.pop("set", None)
    reading: dict[str, Any] = {"text": text, "label": label, "label_separator": label_separator}
    reading |= {"sheet": sheet, "encoding": encoding, "separator": separator}
    job = FileTraining(
        source,
        reading,
        make_options(**options, settings=settings),
        group,
        time,
        parse_size(memory),
    )
    with limit_threads(threads), calling(progress):
        run, summary = train_sharded(job, cluster)
    for line in summary.skipped_notes():
        warn(line)
    return run.model


def train_sharded(job: FileTraining, cluster: str | None) -> FileRun:
    if cluster is None:
        return train_streaming(job)
    from gallae.cluster.training import train_on_cluster

    return train_on_cluster(job, cluster)
