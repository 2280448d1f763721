"""The learners on a sentence encoder's vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from gallae.classify.anchors import Anchors, KernelRidge, blocks, kernel_features
from gallae.features.encoders.encoder import Encoder
from gallae.features.encoders.reference import Reference
from gallae.model.encoder import EncoderScorer
from gallae.model.scorers import Scorer
from gallae.runtime.messages import Message
from gallae.runtime.reporter import progress
from gallae.runtime.threads import thread_count
from gallae.training.dataset import Dataset
from gallae.training.learners.base import HeldOutScores, learner_name
from gallae.training.splitting import Split

# The anchors take at most this much of a model.
_ANCHOR_BYTES = 8_000_000
_KERNEL_ANCHORS = 2048
# The blend chooses between a close fit, for clean labels, and a smooth one, for noisy labels.
_PENALTIES = {Message("close kernel ridge"): 0.1, Message("smooth kernel ridge"): 3.0}


@dataclass(frozen=True)
class EncoderLearner:
    reference: Reference
    encoder: Encoder
    seed: int

    @classmethod
    def named(cls, name: str, dataset: Dataset, seed: int) -> "EncoderLearner":
        """Opens the encoder now, so that one which can't be had stops the run before any fit."""
        progress(Message("Loading the encoder"))
        return cls(*Reference.choose(name, dataset.batch.texts), seed)

    def fit(
        self, dataset: Dataset, split: Split, earlier: Sequence[HeldOutScores]
    ) -> HeldOutScores:
        vectors = self.encoder.vectors(
            dataset.batch.normalized(lowercase=False),
            keep=True,
            progress=lambda share: progress(Message("Encoding the texts"), share),
        )
        cells, shape = dataset.labels.cells(dataset.truth), (len(vectors), len(dataset.labels))
        members = sparse.csr_matrix((np.ones(len(cells[0]), np.float32), cells), shape)
        rows = _anchor_rows(members, self.seed)[: _ANCHOR_BYTES // vectors.shape[1]]
        anchors = Anchors.of(
            vectors.mean(axis=0), vectors[rows], members[rows], dataset.labels.multilabel
        )
        penalties, held = tuple(_PENALTIES.values()), split.held
        scores = np.empty((len(held), 1 + len(penalties), len(dataset.labels)), np.float32)
        stage = Message("Fitting the encoder's learners on {split}", split=split.name)
        with threadpool_limits(thread_count(), "blas"):
            ridge = KernelRidge(anchors.first(_KERNEL_ANCHORS), vectors, members)
            for fold in range(split.size):
                progress(stage, fold / split.size)
                places = np.flatnonzero(split.folds[held] == fold)
                fitted, voting = ridge.fit(held[places], penalties), split.folds[rows] != fold
                for block in blocks(places):
                    cosines = anchors.cosines(vectors[held[block]])
                    scores[block, 0] = anchors.votes(cosines, voting)
                    features = kernel_features(cosines[:, :_KERNEL_ANCHORS])
                    scores[block, 1:] = (features @ fitted).swapaxes(0, 1)
            coefficients = ridge.fit(held[:0], penalties)

        def build(blend: np.ndarray) -> tuple[list[Scorer], np.ndarray]:
            total = np.einsum("pal,pl->al", coefficients, blend[1:]).astype(np.float32)
            kept = anchors if blend[0].any() else anchors.first(_KERNEL_ANCHORS)
            scorer = EncoderScorer(self.reference, kept, blend[0].astype(np.float32), total)
            return [scorer], np.zeros(len(dataset.labels))

        names = [
            learner_name(x, Message("the encoder")) for x in (Message("neighbours"), *_PENALTIES)
        ]
        return HeldOutScores(names, scores, build)


def _anchor_rows(members: sparse.csr_matrix, seed: int) -> np.ndarray:
    """All rows, in an order in which labels take turns, so that any cut keeps the rare ones."""
    rarity = 1 / np.maximum(np.asarray(members.sum(axis=0)), 1)
    shuffled = np.random.default_rng(seed).permutation(members.shape[0])
    rarest = np.asarray(members.multiply(rarity).tocsr().argmax(axis=1)).ravel()[shuffled]
    order = np.argsort(rarest, kind="stable")
    turns = np.arange(len(order)) - np.searchsorted(rarest[order], rarest[order])
    return shuffled[order][np.argsort(turns, kind="stable")]
