"""Where the steps of sharded training run, and where their results wait."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

from gallae.runtime.errors import GallaeError
from gallae.runtime.messages import Message

#: Stands for a step's result. As an argument of a later step, it is replaced by that result.
Handle = Any


class Engine(Protocol):
    """Steps are pure functions, so that one whose result was lost can simply run again."""

    #: How many steps can run at once.
    slots: int

    def run(self, step: Callable[..., Any], *arguments: Any) -> Handle:
        """For a result of which only a few exist at a time."""

    def store(self, step: Callable[..., Any], *arguments: Any) -> Handle:
        """For a result of which every shard has one."""

    def fetch(self, handle: Handle) -> Any: ...

    def fold(
        self,
        combine: Callable[[Any, Any], Any],
        step: Callable[..., Any],
        handles: Sequence[Handle],
        *arguments: Any,
    ) -> Handle:
        """Run ``step`` on each of ``handles``, and combine the results in order."""


class _Spilled:
    def __init__(self, path: Path) -> None:
        self.path = path

    def __del__(self) -> None:
        self.path.unlink(missing_ok=True)


class DiskEngine:
    """Runs each step at once, and stores results in a folder that only this process writes."""

    slots = 1

    def __init__(self, folder: Path) -> None:
        self._paths = (folder / str(number) for number in count())
        self._folder = folder

    def run(self, step: Callable[..., Any], *arguments: Any) -> Handle:
        return step(*map(self.fetch, arguments))

    def store(self, step: Callable[..., Any], *arguments: Any) -> Handle:
        result, spilled = self.run(step, *arguments), _Spilled(next(self._paths))
        try:
            with spilled.path.open("wb") as file:
                pickle.dump(result, file, pickle.HIGHEST_PROTOCOL)
        except OSError as error:
            raise GallaeError(
                Message(
                    "The temporary folder {folder} can't be written: {strerror}. Free some space, "
                    "or name a folder on a larger disk in the variable TMPDIR.",
                    folder=self._folder,
                    strerror=error.strerror,
                )
            ) from error
        return spilled

    def fetch(self, handle: Handle) -> Any:
        if not isinstance(handle, _Spilled):
            return handle
        with handle.path.open("rb") as file:
            return pickle.load(file)

    def fold(
        self,
        combine: Callable[[Any, Any], Any],
        step: Callable[..., Any],
        handles: Sequence[Handle],
        *arguments: Any,
    ) -> Handle:
        total = self.run(step, handles[0], *arguments)
        for handle in handles[1:]:
            total = combine(total, self.run(step, handle, *arguments))
        return total


@contextmanager
def disk_engine() -> Iterator[DiskEngine]:
    with TemporaryDirectory(prefix="gallae-") as folder:
        yield DiskEngine(Path(folder))
