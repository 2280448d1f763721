"""A search's trials, spread over the workers of a Dask scheduler."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager

from gallae.cluster.engine import DaskEngine, dask_engine
from gallae.training.learners.method_plan import MethodPlan
from gallae.training.search.trials import Runner, TrialRunner, TrialScores, share_features

# Trials that share their features go to one worker together, this many at most.
_TRIALS_A_TASK = 4


def _run_trials(local: TrialRunner, plans: list[MethodPlan]) -> list[tuple[int, TrialScores]]:
    return list(local.run(plans))


class _ClusterRunner:
    """Each worker holds a copy of the runner, which keeps its counts from one task to the next."""

    def __init__(self, engine: DaskEngine, local: TrialRunner) -> None:
        self._engine, self.width = engine, engine.slots
        self._shared = engine.share(local)

    def run(self, plans: list[MethodPlan]) -> Generator[tuple[int, TrialScores], None, None]:
        size = min(-(-len(plans) // self.width), _TRIALS_A_TASK)
        tasks = {
            self._engine.run(_run_trials, self._shared, [plans[n] for n in group]): group
            for group in share_features(plans, size)
        }
        with closing(self._engine.as_finished(list(tasks))) as finished:
            for task in finished:
                for position, scores in self._engine.fetch(task):
                    yield tasks[task][position], scores


@contextmanager
def spread_trials(address: str, local: TrialRunner) -> Iterator[Runner]:
    with dask_engine(address) as engine:
        yield _ClusterRunner(engine, local)
