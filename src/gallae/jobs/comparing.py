"""``gallae.compare``."""

from collections.abc import Iterable, Mapping
from typing import Any

from gallae.files.atomic import PathLike
from gallae.jobs.training import make_options
from gallae.model.comparison import compare_parts
from gallae.model.model import Model, classifier_of, load
from gallae.runtime.threads import limit_threads


def compare(
    old: Model | PathLike,
    new: Model | PathLike,
    texts: Iterable[str],
    labels: Iterable[Any],
    *,
    label_map: Mapping[Any, Any] | PathLike | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> dict[str, Any]:
    """Say whether ``new`` is better than ``old`` on labelled texts, by a paired bootstrap.

    The result holds the ``verdict``, ``accuracy``, ``macro_f1``, the ``classes``, and the
    ``changes``: the rows, by position from 0, whose answers differ.
    """
    options = make_options(label_map=label_map, seed=seed)
    before, after = (classifier_of(x if isinstance(x, Model) else load(x)) for x in (old, new))
    with limit_threads(threads):
        return compare_parts(before, after, texts, labels, options.label_map, options.seed)
