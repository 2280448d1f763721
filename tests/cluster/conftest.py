import logging

import pytest


@pytest.fixture(scope="session")
def _cluster():
    distributed = pytest.importorskip("distributed")
    import dask

    with (
        # Dask gives up a killed worker that takes over 15 seconds to start again.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "120s"}),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


@pytest.fixture
def cluster(_cluster):
    """A scheduler and two worker processes. A worker that a test kills is started again."""
    _cluster.wait_for_workers(2, timeout=120)
    return _cluster
