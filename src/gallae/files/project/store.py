"""An open project: reading it, changing it, undoing a change, and its stored models.

Every change is one transaction, which is on the disk when its block ends. The journal is SQLite's
rollback journal and not its write-ahead log, so the one file always holds everything.
"""

import json
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from gallae.files.atomic import atomic_write
from gallae.files.project import format1
from gallae.files.project.database import (
    ENDING,
    FORMAT_VERSION,
    SCHEMA,
    connect,
    decoded,
    encoded,
    explaining,
    format_of,
    is_writable,
    marks,
)
from gallae.files.project.history import Edit, Images, is_independent, sparing_coders, without_file
from gallae.files.project.records import (
    TABLES,
    ChangeRecord,
    FileRecord,
    ModelRecord,
    ProjectContents,
    RowIndex,
    StoredRows,
    key_of,
)
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message

UNDO_STEPS = 10_000
_FORMAT_1_TABLES = ("labels", "rows", "files", "classes", "changes", "models", "pieces", "settings")


class BlockedUndo(GallaeValueError):
    """A later change rests on the one that was to be undone."""


class Project:
    """Any thread may use it, and other processes may have the same file open.

    Opening upgrades an earlier format. With ``read_only``, only a copy in memory is upgraded.
    """

    def __init__(self, path: Path, read_only: bool = False) -> None:
        self.path, self.name = path, path.name.removesuffix(ENDING)
        self._lock = threading.RLock()
        self._seen: tuple[int, ProjectContents] | None = None
        self._writable = False
        with explaining(path):
            self._database = connect(path)
            try:
                if format_of(self._database, path) < FORMAT_VERSION:
                    self._upgrade(read_only)
            except BaseException:
                self._database.close()
                raise

    @classmethod
    def create(cls, path: Path, fill: Callable[["Project"], object]) -> None:
        """The file appears only once ``fill`` has put the first rows in, which can't be undone."""
        with atomic_write(path) as temporary:
            temporary.chmod(0o600)
            with closing(sqlite3.connect(temporary)) as database:
                database.executescript(f"BEGIN; {SCHEMA}; COMMIT;")
            with closing(cls(temporary)) as project:
                fill(project)
                project._run("DELETE FROM changes")

    def copy_to(self, path: Path) -> None:
        with atomic_write(path) as temporary, self._lock, explaining(path):
            temporary.chmod(0o600)
            with closing(sqlite3.connect(temporary)) as copy:
                self._database.backup(copy)

    def close(self) -> None:
        with self._lock:
            self._database.close()

    @property
    def contents(self) -> ProjectContents:
        """The same object, until this process or another changes the project."""
        with self.unchanging():
            return self._current()

    @property
    def last_seen(self) -> ProjectContents:
        """``contents`` without waiting for the file, and so without another process's changes."""
        return self._seen[1] if self._seen else self.contents

    def unchanging(self) -> AbstractContextManager[None]:
        """Within this block, all that is read is of one moment."""
        return self._transaction("BEGIN")

    def changing(self) -> AbstractContextManager[None]:
        """Within this block nobody else writes, and all that is written is one transaction."""
        return self._transaction()

    def blob(self, name: str) -> bytes:
        for (content,) in self._run("SELECT content FROM blobs WHERE sha256 = ?", name):
            return content
        raise GallaeValueError(Message("That file is no longer in the project. Reload the page."))

    @contextmanager
    def editing(self, tab: str = "", name: str = "") -> Iterator[Edit]:
        """Make one change. When the block ends it is on the disk; after an error, none of it is.

        It joins the history if it was given an ``about``.
        """
        with self._transaction():
            edit = Edit(self._current(), dict(self._run("SELECT * FROM counters")))
            yield edit
            if not (before := edit.before()):
                edit.about = None
                return
            self._many("INSERT OR IGNORE INTO blobs VALUES (?, ?)", edit.blobs.items())
            self._many("INSERT OR REPLACE INTO counters VALUES (?, ?)", edit.counters.items())
            self._write(
                {x: {key: edit.after[x][key] for key in keys} for x, keys in before.items()}
            )
            if edit.about is not None:
                self._remember(ChangeRecord(edit.id, time.time(), name, tab, edit.about), before)

    def last_change(self, tab: str | None = None, kinds: Sequence[str] = ()) -> ChangeRecord | None:
        """The latest step of the history, or of those that one tab made, of these kinds."""
        where = "WHERE tab = ?" if tab is not None else "WHERE ? IS NULL"
        where += f" AND json_extract(about, '$.kind') IN ({marks(kinds)})" if kinds else ""
        found = self._run(f"SELECT * FROM changes {where} ORDER BY id DESC LIMIT 1", tab, *kinds)
        return next(decoded(ChangeRecord, found), None)

    def _replaced(self, table: str) -> list[Any]:
        """Every record that this table held before a change of the history."""
        found = self._images("kind = ?", table).values()
        return [x for images in found for x in images[table].values() if x is not None]

    def undo(self, number: int) -> ChangeRecord | None:
        """Take back a change, unless later ones rest on it. Undoing it twice does nothing."""
        with self._transaction():
            contents = self._current()
            found = self._run("SELECT * FROM changes WHERE id = ?", number)
            if (change := next(decoded(ChangeRecord, found), None)) is None:
                return None
            later = self._images("change >= ?", number)
            images = later.pop(number)
            if later and not is_independent(images, later.values(), contents):
                raise BlockedUndo(Message("A later change rests on that one, so it stays."))
            self._run("DELETE FROM changes WHERE id = ?", number)
            self._write(sparing_coders(number, images, contents))
            if "files" in images:
                self._drop_unused()
        return change

    def remove_file(self, number: int) -> None:
        """Remove a file, with all its sheets, from the project, its history and its models."""
        with self._transaction():
            whole = self._images("1")
            after, history = without_file(self._current(), number, whole)
            self._write(after)
            self._run("DELETE FROM replaced")
            for change, images in history.items():
                self._put_images(change, images)
                if images.get("files") != whole[change].get("files"):
                    # What is left of the step that brought the file must not name it.
                    about = (
                        {"kind": "file", "name": "…"} if "files" in images else {"kind": "classes"}
                    )
                    self._run(
                        "UPDATE changes SET about = ? WHERE id = ?", json.dumps(about), change
                    )
            self._run("DELETE FROM changes WHERE id NOT IN (SELECT change FROM replaced)")
            self._drop_unused()
        self._run("VACUUM")

    def models(self) -> list[ModelRecord]:
        """Every model that was trained, the earliest first."""
        found = self._run("SELECT *, id IN (SELECT model FROM model_files) FROM models ORDER BY id")
        return list(decoded(ModelRecord, found))

    def add_model(
        self, learnt: str, files: Sequence[int], labels: int, accuracy: float | None
    ) -> int | None:
        """Record that a model was trained, unless one of its files has left the project since."""
        with self._transaction():
            if not set(files) <= self._current().files.keys():
                return None
            values = time.time(), learnt, json.dumps(files), labels, accuracy
            self._run("INSERT INTO models VALUES (NULL, ?, ?, ?, ?, ?)", *values)
            return self._run("SELECT last_insert_rowid()")[0][0]

    def store_model(self, number: int, findings: str, content: bytes) -> None:
        storing = "INSERT OR REPLACE INTO model_files SELECT id, ?, ? FROM models WHERE id = ?"
        self._run(storing, findings, content, number)

    def stored_model(self, number: int) -> tuple[str, bytes]:
        """What validation found, as JSON, and the model's file."""
        for found in self._run("SELECT findings, content FROM model_files WHERE model = ?", number):
            return found
        raise GallaeValueError(Message("That model is no longer stored. Choose another."))

    def drop_model_files(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            self._run("DELETE FROM model_files WHERE model = ?", number)

    def _run(self, statement: str, *values: Any) -> list[Any]:
        with self._lock, explaining(self.path):
            return self._database.execute(statement, values).fetchall()

    def _many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        with self._lock, explaining(self.path):
            self._database.executemany(statement, rows)

    @contextmanager
    def _transaction(self, beginning: str = "BEGIN IMMEDIATE") -> Iterator[None]:
        with self._lock:
            if self._database.in_transaction:
                yield
                return
            if beginning != "BEGIN" and not self._writable:
                self._open_for_writing()
            self._run(beginning)
            seen = self._seen
            try:
                yield
                self._run("COMMIT")
            except BaseException:
                self._seen = seen
                self._database.rollback()
                raise

    def _open_for_writing(self) -> None:
        """If a backup program held the file, SQLite opened it read-only, and won't look again."""
        with explaining(self.path):
            if not is_writable(self._database):
                old, self._database = self._database, connect(self.path)
                old.close()
                # Each connection has data versions of its own.
                self._seen = self._seen and (-1, self._seen[1])
                return
        self._writable = True

    def _current(self) -> ProjectContents:
        # The data version moves only when another connection has written.
        ((version,),) = self._run("PRAGMA data_version")
        if self._seen is None or self._seen[0] != version:
            tables: dict[str, Any] = {
                name: {key_of(x): x for x in decoded(kind, self._run(f"SELECT * FROM {name}"))}
                for name, kind in TABLES.items()
            }
            if self._seen is not None:
                # A table that is as it was stays the same object, which tells what has changed.
                old = vars(self._seen[1])
                tables = {x: old[x] if old[x] == own else own for x, own in tables.items()}
            rows, earlier = self._index(tables["files"]), partial(self._replaced, "labels")
            self._seen = version, ProjectContents(**tables, rows=rows, earlier_labels=earlier)
        return self._seen[1]

    def _index(self, files: dict[int, FileRecord]) -> RowIndex:
        wanted, parts = [files[number] for number in sorted(files)], {}
        if self._seen is not None:
            known = self._seen[1].rows
            if [file for file, _ in known.parts] == wanted:
                return known
            parts = {file.reading: part for file, part in known.parts}
        for name in {file.reading for file in wanted} - parts.keys():
            parts[name] = StoredRows(**json.loads(self.blob(name)))
        return RowIndex(wanted, [parts[file.reading] for file in wanted])

    def _write(self, images: Images) -> None:
        """Put records in their tables and in ``contents``. None deletes the record of its key."""
        contents, changed = self._current(), dict[str, Any]()
        for table, records in images.items():
            gone = [key for key, record in records.items() if record is None]
            if table == "labels":
                self._many("DELETE FROM labels WHERE row = ? AND name = ?", gone)
            else:
                self._many(f"DELETE FROM {table} WHERE {TABLES[table]._fields[0]} = ?", zip(gone))
            self._insert(table, TABLES[table], filter(None, records.values()))
            changed[table] = {**getattr(contents, table), **records}
            for key in gone:
                del changed[table][key]
        if "files" in changed:
            changed["rows"] = self._index(changed["files"])
        assert self._seen is not None
        self._seen = self._seen[0], replace(contents, **changed)

    def _insert(self, table: str, kind: Any, records: Iterable[Any]) -> None:
        statement = f"INSERT OR REPLACE INTO {table} VALUES ({marks(kind._fields)})"
        self._many(statement, encoded(kind, records))

    def _remember(self, change: ChangeRecord, before: Images) -> None:
        last = self.last_change()
        # A name that is typed letter by letter, or a slider that is moved, is one step.
        if change.about.get("continuous") and last and last[3:] == change[3:]:
            return
        self._insert("changes", ChangeRecord, [change])
        self._put_images(change.id, before)
        self._run("DELETE FROM changes WHERE id <= ?", change.id - UNDO_STEPS)

    def _put_images(self, change: int, images: Images) -> None:
        rows = ((change, kind, json.dumps(list(each.items()))) for kind, each in images.items())
        self._many("INSERT INTO replaced VALUES (?, ?, ?)", rows)

    def _images(self, where: str, *values: Any) -> dict[int, Images]:
        found: dict[int, Images] = {}
        for change, table, pairs in self._run(f"SELECT * FROM replaced WHERE {where}", *values):
            found.setdefault(change, {})[table] = {
                tuple(key) if table == "labels" else key: record and TABLES[table](*record)
                for key, record in json.loads(pairs)
            }
        return found

    def _drop_unused(self) -> None:
        """Drop the blobs that no file needs, and the models that learnt from a file that left."""
        files = self._current().files
        used = {
            x for f in (*files.values(), *self._replaced("files")) for x in (f.content, f.reading)
        }
        self._run(f"DELETE FROM blobs WHERE sha256 NOT IN ({marks(used)})", *used)
        stale = [(each.id,) for each in self.models() if not set(each.files) <= files.keys()]
        self._many("DELETE FROM models WHERE id = ?", stale)

    def _upgrade(self, in_memory: bool) -> None:
        if in_memory:
            with closing(self._database) as original:
                self._database = connect(None)
                original.backup(self._database)
        with self._transaction():
            # Another process may have upgraded it while this one waited for the lock.
            if format_of(self._database, self.path) == FORMAT_VERSION:
                return
            old = {x: self._run(f"SELECT * FROM {x} ORDER BY 1") for x in _FORMAT_1_TABLES}
            new = format1.upgraded(old)
            for table in _FORMAT_1_TABLES:
                self._run(f"DROP TABLE {table}")
            for statement in SCHEMA.split(";"):
                self._run(statement)
            self._many("INSERT INTO blobs VALUES (?, ?)", new.blobs.items())
            self._many("INSERT INTO counters VALUES (?, ?)", new.counters.items())
            for table, records in new.tables.items():
                self._insert(table, TABLES[table], records)
            for change, images in new.history:
                self._remember(change, images)
            for model in new.models:
                values = *model[:3], json.dumps(model.files), model.labels, model.accuracy
                self._run("INSERT INTO models VALUES (?, ?, ?, ?, ?, ?)", *values)
            for number, (findings, content) in new.model_files.items():
                self.store_model(number, findings, content)
        if not in_memory:
            self._run("VACUUM")
