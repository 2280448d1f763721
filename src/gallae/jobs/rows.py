"""Turning a job's data into a ``Sheet``, and telling the user what was read."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gallae.evaluation.levels import paths_of
from gallae.files.formats.frames import is_frame
from gallae.model.batch import checked_columns
from gallae.runtime.errors import GallaeTypeError, GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.reporter import collecting_notes, note, warn
from gallae.sheets.columns import LabelNeed, TableReading
from gallae.sheets.levels import PATH_SEPARATOR
from gallae.sheets.reading import read_sheet, with_other_columns
from gallae.sheets.sheet import Sheet
from gallae.text.packing import as_texts

if TYPE_CHECKING:
    from gallae.training.dataset import Dataset


def sheet_of(
    data: Any, reading: TableReading, need: LabelNeed, given: Mapping[str, Any] = {}, **how: Any
) -> Sheet:
    """Read a table, or take a sheet as it is. The values that are ``given`` replace its own."""
    if not isinstance(data, Sheet):
        sheet = read_sheet(data, reading, need, **how)
        sheet = replace(sheet, labels=_typed_labels(sheet)) if is_frame(data) else sheet
    elif data.parts and (reading.use or reading.group or reading.time or reading.weight):
        sheet = with_other_columns(data, reading)
    else:
        sheet = replace(data, texts=as_texts(data.texts))
    sheet = replace(sheet, **given)
    if isinstance(sheet.labels, Iterator):
        sheet = replace(sheet, labels=list(sheet.labels))
    if "levels" not in given:
        return sheet
    if not sheet.parts and sheet.labels is not None:
        raise GallaeTypeError(
            Message("{one} and {other} mean the same. Give one.", one="labels", other="levels")
        )
    levels = checked_columns(sheet.levels, len(sheet), "levels")
    with collecting_notes(warnings=True):
        paths = paths_of(levels, len(sheet))
    return replace(sheet, levels=levels, labels=[PATH_SEPARATOR.join(x) or None for x in paths])


def _typed_labels(sheet: Sheet) -> list[Any]:
    """A frame's column of numbers or booleans gives such labels, where a file's are strings."""
    if sheet.multilabel or sheet.levels or sheet.roles.codebook or not sheet.roles.label:
        return sheet.labels
    pairs = zip(sheet.labels, sheet.cells(sheet.roles.label[0]), strict=True)
    values = [None if label is None else cell for label, cell in pairs]
    if not all(x is None or isinstance(x, int | float) for x in values) or any(
        x is None and label is not None for x, label in zip(values, sheet.labels, strict=True)
    ):
        return sheet.labels
    # pandas turns whole numbers into floats when their column has a blank.
    return [int(x) if isinstance(x, float) and x.is_integer() else x for x in values]


@contextmanager
def naming_file(sheet: Sheet) -> Iterator[None]:
    """Say which file a fault in the rows was found in."""
    try:
        yield
    except GallaeValueError as error:
        if not sheet.is_one_file:
            raise
        where = Message("{file}: {fault}", file=sheet.files[0], fault=error)
        raise GallaeValueError(where) from None


def say_what_was_read(dataset: "Dataset", sheet: Sheet, named: bool) -> None:
    """If the classes are ``named``, rows with no label are expected."""
    from gallae.training.dataset import FEW_BLANKS, NO_LABEL

    if not sheet.parts:
        skips = {why: x for why, x in dataset.skipped.items() if not (named and why == NO_LABEL)}
        replace(dataset, skipped=skips).warn_of_skipped()
        return
    rows, labels = len(sheet) - len(sheet.totals), len(dataset.labels)
    note(Message("Read {rows:,} rows with {labels:,} labels.", rows=rows, labels=labels))
    for reason, skipped in dataset.skipped.items():
        if reason == NO_LABEL and len(skipped) > FEW_BLANKS:
            note(Message("{rows:,} rows have no label yet.", rows=len(skipped)))
        elif skipped := sheet.apart_from_totals(skipped):
            (note if reason == NO_LABEL else warn)(
                Message(
                    "Skipped {rows:,} with {reason}: {places}.",
                    rows=len(skipped),
                    reason=reason,
                    places=sheet.place_names(skipped, FEW_BLANKS),
                )
            )
