"""What a workbench project knows of its rows beyond their cells: roles, record and classes."""

from dataclasses import replace
from typing import Any

import numpy as np

from gallae.files.project.records import OWNER, ProjectContents
from gallae.files.project.table import ProjectColumns
from gallae.sheets.columns import TableReading
from gallae.sheets.levels import PATH_SEPARATOR
from gallae.sheets.record import Author, Choice, Draw, LabelEntry, LabelRecord, Votes
from gallae.sheets.sheet import Sheet
from gallae.sheets.votes import with_votes


def project_reading(
    contents: ProjectContents, columns: list[str], reading: TableReading
) -> TableReading:
    """The project's own roles hold wherever no flag, and no model's text columns, say otherwise."""
    own, text = ProjectColumns.of(contents), reading.preferred("text")
    roles = {
        "text": text if text and set(text) <= set(columns) else own.text,
        "label": own.label[-1:],
        "level": own.label if len(own.label) > 1 else [],
        "use": reading.preferred("use") or own.use,
    }
    return replace(reading, remembered={**reading.remembered, **roles})


def with_project_labels(sheet: Sheet, contents: ProjectContents) -> Sheet | None:
    """The project's table with its labels and their record, unless another column was asked for."""
    names = sheet.roles.labelled
    if not set(names) <= set(own := ProjectColumns.of(contents).label):
        return None
    levels = {name: sheet.cells(name) for name in names}
    steps = zip(*levels.values(), strict=True)
    labels = [PATH_SEPARATOR.join(filter(None, each)) or None for each in steps]
    if contents.several:
        labels = list(map(contents.label_of, contents.rows.ids))
        roles = replace(sheet.roles, label_separator="|")
        sheet = replace(sheet, multilabel=True, roles=roles)
    whole = replace(
        sheet,
        labels=labels,
        levels=levels if sheet.roles.level else None,
        record=project_record(contents, contents.rows.positions, labels),
        classes=named_classes(contents) if list(names) == own else {},
    )
    return _with_coders(whole, contents) if list(names) == own else whole


def _with_coders(sheet: Sheet, contents: ProjectContents) -> Sheet:
    if not contents.votes:
        return sheet
    choices, settled = {}, list(sheet.labels)
    for row, own in contents.votes.items():
        at = contents.rows.positions[row]
        if not (owners := contents.labels.get((row, OWNER))) or owners.classes is None:
            settled[at], choices[at] = None, Choice(min(own, key=lambda x: x.version).choice)
    return with_votes(sheet, spelt_votes(contents), settled, choices)


def spelt_votes(contents: ProjectContents, fewest: int = 1) -> Votes:
    """By position, the coders' labels of the rows that have so many."""
    return {
        contents.rows.positions[row]: {x.name: contents.spelt(x.classes or ()) for x in own}
        for row, own in sorted(contents.votes.items())
        if len(own) >= fewest
    }


def project_record(
    contents: ProjectContents, positions: dict[int, int], labels: list[Any]
) -> LabelRecord:
    """The record of the rows that have these positions, by their ids, and these labels there."""
    entries = [
        LabelEntry(at, labels[at], Author(x.author), Choice(x.choice), bool(x.accepted))
        for x in contents.standing.values()
        if (at := positions.get(x.row)) is not None and labels[at] is not None
    ]
    entries += [
        LabelEntry(at, contents.spelt(classes), Author.UNKNOWN)
        for row, classes in contents.unclaimed.items()
        if (at := positions.get(row)) is not None and labels[at] is None and classes
    ]
    places = np.full(max(positions, default=0) + 1, -1)
    places[list(positions)] = list(positions.values())
    draws = []
    for _, draw in sorted(contents.draws.items()):
        pool = np.concatenate([places[start:end] for start, end in draw.pool])
        if rows := [positions[row] for row in draw.rows if row in positions]:
            draws.append(Draw(pool[pool >= 0].tolist(), rows))
    return LabelRecord(entries, draws)


def named_classes(contents: ProjectContents) -> dict[str, str | None]:
    """The classes and their descriptions, if they say more than the labels do.

    A project that only holds its file's labels thus gives the model that the file would.
    """
    tree = contents.tree
    leaves = [tree.classes[number] for number in (tree.themes if contents.several else tree.leaves)]
    used = (any(contents.counts[number] for number in tree.within(x.id)) for x in leaves)
    if all(used) and all(x.origin and not x.description for x in leaves):
        return {}
    return {PATH_SEPARATOR.join(tree.paths[x.id]): x.description or None for x in leaves}
