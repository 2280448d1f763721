"""What a model remembers of a language model's help: what was asked, and how right each was."""

from typing import Any

import numpy as np

from gallae.evaluation.estimates import score_interval
from gallae.llm.answers import LlmAnswers, among
from gallae.llm.pool import RowPool
from gallae.model.forecast import Estimate
from gallae.model.model import classifier_of
from gallae.training.representation import FEWEST_ROWS


def summarise(
    pool: RowPool, answers: LlmAnswers, used: bool, together: Estimate | None
) -> dict[str, Any]:
    """``alone``, ``llm_alone`` and ``together`` are about the blank rows, and None if unknown.

    ``checked`` and ``classes`` are about the labelled rows that were asked about.
    """
    labels, start = pool.run.dataset.labels, len(pool.labelled)
    answered, members = answers.members(pool.hashes[:start], labels)
    right = answered & (members == pool.truth).all(axis=1)
    checks = among(pool.hashes[:start], answers.checks) & pool.witnesses
    alone = classifier_of(pool.run.model).forecast.estimate
    asked = pool.truth & (answered & pool.witnesses)[:, None]
    tallies = zip(labels, asked.sum(axis=0), (asked & members).sum(axis=0), strict=True)
    return {
        "model": answers.model,
        "used": used,
        "stopped": answers.stopped,
        "asked": len(answers.labels) + sum(answers.unanswered.values()),
        "unanswered": answers.unanswered,
        "no_class": len(pool.fitting_no_class(answers)) if used else 0,
        "usage": answers.usage,
        "checked": {"rows": int(checks.sum()), "right": int(right[checks].sum())},
        "classes": [{"label": x, "rows": int(n), "right": int(k)} for x, n, k in tallies if n],
        "alone": _shown(alone),
        "llm_alone": _shown(alone and _counted(pool, right, checks & pool.typical, alone.basis)),
        "together": _shown(together),
    }


def _counted(pool: RowPool, right: np.ndarray, checks: np.ndarray, basis: str) -> Estimate | None:
    """A row whose class is known through it alone stands for those that no answer gets right."""
    if (rows := int(checks.sum())) < FEWEST_ROWS:
        return None
    share = float(np.mean((right & ~pool.unlisted[pool.labelled].any(axis=1))[checks]))
    return Estimate(share, *score_interval(share, rows), basis, rows)


def _shown(estimate: Estimate | None) -> dict[str, Any] | None:
    return None if estimate is None else estimate._asdict()
