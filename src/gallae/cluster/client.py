"""The connection to a Dask scheduler."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from gallae.runtime.errors import GallaeError
from gallae.runtime.extras import require_extra
from gallae.runtime.threads import thread_count

LOCAL = "local"
_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60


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
        # Neither Kiwi nor a pool of threads survives a fork.
        stack.enter_context(dask.config.set({"distributed.worker.multiprocessing-method": "spawn"}))
        target = stack.enter_context(_local_cluster()) if address == LOCAL else address
        try:
            if address != LOCAL:
                # A client whose address can't be parsed would hang when it is collected.
                resolve_address(address)
            client = Client(target, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise GallaeError(
                f"No Dask scheduler answers at {address!r}. Give the address that `dask scheduler` "
                "prints, such as tcp://127.0.0.1:8786, or use --cluster local."
            ) from error
        stack.callback(client.close)
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError as error:
            raise GallaeError(
                f"The scheduler at {address} had no worker for {_WORKER_SECONDS} seconds. Start "
                f"one with: dask worker {address}"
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
