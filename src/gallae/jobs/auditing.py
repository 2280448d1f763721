"""``gallae.audit``."""

from collections.abc import Iterable, Mapping
from typing import Any

from gallae.files.atomic import PathLike
from gallae.jobs.training import make_options
from gallae.runtime.threads import limit_threads
from gallae.training.audit.findings import Audit, run_audit
from gallae.training.dataset import Dataset

# The ranking of wrong labels gains nothing from more effort.
EFFORT = "fast"


def audit(
    texts: Iterable[str],
    labels: Iterable[Any],
    *,
    effort: str = EFFORT,
    folds: int | None = None,
    group: Iterable[Any] | None = None,
    label_map: Mapping[Any, Any] | PathLike | None = None,
    encoder: PathLike | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Audit:
    """Find likely wrong labels, duplicates and other faults. The options are those of ``train``."""
    options = make_options(
        effort=effort, folds=folds, label_map=label_map, encoder=encoder, seed=seed
    )
    with limit_threads(threads):
        return run_audit(Dataset.of(texts, labels, options, group), options)
