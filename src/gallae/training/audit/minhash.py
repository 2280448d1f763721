"""Kernels over sets of numbered shingles, given as a CSR matrix's indices and indptr."""

import numpy as np

from gallae.runtime.kernels import kernel


@kernel
def band_keys(
    indices: np.ndarray, indptr: np.ndarray, multipliers: np.ndarray, width: int
) -> np.ndarray:
    """A key for each band of ``width`` min-hashes of each row, as ``[band, row]``."""
    keys = np.zeros((len(multipliers) // width, len(indptr) - 1), np.uint64)
    least = np.empty(len(multipliers), np.uint32)
    for row in range(len(indptr) - 1):
        for at in range(len(least)):
            least[at] = 0xFFFFFFFF
        for entry in range(indptr[row], indptr[row + 1]):
            mixed = np.uint64(indices[entry] + 1) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
            shingle = np.uint32(mixed >> np.uint64(32))
            for at in range(len(least)):
                least[at] = min(least[at], np.uint32(shingle * multipliers[at]))
        for at in range(len(least)):
            keys[at // width, row] *= np.uint64(0x9E3779B97F4A7C15)
            keys[at // width, row] += least[at]
    return keys


@kernel
def jaccard(indices: np.ndarray, indptr: np.ndarray, pairs: np.ndarray, size: int) -> np.ndarray:
    """The share of their shingles that each pair of rows has in common. There are ``size``."""
    shares = np.empty(len(pairs))
    holder = np.zeros(size, np.int32)
    for at in range(len(pairs)):
        first, second = pairs[at, 0], pairs[at, 1]
        if at == 0 or first != pairs[at - 1, 0]:
            for entry in range(indptr[first], indptr[first + 1]):
                holder[indices[entry]] = first + 1
        common = 0
        for entry in range(indptr[second], indptr[second + 1]):
            common += holder[indices[entry]] == first + 1
        both = indptr[first + 1] - indptr[first] + indptr[second + 1] - indptr[second]
        shares[at] = common / (both - common)
    return shares
