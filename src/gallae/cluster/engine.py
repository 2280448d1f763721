"""The connection to a Dask scheduler, and the steps of sharded work as its tasks."""

import logging
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from gallae.runtime.errors import GallaeError
from gallae.runtime.extras import require_extra
from gallae.runtime.messages import Message
from gallae.runtime.threads import limit_threads, thread_count
from gallae.training.streaming.engine import Handle

LOCAL = "local"
_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60
_SETTINGS = {
    # Neither Kiwi nor a pool of threads survives a fork.
    "distributed.worker.multiprocessing-method": "spawn",
    # Dask would give up a local worker that takes over 15 seconds to start again.
    "distributed.deploy.lost-worker-timeout": "120s",
}


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """Yield a ``distributed.Client`` of the scheduler at ``address``, which has a worker.

    ``"local"`` starts a worker process for each thread in force, on loopback, for the block.
    """
    require_extra("cluster", "--cluster", "distributed")
    import dask
    from distributed import Client
    from distributed.comm import resolve_address

    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_SETTINGS))
        target = stack.enter_context(_local_cluster()) if address == LOCAL else address
        try:
            if address != LOCAL:
                # A client whose address can't be parsed would hang when it is collected.
                resolve_address(address)
            client = Client(target, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise GallaeError(
                Message(
                    "No Dask scheduler answers at {address!r}. Give the address that `dask "
                    "scheduler` prints, such as tcp://127.0.0.1:8786, or use --cluster local.",
                    address=address,
                )
            ) from error
        stack.callback(client.close)
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError as error:
            raise GallaeError(
                Message(
                    "The scheduler at {address} had no worker for {worker_seconds} seconds. Start "
                    "one with: dask worker {address}",
                    address=address,
                    worker_seconds=_WORKER_SECONDS,
                )
            ) from error
        yield client


def _local_cluster() -> Any:
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=thread_count(),
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        # Even without a dashboard, the scheduler serves HTTP, by default on a fixed port.
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )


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

    def as_finished(self, handles: list[Handle]) -> Generator[Handle, None, None]:
        """The handles as their results arrive. Closing it cancels the rest."""
        from distributed import as_completed

        try:
            yield from as_completed(handles, loop=self._client.loop)
        finally:
            self._client.cancel(handles)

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
                Message(
                    "Workers died again and again on the same task, most likely for want of "
                    "memory. See their logs, and give them more with dask worker --memory-limit."
                )
            ) from error
        except FutureCancelledError as error:
            raise GallaeError(
                Message(
                    "The scheduler at {address} gave up the job, or was lost. See its log, and "
                    "run the command again.",
                    address=address,
                )
            ) from error
        except ModuleNotFoundError as error:
            raise GallaeError(
                Message(
                    "The cluster lacks the module {name}. Install the same gallae, with its "
                    "cluster extra, for the scheduler and every worker.",
                    name=error.name,
                )
            ) from error
