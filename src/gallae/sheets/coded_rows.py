"""One row for each text that coders labelled apart: in a file each, or in a row each."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gallae.files.tables.table import Batch
from gallae.runtime.messages import Message, listed
from gallae.runtime.reporter import note
from gallae.sheets.record import Author, Draw, LabelRecord, Votes, vote_key
from gallae.sheets.sheet import FileRows, Sheet
from gallae.sheets.votes import with_votes

# Without --coder, files count as coders' only if this much of the smaller ones is in the largest.
_SHARED, _FEWEST_SHARED = 0.5, 10


def text_key(text: str) -> str:
    """What stays of a text when a spreadsheet has changed its spacing or cut it."""
    return " ".join(text[:10_000].split())[:5000]


def one_row_a_text(sheet: Sheet, files_are_coders: bool) -> Sheet:
    """The sheet with each coder's row for a text as a vote of the first such row."""
    if len(sheet.roles.coders) == 1:
        coders = [name or "?" for name in sheet.column(sheet.roles.coders[0])]
    elif len(sheet.parts) > 1 and not sheet.record.votes():
        stems = [Path(part.table.name.removesuffix(".gz")).stem for part in sheet.parts]
        if len(set(stems)) < len(stems):
            stems = [part.table.name for part in sheet.parts]
        coders = [name for name, part in zip(stems, sheet.parts, strict=True) for _ in part.numbers]
        if not (files_are_coders or _are_coders(sheet, coders)):
            return sheet
        note(Message("Each file is read as one coder's: {names}.", names=listed(stems)))
    else:
        return sheet
    units = _units(sheet, coders)
    if max(units) + 1 == len(sheet) and not files_are_coders:
        return sheet
    votes: Votes = {}
    for unit, coder, label in zip(units, coders, _labels(sheet), strict=True):
        if label is not None:
            votes.setdefault(unit, {})[coder] = label
    merged = replace(_first_rows(sheet, units), multilabel=False)
    return with_votes(merged, votes, [None] * len(merged))


def _labels(sheet: Sheet) -> list[Any]:
    """doccano writes every row for each coder, with a list that is empty until it is labelled."""
    labels, is_doccano = sheet.labels, {"id", "text", "label", "Comments"} <= {*sheet.columns}
    if is_doccano and not sheet.multilabel:
        labels = [x and (x.split("#") if all(x.split("#")) else [x]) for x in labels]
    elif not sheet.multilabel:
        return labels
    if all(len(label or ()) < 2 for label in labels):
        return [label[0] if label else None for label in labels]
    return [label or None for label in labels] if is_doccano else labels


def _are_coders(sheet: Sheet, coders: list[str]) -> bool:
    """Whether the files hold much the same texts, with labels that mostly but not always agree."""
    keys = list(map(text_key, sheet.texts))
    # A short text that many people send is in every month's file, and says nothing.
    copies = Counter(zip(coders, keys, strict=True))
    once: dict[str, dict[str, Any]] = {name: {} for name in coders}
    for name, key, label in zip(coders, keys, _labels(sheet), strict=True):
        if copies[name, key] == 1:
            once[name][key] = None if label is None else vote_key(label)
    *others, largest = sorted(once.values(), key=len)
    shared = [(own[key], largest[key]) for own in others for key in own.keys() & largest.keys()]
    agreeing = {a == b for a, b in shared if a is not None and b is not None}
    enough = len(shared) >= max(_SHARED * sum(map(len, others)), _FEWEST_SHARED)
    return enough and agreeing == {True, False}


def _units(sheet: Sheet, coders: list[str]) -> list[int]:
    """Each row's number among the distinct rows. An ``id`` tells copies of a text apart."""

    def numbered(keys: Sequence[Hashable]) -> list[int]:
        seen, numbers, units = Counter[Hashable](), dict[Hashable, int](), []
        for coder, key in zip(coders, keys, strict=True):
            seen[coder, key] += 1
            units.append(numbers.setdefault((key, seen[coder, key]), len(numbers)))
        return units

    keys = list(map(text_key, sheet.texts))
    by_text = numbered(keys)
    if not all("id" in part.table.columns for part in sheet.parts):
        return by_text
    by_id = numbered(list(zip(sheet.column("id"), keys, strict=True)))
    # Files may each count from 1 in an order of their own, and then their ids match little.
    matched = [len(units) - max(units) for units in (by_id, by_text)]
    return by_id if "annotation_id" in sheet.columns or matched[0] >= 0.9 * matched[1] else by_text


def _first_rows(sheet: Sheet, units: list[int]) -> Sheet:
    first = {unit: row for row, unit in reversed(list(enumerate(units)))}
    kept, parts, start = sorted(first.values()), [], 0

    def taken(values: Any, rows: Sequence[int] = kept) -> Any:
        return values and [values[row] for row in rows]

    for part in sheet.parts:
        batches = []
        for batch in part.batches:
            own = [at for at in range(len(batch)) if first[units[start + at]] == start + at]
            columns = {name: taken(batch.values(name), own) for name in batch.columns}
            batches.append(Batch(columns, taken(batch.numbers, own), taken(batch.records, own)))
            start += len(batch)
        parts.append(FileRows(part.table, batches))
    people = (x for x in sheet.record.entries if x.author == Author.PERSON)
    draws = {
        tuple(tuple(dict.fromkeys(units[row] for row in side)) for side in draw): None
        for draw in sheet.record.draws
    }
    return replace(
        sheet,
        **{x: taken(getattr(sheet, x)) for x in ("texts", "labels", "group", "time", "weights")},
        used=sheet.used and {name: taken(values) for name, values in sheet.used.items()},
        record=LabelRecord(
            [x._replace(row=units[x.row]) for x in people], [Draw(*x) for x in draws]
        ),
        parts=[part for part in parts if len(part)],
        totals={units[row] for row in kept if row in sheet.totals},
    )
