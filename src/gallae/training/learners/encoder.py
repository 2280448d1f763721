"""The learners on a sentence encoder's vectors."""

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from gallae.classify.anchors import Anchors, KernelRidge, blocks, kernel_features
from gallae.features.encoders.reference import Reference
from gallae.model.encoder import EncoderScorer
from gallae.model.scorers import Scorer
from gallae.runtime.threads import thread_count
from gallae.training.dataset import Dataset
from gallae.training.learners.base import HeldOutScores, Progress
from gallae.training.options import Options
from gallae.training.splitting import Split

# The anchors take at most this much of a model.
_ANCHOR_BYTES = 8_000_000
_KERNEL_ANCHORS = 2048
# The blend chooses between a close fit, for clean labels, and a smooth one, for noisy labels.
_PENALTIES = {"close": 0.1, "smooth": 3.0}


def fit_encoder_learners(
    dataset: Dataset, split: Split, options: Options, progress: Progress
) -> HeldOutScores:
    assert options.encoder is not None
    progress("Loading the encoder")
    reference, encoder = Reference.choose(options.encoder)
    vectors = encoder.vectors(
        dataset.batch.normalized(lowercase=False),
        keep=True,
        progress=lambda share: progress(f"Encoding the texts: {share:.0%}"),
    )
    members = _members(dataset)
    rows = _anchor_rows(members, options.seed)[: _ANCHOR_BYTES // vectors.shape[1]]
    anchors = Anchors.of(vectors.mean(axis=0), vectors[rows], members[rows], dataset.multilabel)
    penalties, held = tuple(_PENALTIES.values()), split.held
    scores = np.empty((len(held), 1 + len(penalties), len(dataset.labels)), np.float32)
    with threadpool_limits(thread_count(), "blas"):
        ridge = KernelRidge(anchors.first(_KERNEL_ANCHORS), vectors, members)
        for fold in range(split.size):
            progress(f"Fitting the encoder's learners on {split.name}: {fold / split.size:.0%}")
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
        scorer = EncoderScorer(reference, kept, blend[0].astype(np.float32), total)
        return [scorer], np.zeros(len(dataset.labels))

    names = ["neighbours", *(f"{name} kernel ridge" for name in _PENALTIES)]
    return HeldOutScores([f"{name} on the encoder" for name in names], scores, build)


def _members(dataset: Dataset) -> sparse.csr_matrix:
    if dataset.multilabel:
        return sparse.csr_matrix(dataset.truth, dtype=np.float32)
    return sparse.identity(len(dataset.labels), np.float32, "csr")[dataset.truth]


def _anchor_rows(members: sparse.csr_matrix, seed: int) -> np.ndarray:
    """All rows, in an order in which labels take turns, so that any cut keeps the rare ones."""
    rarity = 1 / np.maximum(np.asarray(members.sum(axis=0)), 1)
    shuffled = np.random.default_rng(seed).permutation(members.shape[0])
    rarest = np.asarray(members.multiply(rarity).tocsr().argmax(axis=1)).ravel()[shuffled]
    order = np.argsort(rarest, kind="stable")
    turns = np.arange(len(order)) - np.searchsorted(rarest[order], rarest[order])
    return shuffled[order][np.argsort(turns, kind="stable")]
