"""A map of groups: each is a disc as large as its share, and similar groups lie near each other."""

from typing import NamedTuple

import numpy as np

from gallae.classify.neighborhoods import unit
from gallae.training.counted_texts import CountedTexts

_MOST_DOTS = 3000
_GAP = 0.012


class GroupDisc(NamedTuple):
    """``dots[text, axis]`` places some of the group's texts, which are at ``positions``."""

    centre: np.ndarray
    radius: float
    positions: np.ndarray
    dots: np.ndarray


def lay_out(counted: CountedTexts, groups: list[int]) -> list[GroupDisc]:
    """Inside a disc, texts spread along the two directions in which the group varies most."""
    numbers = np.array(groups)
    sizes = np.bincount(numbers[numbers >= 0])
    if not len(sizes):
        return []
    members = [np.flatnonzero(numbers[counted.first] == number) for number in range(len(sizes))]
    radii = 0.5 * np.sqrt(sizes / sizes.sum())
    means = unit(np.stack([counted.subjects.smooth[rows].mean(axis=0) for rows in members]))
    discs = []
    for rows, centre, radius in zip(members, _packed(means, radii), radii, strict=True):
        rows = rows[: max(int(_MOST_DOTS * (2 * radius) ** 2), 5)]
        flat = _principal_axes(counted.subjects.smooth[rows] + counted.subjects.vectors[rows])
        # Ranks in place of distances fill the disc evenly.
        ranks = np.argsort(np.argsort(np.linalg.norm(flat, axis=1)))
        dots = centre + unit(flat) * 0.95 * radius * np.sqrt(ranks / len(rows))[:, None]
        discs.append(GroupDisc(centre, float(radius), counted.first[rows], dots))
    return discs


def _principal_axes(vectors: np.ndarray) -> np.ndarray:
    left, lengths, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    flat = left[:, :2] * (lengths[:2] > 1e-6)
    return np.pad(flat, ((0, 0), (0, 2 - flat.shape[1]))).astype(np.float64)


def _packed(means: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Pull similar discs together, less and less, while pushing overlapping ones apart."""
    centres = _principal_axes(means) + np.random.default_rng(0).normal(0, 1e-3, (len(means), 2))
    pulls = np.exp(6 * means @ means.T) * (1 - np.eye(len(means)))
    pulls /= pulls.sum(axis=1, keepdims=True) + 1e-9
    touching = radii[:, None] + radii + _GAP
    for strength in np.append(np.linspace(0.1, 0, 200), np.zeros(100)):
        centres += strength * (pulls @ centres - centres - 0.3 * centres * [0.4, 1.6])
        apart = centres[:, None] - centres
        distances = np.linalg.norm(apart, axis=2) + 1e-9
        overlaps = np.maximum(touching - distances, 0) / distances
        centres += 0.5 * np.einsum("ab,abx->ax", overlaps, apart)
    return centres
