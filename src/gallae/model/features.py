"""A named method's features: each view's counts, weighted, side by side in one matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from gallae.features.vocabulary import Vocabulary
from gallae.features.weighting import Weighting
from gallae.model.batch import TextBatch
from gallae.model.scorers import Data
from gallae.model.views import View, view_names
from gallae.runtime.messages import Message


def text_lengths(batch: TextBatch) -> np.ndarray:
    return np.fromiter(map(len, batch.texts), np.int64, len(batch))


def side_by_side(matrices: list[sparse.csr_matrix]) -> sparse.csr_matrix:
    return matrices[0] if len(matrices) == 1 else sparse.hstack(matrices, format="csr")


@dataclass(frozen=True, eq=False)
class Block:
    """One view's columns. With ``binary``, a term counts once however often it occurs."""

    view: View
    vocabulary: Vocabulary
    weighting: Weighting
    binary: bool

    def matrix(self, batch: TextBatch) -> sparse.csr_matrix:
        counts = self.vocabulary.count(self.view.read(batch))
        if self.binary:
            counts.data[:] = 1
        matrix = sparse.csr_matrix(tuple(counts), (len(batch), self.vocabulary.size))
        lengths = text_lengths(batch) if self.weighting.scheme.needs_lengths else None
        return self.weighting.apply(matrix, queries=True, lengths=lengths, in_place=True)


@dataclass(frozen=True, eq=False)
class Features:
    blocks: list[Block]

    @property
    def size(self) -> int:
        return sum(block.vocabulary.size for block in self.blocks)

    def __str__(self) -> str:
        return view_names(block.view for block in self.blocks)

    def matrix(self, batch: TextBatch) -> sparse.csr_matrix:
        return side_by_side([block.matrix(batch) for block in self.blocks])

    def to_data(self) -> Data:
        blocks = []
        arrays: dict[str, np.ndarray] = {}
        for number, block in enumerate(self.blocks):
            view = block.view.to_json()
            terms, own = block.vocabulary.to_data()
            weighting, statistics = block.weighting.to_state()
            blocks.append(terms | {"view": view, "weighting": weighting, "binary": block.binary})
            arrays |= {f"{number}/{name}": array for name, array in (own | statistics).items()}
        return {"blocks": blocks}, arrays

    @classmethod
    def from_data(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Features":
        blocks = []
        for number, saved in enumerate(settings["blocks"]):
            prefix = f"{number}/"
            own = {name[len(prefix) :]: x for name, x in arrays.items() if name.startswith(prefix)}
            view = View.from_json(saved["view"])
            vocabulary = Vocabulary.from_data(view.ngrams, saved, own)
            weighting = Weighting.from_state(saved["weighting"], own)
            if len(weighting.frequencies) != vocabulary.size:
                raise ValueError(Message("a weighting doesn't match its terms"))
            blocks.append(Block(view, vocabulary, weighting, bool(saved["binary"])))
        if not blocks:
            raise ValueError(Message("a scorer has no views"))
        return cls(blocks)
