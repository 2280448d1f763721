"""What commands print: results to standard output, progress and warnings to standard error."""

import codecs
import io
import json
import os
import re
import shutil
import sys
import threading
import time
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, TextIO

from gallae.runtime.messages import Message, localized
from gallae.runtime.reporter import Reporter

#: What ``--lang`` gave, if anything. Without it, a report follows the language of the data.
asked_language: ContextVar[str | None] = ContextVar("asked_language", default=None)

_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_COMMANDS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_KOREAN = 0x12


def system_language() -> str:
    """The language that ``GALLAE_LANG`` or the system's settings ask for, if gallae speaks it."""
    for name in ("GALLAE_LANG", "LC_ALL", "LC_MESSAGES", "LANG"):
        if value := os.getenv(name):
            return "ko" if re.match("ko(?!k)", value.lower()) else "en"
    if sys.platform == "win32" and _kernel32().GetUserDefaultUILanguage() & 0x3FF == _KOREAN:
        return "ko"
    return "en"


def prepare_streams() -> None:
    """Write UTF-8, and line breaks as they are given, so that output is the same on every system.

    Only Windows PowerShell gets another encoding, since it decodes whatever it redirects.
    """
    streams = [each for each in (sys.stdout, sys.stderr) if isinstance(each, io.TextIOWrapper)]
    piped = [each for each in streams if sys.platform == "win32" and not each.isatty()]
    code_page = _powershell_code_page() if piped else None
    for stream in streams:
        if code_page and stream in piped:
            codecs.register_error("gallae.json", _json_escapes)
            stream.reconfigure(encoding=code_page, errors="gallae.json", newline="\n")
        else:
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def _powershell_code_page() -> str | None:
    """The encoding in which Windows PowerShell 5.1 reads this command, if it started it."""
    with suppress(LookupError):
        if caller_name() == "powershell.exe":
            return codecs.lookup(f"cp{_kernel32().GetConsoleOutputCP()}").name
    return None


def caller_name() -> str | None:
    """On Windows, the program that started this command, in lower case."""
    if sys.platform != "win32":
        return None
    import psutil

    with suppress(psutil.Error):
        caller = psutil.Process().parent()
        while caller and _is_launcher(caller):
            caller = caller.parent()
        return caller.name().lower() if caller else None
    return None


def _is_launcher(process: Any) -> bool:
    """A launcher passes on its own arguments, unlike a Python program that runs gallae."""
    named = process.name().lower() in ("gallae.exe", "python.exe")
    return named and process.cmdline()[-len(sys.argv) :][1:] == sys.argv[1:]


def _json_escapes(error: Any) -> tuple[str, int]:
    """Python's own escape of an emoji would make JSON invalid."""
    return json.dumps(error.object[error.start : error.end])[1:-1], error.end


def _kernel32() -> Any:
    import ctypes

    return ctypes.windll.kernel32  # type: ignore[attr-defined]


def printable(text: str) -> str:
    """Replace control characters, with which a user's text could command the terminal."""
    return _CONTROLS.sub(" ", text)


class GuardedTerminal(io.TextIOBase):
    """Standard output that spells control characters as JSON does, whoever writes them."""

    def __init__(self, terminal: TextIO) -> None:
        self._terminal = terminal

    def write(self, text: str) -> int:
        self._terminal.write(_COMMANDS.sub(lambda found: f"\\u{ord(found[0]):04x}", text))
        return len(text)

    def flush(self) -> None:
        self._terminal.flush()

    def fileno(self) -> int:
        return self._terminal.fileno()

    def isatty(self) -> bool:
        return True


def say(text: str = "") -> None:
    _progress.clear()
    print(printable(localized(text)))


def note(text: str) -> None:
    _progress.clear()
    print(printable(localized(text)), file=sys.stderr, flush=True)


class _ProgressLine:
    """One changing line in a terminal, which anything else that is printed wipes first.

    Spaces do the wiping, because the classic Windows console prints an escape sequence as it is.
    """

    def __init__(self) -> None:
        self._lock, self._showing = threading.Lock(), 0

    def show(self, line: str) -> None:
        room = shutil.get_terminal_size().columns - 1
        while width(line) > room:
            line = line[:-1]
        with self._lock:
            rest = " " * (min(self._showing, room) - width(line))
            print(f"\r{line}{rest}", end="\r", file=sys.stderr, flush=True)
            self._showing = width(line)

    def clear(self) -> None:
        with self._lock:
            if self._showing:
                print("\r" + " " * self._showing, end="\r", file=sys.stderr, flush=True)
                self._showing = 0


_progress = _ProgressLine()
clear_progress = _progress.clear


class TerminalReporter(Reporter):
    """Progress is one changing line in a terminal, and one line for each stage in a log."""

    def __init__(self) -> None:
        self._started, self._said = time.monotonic(), set[str]()

    def progress(self, message: str, done: float | None = None) -> None:
        if sys.stderr.isatty():
            share = "" if done is None else f" {done:.0%}"
            seconds = time.monotonic() - self._started
            _progress.show(f"[{seconds:4.0f} s] {printable(localized(message))}{share}")
        elif self._is_new(_stage(message)):
            note(message)

    def note(self, message: str) -> None:
        note(message)

    def warn(self, message: str) -> None:
        if self._is_new(message):
            note(Message("Warning: {message}", message=message))

    def _is_new(self, key: str) -> bool:
        new = key not in self._said
        self._said.add(key)
        return new


def _stage(message: object) -> str:
    """Steps that differ only in a count are one stage. A new loss or score is worth its line."""
    if not isinstance(message, Message):
        return str(message)
    telling = (x for x in message.values.values() if isinstance(x, Message | float))
    return " ".join([message.template, *(_stage(x) for x in telling)])


def say_json(value: Any) -> None:
    _progress.clear()
    print(json.dumps(value, ensure_ascii=False, allow_nan=False))


def width(text: str) -> int:
    """The cells that a text takes in a terminal, where Hangul is twice as wide as Latin."""
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )


def wrapped(text: str, room: int) -> list[str]:
    """Lines of at most ``room`` cells. ``textwrap`` counts characters, so Korean would overflow."""
    lines: list[str] = []
    for word in text.split():
        if lines and width(f"{lines[-1]} {word}") <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "" if value is None else printable(localized(value)).replace("\n", " ")


def say_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print aligned columns, numbers to the right. No cell is cut or read as markup."""
    values = list(rows)
    numeric = [any(type(row[i]) in (int, float) for row in values) for i in range(len(header))]
    lines = [[_cell(value) for value in row] for row in [header, *values]]
    widths = [max(width(line[i]) for line in lines) for i in range(len(header))]
    lines.insert(1, ["─" * size for size in widths])
    for line in lines:
        cells = []
        for cell, size, right in zip(line, widths, numeric, strict=True):
            padding = " " * (size - width(cell))
            cells.append(padding + cell if right else cell + padding)
        say("  ".join(cells).rstrip())
