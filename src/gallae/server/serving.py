"""A server's life: its port, its workers, the watch on its model's file, and its end."""

import socket
import threading
import time

from gallae.files.atomic import PathLike
from gallae.runtime.messages import Message, localized
from gallae.runtime.threads import share_one_heap
from gallae.server.access import ServerSettings
from gallae.server.answering import Answerer
from gallae.server.routes import make_worker_server, run_worker_server
from gallae.server.supervisor import Supervisor
from gallae.server.transport import SHUTDOWN_SECONDS, log
from gallae.server.workers import WorkerProcess, in_background

_WATCH_SECONDS = 0.5


def serve(path: PathLike, listener: socket.socket, settings: ServerSettings) -> None:
    """The port is open already, so callers wait for the warm-up."""
    share_one_heap()
    run = _serve_here if settings.workers == 1 else _serve_in_processes
    run(Supervisor(path), listener, settings)


def _announce(supervisor: Supervisor, listener: socket.socket, settings: ServerSettings) -> None:
    address, port = listener.getsockname()[:2]
    url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
    values = {"model": supervisor.archive.fingerprint, "url": url}
    if settings.access.token:
        log.info(localized(Message("Serving model {model} at {url}/ with a token", **values)))
    else:
        log.info(localized(Message("Serving model {model} at {url}/", **values)))


def _serve_here(supervisor: Supervisor, listener: socket.socket, settings: ServerSettings) -> None:
    answerer, stop = Answerer(settings.min_confidence), threading.Event()
    server = make_worker_server(answerer, supervisor.scrape, settings)
    supervisor.start([answerer])
    _announce(supervisor, listener, settings)

    def watch() -> None:
        while not stop.wait(_WATCH_SECONDS):
            supervisor.refresh()

    in_background(watch)
    try:
        run_worker_server(server, listener)
    finally:
        stop.set()


def _serve_in_processes(
    supervisor: Supervisor, listener: socket.socket, settings: ServerSettings
) -> None:
    running: list[WorkerProcess] = []

    def start_worker() -> WorkerProcess:
        running[:] = [each for each in running if each.process.is_alive()]
        running.append(WorkerProcess(settings, listener, supervisor))
        return running[-1]

    try:
        supervisor.start([start_worker() for _ in range(settings.workers)])
        _announce(supervisor, listener, settings)
        while True:
            time.sleep(_WATCH_SECONDS)
            supervisor.replace_ended(start_worker)
            supervisor.refresh()
    finally:
        # New callers are refused at once, and don't queue for workers that are stopping.
        listener.close()
        _stop(running)


def _stop(workers: list[WorkerProcess]) -> None:
    deadline = time.monotonic() + SHUTDOWN_SECONDS + 5
    try:
        for worker in workers:
            worker.stop()
        for worker in workers:
            worker.process.join(max(deadline - time.monotonic(), 0))
    finally:
        for worker in workers:
            worker.process.kill()
