"""Refusing, before any long work, an output that can't be written or would destroy something."""

import os
import re
import zipfile
from collections.abc import Collection, Iterable, Sequence
from itertools import combinations, count
from pathlib import Path

from gallae.files.archive import MANIFEST
from gallae.files.atomic import PathLike, as_path, check_output
from gallae.files.limits import UnreadableFile
from gallae.files.tables.writing import is_stdout, output_format
from gallae.jobs.job import Job
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.sheets.editing import check_edited_output
from gallae.sheets.replacing import has_columns, holds_corrections
from gallae.sheets.sheet import Sheet

_OWN_ENDINGS = (".xlsx", ".xlsm", ".csv", ".tsv", ".jsonl", ".json", ".parquet")
_NEVER_LINES = (
    *(".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".csv", ".parquet"),
    *(".gallae", ".gallaeproject", ".tagger"),
)
_HELD_OUT_COLUMNS = ("fold", "predicted", "confidence")


def copy_name(source: str, suffix: str, number: int = 1) -> str:
    """``tickets.xls`` gives ``tickets-filled.xlsx``: the nearest format that gallae writes."""
    path = Path(source.removesuffix(".gz"))
    ending = path.suffix.lower()
    if ending not in _OWN_ENDINGS:
        ending = ".xlsx" if ending in (".xls", ".xlsb", ".ods", ".gallaeproject") else ".csv"
    stem = re.sub(r"(?<=.)-(?:filled|sample)(?:-\d+)?$", "", path.stem)
    return f"{stem}-{suffix}{f'-{number}' * (number > 1)}{ending}"


def default_output(job: Job, suffix: str) -> str:
    """A new name beside the input, since an earlier result may hold corrections."""
    if job.name is None:
        return "-"
    source = Path(job.paths[0])
    source = source.resolve() if source.is_dir() else source
    tried = (source.with_name(copy_name(source.name, suffix, number)) for number in count(1))
    return str(next(path for path in tried if not path.exists()))


def check_outputs(
    job: Job,
    *,
    table: tuple[PathLike | None, Collection[str]] = (None, ()),
    copy: PathLike | None = None,
    model: PathLike | None = None,
    others: Iterable[PathLike | None] = (),
) -> None:
    """Check these outputs, and the job's report and held-out rows.

    ``table`` is a path, and some columns by which an earlier table of the same kind is known.
    ``copy`` is the job's own table with labels or columns added. Its verb calls ``check_copy``
    too, once it knows which labels the copy will carry over.
    """
    named = (table[0], copy, model, job.report, job.held_out, *others)
    outputs = [path for path in named if path is not None and not is_stdout(path)]
    for path in outputs:
        check_output(path, job.sources)
    for one, other in combinations(outputs, 2):
        if _is_same_file(as_path(one), as_path(other)):
            raise GallaeValueError(
                Message(
                    "Two outputs would both be written to {path}. Give each a name of its own.",
                    path=other,
                )
            )
    check_edited_output(next(iter(job.paths), None), copy)
    if model is not None:
        check_model_output(model)
    if job.report is not None:
        _check_report(job.report, job.lang)
    for each, columns in (table, (job.held_out, _HELD_OUT_COLUMNS)):
        output_format(each)
        # An earlier table of the same kind shows labels, but they are copies.
        _check_corrections(job, each, None if has_columns(each, columns) else Sheet([]))


def check_copy(job: Job, sheet: Sheet | None = None) -> None:
    """Refuse an ``output`` that holds corrections or labels which the input lacks.

    A verb that has no use for the input's labels gives no ``sheet``, and they are read if need be.
    """
    unread = [path for path in job.paths if sheet is None and as_path(path).is_file()]
    _check_corrections(job, job.output, Sheet([]) if sheet is None else sheet, unread)


def _check_corrections(
    job: Job, output: PathLike | None, sheet: Sheet | None, unread: Sequence[str] = ()
) -> None:
    if output is None or is_stdout(output) or job.overwrite:
        return
    try:
        would_lose = holds_corrections(output, job.reading, sheet, unread)
    except UnreadableFile:
        # A company's DRM encrypts a workbook as soon as someone saves their corrections in it.
        raise GallaeValueError(
            Message(
                "{output} can't be read, as when DRM has locked it, and it may hold corrections "
                "that writing there would lose. Name another output, or add --overwrite.",
                output=output,
            )
        ) from None
    if would_lose:
        raise GallaeValueError(
            Message(
                "{output} holds labels or corrections that writing there would lose. To go on from "
                "them, give that file as the input. Otherwise name another output, or add "
                "--overwrite.",
                output=output,
            )
        )


def _is_same_file(one: Path, other: Path) -> bool:
    """Names that differ only in case are one file on Windows and macOS, so they always count so."""
    if one.exists() and other.exists():
        return one.samefile(other)
    return os.path.realpath(one).casefold() == os.path.realpath(other).casefold()


def _check_report(report: PathLike, lang: str | None) -> None:
    from gallae.report.page import check_language

    check_language(lang)
    if _holds_other_data(target := as_path(report), (".html", ".htm")):
        with target.open("rb") as file:
            if not file.read(20).lower().startswith(b"<!doctype html"):
                raise _would_replace(report, ".html")


def check_model_output(output: PathLike, ending: str = ".gallae") -> None:
    """A slip such as ``-o labels.csv`` must not cost the user that file."""
    target = as_path(output)
    if not _holds_other_data(target, (ending,)):
        return
    try:
        with zipfile.ZipFile(target) as archive:
            archive.getinfo(MANIFEST)
    except (zipfile.BadZipFile, KeyError):
        raise _would_replace(output, ending) from None


def check_text_output(output: PathLike, inputs: Iterable[PathLike | None], ending: str) -> None:
    """Lines of text or a drawing may replace an earlier one, but no spreadsheet or model."""
    check_output(output, inputs)
    target = as_path(output)
    if target.suffix.lower() in _NEVER_LINES and _holds_other_data(target, ()):
        raise _would_replace(output, ending)


def _holds_other_data(target: Path, endings: tuple[str, ...]) -> bool:
    return target.is_file() and target.stat().st_size > 0 and target.suffix.lower() not in endings


def _would_replace(output: PathLike, ending: str) -> GallaeValueError:
    return GallaeValueError(
        Message(
            "{output} is a file of another kind, which writing there would destroy. Give a name "
            "that ends with {ending}.",
            output=output,
            ending=ending,
        )
    )
