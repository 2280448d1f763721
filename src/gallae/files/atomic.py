"""Writes that leave either the earlier file or the whole new one, never a part."""

import errno
import glob
import os
import re
import secrets
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TypeVar

from gallae.runtime.errors import GallaeError, GallaeTypeError, GallaeValueError
from gallae.runtime.messages import Message

PathLike = str | os.PathLike[str]
Result = TypeVar("Result")

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_WINDOWS = os.name == "nt"
#: Windows takes such a name for a device or for a hidden part of another file, or changes it.
NO_WINDOWS_NAME = re.compile(
    r'[\x00-\x1f<>:"|?*]|[. ]$|^(con|prn|aux|nul|(com|lpt)[1-9¹²³]) *(\.|$)', re.IGNORECASE
)
_LONGEST_WINDOWS_PATH = 259
_PAUSES = (0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.5)


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        kind = type(path).__name__
        raise GallaeTypeError(Message("Expected a file's path, but got a {kind}.", kind=kind))
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own fails on "~$book.xlsx")


def check_output(output: PathLike, inputs: Iterable[PathLike | None] | PathLike = ()) -> None:
    """Refuse, before any long work, an output that can't be written or is one of ``inputs``."""
    target = _writable(output)
    # Only trying shows whether a folder takes the file: on Windows, ``os.access`` always says yes.
    _remove(_temporary_beside(Path(os.path.realpath(target)), output))
    if not target.exists():
        return
    for given in [inputs] if isinstance(inputs, str | os.PathLike) else inputs:
        if isinstance(given, str | os.PathLike) and _is_among(target, as_path(given)):
            raise GallaeValueError(
                Message(
                    "Writing {output} would replace the input {given}. Give the output another "
                    "name.",
                    output=output,
                    given=given,
                )
            )
    try:
        patiently(lambda: target.open("r+b")).close()
    except OSError as error:
        # Except on Windows, a file may be replaced without the permission to write to it.
        if _WINDOWS or error.errno != errno.EACCES or os.access(target, os.W_OK):
            raise _unwritable(output, error) from error


def _writable(output: PathLike) -> Path:
    target = as_path(output)
    if _WINDOWS and target.name != ".." and NO_WINDOWS_NAME.search(target.name):
        raise GallaeValueError(
            Message(
                "Windows allows no file named {name}. Avoid {signs}, a full stop or a space at the "
                "end, and the names of devices, such as CON, AUX and NUL.",
                name=target.name,
                signs='< > : " | ? *',
            )
        )
    if target.is_dir():
        raise GallaeValueError(
            Message("{output} is a folder. Give the name of a file to write.", output=output)
        )
    if target.exists() and not target.is_file():
        raise GallaeValueError(
            Message("{output} is not an ordinary file. Give another name to write.", output=output)
        )
    if not Path(os.path.realpath(target)).parent.is_dir():
        raise GallaeValueError(
            Message(
                "{output} can't be written: there is no folder {parent}. Create it first.",
                output=output,
                parent=target.parent,
            )
        )
    return target


def _temporary_beside(target: Path, output: PathLike) -> Path:
    """Make an empty file whose name is as long as the target's, so that both fit or neither."""
    ending = f".{secrets.token_hex(4)}.tmp"
    temporary = target.with_name(f".{target.name[: -len(ending) - 1]}{ending}")
    try:
        with naming_full_disk(output):
            temporary.touch(exist_ok=False)
    except OSError as error:
        if isinstance(error, PermissionError) or error.errno == errno.EROFS:
            said = Message(
                "{output} can't be written: its folder is read-only. Use another.", output=output
            )
        elif _WINDOWS and len(str(temporary)) > _LONGEST_WINDOWS_PATH:
            said = Message(
                "{output} can't be written: a path on Windows may have {most} characters. Use a "
                "shorter name, or a folder nearer to the top of the drive.",
                output=output,
                most=_LONGEST_WINDOWS_PATH,
            )
        else:
            raise _unwritable(output, error) from error
        raise GallaeValueError(said) from error
    return temporary


def patiently(action: Callable[[], Result]) -> Result:
    """On Windows, a virus scanner or an indexer holds a file for a moment after it is written."""
    for pause in _PAUSES if _WINDOWS else ():
        with suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()


def _remove(temporary: Path) -> None:
    """A file that stays behind must not hide the result, or the error that is on its way."""
    with suppress(OSError):
        patiently(temporary.unlink)


def _is_among(target: Path, source: Path) -> bool:
    """Whether ``target`` is this file, a text in this folder, or a match of this pattern."""
    if source.is_dir():
        return target.suffix.lower() == ".txt" and source.resolve() in target.resolve().parents
    matches = [source] if source.exists() else glob.glob(str(source), recursive=True)  # noqa: PTH207
    return any(Path(match).exists() and target.samefile(match) for match in matches)


@contextmanager
def atomic_write(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces ``path`` when the block ends without an error.

    If ``path`` can't be replaced by then, the error names the file that holds the result.
    """
    # Writing through a link keeps the link, as an ordinary write does.
    target = Path(os.path.realpath(_writable(path)))
    temporary = _temporary_beside(target, path)
    try:
        with naming_full_disk(path):
            try:
                if target.exists():
                    # A private file stays private.
                    shutil.copymode(target, temporary)
                    temporary.chmod(temporary.stat().st_mode | 0o200)
            except OSError as error:
                raise _unwritable(path, error) from error
            yield temporary
            with patiently(lambda: temporary.open("r+b")) as written:
                os.fsync(written.fileno())
        _put_in_place(temporary, target, path)
    finally:
        _remove(temporary)


@contextmanager
def naming_full_disk(name: PathLike) -> Iterator[None]:
    """Say which file ran out of room. The system's own error names none."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise GallaeError(
            Message(
                "{name} can't be written: there is no space left for it on the disk. Free some "
                "space, or write to another place.",
                name=name,
            )
        ) from error


def _put_in_place(temporary: Path, target: Path, path: PathLike) -> None:
    try:
        patiently(lambda: temporary.replace(target))
    except OSError as error:
        whole = Path(target.name.removesuffix(".gz"))
        ending = target.name.removeprefix(whole.stem)
        others = (target.with_name(f"{whole.stem} ({number}){ending}") for number in count(2))
        kept = next(other for other in others if not os.path.lexists(other))
        try:
            temporary.rename(kept)
        except OSError:
            raise _unwritable(path, error) from error
        cause = system_cause(error)
        raise GallaeError(
            Message(
                "{path} can't be replaced ({cause}), as happens while another program has it "
                "open. The result is saved as {kept} instead.",
                path=path,
                cause=cause,
                kept=kept,
            )
        ) from error


def _unwritable(path: PathLike, error: OSError) -> GallaeError:
    cause = system_cause(error)
    return GallaeError(
        Message(
            "{path} can't be written: {cause}. Close it if another program has it open, or "
            "write to another place.",
            path=path,
            cause=cause,
        )
    )


def system_cause(error: OSError) -> str:
    """The system's reason, which for the commonest one can be translated."""
    if isinstance(error, PermissionError):
        return Message("Permission denied")
    return error.strerror or str(error)
