"""Short-lived copies of users' files, in a folder that a later start clears away after a kill."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from gallae.files.atomic import NO_WINDOWS_NAME
from gallae.files.tables.cells import encodable

_PREFIX = "gallae-app-"


def _owner(process: psutil.Process) -> str:
    # A process id is used again in time, but not with the same start.
    return f"{_PREFIX}{process.pid}-{process.create_time():.0f}-"


@contextmanager
def on_disk(name: str, content: bytes = b"") -> Iterator[Path]:
    """The file in a private folder, for as long as a reader or a writer needs it."""
    prefix = _owner(psutil.Process())
    with tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as folder:
        path = Path(folder, file_name(name))
        path.write_bytes(content)
        yield path


@contextmanager
def own_temporary_folder() -> Iterator[None]:
    """Clear away what killed workbenches left, and gather this one's temporary files in one place.

    Libraries such as XlsxWriter put texts into temporary files too.
    """
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(psutil.Error, ValueError):
            if folder.name.startswith(_owner(psutil.Process(int(folder.name.split("-")[2])))):
                continue
        shutil.rmtree(folder, ignore_errors=True)
    usual = tempfile.tempdir
    with on_disk("unused") as path:
        tempfile.tempdir = str(path.parent)
        try:
            yield
        finally:
            tempfile.tempdir = usual


def without_scratch_paths(text: str) -> str:
    """A message about a copy names only the file, since its folder means nothing to the user."""
    folder = re.escape(tempfile.gettempdir() + os.sep) + rf"{_PREFIX}[\w-]+" + re.escape(os.sep)
    return re.sub(folder, "", text)


def file_name(given: str) -> str:
    """A name that a browser sent, made safe to use as one name in any folder, on any system."""
    name = re.sub(r'[\x00-\x1f\x7f<>:"|?*]', "_", re.split(r"[/\\]", encodable(given))[-1])
    stem, dot, ending = name.strip(" .").rpartition(".")
    stem, ending = (stem, ending) if dot else (ending, "")
    name = f"{stem.encode()[:180].decode(errors='ignore')}{dot}{ending[:14]}".rstrip(" .")
    return f"data{name}" if not name or NO_WINDOWS_NAME.search(name) else name
