"""All that a language model said about a sheet's rows, from which a model can be trained again."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from gallae.evaluation.labels import Labels

# JSON has only strings as keys, so these are stored as pairs.
_BY_HASH = "labels", "nearest"


@dataclass
class LlmAnswers:
    """Texts are known by their hashes, so the rows may since have been sorted or added to.

    A text's ``labels`` are empty if no class fits it. ``checks`` are labelled texts that were asked
    about at random. ``chosen`` texts were asked about because gallae was unsure. Labelled texts
    could be chosen just as blank ones could, unless they were ``passed_over``.
    """

    model: str
    labels: dict[int, list[str]] = field(default_factory=dict)
    checks: list[int] = field(default_factory=list)
    chosen: list[int] = field(default_factory=list)
    passed_over: list[int] = field(default_factory=list)
    #: For each text, the nearest of the examples that it was shown with.
    nearest: dict[int, int] = field(default_factory=dict)
    #: Why there is no answer, with the number of rows.
    unanswered: dict[str, int] = field(default_factory=dict)
    #: Requests, cached answers and tokens.
    usage: dict[str, int] = field(default_factory=dict)
    #: Why asking ended before it had to: "failed", "cancelled", "useless" or "settled".
    stopped: str | None = None

    def members(self, hashes: Iterable[int], labels: Labels) -> tuple[np.ndarray, np.ndarray]:
        """Which texts have an answer among these labels, and ``members[text, label]``."""
        given = [self.labels.get(int(each)) for each in hashes]
        answered, members = np.zeros(len(given), bool), np.zeros((len(given), len(labels)), bool)
        for row, names in enumerate(given):
            numbers: list[Any] = [None] if names is None else list(map(labels.find, names))
            if None not in numbers and (labels.multilabel or len(numbers) < 2):
                answered[row], members[row, numbers] = True, True
        return answered, members

    def renamed(self, names: Mapping[str, str]) -> "LlmAnswers":
        """The same answers after classes were renamed or merged."""
        labels = {key: sorted({names.get(x, x) for x in own}) for key, own in self.labels.items()}
        return replace(self, labels=labels)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {x: list(map(list, getattr(self, x).items())) for x in _BY_HASH}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "LlmAnswers":
        return cls(**{**saved, **{x: dict(saved[x]) for x in _BY_HASH}})


def among(hashes: np.ndarray, others: Iterable[int]) -> np.ndarray:
    return np.isin(hashes, np.fromiter(others, np.uint64))
