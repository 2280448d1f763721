"""What unit vectors say without any label: each row's nearest neighbours, and k-means."""

import numpy as np
from scipy import sparse

from gallae.runtime.kernels import kernel
from gallae.runtime.reporter import check_cancelled
from gallae.runtime.threads import parallel_map

NEIGHBORS = 10
# A row's neighbours are picked, by vectors and terms together, from its nearest by vectors alone.
_CANDIDATES = 100
# Past this many rows, each is compared only with this many from its own region.
_COMPARED = 6000
_REGION = 400
# k-means is fitted to at most this many rows, and then assigns them all.
_FITTED = 12_000


def unit(vectors: np.ndarray) -> np.ndarray:
    """Rows of unit length. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-12)[:, None]


def one_hot(numbers: np.ndarray, size: int) -> sparse.csr_matrix:
    ones = np.ones(len(numbers), np.float32)
    return sparse.csr_matrix((ones, numbers, np.arange(len(numbers) + 1)), (len(numbers), size))


def neighbor_graph(vectors: np.ndarray, terms: sparse.csr_matrix) -> sparse.csr_matrix:
    """Link each row, both ways, to itself and to the rows with the largest sum of two cosines."""
    rows = len(vectors)
    everyone = np.arange(rows)
    if rows <= _COMPARED:
        blocks = [(block, None) for block in np.array_split(everyone, rows // _REGION + 1)]
    else:
        regions, centres = k_means(vectors, rows // _REGION, seed=0, rounds=5)
        blocks = [
            (block, centre)
            for number, centre in enumerate(centres)
            if len(own := np.flatnonzero(regions == number))
            for block in np.array_split(own, len(own) // (2 * _REGION) + 1)
        ]
    # On a small sheet, ten neighbours would reach across its groups.
    count = min(NEIGHBORS, max(rows // 12, 1), rows - 1)

    def search(item: tuple[np.ndarray, np.ndarray | None]) -> sparse.coo_matrix:
        block, centre = item
        others = everyone if centre is None else _largest(vectors @ centre, _COMPARED)
        cosines = vectors[block] @ vectors[others].T
        near = _largest(cosines, min(_CANDIDATES, len(others)))
        likeness, near = np.take_along_axis(cosines, near, 1), others[near]
        scratch = np.zeros(terms.shape[1], np.float32)
        _add_cosines(terms.data, terms.indices, terms.indptr, block, near, scratch, likeness)
        likeness[near == block[:, None]] = -np.inf
        best = _largest(likeness, max(count, 1))
        # Rows with nothing in common are no neighbours, however few others there are.
        linked = np.take_along_axis(likeness, best, 1) > 1e-6
        ends = block[np.nonzero(linked)[0]], np.take_along_axis(near, best, 1)[linked]
        return sparse.coo_matrix((np.ones(len(ends[0]), np.float32), ends), (rows, rows))

    parts = parallel_map(search, blocks)
    ends = np.concatenate([part.row for part in parts]), np.concatenate([x.col for x in parts])
    links = sparse.csr_matrix((np.ones(len(ends[0]), np.float32), ends), (rows, rows))
    return (links + links.T + 2 * sparse.identity(rows, np.float32)).tocsr()


def smoothed(graph: sparse.csr_matrix, values: np.ndarray, steps: int) -> np.ndarray:
    """Replace each row of ``values`` by the mean of its neighbours', ``steps`` times over."""
    degrees = np.asarray(graph.sum(axis=1))
    for _ in range(steps):
        values = graph @ values / degrees
    return values


def k_means(
    vectors: np.ndarray, size: int, seed: int, rounds: int = 40, starts: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Spherical k-means: each row's cluster, and the centres. A cluster may end up empty."""
    random = np.random.default_rng(seed)
    sample = vectors
    if len(vectors) > (most := max(_FITTED, 10 * size)):
        sample = vectors[random.choice(len(vectors), most, replace=False)]
    fits = [_lloyd(sample, _spread_out(sample, size, random), rounds) for _ in range(starts)]
    centres = max(fits, key=lambda fit: fit[0])[1]
    parts = np.array_split(vectors, len(vectors) // 4096 + 1)
    return np.concatenate([(part @ centres.T).argmax(axis=1) for part in parts]), centres


def _spread_out(vectors: np.ndarray, size: int, random: np.random.Generator) -> np.ndarray:
    """Greedy k-means++: of a few far rows, each new centre is the one that helps most."""
    vectors = vectors[random.permutation(len(vectors))[: max(3000, 20 * size)]]
    chosen = [0]
    distances = np.maximum(1 - vectors @ vectors[0], 1e-9)
    for _ in range(size - 1):
        chances = distances.astype(np.float64)
        tried = random.choice(len(vectors), 8, p=chances / chances.sum())
        left = np.clip(1 - vectors[tried] @ vectors.T, 1e-9, distances)
        best = left.sum(axis=1).argmin()
        chosen.append(tried[best])
        distances = left[best]
    return vectors[chosen]


def _lloyd(vectors: np.ndarray, centres: np.ndarray, rounds: int) -> tuple[float, np.ndarray]:
    before = np.full(len(vectors), -1)
    for _ in range(rounds):
        check_cancelled()
        clusters = (vectors @ centres.T).argmax(axis=1)
        sums = one_hot(clusters, len(centres)).T @ vectors
        centres = np.where(sums.any(axis=1, keepdims=True), unit(sums), centres)
        if np.count_nonzero(clusters != before) <= len(vectors) // 1000:
            break
        before = clusters
    return float(np.linalg.norm(sums, axis=1).sum()), centres


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(values, -count)[..., -count:]


@kernel
def _add_cosines(
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    rows: np.ndarray,
    others: np.ndarray,
    dense: np.ndarray,
    sums: np.ndarray,
) -> None:
    for place in range(len(rows)):
        row = rows[place]
        for entry in range(indptr[row], indptr[row + 1]):
            dense[indices[entry]] = data[entry]
        for column in range(others.shape[1]):
            other, total = others[place, column], np.float32(0)
            for entry in range(indptr[other], indptr[other + 1]):
                total += data[entry] * dense[indices[entry]]
            sums[place, column] += total
        for entry in range(indptr[row], indptr[row + 1]):
            dense[indices[entry]] = 0
