"""Long work on a thread of its own, which the page can watch and call off."""

import secrets
import threading
from collections.abc import Callable
from contextvars import copy_context
from typing import Any

from gallae.app.responses import TaskStarted
from gallae.runtime.errors import GallaeError, GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.reporter import Cancelled, Reporter, reporting
from gallae.server.transport import log_fault

_AT_ONCE = 6
_REMEMBERED = 12


class WatchedWork(Reporter):
    """Keeps what a job says, for the page to ask for."""

    def __init__(self) -> None:
        self.done: float | None = None
        #: What has been spent on a language model. Other steps' names mean nothing to the page.
        self.spending: str | None = None
        self.warnings: list[str] = []
        self.problem: str | None = None
        self.result: Any = None
        self.finished = threading.Event()

    def progress(self, message: str, done: float | None = None) -> None:
        self.done = done
        if isinstance(message, Message) and "tokens" in message.values:
            self.spending = message

    def note(self, message: str) -> None:
        """The page shows what was read in its own way."""

    def warn(self, message: str) -> None:
        self.warnings.append(message)

    def run(self, work: Callable[[], Any]) -> None:
        try:
            with reporting(self):
                self.result = work()
        except Cancelled:
            self.cancelled = True
        except Exception as error:
            self.problem = problem_of(error)
        finally:
            self.finished.set()


def problem_of(error: Exception) -> str:
    """What to tell the user. A fault of gallae's own is logged too."""
    if isinstance(error, GallaeError):
        return error.args[0]
    if isinstance(error, MemoryError):
        return Message("There isn't enough memory for this. Close other programs and try again.")
    if isinstance(error, OSError):
        return Message("A file could not be read or written: {cause}.", cause=error.strerror)
    log_fault(error, "gallae app")
    return Message(
        "gallae failed here, through no fault of yours. Your labels are safe. The window in "
        "which it was started, or else its log, has the details."
    )


def in_background(work: Callable[[], Any]) -> threading.Thread:
    thread = threading.Thread(target=copy_context().run, args=[work], daemon=True)
    thread.start()
    return thread


class TaskList:
    """The latest tasks. An older one's result is forgotten, which bounds the memory."""

    def __init__(self) -> None:
        self._tasks: dict[str, WatchedWork] = {}
        self._lock = threading.Lock()

    def start(self, work: Callable[[], Any]) -> TaskStarted:
        name, task = secrets.token_hex(8), WatchedWork()
        with self._lock:
            finished = [key for key, each in self._tasks.items() if each.finished.is_set()]
            if len(self._tasks) - len(finished) >= _AT_ONCE:
                raise GallaeValueError(
                    Message("gallae is busy with other work. Try again in a moment.")
                )
            for key in finished[:-_REMEMBERED]:
                del self._tasks[key]
            self._tasks[name] = task
        in_background(lambda: task.run(work))
        return TaskStarted(task=name)

    def __getitem__(self, name: str) -> WatchedWork:
        if (task := self._tasks.get(name)) is None:
            raise GallaeValueError(Message("That result is gone. Ask for it again."))
        return task

    def stop(self) -> None:
        tasks = list(self._tasks.values())
        for task in tasks:
            task.cancelled = True
        for task in tasks:
            task.finished.wait(5)
