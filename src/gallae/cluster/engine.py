"""Running the steps of sharded work as Dask tasks."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from gallae.cluster.client import connect
from gallae.runtime.errors import GallaeError
from gallae.runtime.threads import limit_threads

Handle = Any


class DaskEngine:
    """A result stays on its worker, and Dask works it out again if that worker is lost."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self.slots: int = max(sum(client.nthreads().values()), 1)

    def run(self, step: Callable[..., Any], *arguments: Any) -> Handle:
        from distributed import Future

        # Dask would look inside tuples and lists for tasks and keys, so plain values are bound.
        plain = [_AWAITED if isinstance(each, Future) else each for each in arguments]
        futures = [each for each in arguments if isinstance(each, Future)]
        name = getattr(step, "__name__", "step").strip("_")
        key = f"{name}-{os.urandom(16).hex()}"
        return self._client.submit(_Task(step, plain), *futures, key=key)

    store = run

    def fetch(self, handle: Handle) -> Any:
        return handle.result()

    def fold(
        self,
        combine: Callable[[Any, Any], Any],
        step: Callable[..., Any],
        handles: Sequence[Handle],
        *arguments: Any,
    ) -> Handle:
        if len(handles) == 1:
            return self.run(step, handles[0], *arguments)
        half = len(handles) // 2
        fold = partial(self.fold, combine, step)
        return self.run(combine, fold(handles[:half], *arguments), fold(handles[half:], *arguments))

    def share(self, value: Any) -> Handle:
        """Send a large value once. Unlike scattered data, it outlives the workers that hold it."""
        return self.run(_same, value)


_AWAITED = ...


class _Task:
    def __init__(self, step: Callable[..., Any], arguments: list[Any]) -> None:
        self.step, self.arguments = step, arguments

    def __call__(self, *results: Any) -> Any:
        awaited = iter(results)
        # Dask gives each task one thread.
        with limit_threads(1):
            return self.step(*(next(awaited) if x is _AWAITED else x for x in self.arguments))


def _same(value: Any) -> Any:
    return value


@contextmanager
def dask_engine(address: str) -> Iterator[DaskEngine]:
    with connect(address) as client:
        import dask
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError

        try:
            # A model is sent to the workers inside one task.
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
                yield DaskEngine(client)
        except KilledWorker as error:
            raise GallaeError(
                "Workers died again and again on the same task, most likely for want of memory. "
                "See their logs, and give them more with dask worker --memory-limit."
            ) from error
        except FutureCancelledError as error:
            raise GallaeError(
                f"The scheduler at {address} gave up the job, or was lost. See its log, and run "
                "the command again."
            ) from error
        except ModuleNotFoundError as error:
            raise GallaeError(
                f"The cluster lacks the module {error.name}. Install the same gallae, with its "
                "cluster extra, for the scheduler and every worker."
            ) from error
