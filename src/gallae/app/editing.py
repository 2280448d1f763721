"""Changes to a project's classes and labels. Each is stored with what it replaced, for undo."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from gallae.app.project import Project
from gallae.evaluation.labels import MOST_LABELS, PATH_SEPARATOR
from gallae.evaluation.levels import MOST_LEVELS
from gallae.files.tables.cells import tidy
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, excerpt

LONGEST_NAME = 200
_UNDO_STEPS = 1000
_LISTED = "(SELECT value FROM json_each(?))"


class ProjectClass(NamedTuple):
    id: int
    parent: int | None
    name: str
    description: str


class ClassTree:
    """The classes as they were when this was made, in the order in which they were added."""

    def __init__(self, project: Project) -> None:
        found = project.value(
            "SELECT json_group_array(json_array(id, parent, name, description)) FROM classes"
        )
        self.by_id = {row[0]: ProjectClass(*row) for row in sorted(json.loads(found))}
        self.children: dict[int | None, dict[str, int]] = {}
        for each in self.by_id.values():
            self.children.setdefault(each.parent, {})[each.name] = each.id

    def __getitem__(self, number: int) -> ProjectClass:
        if number not in self.by_id:
            raise GallaeValueError(
                Message("That class has been deleted or merged since. Choose another.")
            )
        return self.by_id[number]

    def path(self, number: int | None) -> tuple[str, ...]:
        names: list[str] = []
        while number is not None and len(names) <= MOST_LEVELS:
            names.insert(0, self[number].name)
            number = self[number].parent
        return tuple(names)

    def label(self, number: int) -> str:
        return PATH_SEPARATOR.join(self.path(number))

    def below(self, number: int | None) -> Iterator[int]:
        """All that lies under a class, or under the top, with each parent before its children."""
        for child in self.children.get(number, {}).values():
            yield child
            yield from self.below(child)


class Change:
    """One step of the history, inside its transaction. ``about`` tells the page what it was."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.tree = ClassTree(project)
        self.about: dict[str, Any] = {}
        self.classes_before = list(self.tree.by_id.values())
        self.labels_before: dict[int, Any] = {}

    def label(self, rows: Sequence[int], number: int | None, source: str = "person") -> None:
        """Give rows a class or, with None, take their labels away."""
        name = None if number is None else self.tree.label(number)
        self._remember(rows)
        if number is None:
            self._project.query(f"DELETE FROM labels WHERE row IN {_LISTED}", json.dumps(rows))
        else:
            self._project.query(
                "INSERT OR REPLACE INTO labels SELECT value, ?, ? FROM json_each(?)",
                number,
                source,
                json.dumps(rows),
            )
        self.about = {"kind": "label", "name": name, "count": len(rows), "row": rows[0]}

    def skip(self, row: int) -> None:
        self._remember([row])
        self._project.query("INSERT OR IGNORE INTO labels VALUES (?, NULL, 'skipped')", row)
        self.about = {"kind": "skip", "row": row}

    def unskip(self) -> None:
        if rows := self._rows_of(None):
            self.label(rows, None)
        self.about = {"kind": "unskip"}

    def add(self, name: str, description: str = "") -> int:
        """Add a class, which may be a path such as ``a > b``, unless it is there already."""
        number = self.add_path([_checked(part) for part in name.split(PATH_SEPARATOR)])
        if description := tidy(description):
            self._update("description", description, number)
        self.about = {"kind": "add", "name": self.tree.label(number)}
        return number

    def add_path(self, path: Sequence[str]) -> int:
        _check_depth(len(path))
        number = None
        for name in path:
            siblings = self.tree.children.setdefault(number, {})
            if name not in siblings:
                if len(self.tree.by_id) >= MOST_LABELS:
                    raise GallaeValueError(
                        Message(
                            "A project can have up to {most:,} classes. Merge some, or check that "
                            "the right column holds the labels.",
                            most=MOST_LABELS,
                        )
                    )
                self._project.query("INSERT INTO classes VALUES (NULL, ?, ?, '')", number, name)
                siblings[name] = new = self._project.value("SELECT last_insert_rowid()")
                self.tree.by_id[new] = ProjectClass(new, number, name, "")
            number = siblings[name]
        assert number is not None
        return number

    def rename(self, number: int, name: str, description: str) -> None:
        old = self.tree[number]
        name = name if name == old.name else _checked(name)
        self._check_free(name, old.parent, number)
        self._update("name", name, number)
        self._update("description", tidy(description), number)
        self.about = {"kind": "rename", "name": name}

    def nest(self, number: int, parent: int | None) -> None:
        self._check_move(number, parent, 1)
        self._check_free(self.tree[number].name, parent, number)
        self._update("parent", parent, number)
        self.about = {"kind": "nest", "name": self.tree[number].name}

    def merge(self, number: int, into: int) -> None:
        """Its rows and its children go to ``into``. Children of one name are merged in turn."""
        self._check_move(number, into, 0)
        for name, child in self.tree.children.get(number, {}).items():
            if (twin := self.tree.children.get(into, {}).get(name)) in (None, number):
                self._update("parent", into, child)
            else:
                self.merge(child, twin)
        if rows := self._rows_of(number):
            self.label(rows, into)
        self._project.query("DELETE FROM classes WHERE id = ?", number)
        self.about = {"kind": "merge", "name": self.tree[number].name, "into": self.tree[into].name}

    def delete(self, number: int) -> None:
        """The classes under it go too. Their rows stay, without a label."""
        name = self.tree[number].name
        for each in (number, *self.tree.below(number)):
            if rows := self._rows_of(each):
                self.label(rows, None)
            self._project.query("DELETE FROM classes WHERE id = ?", each)
        self.about = {"kind": "delete", "name": name}

    def _rows_of(self, number: int | None) -> list[int]:
        found = "SELECT json_group_array(row) FROM labels WHERE class IS ?"
        return json.loads(self._project.value(found, number))

    def _remember(self, rows: Iterable[int]) -> None:
        wanted = set(rows)
        found = self._project.value(
            "SELECT json_group_array(json_array(id, class, source)) FROM rows "
            f"LEFT JOIN labels ON row = id WHERE id IN {_LISTED}",
            json.dumps(list(wanted)),
        )
        if len(found := json.loads(found)) < len(wanted):
            raise GallaeValueError(
                Message("That row is no longer in the project. Reload the page.")
            )
        for entry in found:
            self.labels_before.setdefault(entry[0], entry)

    def _update(self, column: str, value: Any, number: int) -> None:
        self._project.query(f"UPDATE classes SET {column} = ? WHERE id = ?", value, number)

    def _check_free(self, name: str, parent: int | None, number: int) -> None:
        if self.tree.children.get(parent, {}).get(name, number) != number:
            raise GallaeValueError(
                Message(
                    "There is a class named {name!r} there already. Merge the two, or choose "
                    "another name.",
                    name=excerpt(name),
                )
            )

    def _check_move(self, number: int, target: int | None, own_level: int) -> None:
        moved = [number, *self.tree.below(number)]
        if target in moved:
            raise GallaeValueError(
                Message("A class can't go into itself or into a class under it. Choose another.")
            )
        height = max(len(self.tree.path(each)) for each in moved) - len(self.tree.path(number))
        _check_depth(len(self.tree.path(target)) + own_level + height)


@contextmanager
def changing(project: Project) -> Iterator[Change]:
    """Make one change. When the block ends it is on the disk; after an error, none of it is."""
    with project.transaction():
        change = Change(project)
        yield change
        before: dict[str, Any] = {"labels": list(change.labels_before.values())}
        if list(ClassTree(project).by_id.values()) != change.classes_before:
            before["classes"] = change.classes_before
        if not before["labels"] and "classes" not in before:
            return
        stored = json.dumps(change.about), json.dumps(before)
        project.query("INSERT INTO changes VALUES (NULL, ?, ?)", *stored)
        project.query("DELETE FROM changes WHERE id <= last_insert_rowid() - ?", _UNDO_STEPS)
        _count(project, change.about)


def last_change(project: Project) -> dict[str, Any] | None:
    found = project.query("SELECT id, about FROM changes ORDER BY id DESC LIMIT 1")
    return next((json.loads(about) | {"id": number} for number, about in found), None)


def undo(project: Project, number: int) -> dict[str, Any]:
    """Take back the last change, if it is the one that the page believes it to be."""
    with project.transaction():
        if (change := last_change(project)) is None or change["id"] != number:
            raise GallaeValueError(
                Message(
                    "The project was changed in another tab, so nothing was undone. Check what "
                    "Undo now says, and try again."
                )
            )
        before = json.loads(project.value("SELECT before FROM changes WHERE id = ?", number))
        if "classes" in before:
            project.query("DELETE FROM classes")
            project.many("INSERT INTO classes VALUES (?, ?, ?, ?)", before["classes"])
        labels = before["labels"]
        project.many("DELETE FROM labels WHERE row = ?", (entry[:1] for entry in labels))
        project.many("INSERT INTO labels VALUES (?, ?, ?)", (each for each in labels if each[2]))
        project.query("DELETE FROM changes WHERE id = ?", number)
        _count(project, change)
    return change


def _count(project: Project, about: dict[str, Any]) -> None:
    if about["kind"] not in ("skip", "unskip"):
        project.count("revision")


def _checked(name: str) -> str:
    name = tidy(name)
    if not name or len(name) > LONGEST_NAME or PATH_SEPARATOR in f" {name} ":
        raise GallaeValueError(
            Message(
                "A class needs a name of 1 to {most} characters, in which > can't stand alone. "
                "Type another.",
                most=LONGEST_NAME,
            )
        )
    return name


def _check_depth(levels: int) -> None:
    if levels > MOST_LEVELS:
        raise GallaeValueError(
            Message("Classes can be nested up to {most} levels deep.", most=MOST_LEVELS)
        )
