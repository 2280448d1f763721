"""The learners on pooled word vectors. Both are linear, so the blend folds them into one matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from gallae.classify.centroids import ClassSums, discriminants, prototypes
from gallae.evaluation.splits import sample_rows
from gallae.features.word_vectors import WordVectors
from gallae.model.scorers import Scorer
from gallae.model.word_vectors import WORD_VECTORS, WordVectorScorer
from gallae.runtime.messages import Message
from gallae.runtime.reporter import check_cancelled, progress
from gallae.runtime.threads import parallel_map
from gallae.text.packing import join
from gallae.training.blending import Calibrator
from gallae.training.dataset import Dataset
from gallae.training.learners.base import HeldOutScores, learner_name
from gallae.training.splitting import Split

# A few hundred numbers for each class are well known from this many of its rows.
_ROWS_A_CLASS = 3_000
_MOST_ROWS = 30_000
# Past these, more unlabelled texts take time and add nothing that could be measured.
_MOST_UNLABELLED, _MOST_UNLABELLED_LETTERS = 5_000, 1_500_000
_SELF_TRAINING_ROWS = 2_000
# Texts that the tables don't know, such as Japanese ones, leave the learners nothing to go on.
_LEAST_KNOWN = 0.2
# With fewer held-out rows, they can't tell a small gain from none, and the learners always join.
_ROWS_TO_JUDGE = 2_000
# The part of the others' log loss that they must then remove, to be worth their time and bytes.
_LEAST_GAIN = 0.005
# Before any row is seen, what each learner counts for against all the n-gram learners together.
_TRUST = (0.5, 1.4)


class PooledRows(NamedTuple):
    """``labelled`` has the vectors of the data set's ``rows``, which are all unless it is large."""

    vectors: WordVectors
    rows: np.ndarray
    labelled: np.ndarray
    unlabelled: np.ndarray


_POOLED: WeakKeyDictionary[Dataset, PooledRows] = WeakKeyDictionary()


def pooled_rows(dataset: Dataset) -> PooledRows:
    """Worked out once for a data set, so that its learners share one table."""
    if dataset not in _POOLED:
        rows = _learning_rows(dataset)
        others = np.random.default_rng(0).permutation(len(dataset.unlabelled))[:_MOST_UNLABELLED]
        letters = np.cumsum([len(dataset.unlabelled.texts[row]) for row in others.tolist()])
        others = others[: np.searchsorted(letters, _MOST_UNLABELLED_LETTERS) + 1]
        texts = dataset.batch.take(rows).normalized(), dataset.unlabelled.take(others).normalized()
        vectors, pooled = WordVectors.fit(join(texts))
        _POOLED[dataset] = PooledRows(vectors, rows, pooled[: len(rows)], pooled[len(rows) :])
    return _POOLED[dataset]


def pool_like(parts: Dataset, whole: Dataset) -> None:
    """Have the learners of ``parts``, which are stretches of the whole's texts, use its table."""
    vectors, rows = pooled_rows(whole).vectors, _learning_rows(parts)
    labelled = vectors.pool(parts.batch.take(rows).normalized())
    _POOLED[parts] = pooled_rows(whole)._replace(rows=rows, labelled=labelled)


def _learning_rows(dataset: Dataset) -> np.ndarray:
    """A random sample, in which the rows of a rare label come first."""
    size, most = len(dataset.truth), min(_ROWS_A_CLASS * max(len(dataset.labels), 4), _MOST_ROWS)
    if size <= most:
        return np.arange(size)
    rows, numbers = dataset.labels.cells(dataset.truth)
    rarest = np.full(size, size)
    np.minimum.at(rarest, rows, dataset.counts[numbers])
    return np.sort(np.argsort(np.random.default_rng(0).random(size) * rarest)[:most])


@dataclass(frozen=True)
class WordVectorLearner:
    """Class prototypes, which unlabelled rows refine, and shrunken linear discriminants."""

    def fit(
        self, dataset: Dataset, split: Split, earlier: Sequence[HeldOutScores]
    ) -> HeldOutScores | None:
        progress(Message("Learning from word vectors"))
        pooled, labels = pooled_rows(dataset), dataset.labels
        if pooled.labelled.any(axis=1).mean() < _LEAST_KNOWN:
            return None
        fits = _fit_folds(dataset, split, pooled)
        scores = np.zeros((len(split.held), 2, len(labels)), np.float32)
        places = np.searchsorted(split.held, np.arange(len(split.folds)))

        def score(rows: np.ndarray, vectors: np.ndarray) -> None:
            folds = split.folds[rows]
            for fold in np.unique(folds[folds >= 0]).tolist():
                scores[places[rows[folds == fold]]] = (
                    vectors[folds == fold] @ fits[fold]
                ).swapaxes(0, 1)

        score(pooled.rows, pooled.labelled)
        judged = np.intersect1d(pooled.rows, split.held, assume_unique=True)
        if len(judged) >= _ROWS_TO_JUDGE and earlier:
            judged = judged[sample_rows(len(judged), max(400_000 // len(labels), _ROWS_TO_JUDGE))]
            others = np.hstack([each.scores[places[judged]] for each in earlier])
            if _gain(dataset, judged, others, scores[places[judged]]) < _LEAST_GAIN:
                return None
        rest = np.setdiff1d(split.held, pooled.rows, assume_unique=True)
        for block in np.array_split(rest, len(rest) // _MOST_ROWS + 1) if len(rest) else ():
            score(block, pooled.vectors.pool(dataset.batch.take(block).normalized()))

        def build(blend: np.ndarray) -> tuple[list[Scorer], np.ndarray]:
            matrix = np.einsum("fdl,fl->dl", fits[-1], blend)
            scorers = [WordVectorScorer.of(pooled.vectors, matrix, pooled.labelled)]
            return [*scorers] if blend.any() else [], np.zeros(len(labels))

        methods = Message("prototypes"), Message("discriminants")
        rivals = max(sum(len(each.names) for each in earlier[:1]), 1)
        names = [learner_name(method, WORD_VECTORS) for method in methods]
        return HeldOutScores(names, scores, build, trust=[rivals * each for each in _TRUST])


def _fit_folds(dataset: Dataset, split: Split, pooled: PooledRows) -> list[np.ndarray]:
    """``matrices[learner, dimension, label]`` without each fold, and lastly with every row."""
    members = dataset.labels.members(dataset.truth[pooled.rows])
    weights = np.ones(len(members)) if dataset.weights is None else dataset.weights[pooled.rows]
    exclusive, folds = not dataset.labels.multilabel, split.folds[pooled.rows]
    guessed = pooled.unlabelled[: _SELF_TRAINING_ROWS * exclusive]
    whole = ClassSums.of(pooled.labelled, members, weights)

    def fit(fold: int) -> np.ndarray:
        check_cancelled()
        out = folds == fold
        sums = whole.without(ClassSums.of(pooled.labelled[out], members[out], weights[out]))
        return np.stack([prototypes(sums, guessed), discriminants(sums, exclusive)])

    return parallel_map(fit, range(split.size + 1))


def _gain(dataset: Dataset, rows: np.ndarray, others: np.ndarray, own: np.ndarray) -> float:
    """The part of the log loss on these rows that is gone once ``own`` scores join the blend."""
    labels, truth = dataset.labels, dataset.truth[rows]

    def blended(scores: np.ndarray) -> tuple[np.ndarray, float]:
        logits = Calibrator(scores, truth, labels).fit(np.arange(len(rows))).apply(scores)
        right = labels.chances_of(truth, labels.probabilities(logits))
        return logits, float(-np.log(np.maximum(right, 1e-9)).sum())

    logits, before = blended(others)
    return 1 - blended(np.hstack([logits[:, None], own]))[1] / max(before, 1e-9)
