"""A project: one SQLite file that holds the user's files, classes, labels, history and models.

Every change is one transaction, which is on the disk when its method returns. The journal is
SQLite's rollback journal and not its write-ahead log, so the one file always holds everything.
"""

import hashlib
import io
import json
import math
import sqlite3
import threading
import time
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from gallae.files.atomic import atomic_write
from gallae.runtime.errors import GallaeError, GallaeValueError
from gallae.runtime.messages import Message

ENDING = ".gallaeproject"
FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"GALP")
_PIECE_BYTES = 500_000
_LATEST_KEPT, _STAGE = 3, 1.5
_ADD_PIECE = "INSERT OR IGNORE INTO pieces VALUES (?, ?)"

# docs/app.md describes these tables. A change to them needs a new version, and an upgrade in _open.
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, sha256 TEXT NOT NULL,
    columns TEXT NOT NULL, content BLOB NOT NULL);
CREATE TABLE rows (
    id INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    place INTEGER NOT NULL, number INTEGER NOT NULL, text TEXT NOT NULL, cells TEXT NOT NULL,
    UNIQUE (file, place));
CREATE TABLE classes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, parent INTEGER, name TEXT NOT NULL,
    description TEXT NOT NULL DEFAULT '');
CREATE TABLE labels (
    row INTEGER PRIMARY KEY REFERENCES rows ON DELETE CASCADE, class INTEGER, source TEXT NOT NULL);
CREATE INDEX labels_by_class ON labels (class);
CREATE TABLE changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, about TEXT NOT NULL, before TEXT NOT NULL);
CREATE TABLE models (
    id INTEGER PRIMARY KEY AUTOINCREMENT, created REAL NOT NULL, revision INTEGER NOT NULL,
    labels INTEGER NOT NULL, accuracy REAL, pieces TEXT, findings TEXT);
CREATE TABLE pieces (sha256 TEXT PRIMARY KEY, content BLOB NOT NULL);
"""


@dataclass(frozen=True, eq=False)
class ProjectRows:
    """Every row of every file, in order. ``cells`` holds, as JSON, the other columns in use."""

    ids: Sequence[int] = ()
    files: Sequence[int] = ()
    numbers: Sequence[int] = ()
    texts: Sequence[str] = ()
    cells: Sequence[str] = ()

    @cached_property
    def positions(self) -> dict[int, int]:
        return {row: position for position, row in enumerate(self.ids)}

    @cached_property
    def written(self) -> np.ndarray:
        """Which rows have a text. A sheet's total has none."""
        return np.array([bool(text.strip()) for text in self.texts])

    @cached_property
    def sizes(self) -> Counter[int]:
        """How many texts each file has."""
        return Counter(np.array(self.files)[self.written].tolist())

    def column(self, name: str, part: slice = slice(None)) -> list[Any]:
        return [cells.get(name) for cells in json.loads(f"[{','.join(self.cells[part])}]")]

    @cached_property
    def folded(self) -> list[str]:
        """The texts as searches compare them."""
        return list(map(fold, self.texts))


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


class Project:
    """Any thread may use it. Statements take turns on the one connection."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.name.removesuffix(ENDING)
        self._lock = threading.RLock()
        self._rows: tuple[int, ProjectRows] | None = None
        with self._explaining():
            self._database = _open(path)

    @classmethod
    def create(cls, path: Path, fill: Callable[["Project"], None]) -> None:
        """The file appears only once ``fill`` has put the first rows into it."""
        with atomic_write(path) as temporary:
            temporary.chmod(0o600)
            with closing(sqlite3.connect(temporary)) as database:
                database.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
            with closing(cls(temporary)) as project:
                fill(project)

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def query(self, statement: str, *values: Any) -> list[Any]:
        with self._lock, self._explaining():
            return self._database.execute(statement, values).fetchall()

    def value(self, statement: str, *values: Any) -> Any:
        return next((row[0] for row in self.query(statement, *values)), None)

    def many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        with self._lock, self._explaining():
            self._database.executemany(statement, rows)

    @contextmanager
    def transaction(self, writing: bool = True) -> Iterator[None]:
        with self._lock:
            self.query("BEGIN IMMEDIATE" if writing else "BEGIN")
            try:
                yield
                self.query("COMMIT")
            except BaseException:
                self._database.rollback()
                raise

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise GallaeError(
                Message(
                    "The project {path} can't be read or written ({cause}). Check that its disk "
                    "has room and that no other program is changing it, or restore a copy.",
                    path=self.path.name,
                    cause=str(error),
                )
            ) from error

    def setting(self, name: str, default: Any = None) -> Any:
        found = self.value("SELECT value FROM settings WHERE name = ?", name)
        return default if found is None else json.loads(found)

    def set(self, name: str, value: Any) -> None:
        self.query("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, json.dumps(value))

    def count(self, name: str) -> None:
        """Add one to a counter: ``revision`` for all that a model learns from, or ``imports``."""
        self.set(name, self.setting(name, 0) + 1)

    def files(self) -> list[dict[str, Any]]:
        found = self.query("SELECT id, name, columns FROM files ORDER BY id")
        return [{"id": id, "name": name, "columns": json.loads(text)} for id, name, text in found]

    def file(self, number: int) -> dict[str, Any]:
        for file in self.files():
            if file["id"] == number:
                content = self.value("SELECT content FROM files WHERE id = ?", number)
                return file | {"content": content}
        raise GallaeValueError(Message("That file is no longer in the project. Reload the page."))

    @property
    def rows(self) -> ProjectRows:
        """The same object, until a file is added, changed or removed."""
        with self._lock:
            imports = self.setting("imports", 0)
            if self._rows is None or self._rows[0] != imports:
                found = self.query(
                    "SELECT id, file, number, text, cells FROM rows ORDER BY file, place"
                )
                self._rows = imports, ProjectRows(*zip(*found, strict=True))
            return self._rows[1]

    def labels(self) -> dict[int, int | None]:
        """The class of each row that has one, and None for each that was skipped."""
        # One value costs one turn at the interpreter's lock, where a row each would cost thousands.
        found = self.value("SELECT json_group_array(json_array(row, class)) FROM labels")
        return dict(json.loads(found))

    def add_model(self, content: bytes, revision: int, findings: dict[str, Any]) -> int:
        """Store a model's file in pieces, and give up the files of those not ``worth_keeping``.

        Most of a model is word vectors, of which few change from one to the next. A large member
        of its archive is therefore stored as its difference from that member of an earlier model.
        """
        latest = self.value("SELECT pieces FROM models WHERE pieces NOTNULL ORDER BY id DESC")
        bases = {member: names for member, names, _ in json.loads(latest or "[]") if member}
        pieces, waiting = list[Any](), dict[str, bytes]()

        def store(data: bytes) -> list[str]:
            names = []
            for start in range(0, len(data), _PIECE_BYTES):
                piece = data[start : start + _PIECE_BYTES]
                names.append(hashlib.sha256(piece).hexdigest())
                waiting[names[-1]] = piece
                # A label must not wait behind the writing of a whole model.
                if sum(map(len, waiting.values())) > 2 * _PIECE_BYTES:
                    with self.transaction():
                        self.many(_ADD_PIECE, waiting.items())
                    waiting.clear()
            return names

        for member, data in _members(content):
            found = _difference(data, self._joined(bases[member])) if member in bases else None
            if found is None:
                pieces.append([member, store(data), None])
            else:
                pieces.append([member, bases[member], [len(data), found[0], store(found[1])]])
        about = time.time(), revision, findings["labels"], findings["accuracy"]
        stored = *about, json.dumps(pieces), json.dumps(findings)
        with self.transaction():
            self.many(_ADD_PIECE, waiting.items())
            self.query("INSERT INTO models VALUES (NULL, ?, ?, ?, ?, ?, ?)", *stored)
            number = self.value("SELECT last_insert_rowid()")
            self._keep_only([*worth_keeping(self.models()), self.setting("pinned") or 0])
        return number

    def _joined(self, names: list[str]) -> bytes:
        found = (self.value("SELECT content FROM pieces WHERE sha256 = ?", name) for name in names)
        return b"".join(piece or b"" for piece in found)

    def _restored(self, base: list[str], difference: list[Any] | None) -> bytes:
        if difference is None:
            return self._joined(base)
        size, from_end, names = difference
        changes = zlib.decompressobj().decompress(self._joined(names), size)
        return _xor(changes, self._joined(base), from_end).tobytes()

    def models(self) -> list[dict[str, Any]]:
        """Every model that was trained, the earliest first, and whether its file is still kept."""
        names = ("id", "created", "revision", "labels", "accuracy", "kept")
        found = self.value(
            "SELECT json_group_array(json_array(id, created, revision, labels, accuracy, "
            "pieces IS NOT NULL)) FROM models"
        )
        return [dict(zip(names, row, strict=True)) for row in sorted(json.loads(found))]

    def check_kept(self, number: int) -> None:
        if not self.value("SELECT pieces NOTNULL FROM models WHERE id = ?", number):
            raise GallaeValueError(Message("That model is no longer kept. Choose another."))

    def model(self, number: int) -> tuple[bytes, dict[str, Any]]:
        """A kept model's file, and what was found out about it."""
        with self._lock:
            self.check_kept(number)
            found = self.query("SELECT pieces, findings FROM models WHERE id = ?", number)
        pieces, findings = map(json.loads, found[0])
        return b"".join(self._restored(base, change) for _, base, change in pieces), findings

    def _keep_only(self, numbers: list[int]) -> None:
        self.query(
            "UPDATE models SET pieces = NULL, findings = NULL WHERE pieces NOTNULL "
            "AND id NOT IN (SELECT value FROM json_each(?))",
            json.dumps(numbers),
        )
        self.query(
            "DELETE FROM pieces WHERE sha256 NOT IN "
            "(SELECT atom FROM models, json_tree(models.pieces) WHERE atom NOTNULL)"
        )


def worth_keeping(models: list[dict[str, Any]]) -> set[int]:
    """The latest few, and the best from each stage, in which the labels grew by half."""
    scored = (each for each in models if each["kept"] and each["accuracy"] is not None)
    best = {
        math.floor(math.log(each["labels"], _STAGE)): each["id"]
        for each in sorted(scored, key=lambda each: each["accuracy"])
    }
    return {*best.values(), *(each["id"] for each in models[-_LATEST_KEPT:])}


def is_project(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix == ENDING or file.read(72)[68:] == _APPLICATION_ID.to_bytes(4)


def _open(path: Path) -> sqlite3.Connection:
    address = f"{path.resolve().as_uri()}?mode=rw"
    database = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)
    try:
        for pragma in ("trusted_schema = OFF", "foreign_keys = ON", "synchronous = FULL"):
            database.execute(f"PRAGMA {pragma}")
        (kind,), (version,) = (
            database.execute(f"PRAGMA {name}").fetchone()
            for name in ("application_id", "user_version")
        )
        if kind != _APPLICATION_ID:
            raise GallaeValueError(
                Message("{path} is not a gallae project. Choose another file.", path=path.name)
            )
        if version > FORMAT_VERSION:
            raise GallaeValueError(
                Message(
                    "{path} was saved by a newer gallae, in project format {version}. Upgrade "
                    "gallae to open it.",
                    path=path.name,
                    version=version,
                )
            )
    except BaseException:
        database.close()
        raise
    return database


def _members(content: bytes) -> Iterator[tuple[str | None, bytes]]:
    """An archive's bytes in order: each large member under its name, and what lies between."""
    done, members = 0, zipfile.ZipFile(io.BytesIO(content)).infolist()
    for member in sorted(members, key=lambda member: member.header_offset):
        if member.compress_size > _PIECE_BYTES:
            # A member's header has 30 bytes, which end with the lengths of the two fields after it.
            at = member.header_offset + 30
            start = at + sum(int.from_bytes(content[n : n + 2], "little") for n in (at - 4, at - 2))
            yield None, content[done:start]
            done = start + member.compress_size
            yield member.filename.split("/")[-1], content[start:done]
    yield None, content[done:]


def _difference(data: bytes, base: bytes) -> tuple[bool, bytes] | None:
    """Whether to line the two up at their ends, and their XOR, compressed, if that saves much.

    The few words of a second language come before or after the rest, and their number varies.
    """
    tried = {from_end: _xor(data, base, from_end) for from_end in (False, True)}
    from_end = bool(np.count_nonzero(tried[True]) < np.count_nonzero(tried[False]))
    if np.count_nonzero(tried[from_end]) > len(data) / 2:
        return None
    return from_end, zlib.compress(tried[from_end].data, 1)


def _xor(data: bytes, base: bytes, from_end: bool) -> np.ndarray:
    result, shared = np.frombuffer(data, np.uint8).copy(), min(len(data), len(base))
    part = slice(-shared, None) if from_end else slice(shared)
    result[part] ^= np.frombuffer(base, np.uint8)[part]
    return result
