"""A search's trials, spread over the workers of a Dask scheduler."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

from gallae.cluster.engine import connect
from gallae.runtime.threads import limit_threads
from gallae.training.learners.method_plan import MethodPlan
from gallae.training.search.trials import Runner, TrialRunner, TrialScores, share_features

# Trials that share their features go to one worker together, this many at most.
_TRIALS_A_TASK = 4


def _run_trials(local: TrialRunner, plans: list[MethodPlan]) -> list[tuple[int, TrialScores]]:
    # Dask gives each of a worker's threads a task of its own.
    with limit_threads(1):
        return list(local.run(plans))


class _ClusterRunner:
    """Each worker holds a copy of the runner, which keeps its counts from one task to the next."""

    def __init__(self, client: Any, local: TrialRunner) -> None:
        self._client = client
        self.width = max(sum(client.nthreads().values()), 1)
        (self._shared,) = client.scatter([local], broadcast=True, hash=False)

    def run(self, plans: list[MethodPlan]) -> Generator[tuple[int, TrialScores], None, None]:
        from distributed import as_completed

        size = min(-(-len(plans) // self.width), _TRIALS_A_TASK)
        tasks = {
            self._client.submit(
                _run_trials, self._shared, [plans[n] for n in group], pure=False
            ): group
            for group in share_features(plans, size)
        }
        try:
            for task in as_completed(tasks, loop=self._client.loop):
                for position, scores in task.result():
                    yield tasks[task][position], scores
        finally:
            self._client.cancel(list(tasks))


@contextmanager
def spread_trials(address: str, local: TrialRunner) -> Iterator[Runner]:
    with connect(address) as client:
        yield _ClusterRunner(client, local)
