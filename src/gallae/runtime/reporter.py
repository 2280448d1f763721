"""The one channel for progress, notes, warnings and cancelling.

Code at any depth calls ``progress``, ``note`` or ``warn``. A front door decides where they go by
running its job inside ``reporting(its_reporter)``.
"""

import inspect
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from gallae.runtime.errors import GallaeWarning
from gallae.runtime.messages import localized


class Cancelled(BaseException):
    """The work was called off. Like Ctrl-C, it passes through ``except Exception``."""


class Reporter:
    """The library's manners: Python warnings, and otherwise silence. Front doors subclass it.

    Its methods get messages that are not yet localized, and may be called from any thread. Setting
    ``cancelled`` stops the job at its next step.
    """

    cancelled = False

    def progress(self, message: str, done: float | None = None) -> None:
        """What is being done now and, if it is known, the share of that step that is done."""

    def note(self, message: str) -> None:
        """Something worth knowing, which needs no action."""

    def announce(self, message: str) -> None:
        """A note that nobody may miss, such as that texts are about to leave the machine."""
        self.note(message)

    def warn(self, message: str) -> None:
        """Warn at the caller's own line, however deep in gallae the cause was found."""
        frame, level = inspect.currentframe(), 1
        while frame and frame.f_globals.get("__name__", "").startswith("gallae."):
            frame, level = frame.f_back, level + 1
        warnings.warn(localized(message), GallaeWarning, stacklevel=level)


class _LibraryReporter(Reporter):
    def announce(self, message: str) -> None:
        print(localized(message), file=sys.stderr)


_LIBRARY = _LibraryReporter()
_current: ContextVar[Reporter] = ContextVar("reporter", default=_LIBRARY)


@contextmanager
def reporting(reporter: Reporter) -> Iterator[None]:
    """Send all that is said inside the block, on the thread pool too, to ``reporter``."""
    token = _current.set(reporter)
    try:
        yield
    finally:
        _current.reset(token)


def check_cancelled() -> None:
    if _current.get().cancelled:
        raise Cancelled


def progress(message: str, done: float | None = None) -> None:
    check_cancelled()
    _current.get().progress(message, done)


def note(message: str) -> None:
    _current.get().note(message)


def announce(message: str) -> None:
    _current.get().announce(message)


def warn(message: str) -> None:
    _current.get().warn(message)


@contextmanager
def progress_to(callback: Callable[[str], object] | None) -> Iterator[None]:
    """Also give each progress line of the block to a caller's ``progress=`` function."""
    with reporting(_Relay(callback, None) if callback else _current.get()):
        yield


@contextmanager
def collecting_notes(warnings: bool = False) -> Iterator[list[str]]:
    """Put the block's notes, and if asked its warnings, in a list in place of showing them."""
    notes: list[str] = []
    with reporting(_Relay(None, notes, warnings)):
        yield notes


class _Relay(Reporter):
    """Passes everything on to the reporter that was in use, but for the notes that it collects."""

    def __init__(
        self,
        callback: Callable[[str], object] | None,
        notes: list[str] | None,
        warnings: bool = False,
    ) -> None:
        self._warn = notes.append if warnings and notes is not None else _current.get().warn
        self._outer, self._callback, self._notes = _current.get(), callback, notes

    @property
    def cancelled(self) -> bool:  # type: ignore[override]
        return self._outer.cancelled

    def progress(self, message: str, done: float | None = None) -> None:
        self._outer.progress(message, done)
        if self._callback:
            self._callback(localized(message))

    def note(self, message: str) -> None:
        (self._outer.note if self._notes is None else self._notes.append)(message)

    def announce(self, message: str) -> None:
        self._outer.announce(message)

    def warn(self, message: str) -> None:
        self._warn(message)
