"""The page's opening: how good the model is, what could mislead, and what to do next."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from markupsafe import Markup

from gallae.report.confidence import review_points
from gallae.report.subject import Subject
from gallae.report.wording import Wording, percent, quoted

_WEAKEST = 3
_FEW_ROWS = 20
_WIDE_INTERVAL = 0.05
_SURE = 0.9


def verdict(subject: Subject, say: Wording) -> dict[str, Any]:
    scores = subject.scores
    beaten = [
        name
        for name in ("accuracy", "macro_f1")
        if scores["intervals"][name][0] > scores["baseline"][name]
    ]
    classes = scores["classes"]
    weak = [n for n in subject.weakest if classes[n]["support"] and classes[n]["f1"] < 1]
    return {
        "beats": beaten[0] if beaten else "nothing",
        "commonest": quoted([subject.names[scores["labels"].index(scores["baseline"]["label"])]]),
        "weakest": weak[:_WEAKEST],
        "cautions": list(_cautions(subject, say)),
        "steps": list(_steps(subject, say, weak)) or [say("next.watch")],
    }


def _cautions(subject: Subject, say: Wording) -> Iterator[Markup]:
    if seen := subject.rows.seen:
        yield say("caution.seen", count=seen)
    if unknown := subject.names[subject.known :]:
        yield say("caution.unknown", labels=quoted(unknown), count=len(unknown))
    validated = subject.model.validation["intervals"]["accuracy"]
    if subject.scores["intervals"]["accuracy"][1] < validated[0]:
        yield say("caution.drift")


def _steps(subject: Subject, say: Wording, weak: list[int]) -> Iterator[Markup]:
    rows, scores, names = subject.rows, subject.scores, subject.names
    if subject.run is not None:
        counts = subject.run.dataset.counts
        if rare := [names[n] for n in weak if n < subject.known and counts[n] < _FEW_ROWS]:
            yield say("next.rare", labels=quoted(rare), few=_FEW_ROWS)
    if subject.model.multilabel and weak:
        missed, extra = (scores["classes"][weak[0]][name] for name in ("fn", "fp"))
        yield say("next.label", label=quoted([names[weak[0]]]), missed=missed, extra=extra)
    elif not subject.model.multilabel and len(names) > 2:
        confusion = np.array(scores["confusion"])
        mixed = np.triu(confusion + confusion.T, 1)
        first, second = divmod(int(mixed.argmax()), len(names))
        if (count := int(mixed[first, second])) > 1:
            pair = {"first": quoted([names[first]]), "second": quoted([names[second]])}
            yield say("next.pair", count=count, **pair)
    if sure := int(np.count_nonzero(~rows.correct & (rows.outcome.confidence >= _SURE))):
        yield say("next.audit", count=sure, sure=f"{_SURE:.0%}")
    if not subject.info["review_below"] and (points := review_points(rows)):
        # The strictest target that still answers most rows, or else the most lenient.
        target, point = next((each for each in points[::-1] if each[1].coverage >= 0.7), points[0])
        shares = {"coverage": percent(point.coverage), "accuracy": percent(point.accuracy)}
        if point.coverage >= 0.2:
            yield say("next.review", target=target, **shares)
    low, high = scores["intervals"]["accuracy"]
    if high - low > _WIDE_INTERVAL:
        yield say("next.more", width=f"{100 * (high - low):.0f}")
    elif subject.held_out:
        yield say("next.test")
