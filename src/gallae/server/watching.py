"""The model in use, and its replacement when its file changes."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from gallae.files.atomic import PathLike, as_path
from gallae.model.answers import warm
from gallae.model.model import Model
from gallae.model.storage import from_archive, read_model_archive
from gallae.runtime.errors import GallaeError
from gallae.server.metrics import Metrics

_SECONDS = 0.5
log = logging.getLogger("gallae.server")


class Served(NamedTuple):
    model: Model
    fingerprint: str


class WatchedModel:
    """``current`` is always warm. A request reads it once, so a swap never splits an answer."""

    def __init__(self, path: PathLike, metrics: Metrics) -> None:
        self._path, self._metrics = path, metrics
        self._state = self._file_state()
        self.current = self._load()
        metrics.show_model(self.current.fingerprint)

    def refresh(self) -> None:
        # The state is taken before reading, so a write during the read causes another look.
        if (state := self._file_state()) == self._state:
            return
        self._state = state
        try:
            new = self._load()
        except Exception as error:  # whatever is wrong with the new file, the old model serves on
            cause = error if isinstance(error, GallaeError) else f"{error!r:.200}"
            log.warning("Keeping model %s. %s", self.current.fingerprint, cause)
            self._metrics.reloads.labels("refused").inc()
            return
        if new.fingerprint != self.current.fingerprint:
            self.current = new
            self._metrics.show_model(new.fingerprint)
            self._metrics.reloads.labels("swapped").inc()
            log.info("Now serving model %s.", new.fingerprint)

    @contextmanager
    def watching(self) -> Iterator[None]:
        stop = threading.Event()

        def watch() -> None:
            while not stop.wait(_SECONDS):
                self.refresh()

        threading.Thread(target=watch, name="model watcher", daemon=True).start()
        try:
            yield
        finally:
            stop.set()

    def _load(self) -> Served:
        archive = read_model_archive(self._path)
        served = Served(from_archive(archive), archive.fingerprint)
        warm(served.model)
        return served

    def _file_state(self) -> tuple[int, ...] | None:
        """Polling sees what file events miss: network disks, and links that are re-pointed."""
        try:
            found = as_path(self._path).stat()
        except OSError:
            return None
        return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
