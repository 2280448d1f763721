"""The SQLite format of a project: its tables, the opening of its file, and its faults."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from gallae.files.decoding import open_binary
from gallae.runtime.errors import GallaeError, GallaeValueError
from gallae.runtime.messages import Message

ENDING = ".gallaeproject"
FORMAT_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"GALP")

# docs/architecture.md describes these tables. A change needs a new version, and an upgrade.
SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL);
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE blobs (sha256 TEXT PRIMARY KEY, content BLOB NOT NULL);
CREATE TABLE files (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, sheet TEXT, roles TEXT NOT NULL,
    content TEXT NOT NULL, reading TEXT NOT NULL, first_row INTEGER NOT NULL,
    size INTEGER NOT NULL);
CREATE TABLE classes (
    id INTEGER PRIMARY KEY, parent INTEGER, name TEXT NOT NULL, description TEXT NOT NULL,
    former TEXT NOT NULL, removed INTEGER NOT NULL, merged_into INTEGER, origin INTEGER,
    version INTEGER NOT NULL);
CREATE TABLE labels (
    row INTEGER, name TEXT, classes TEXT NOT NULL, author TEXT NOT NULL, choice TEXT NOT NULL,
    accepted INTEGER NOT NULL, confirmed INTEGER NOT NULL, version INTEGER NOT NULL,
    PRIMARY KEY (row, name)) WITHOUT ROWID;
CREATE TABLE groups (
    id INTEGER PRIMARY KEY, parent INTEGER, proposed TEXT NOT NULL, name TEXT NOT NULL,
    wanted INTEGER NOT NULL, phrases TEXT NOT NULL, rows TEXT NOT NULL, examples TEXT NOT NULL,
    ticked TEXT NOT NULL);
CREATE TABLE draws (id INTEGER PRIMARY KEY, pool TEXT NOT NULL, rows TEXT NOT NULL);
CREATE TABLE changes (
    id INTEGER PRIMARY KEY, time REAL NOT NULL, name TEXT NOT NULL, tab TEXT NOT NULL,
    about TEXT NOT NULL);
CREATE INDEX changes_by_tab ON changes (tab);
CREATE TABLE replaced (
    change INTEGER NOT NULL REFERENCES changes ON DELETE CASCADE, kind TEXT NOT NULL,
    records TEXT NOT NULL, PRIMARY KEY (change, kind));
CREATE TABLE models (
    id INTEGER PRIMARY KEY AUTOINCREMENT, created REAL NOT NULL, learnt TEXT NOT NULL,
    files TEXT NOT NULL, labels INTEGER NOT NULL, accuracy REAL);
CREATE TABLE model_files (
    model INTEGER PRIMARY KEY REFERENCES models ON DELETE CASCADE, findings TEXT NOT NULL,
    content BLOB NOT NULL)
"""
_JSON_COLUMNS = {
    *("value", "roles", "former", "classes", "phrases", "rows", "examples", "ticked", "pool"),
    *("about", "files"),
}
# Deleted texts are overwritten, so that a file that is removed leaves nothing in free pages.
_PRAGMAS = ("trusted_schema = OFF", "foreign_keys = ON", "synchronous = FULL", "secure_delete = ON")


def is_project(path: Path) -> bool:
    if not path.is_file():
        return False
    if path.suffix == ENDING:
        return True
    with open_binary(path) as file:
        return file.read(72)[68:] == _APPLICATION_ID.to_bytes(4)


def summary(path: Path) -> tuple[int, int, set[str]]:
    """How many rows and labelled rows a project has, and its files' SHA-256, without loading it."""
    with explaining(path), closing(connect(path)) as database:
        queries = (
            "SELECT sum(size) FROM files",
            "SELECT count(DISTINCT row) FROM labels WHERE classes != 'null' AND author = 'person'",
            "SELECT json_group_array(content) FROM files",
        )
        if format_of(database, path) == 1:
            queries = (
                "SELECT count(*) FROM rows WHERE trim(text) != ''",
                "SELECT count(class) FROM labels",
                "SELECT json_group_array(sha256) FROM files",
            )
        rows, labelled, digests = (database.execute(query).fetchone()[0] for query in queries)
        return rows or 0, labelled, set(json.loads(digests))


def connect(path: Path | None) -> sqlite3.Connection:
    # SQLite would create a missing file. Its URIs can forbid that, but can't name a network share.
    if path is not None and not path.is_file():
        raise sqlite3.OperationalError("no such file")
    place = ":memory:" if path is None else path.absolute()
    database = sqlite3.connect(place, timeout=30, isolation_level=None, check_same_thread=False)
    try:
        for pragma in _PRAGMAS:
            database.execute(f"PRAGMA {pragma}")
    except BaseException:
        database.close()
        raise
    return database


def is_writable(database: sqlite3.Connection) -> bool:
    try:
        database.execute("DELETE FROM settings WHERE 0")
    except sqlite3.OperationalError as error:
        if not _is_read_only(error):
            raise
        return False
    return True


def _is_read_only(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_READONLY")


def format_of(database: sqlite3.Connection, path: Path) -> int:
    kind, version = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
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
    return version


@contextmanager
def explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if _is_read_only(error):
            raise GallaeError(
                Message(
                    "The project {path} is whole, but can't be changed now: it is read-only, or "
                    "another program holds it. Try again in a moment, or work on a copy.",
                    path=path.name,
                )
            ) from error
        raise GallaeError(
            Message(
                "The project {path} can't be read or written ({cause}). Check that its disk "
                "has room and that no other program is changing it, or restore a copy.",
                path=path.name,
                cause=str(error),
            )
        ) from error


def marks(values: Iterable[Any]) -> str:
    return ", ".join("?" for _ in values)


def decoded(kind: Any, rows: Iterable[Sequence[Any]]) -> Iterator[Any]:
    packed = [name in _JSON_COLUMNS for name in kind._fields]
    for row in rows:
        yield kind(
            *(json.loads(x) if as_json else x for x, as_json in zip(row, packed, strict=True))
        )


def encoded(kind: Any, records: Iterable[Any]) -> Iterator[list[Any]]:
    packed = [name in _JSON_COLUMNS for name in kind._fields]
    for record in records:
        yield [json.dumps(x) if as_json else x for x, as_json in zip(record, packed, strict=True)]
