"""A change as the records that it writes and replaces, and what the history may do with it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from gallae.files.project.records import (
    OWNER,
    PROPOSALS,
    TABLES,
    ProjectContents,
    RowLabel,
    blob_name,
    flag_of,
    key_of,
)
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message

#: For each table, the record that each key has. None means that the key has no record.
Images = dict[str, dict[Any, Any]]

_TABLE_OF = {kind: table for table, kind in TABLES.items()}


class Edit:
    """One change while it is being made. ``start`` is the project as it was before.

    ``about`` says what was done, for the history. A change that has none can't be undone.
    """

    def __init__(self, start: ProjectContents, counters: dict[str, int]) -> None:
        self.start, self.counters = start, counters
        self.id = self.new_ids("changes")
        self.about: dict[str, Any] | None = None
        self.after: Images = {}
        self.blobs: dict[str, bytes] = {}

    def new_ids(self, kind: str, count: int = 1) -> int:
        """The first of so many ids that have never been used, not even by a change since undone."""
        first = self.counters.get(kind, 0) + 1
        self.counters[kind] = first + count - 1
        return first

    def get(self, table: str, key: Any) -> Any:
        written = self.after.get(table, {})
        return written[key] if key in written else getattr(self.start, table).get(key)

    def table(self, table: str) -> dict[Any, Any]:
        """A table as it is now, with what this change has written."""
        merged = {**getattr(self.start, table), **self.after.get(table, {})}
        return {key: record for key, record in merged.items() if record is not None}

    def outcome(self) -> ProjectContents:
        """The project with the labels that this change has written so far."""
        return replace(self.start, labels=self.table("labels"))

    def put(self, record: Any) -> None:
        self.after.setdefault(_TABLE_OF[type(record)], {})[key_of(record)] = record

    def delete(self, table: str, key: Any) -> None:
        self.after.setdefault(table, {})[key] = None

    def add_blob(self, content: bytes) -> str:
        self.blobs[name := blob_name(content)] = content
        return name

    def before(self) -> Images:
        """The records that this change replaces with others."""
        images = {}
        for table, written in self.after.items():
            old = getattr(self.start, table)
            images[table] = {key: old.get(key) for key in written if old.get(key) != written[key]}
        return {table: records for table, records in images.items() if records}


def is_independent(images: Images, later: Iterable[Images], now: ProjectContents) -> bool:
    """Whether a change can be undone while the later ones stay.

    Anything may rest on a class or a file, so changes to those are undone only in order.
    """
    if images.keys() & {"classes", "files"}:
        return False
    if any(images[x].keys() & other[x].keys() for other in later for x in images.keys() & other):
        return False
    labels = filter(None, images.get("labels", {}).values())
    return all(number in now.tree.classes for each in labels for number in each.classes or ())


def sparing_coders(change: int, images: Images, now: ProjectContents) -> Images:
    """What undoing a change may write. Coders' own work is in no history, and must stay."""
    labels = {
        key: old
        for key, old in images.get("labels", {}).items()
        if key[1] == OWNER
        or key not in now.labels
        or now.labels[key].version in (change, old and old.version)
    }
    classes = images.get("classes", {})
    gone = {n for n, old in classes.items() if old is None or old.removed}
    # A tone that a coder was the first to use goes with its theme.
    tones = {n for n, own in now.classes.items() if own.parent in gone and n not in classes}
    files = [now.files[n].rows for n, old in images.get("files", {}).items() if old is None]
    recoded = "coding" in images.get("settings", {})

    def rests(label: RowLabel) -> bool:
        own = label.classes or ()
        plain = label.classes is None or (len(own) == 1 and now.tree.tone(own[0]) is None)
        lost = any(x in gone or x in tones for x in own) or any(label.row in x for x in files)
        return lost or (recoded and now.several and not plain)

    for key, label in now.labels.items() if gone or files or recoded else ():
        if label.name != OWNER and key not in labels and rests(label):
            raise GallaeValueError(
                Message("The work of {name} rests on that change, so it stays.", name=label.name)
            )
    spared = images | {"labels": labels, "classes": classes | dict.fromkeys(tones)}
    return {table: records for table, records in spared.items() if records}


def without_file(
    now: ProjectContents, number: int, history: dict[int, Images]
) -> tuple[Images, dict[int, Images]]:
    """What to write, and what is left of the history, so that no trace of a file remains."""
    if number not in now.files:
        raise GallaeValueError(Message("That file is no longer in the project. Reload the page."))
    files = {n: x for n, x in now.files.items() if x.content == now.files[number].content}
    if len(files) == len(now.files):
        raise GallaeValueError(Message("A project needs at least one file."))
    rows = {row for file in files.values() for row in file.rows}
    states: list[dict[str, Any]] = [{x: getattr(now, x) for x in TABLES}, *history.values()]

    def records(table: str) -> list[Any]:
        return [x for state in states for x in state.get(table, {}).values() if x is not None]

    used = {n for x in records("labels") if x.row not in rows for n in x.classes or ()}
    used |= {x.id for x in records("classes") if x.origin not in files}
    while (
        more := {n for x in records("classes") if x.id in used for n in (x.parent, x.merged_into)}
        - used
    ):
        used |= more
    gone: dict[str, set[Any]] = {
        "files": set(files),
        "labels": {key for state in states for key in state.get("labels", ()) if key[0] in rows},
        "classes": {x.id for x in records("classes")} - used,
        "settings": {x.name for x in records("settings") if (flag_of(x.name) or [0])[0] in rows},
        # The groups' phrases were drawn from the texts.
        "groups": {x.id for x in records("groups") if not rows.isdisjoint(x.rows)},
    }
    gone["settings"] |= {PROPOSALS} & {x.name for x in records("settings")}
    left = {}
    for change, images in history.items():
        own = {t: {k: x for k, x in images[t].items() if k not in gone.get(t, ())} for t in images}
        left[change] = {table: each for table, each in own.items() if each}
    return {table: dict.fromkeys(keys) for table, keys in gone.items()}, left
