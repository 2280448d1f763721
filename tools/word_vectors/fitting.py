"""The arithmetic that turns teachers' vectors into a table's."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gallae.features.word_table import Spelling, WordTable
from gallae.text.normalize import normalize


class Draft(NamedTuple):
    """A table before its blocks are joined. Each block has a row for each of the table's."""

    spellings: list[Spelling]
    blocks: dict[str, np.ndarray]


def word_lists(language: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{language}.toml").read_text("utf-8"))


def cost_of(probability: float) -> int:
    return round(-4 * float(np.log(probability)))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


def whitening(vectors: np.ndarray, size: int, power: float = 0.25) -> np.ndarray:
    """The map onto the first principal axes, each scaled by its variance to the minus ``power``."""
    centred = vectors - vectors.mean(0)
    variances, axes = np.linalg.eigh((centred.T @ centred).astype(np.float64))
    return (axes[:, -size:] * variances[-size:] ** -power).astype(np.float32)


def whitened(vectors: np.ndarray, size: int) -> np.ndarray:
    vectors = unit(vectors)
    return unit((vectors - vectors.mean(0)) @ whitening(vectors, size))


def completed(known: np.ndarray, rows: np.ndarray, predictors: np.ndarray) -> np.ndarray:
    """A vector for every row of ``predictors``: ``known`` in ``rows``, and elsewhere regressed."""
    given = predictors[rows]
    slopes = np.linalg.solve(given.T @ given + np.eye(given.shape[1], dtype="f4"), given.T @ known)
    vectors = predictors @ slopes
    vectors[rows] = known
    return vectors


def spread_axis(seeds: Mapping[int, float], vectors: np.ndarray) -> np.ndarray:
    """A value for every row, from the seeds' by kernel ridge. Far from all seeds it is zero."""
    rows, values = list(seeds), np.array(list(seeds.values()), np.float32)
    cosines = (units := unit(vectors)) @ units[rows].T
    kernel = np.maximum(cosines, 0) ** 2
    axis = kernel @ np.linalg.solve(kernel[rows] + 0.5 * np.eye(len(rows), dtype="f4"), values)
    axis = np.sign(axis) * np.maximum(np.abs(axis) - 0.05, 0)
    axis[rows] = values
    return axis.clip(-1, 1)


def seeds_of(lists: Mapping[str, str], rows: Mapping[str, int]) -> dict[int, float]:
    return {
        rows[w]: float(value) for value, text in lists.items() for w in text.split() if w in rows
    }


def fitted_to_sentences(
    vectors: np.ndarray,
    spellings: list[Spelling],
    sentences: list[str],
    targets: np.ndarray,
    stiffness: float = 0.5,
) -> np.ndarray:
    """Move the vectors so that each sentence's sum points as its unit ``targets`` row does.

    Ridge regression pulls each word back to where it began, so a word that is seldom seen stays.
    """
    found = WordTable.build(spellings, np.zeros((len(vectors), 2))).find(normalize(sentences))
    shape = len(sentences), len(vectors)
    counts = sparse.csr_matrix((np.ones(len(found.rows), "f4"), found.rows, found.offsets), shape)
    counts.sum_duplicates()
    rarity = np.log(len(sentences) / (counts.getnnz(0) + 5)).astype(np.float32)
    rarity /= rarity.max()
    counts.data = np.sqrt(counts.data) * rarity[counts.indices]
    lengths = np.maximum(np.linalg.norm(counts @ vectors, axis=1), 0.3)
    counts = sparse.csr_matrix(sparse.diags(1 / lengths) @ counts)
    pooled = counts @ vectors
    # A sum can't reach its target, and would shrink the common words to get nearer.
    wanted = targets / np.einsum("ij,ij->i", pooled, targets).mean()
    return vectors + _ridge(counts, wanted - pooled, stiffness)


def _ridge(matrix: sparse.csr_matrix, targets: np.ndarray, penalty: float) -> np.ndarray:
    """Conjugate gradients, for all the columns of ``targets`` as one system."""
    transposed = sparse.csr_matrix(matrix.T)
    diagonal = np.asarray(matrix.power(2).sum(0)).T + np.float32(penalty)
    residual = transposed @ targets
    solution, direction, last = np.zeros_like(residual), np.zeros_like(residual), 1.0
    for _ in range(12):
        scaled = residual / diagonal
        size = float(np.vdot(residual, scaled))
        direction, last = scaled + size / last * direction, size
        image = transposed @ (matrix @ direction) + penalty * direction
        step = size / float(np.vdot(direction, image))
        solution += step * direction
        residual -= step * image
    return solution


def joined(blocks: Mapping[str, np.ndarray], weights: Mapping[str, float], size: int) -> np.ndarray:
    """The blocks side by side, cut to ``size`` axes and turned so that all vary alike.

    Rows are ordered by frequency, and the commoner half chooses the axes.
    """
    wide = np.hstack([weight * blocks[name] for name, weight in weights.items()])
    axes = whitening(wide[: len(wide) // 2], size, 0)
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(size, size)))[0]
    return wide @ (axes @ turn).astype(np.float32)


def aligned(vectors: np.ndarray, own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Turn all ``vectors`` rigidly, so that each row of ``own`` comes near that of ``other``."""
    left, _, right = np.linalg.svd(unit(own).T @ unit(other))
    return vectors @ (left @ right)
