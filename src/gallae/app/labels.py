"""Changes to rows' labels. Each names the version of the label that the page showed."""

from collections.abc import Container, Mapping, Sequence

from gallae.app.classes import StaleView, class_label, existing, successor, tree_of
from gallae.files.project.history import Edit
from gallae.files.project.records import (
    ASKING,
    LANGUAGE_MODEL,
    OWNER,
    ClassTree,
    ProjectContents,
    RowLabel,
)
from gallae.runtime.messages import Message, localized
from gallae.sheets.record import Choice


def give(
    edit: Edit,
    seen: Mapping[int, int],
    numbers: Sequence[int] | None,
    choice: Choice,
    accepted: bool = False,
) -> None:
    """Give rows these classes or, with None, take their labels away. ``seen`` has versions."""
    start = edit.start
    if numbers is not None:
        numbers = current_classes(edit, numbers)
    # A row that has the classes already is left as it is, which makes a repeated request harmless.
    rows = [row for row in seen if not has_classes(start, row, numbers)]
    for row in rows:
        _check_seen(edit, row, seen[row])
        if numbers is None:
            # Coders' labels go only if they are what the row shows.
            own = edit.start.standing[row]
            for label in [own] if own.name == OWNER else edit.start.votes[row]:
                edit.delete("labels", (row, label.name))
        else:
            put_label(edit, row, numbers, choice, accepted)
    if rows:
        name = None if numbers is None else named(tree_of(edit), numbers)
        kind = "label" if len(seen) == 1 else "bulk"
        edit.about = {"kind": kind, "name": name, "count": len(rows)}
        edit.about |= {"row": rows[0], "choice": choice}


def current_classes(edit: Edit, numbers: Sequence[int]) -> list[int]:
    """A class that was merged since the page showed it stands for the one that it went into."""
    return [*dict.fromkeys(existing(edit, successor(edit, x) or x).id for x in numbers)]


def has_classes(contents: ProjectContents, row: int, numbers: Sequence[int] | None) -> bool:
    if numbers is None or row not in contents.given:
        return numbers is None and row not in contents.given
    return set(contents.classes_of(row)) == set(numbers)


def named(tree: ClassTree, numbers: Sequence[int]) -> str:
    return ", ".join(class_label(tree, x) for x in numbers) or localized(Message("No theme"))


def put_label(
    edit: Edit, row: int, numbers: Sequence[int], choice: Choice, accepted: bool = False
) -> None:
    old = edit.get("labels", (row, OWNER)) or next(iter(edit.start.votes.get(row, ())), None)
    if old is not None and old.classes is not None and old.choice == Choice.SAMPLE:
        # A sample that lost its corrected rows would lose the hard ones, and flatter the model.
        choice = Choice.SAMPLE
    edit.put(RowLabel(row, OWNER, [*numbers], choice=choice, accepted=accepted, version=edit.id))


def confirm(edit: Edit, row: int, version: int) -> None:
    """Uphold a label that looked wrong."""
    _check_seen(edit, row, version)
    if row in edit.start.given:
        edit.put(edit.start.standing[row]._replace(name=OWNER, confirmed=True))
        edit.about = {
            "kind": "confirm",
            "name": named(edit.start.tree, edit.start.classes_of(row)),
        }


def skip(edit: Edit, row: int, choice: Choice) -> None:
    """A row that has a label keeps it."""
    check_row(edit.start, row)
    if row not in edit.start.given:
        edit.put(RowLabel(row, OWNER, None, choice=choice, version=edit.id))
        edit.about = {"kind": "skip", "row": row, "choice": choice}


def unskip(edit: Edit) -> None:
    for row in edit.start.skipped:
        edit.delete("labels", (row, OWNER))
    edit.about = {"kind": "unskip"}


def forget_answers(edit: Edit, rows: Container[int] | None = None) -> None:
    """Drop a language model's answers: about these rows, or else all, with their account."""
    for row, name in edit.table("labels"):
        if name == LANGUAGE_MODEL and (rows is None or row in rows):
            edit.delete("labels", (row, name))
    if rows is None:
        edit.delete("settings", ASKING)


def check_row(contents: ProjectContents, row: int) -> None:
    if row not in contents.rows.positions:
        raise StaleView(Message("That row is no longer in the project, so nothing was changed."))


def _check_seen(edit: Edit, row: int, version: int) -> None:
    check_row(edit.start, row)
    start = edit.start
    if start.version(row) != version and row in start.given:
        raise StaleView(
            Message(
                "Row {number} was labelled “{name}” in the meantime, and keeps that label. "
                "Nothing was changed.",
                number=start.rows.numbers[start.rows.positions[row]],
                name=named(start.tree, start.classes_of(row)),
            )
        )
