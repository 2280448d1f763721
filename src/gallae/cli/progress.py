"""Progress on standard error: one changing line in a terminal, and one line a stage in a log."""

import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gallae.cli.console import note, printable

_CLEAR = "\r\x1b[K"


@contextmanager
def showing_progress() -> Iterator[Callable[[str], None]]:
    """Yield a callback for messages. Those that agree up to a colon belong to one stage."""
    live, started, lock = sys.stderr.isatty(), time.monotonic(), threading.Lock()
    stage = ""

    def show(message: str) -> None:
        nonlocal stage
        with lock:
            if live:
                line = f"[{time.monotonic() - started:4.0f} s] {printable(message)}"
                width = shutil.get_terminal_size().columns - 1
                # The cursor returns to the line's start, so a warning overwrites it.
                print(_CLEAR, line[:width], end="\r", sep="", file=sys.stderr, flush=True)
            elif stage != (stage := message.partition(":")[0]):
                note(stage)

    try:
        yield show
    finally:
        if live:
            print(_CLEAR, end="", file=sys.stderr, flush=True)
