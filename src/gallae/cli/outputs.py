"""Checking a command's output table before its long work."""

from collections.abc import Iterable

from gallae.files.atomic import check_output
from gallae.files.tables.reading import STDIN, expand_sources
from gallae.files.tables.writing import output_format
from gallae.runtime.errors import GallaeValueError


def check_target(
    output: str | None, data: list[str], others: Iterable[str | None], as_json: bool
) -> None:
    """Refuse an output that is unwritable or is an input. ``-`` is standard output."""
    if output == "-":
        if as_json:
            raise GallaeValueError("-o - and --json both need standard output. Give -o a file.")
    elif output is not None:
        check_output(output, [*(path for path in expand_sources(data) if path != STDIN), *others])


def check_table(
    output: str | None, data: list[str], others: Iterable[str | None], as_json: bool
) -> None:
    """Also refuse an ending that names no format of table."""
    check_target(output, data, others, as_json)
    output_format(output)
