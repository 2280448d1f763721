"""The scorer that remembers what a language model's answers added for the texts that it saw."""

from typing import Any

import numpy as np

from gallae.files.archive import saved_array
from gallae.model.batch import TextBatch
from gallae.model.explanation import Evidence
from gallae.model.familiarity import text_hashes
from gallae.model.scorers import Data, Scorer
from gallae.runtime.messages import Message


class AnsweredTextScorer(Scorer):
    """Adds ``shifts[text, label]`` to the logits of the texts with these ``hashes``."""

    kind = "answered texts"

    def __init__(self, hashes: np.ndarray, shifts: np.ndarray) -> None:
        order = np.argsort(hashes)
        self.hashes, self.shifts = hashes[order], shifts[order].astype(np.float16)

    def scores(self, batch: TextBatch) -> np.ndarray:
        hashes = text_hashes(batch.normalized())
        places = np.searchsorted(self.hashes, hashes) % len(self.hashes)
        return self.shifts[places].astype(np.float32) * (self.hashes[places] == hashes)[:, None]

    def evidence(self, batch: TextBatch, contrast: np.ndarray) -> Evidence:
        share = float(self.scores(batch)[0] @ contrast)
        return Evidence(whole={"language model": share} if share else {})

    def describe(self) -> dict[str, Any]:
        return {"name": Message("a language model's answers")}

    def to_data(self) -> Data:
        return {}, {"hashes": self.hashes, "shifts": self.shifts}

    @classmethod
    def from_data(
        cls, settings: dict[str, Any], arrays: dict[str, np.ndarray], labels: int
    ) -> "AnsweredTextScorer":
        hashes = saved_array(arrays, "hashes", np.uint64, [None])
        return cls(hashes, saved_array(arrays, "shifts", np.float16, [len(hashes) or 1, labels]))
