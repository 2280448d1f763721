"""Workers in processes of their own, and the pipes between them and the supervisor.

Pipes carry everything, the order to stop too, because Windows has neither fork nor SIGTERM. A
worker whose supervisor was killed finds its pipes closed, and stops in the same way. A new process
imports this module before it can ignore Ctrl-C, so nothing slow to import belongs at its top.
"""

import logging
import multiprocessing
import signal
import socket
import threading
from collections import Counter
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from typing import TYPE_CHECKING, Any

from gallae.runtime.errors import GallaeError
from gallae.runtime.messages import Message, language, localized, speaking
from gallae.runtime.reporter import Reporter, reporting
from gallae.server.access import ServerSettings

if TYPE_CHECKING:
    from gallae.files.archive import Archive
    from gallae.server.metrics import Counts

# A scrape goes on without the newest counts of a worker that takes longer to give them.
_COUNT_SECONDS = 2.0


def fault_cause(error: Exception) -> str:
    return localized(error) if isinstance(error, GallaeError) else f"{error!r:.200}"


def in_background(function: Any, *arguments: Any) -> None:
    threading.Thread(target=copy_context().run, args=[function, *arguments], daemon=True).start()


class _Caller:
    """Calls the methods of the object that ``_answer_calls`` has at the pipe's other end."""

    def __init__(self, pipe: Any) -> None:
        self._pipe, self._lock, self._is_waiting = pipe, threading.Lock(), False

    def __call__(self, method: str, *arguments: Any, seconds: float | None = None) -> Any:
        """After ``seconds`` it gives None, and the next call gets the late result."""
        try:
            with self._lock:
                if not self._is_waiting:
                    self._pipe.send((method, arguments))
                    self._is_waiting = True
                if not self._pipe.poll(seconds):
                    return None
                result, self._is_waiting = self._pipe.recv(), False
        except (EOFError, OSError):
            raise GallaeError(Message("One of the server's processes has ended.")) from None
        if isinstance(result, GallaeError):
            raise result
        return result

    def close(self) -> None:
        with self._lock:
            self._pipe.close()


def _answer_calls(pipe: Any, target: Any) -> None:
    """Returns when the other end is closed."""
    with pipe, suppress(EOFError, OSError):
        while True:
            method, arguments = pipe.recv()
            try:
                result = getattr(target, method)(*arguments)
            except Exception as error:
                result = GallaeError(fault_cause(error))
            pipe.send(result)
            del arguments, result


class WorkerProcess:
    """Stands in for the ``Answerer`` of another process. Counts don't wait behind a model."""

    def __init__(self, settings: ServerSettings, listener: socket.socket, supervisor: Any) -> None:
        spawn = multiprocessing.get_context("spawn")
        (models, counts, asks), theirs = zip(*(spawn.Pipe() for _ in range(3)), strict=True)
        self.process = spawn.Process(target=_work, args=[settings, listener, language(), *theirs])
        # Outside Windows the process inherits this, which covers the time that it takes to start.
        usual = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            self.process.start()
        finally:
            signal.signal(signal.SIGINT, usual)
        for pipe in theirs:
            pipe.close()
        self._models, self._counts = _Caller(models), _Caller(counts)
        in_background(_answer_calls, asks, supervisor)

    def prepare(self, archive: "Archive") -> list[str]:
        return self._models("prepare", archive)

    def switch(self, wanted: bool) -> None:
        self._models("switch", wanted)

    def take_counts(self) -> "Counts":
        with suppress(GallaeError):
            return self._counts("take_counts", seconds=_COUNT_SECONDS) or Counter()
        return Counter()

    def stop(self) -> None:
        """The worker answers the requests that it has begun, and then ends."""
        self._counts.close()


class _Forwarder(logging.Handler, Reporter):
    """Gives a worker's log and warnings to the supervisor, which alone writes to the terminal."""

    def __init__(self, supervisor: _Caller) -> None:
        super().__init__()
        self._supervisor = supervisor
        self._warned: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(GallaeError):
            self._supervisor("write_log", record.levelno, record.getMessage())

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            with suppress(GallaeError):
                self._supervisor("warn", localized(message))


def _work(
    settings: ServerSettings,
    listener: socket.socket,
    lang: str,
    models: Any,
    counts: Any,
    asks: Any,
) -> None:
    # Ctrl-C reaches every process of a terminal, and the supervisor says when to stop.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    from gallae.runtime.threads import limit_threads, share_one_heap
    from gallae.server.answering import Answerer
    from gallae.server.routes import make_worker_server, run_worker_server
    from gallae.server.transport import log

    share_one_heap()
    supervisor = _Caller(asks)
    forwarder = _Forwarder(supervisor)
    log.handlers, log.propagate = [forwarder], False
    with speaking(lang), reporting(forwarder), limit_threads(settings.threads):
        answerer = Answerer(settings.min_confidence)
        server = make_worker_server(answerer, partial(supervisor, "scrape"), settings)

        def count_until_stopped() -> None:
            _answer_calls(counts, answerer)
            server.should_exit = True
            answerer.ready.set()

        in_background(count_until_stopped)
        in_background(_answer_calls, models, answerer)
        answerer.ready.wait()
        if not server.should_exit:
            run_worker_server(server, listener)
