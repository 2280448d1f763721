"""Vectors on disk, by the hash of their text. SQLite makes it safe to share and to interrupt."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from gallae.files.atomic import as_path
from gallae.runtime.reporter import warn

# For each encoder. Beyond it, the oldest vectors go.
MOST_BYTES = 2 << 30
_QUERY = 500


def cache_folder() -> Path:
    if chosen := os.environ.get("GALLAE_CACHE"):
        return as_path(chosen)
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or "~/.cache"
    return as_path(base) / "gallae"


def text_key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


class VectorCache:
    """A cache that can't be used costs time and a warning, never a result."""

    def __init__(self, name: str) -> None:
        self.path = cache_folder().absolute() / f"vectors-{name}.sqlite"
        self._broken = False

    def read(self, keys: list[bytes]) -> dict[bytes, np.ndarray]:
        found: dict[bytes, np.ndarray] = {}
        if self._broken or not os.path.isfile(self.path):  # noqa: PTH113 (never raises)
            return found
        with self._forgiving(), closing(self._connect()) as database:
            for start in range(0, len(keys), _QUERY):
                part = keys[start : start + _QUERY]
                query = f"SELECT * FROM vectors WHERE key IN ({','.join('?' * len(part))})"
                for key, vector in database.execute(query, part):
                    found[key] = np.frombuffer(vector, "<f4")
        return found

    def write(self, keys: list[bytes], vectors: np.ndarray) -> None:
        if self._broken:
            return
        rows = zip(keys, map(np.ndarray.tobytes, vectors.astype("<f4")), strict=True)
        with self._forgiving():
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            self.path.touch(0o600)
            with closing(self._connect()) as database, database:
                database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
                database.execute(
                    "DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?",
                    [MOST_BYTES // vectors[0].nbytes],
                )

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self.path, timeout=30)
        try:
            database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB)")
        except sqlite3.Error:
            database.close()
            raise
        return database

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, ValueError) as error:
            self._broken = True
            warn(
                f"The cache {self.path} can't be used ({error}), so texts are encoded afresh. "
                "Delete it, or name another folder in GALLAE_CACHE."
            )
