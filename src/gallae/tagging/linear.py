"""What the linear taggers share once trained: features, their weights, and a chain of states."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gallae.tagging.batch import Batch
from gallae.tagging.features import Extractor
from gallae.tagging.method import Arrays, Method
from gallae.tagging.stored import Stored
from gallae.tagging.viterbi import Chain
from gallae.tagging.weights import Weights


@dataclass(frozen=True)
class Linear(Method):
    extractor: Extractor
    weights: Weights
    chain: Chain

    def decode(self, batch: Batch) -> np.ndarray:
        scores = self.weights.total(self.weights.table.find(self.extractor.keys(batch)))
        return self.chain.decode(scores, batch.offsets)

    def arrays(self) -> Arrays:
        return self.extractor.arrays() | self.weights.arrays() | self.chain.arrays()

    @classmethod
    def restore(cls, stored: Stored, tags: int, columns: int) -> Self:
        chain = Chain.restore(stored, tags)
        return cls(Extractor.restore(stored, columns), Weights.restore(stored, len(chain)), chain)
