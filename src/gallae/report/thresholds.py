"""Each label against the rest: its curves, and its counts at every stop of the slider."""

from typing import Any

import numpy as np

from gallae.evaluation.curves import precision_recall_curve, roc_curve
from gallae.report.subject import Subject, has_label

_STOPS = np.arange(101) / 100
# All the curves of one kind share this many points.
_POINTS = 12_000


def threshold_charts(subject: Subject) -> list[dict[str, Any]]:
    """One entry for each label that some rows have and some lack, the one to open first."""
    own = {each["label"]: each["threshold"] for each in subject.info["thresholds"]}
    labels = subject.rows.labels
    first = [labels.index(label) for label in own] if len(own) == 1 else []
    numbers = dict.fromkeys([*first, *subject.detailed])
    points = min(200, _POINTS // len(numbers))
    charts = (_chart(subject, number, own.get(labels[number]), points) for number in numbers)
    return [chart for chart in charts if chart is not None]


def _chart(subject: Subject, number: int, own: float | None, points: int) -> dict[str, Any] | None:
    positive = has_label(subject.rows.truth, number)
    chances = subject.rows.probabilities[:, number]
    roc = roc_curve(positive, chances, points)
    precision = precision_recall_curve(positive, chances, points)
    if roc is None or precision is None:
        return None
    stops = _STOPS if own is None else np.union1d(_STOPS, [own])

    def passing(values: np.ndarray) -> list[int]:
        return (len(values) - np.searchsorted(np.sort(values), stops)).tolist()

    return {
        "label": number,
        "own": own is not None,
        "start": int(np.searchsorted(stops, 0.5 if own is None else own)),
        "stops": stops.tolist(),
        # The first stop is 0, which every row passes, so these also give the totals.
        "tp": passing(chances[positive]),
        "fp": passing(chances[~positive]),
        "roc": {"x": roc["false_positive_rate"], "y": roc["true_positive_rate"]},
        "pr": {"x": precision["recall"], "y": precision["precision"]},
        "auc": roc["area"],
        "ap": precision["area"],
    }
