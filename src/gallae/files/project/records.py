"""What a project holds, as plain values. docs/architecture.md describes their tables."""

import hashlib
import heapq
import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from gallae.files.tables.tones import polarity, with_tone

#: The name under which the project's owner labels. Other people and models have their own.
OWNER = ""
#: The names of those who are no people begin with this, as no person's name can.
NO_PERSON = " "
LANGUAGE_MODEL = f"{NO_PERSON}language model"
#: The settings that say how a language model was asked, and which names it proposed for groups.
ASKING, PROPOSALS = "asking", "proposals"
#: In place of a class, for a row that was read and has no theme.
NO_THEME = -1
_LATEST = 30


class FileRecord(NamedTuple):
    """One table of a file that was added. A workbook has a record for each of its sheets.

    ``content`` and ``reading`` name two blobs: the file's bytes, and its ``StoredRows`` as JSON.
    The rows' ids count up from ``first_row``, and are never used again.
    """

    id: int
    name: str
    sheet: str | None
    roles: dict[str, Any]
    content: str
    reading: str
    first_row: int
    size: int

    @property
    def rows(self) -> range:
        return range(self.first_row, self.first_row + self.size)


class StoredRows(NamedTuple):
    """A table's rows that have a text, with the numbers that Excel shows for them."""

    numbers: list[int]
    texts: list[str]
    cells: dict[str, list[Any]]

    def encoded(self) -> bytes:
        # A lone surrogate has no UTF-8 form, and Python's escape for one is also JSON's.
        return json.dumps(self._asdict(), ensure_ascii=False).encode(errors="backslashreplace")


class ClassRecord(NamedTuple):
    """A deleted or merged class stays as ``removed``, so that a later file can't bring it back.

    ``former`` lists each parent and name that the class has had, and ``origin`` is the file that
    brought it. A ``version`` is the id of the change that last wrote the record.
    """

    id: int
    parent: int | None
    name: str
    description: str = ""
    former: Sequence[Sequence[Any]] = ()
    removed: bool = False
    merged_into: int | None = None
    origin: int | None = None
    version: int = 0


class RowLabel(NamedTuple):
    """One author's label for one row. ``classes`` is None if they skipped the row.

    ``author``, ``choice`` and ``accepted`` are as in ``sheets/record.py``. ``confirmed`` says
    that the label was doubted, and a person upheld it.
    """

    row: int
    name: str
    classes: Sequence[int] | None
    author: str = "person"
    choice: str = "file"
    accepted: bool = False
    confirmed: bool = False
    version: int = 0


class GroupRecord(NamedTuple):
    """A group that is offered as a class under ``parent``, with what the user has made of it."""

    id: int
    parent: int | None
    proposed: str
    name: str
    wanted: bool
    phrases: Sequence[str]
    rows: Sequence[int]
    examples: Sequence[int]
    ticked: Sequence[int] = ()


class DrawRecord(NamedTuple):
    """A random sample, in the order drawn. ``pool`` has the start and end of each run of ids."""

    id: int
    pool: Sequence[Sequence[int]]
    rows: Sequence[int]


class SettingRecord(NamedTuple):
    name: str
    value: Any


class ChangeRecord(NamedTuple):
    """A step of the history. ``about`` says what it did, and ``tab`` which page made it."""

    id: int
    time: float
    name: str
    tab: str
    about: dict[str, Any]


class ModelRecord(NamedTuple):
    """``learnt`` is a digest of all that the model learnt from, which includes the ``files``."""

    id: int
    created: float
    learnt: str
    files: Sequence[int]
    labels: int
    accuracy: float | None
    stored: bool = False


#: The tables that ``ProjectContents`` mirrors, each with its record.
TABLES: dict[str, Any] = {
    "files": FileRecord,
    "classes": ClassRecord,
    "labels": RowLabel,
    "groups": GroupRecord,
    "draws": DrawRecord,
    "settings": SettingRecord,
}


def blob_name(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def flag_name(row: int, name: str) -> str:
    """The name of the setting that holds a coder's note on a row."""
    return f"flag {row} {name}"


def flag_of(setting: str) -> tuple[int, str] | None:
    """The row and the coder that ``flag_name`` put in a setting's name."""
    kind, *rest = setting.split(" ", 2)
    return (int(rest[0]), rest[1]) if kind == "flag" else None


def key_of(record: Any) -> Any:
    return record[:2] if isinstance(record, RowLabel) else record[0]


def runs_of(ids: Sequence[int]) -> list[list[int]]:
    """Ascending ids as the start and the end of each run."""
    runs: list[list[int]] = []
    for row in ids:
        if runs and runs[-1][1] == row:
            runs[-1][1] += 1
        else:
            runs.append([row, row + 1])
    return runs


class RowIndex:
    """Every file's rows, one after another. A row's position counts from 0 in that order."""

    def __init__(self, files: Sequence[FileRecord], parts: Sequence[StoredRows]) -> None:
        self.parts = list(zip(files, parts, strict=True))
        self.ids = [row for file in files for row in file.rows]
        self.files = [file for file in files for _ in file.rows]
        self.numbers = [number for part in parts for number in part.numbers]
        self.texts = [text for part in parts for text in part.texts]
        self.positions = {row: position for position, row in enumerate(self.ids)}
        self._parts = {file.id: part for file, part in self.parts}

    def __len__(self) -> int:
        return len(self.ids)

    def cell(self, position: int, column: str) -> Any:
        file = self.files[position]
        cells = self._parts[file.id].cells.get(column)
        return None if cells is None else cells[self.ids[position] - file.first_row]


class ClassTree:
    """The classes that are in use, in the order in which they were added."""

    def __init__(self, classes: Mapping[int, ClassRecord]) -> None:
        self.classes = {n: classes[n] for n in sorted(classes) if not classes[n].removed}
        self.children: dict[int | None, list[int]] = {}
        for each in self.classes.values():
            self.children.setdefault(each.parent, []).append(each.id)
        self.paths: dict[int, tuple[str, ...]] = {}
        for number in self.below(None):
            each = self.classes[number]
            self.paths[number] = (*self.paths.get(each.parent or 0, ()), each.name)

    def below(self, number: int | None) -> Iterator[int]:
        """All that lies under a class, or under the top, with each parent before its children."""
        for child in self.children.get(number, ()):
            yield child
            yield from self.below(child)

    def within(self, number: int) -> list[int]:
        return [number, *self.below(number)]

    @property
    def leaves(self) -> list[int]:
        return [number for number in self.paths if number not in self.children]

    def tone(self, number: int) -> int | None:
        """With several themes a row, a theme's tones are the classes under it. See ``polarity``."""
        own = self.classes[number]
        return None if own.parent is None or number in self.children else polarity(own.name)

    @property
    def themes(self) -> list[int]:
        """The classes that are no tones, and have nothing but tones under them."""
        plain = {number for number in self.paths if self.tone(number) is None}
        return [x for x in self.paths if x in plain and plain.isdisjoint(self.children.get(x, ()))]

    def theme_label(self, number: int) -> str:
        """A class as one of several labels, such as ``배송 > 속도:긍정``."""
        *above, name = self.paths[number]
        if self.tone(number) is None:
            return " > ".join([*above, name])
        return with_tone(" > ".join(above), name)

    @property
    def depth(self) -> int:
        return max(map(len, self.paths.values()), default=1)


@dataclass(frozen=True, eq=False)
class ProjectContents:
    """A project at one moment. It never changes, so any thread can read it at leisure."""

    files: Mapping[int, FileRecord]
    classes: Mapping[int, ClassRecord]
    labels: Mapping[tuple[int, str], RowLabel]
    groups: Mapping[int, GroupRecord]
    draws: Mapping[int, DrawRecord]
    settings: Mapping[str, SettingRecord]
    rows: RowIndex
    #: Fetches the labels that rows had before the changes in the history.
    earlier_labels: Callable[[], Sequence[RowLabel]]

    def setting(self, name: str, default: Any = None) -> Any:
        return self.settings[name].value if name in self.settings else default

    @cached_property
    def tree(self) -> ClassTree:
        return ClassTree(self.classes)

    @cached_property
    def votes(self) -> dict[int, list[RowLabel]]:
        """The labels that the invited coders gave each row."""
        found: dict[int, list[RowLabel]] = {}
        for x in self.labels.values():
            if x.name != OWNER and x.classes is not None and x.author == "person":
                found.setdefault(x.row, []).append(x)
        return found

    @cached_property
    def unclaimed(self) -> dict[int, Sequence[int]]:
        """The classes that a file had for a row, if nobody knows whether a person gave them."""
        return {x.row: x.classes or () for x in self.labels.values() if x.name == NO_PERSON}

    @cached_property
    def answers(self) -> dict[int, Sequence[int]]:
        """The classes that a language model named for a row, which are never the row's label.

        An answer lapses when its class is split, so that the row can be asked about again.
        """
        tree = self.tree
        broad = tree.children.keys() - (tree.themes if self.several else ())
        own = (x for x in self.labels.values() if x.name == LANGUAGE_MODEL)
        return {x.row: x.classes or () for x in own if broad.isdisjoint(x.classes or ())}

    @cached_property
    def flags(self) -> dict[int, dict[str, str]]:
        """For each row that coders have flagged, each one's note."""
        found: dict[int, dict[str, str]] = {}
        for name, note in self.settings.values():
            if (flag := flag_of(name)) and flag[0] in self.rows.positions:
                found.setdefault(flag[0], {})[flag[1]] = note
        return found

    @cached_property
    def standing(self) -> dict[int, RowLabel]:
        """Each row's label: the owner's, or else the first coder's if no other coder differs."""
        agreed = {
            row: own[0] if len(own) == 1 else min(own, key=lambda x: x.version)
            for row, own in self.votes.items()
            if len(own) == 1 or len({frozenset(x.classes or ()) for x in own}) == 1
        }
        own = (x for x in self.labels.values() if x.classes is not None and x.name == OWNER)
        return agreed | {x.row: x for x in own}

    @cached_property
    def disputed(self) -> set[int]:
        """The rows on which coders differ, and which the owner has not settled."""
        return self.votes.keys() - self.standing.keys()

    @cached_property
    def given(self) -> dict[int, int]:
        """The class of each row's standing label: of several, the first."""
        return {row: (x.classes or [NO_THEME])[0] for row, x in self.standing.items()}

    @property
    def several(self) -> bool:
        """Whether a row takes any number of themes, and not one class."""
        return self.setting("coding", "one") != "one"

    def classes_of(self, row: int) -> list[int]:
        return list(self.standing[row].classes or ()) if row in self.standing else []

    def spelt(self, classes: Sequence[int]) -> Any:
        """A row's classes as a sheet has them: a path, or a list of themes."""
        if self.several:
            return list(map(self.tree.theme_label, classes))
        return " > ".join(self.tree.paths[classes[0]])

    def label_of(self, row: int) -> Any:
        return self.spelt(self.classes_of(row)) if row in self.standing else None

    @cached_property
    def skipped(self) -> set[int]:
        own = {x.row for x in self.labels.values() if x.classes is None and x.name == OWNER}
        return own - self.standing.keys()

    @cached_property
    def counts(self) -> Counter[int]:
        """How many rows have each class itself, apart from the classes under it."""
        return Counter(number for x in self.standing.values() for number in x.classes or ())

    @cached_property
    def latest(self) -> list[RowLabel]:
        """The last few labels and skips that the owner gave in the workbench, the newest first."""
        own = (x for x in self.labels.values() if x.choice != "file" and x.name == OWNER)
        return heapq.nlargest(_LATEST, own, key=lambda label: label.version)

    def version(self, row: int) -> int:
        """The change that gave a row its label, or 0 if it has none."""
        return self.standing[row].version if row in self.standing else 0
