"""The scores of finished trials, kept in a file so that a search can resume.

A search proposes the same trials each time, so it resumes by starting again and looking them up.
"""

import hashlib
import json
from typing import Any

import numpy as np

from gallae.files.atomic import PathLike, as_path, atomic_write, check_output
from gallae.files.nesting import parse_json
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.reporter import warn
from gallae.runtime.version import __version__
from gallae.text.kiwi import kiwi_version
from gallae.training.search.bench import Bench, Scores

_KIND = "gallae trials"
_MOST_BYTES = 32 << 20


def fingerprint(bench: Bench, labels: list[Any]) -> str:
    """A digest of all that decides a trial's scores, apart from its own settings."""
    about = [__version__, kiwi_version(), labels, bench.seed, vars(bench.metric)]
    about += [bench.batch.user_words, bench.truth.shape, bench.batch.texts]
    digest = hashlib.sha256(json.dumps(about, default=repr).encode())
    for array in [bench.truth, *(rows for fold in bench.folds for rows in fold)]:
        digest.update(hashlib.sha256(b"" if array is None else np.ravel(array).tobytes()).digest())
    return digest.hexdigest()


class Journal:
    """``scores`` maps each trial's key to its scores. Without a path, nothing is written."""

    def __init__(self, path: PathLike | None, search: str) -> None:
        self._path, self._search = path, search
        self.scores: dict[str, Scores] = {}
        if path is not None:
            check_output(path)
            if as_path(path).exists() and as_path(path).stat().st_size:
                self._read(path)

    def _read(self, path: PathLike) -> None:
        with as_path(path).open("rb") as stream:
            data = stream.read(_MOST_BYTES)
        try:
            saved = parse_json(data)
            scores = {key: Scores(*map(float, pair)) for key, pair in saved["trials"].items()}
            search = saved["search"]
            usable = saved["kind"] == _KIND and all(0 <= x <= 1 for s in scores.values() for x in s)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError, OverflowError):
            usable = False
        if not usable:
            raise GallaeValueError(
                f"{path} is not a record of gallae's trials, so it is not overwritten. Move or "
                "delete it."
            )
        if search == self._search:
            self.scores = scores
        else:
            warn(f"The trials in {path} had other data, folds, seed or metric. Starting afresh.")

    def add(self, key: str, scores: Scores) -> None:
        self.scores[key] = scores
        if self._path is not None:
            saved = {"kind": _KIND, "search": self._search, "trials": self.scores}
            with atomic_write(self._path) as temporary:
                temporary.write_text(json.dumps(saved), "ascii")
