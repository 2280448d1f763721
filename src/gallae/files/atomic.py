"""Writes that leave either the earlier file or the whole new one, never a part."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gallae.runtime.errors import GallaeError, GallaeTypeError, GallaeValueError

PathLike = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise GallaeTypeError(f"Expected a file's path, but got a {type(path).__name__}.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own fails on "~$book.xlsx")


def check_output(output: PathLike, inputs: Iterable[PathLike | None] | PathLike = ()) -> None:
    """Refuse, before any long work, an output that can't be written or is one of ``inputs``."""
    target = as_path(output)
    if target.is_dir():
        raise GallaeValueError(f"{output} is a folder. Give the name of a file to write.")
    if target.exists() and not target.is_file():
        raise GallaeValueError(f"{output} is not an ordinary file. Give another name to write.")
    folder = Path(os.path.realpath(target)).parent
    if not folder.is_dir():
        raise GallaeValueError(
            f"{output} can't be written: there is no folder {target.parent}. Create it first."
        )
    if not os.access(folder, os.W_OK):
        raise GallaeValueError(f"{output} can't be written: its folder is read-only. Use another.")
    if not target.exists():
        return
    for given in [inputs] if isinstance(inputs, str | os.PathLike) else inputs:
        if given is not None and _is_among(target, as_path(given)):
            raise GallaeValueError(
                f"Writing {output} would replace the input {given}. Give the output another name."
            )


def _is_among(target: Path, source: Path) -> bool:
    """Whether ``target`` is this file, a text in this folder, or a match of this pattern."""
    if source.is_dir():
        return target.suffix.lower() == ".txt" and source.resolve() in target.resolve().parents
    matches = [source] if source.exists() else glob.glob(str(source), recursive=True)  # noqa: PTH207
    return any(Path(match).exists() and target.samefile(match) for match in matches)


@contextmanager
def atomic_write(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces ``path`` when the block ends without an error."""
    check_output(path)
    # Writing through a link keeps the link, as an ordinary write does.
    target = Path(os.path.realpath(as_path(path)))
    temporary = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.tmp")
    try:
        with _naming(path):
            temporary.touch(exist_ok=False)
            if target.exists():
                # A private file stays private.
                shutil.copymode(target, temporary)
                temporary.chmod(temporary.stat().st_mode | 0o200)
        yield temporary
        with _naming(path):
            with temporary.open("r+b") as written:
                os.fsync(written.fileno())
            temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GallaeError(
            f"{path} can't be written: {error.strerror}. "
            "Close it if another program has it open, or write to another place."
        ) from error
