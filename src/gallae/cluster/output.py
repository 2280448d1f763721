"""A folder of numbered parts, which appears whole or not at all."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gallae.files.atomic import PathLike, as_path, check_output
from gallae.runtime.errors import GallaeValueError

_PART = re.compile(r"part-\d{5,}-\d{6,}\.[a-z.]+")


def part_name(file: int, batch: int, ending: str) -> str:
    """Sorted by name, the parts are in the order of the input."""
    return f"part-{file:05}-{batch:06}{ending}"


def check_folder(output: PathLike, inputs: list[str]) -> Path:
    """Refuse to replace anything but an empty folder or an earlier output."""
    target = Path(os.path.realpath(as_path(output)))
    if not target.exists():
        check_output(target)
    elif not target.is_dir() or not all(map(_is_part, target.iterdir())):
        raise GallaeValueError(
            f"With --cluster the output is a folder of parts, and {output} is something else "
            "that exists already. Give another name."
        )
    for path in inputs:
        if target in Path(path).resolve().parents:
            raise GallaeValueError(
                f"Writing {output} would replace the input {path}. Give the output another name."
            )
    return target


def _is_part(path: Path) -> bool:
    return path.is_file() and _PART.fullmatch(path.name) is not None


@contextmanager
def staging_folder(target: Path) -> Iterator[Path]:
    """Yield a folder whose parts become ``target`` when the block ends without an error."""
    work = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.tmp")
    staged, finished, earlier = (work / name for name in ("staged", "finished", "earlier"))
    staged.mkdir(parents=True)
    try:
        yield staged
        finished.mkdir()
        # A worker that was killed may have left a temporary file behind.
        for part in list(filter(_is_part, staged.iterdir())):
            part.rename(finished / part.name)
        if check_folder(target, []).exists():
            target.rename(earlier)
        try:
            finished.rename(target)
        except BaseException:
            if earlier.exists():
                earlier.rename(target)
            raise
    finally:
        shutil.rmtree(work, ignore_errors=True)
