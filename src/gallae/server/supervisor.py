"""What a server has one of, however many workers answer: the model's file and the metrics."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Protocol

from gallae.files.archive import Archive
from gallae.files.atomic import PathLike, as_path
from gallae.model.storage import read_model_archive
from gallae.runtime.errors import GallaeError
from gallae.runtime.messages import Message, localized
from gallae.runtime.reporter import warn
from gallae.runtime.threads import limit_threads, parallel_map, return_free_memory
from gallae.server.metrics import Counts, ServerMetrics
from gallae.server.transport import log
from gallae.server.workers import WorkerProcess, fault_cause


class ServerWorker(Protocol):
    """An ``Answerer`` in this process, or a ``WorkerProcess`` that holds one."""

    def prepare(self, archive: Archive) -> list[str]: ...
    def switch(self, wanted: bool) -> None: ...
    def take_counts(self) -> Counts: ...


class Supervisor:
    """It reads the file once for all workers, and they change models together or not at all."""

    def __init__(self, path: PathLike) -> None:
        self._path = path
        self._state = self._file_state()
        self.archive = read_model_archive(path)
        self.workers: list[ServerWorker] = []
        self._metrics = ServerMetrics()

    def start(self, workers: Sequence[ServerWorker]) -> None:
        """Returns once every worker has a warm model."""
        self.workers = list(workers)
        self._switch_to(self.archive)

    def refresh(self) -> None:
        # The state is taken before reading, so a write during the read causes another look.
        if (state := self._file_state()) == self._state:
            return
        self._state, old = state, self.archive.fingerprint
        try:
            if (archive := read_model_archive(self._path)).fingerprint == old:
                return
            self._switch_to(archive)
        except Exception as error:  # whatever is wrong with the new file, the old model serves on
            said = Message("Keeping model {model}. {cause}", model=old, cause=fault_cause(error))
            log.warning(localized(said))
            self._metrics.count("model_reloads", "refused")
        else:
            log.info(localized(Message("Now serving model {model}.", model=archive.fingerprint)))
            self._metrics.count("model_reloads", "swapped")

    def replace_ended(self, start_worker: Callable[[], WorkerProcess]) -> None:
        """A new worker gets the model that the others serve, whatever the file holds by now."""
        # Counts that are still in a worker are lost with it, so they are fetched at every look.
        self._fetch_counts()
        for place, old in enumerate(self.workers):
            if not isinstance(old, WorkerProcess) or (status := old.process.exitcode) is None:
                continue
            said = Message("A worker ended with status {status}. Another starts.", status=status)
            log.warning(localized(said))
            self._metrics.count("worker_restarts")
            old.stop()
            self.workers[place] = new = start_worker()
            try:
                new.prepare(self.archive)
                new.switch(True)
            except GallaeError as error:
                # The other workers serve on, and the next look tries again.
                log.warning(localized(error))
                new.stop()

    def scrape(self) -> bytes:
        self._fetch_counts()
        others = [x.process.pid or 0 for x in self.workers if isinstance(x, WorkerProcess)]
        return self._metrics.render([os.getpid(), *others])

    def write_log(self, level: int, line: str) -> None:
        log.log(level, line)

    def warn(self, message: str) -> None:
        warn(message)

    def _fetch_counts(self) -> None:
        for worker in self.workers:
            self._metrics.add(worker.take_counts())

    def _switch_to(self, archive: Archive) -> None:
        labels = None
        try:
            # Each process gets a thread to wait for it. A lone worker keeps the limit in force.
            with limit_threads(len(self.workers) if len(self.workers) > 1 else None):
                labels, *_ = parallel_map(lambda worker: worker.prepare(archive), self.workers)
            self.archive = archive
            self._metrics.show_model(archive.fingerprint, labels)
        finally:
            for worker in self.workers:
                # A worker that has just ended gets the model when it is replaced.
                with suppress(GallaeError):
                    worker.switch(labels is not None)
            return_free_memory()

    def _file_state(self) -> tuple[int, ...] | None:
        """Polling sees what file events miss: network disks, and links that are re-pointed."""
        try:
            found = as_path(self._path).stat()
        except OSError:
            return None
        return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
