"""Sparse rows, and their products with tables of eight lanes.

A lane is one class against the rest, in one fold. The time of a sparse product goes into fetching
each term's weight, and eight weights arrive as fast as one.
"""

from typing import Any, NamedTuple

import numpy as np

from gallae.features.vocabulary import Counts
from gallae.runtime.kernels import kernel, worth_compiling
from gallae.runtime.lanes import LANES, aligned_zeros, load, prefetch, spread, store, total

_AHEAD = 24


class Rows(NamedTuple):
    """A CSR matrix of ``terms`` columns. Empty ``values`` mean that every entry is 1."""

    indptr: np.ndarray
    indices: np.ndarray
    values: np.ndarray
    terms: int

    @classmethod
    def from_csr(
        cls, data: np.ndarray | None, indices: np.ndarray, indptr: np.ndarray, terms: int
    ) -> "Rows":
        return cls(
            np.require(indptr, np.int64, ["C", "W"]),
            np.require(indices, np.int32, ["C", "W"]),
            np.require([] if data is None else data, np.float32, ["C", "W"]),
            terms,
        )

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """A kernel that gets None for the values is compiled without them, which is quicker."""
        return self.indptr, self.indices, self.values if len(self.values) else None

    def times(self, table: np.ndarray) -> np.ndarray:
        """Multiply rows of presence by ``table[term, lane]``, giving ``[row, lane]``."""
        table = np.ascontiguousarray(table, np.float32)
        return self._ones() @ table if self._is_small(sum_rows) else sum_rows(*self[:2], table)

    def totals(self, factors: np.ndarray) -> np.ndarray:
        """Add up rows of presence, each times ``factors[row, lane]``, giving ``[term, lane]``."""
        factors = np.ascontiguousarray(factors, np.float32)
        if self._is_small(sum_columns):
            return self._ones().T @ factors
        table = aligned_zeros(self.terms, LANES)
        sum_columns(*self[:2], factors, table)
        return table

    def _is_small(self, product: Any) -> bool:
        # SciPy adds in the kernels' order, and so gives the same bits.
        return not worth_compiling(product, len(self.indices))

    def _ones(self) -> Any:
        return Counts(self.values, self.indices, self.indptr).matrix(self.terms)


def lane_blocks(columns: int) -> list[np.ndarray]:
    """The columns by eights. The last one fills the lanes that are left."""
    return [np.minimum(np.arange(i, i + LANES), columns - 1) for i in range(0, columns, LANES)]


@kernel(pace=1e-8)
def sum_rows(indptr: np.ndarray, indices: np.ndarray, table: np.ndarray) -> np.ndarray:
    """For each row, the sum of ``table[term]``."""
    sums = np.empty((len(indptr) - 1, LANES), np.float32)
    for row in range(len(sums)):
        result = spread(0)
        for at in range(indptr[row], indptr[row + 1]):
            result = result + load(table, indices[np.uint64(at)] * LANES)
        store(sums, row * LANES, result)
    return sums


@kernel(pace=1e-8)
def sum_columns(
    indptr: np.ndarray, indices: np.ndarray, factors: np.ndarray, table: np.ndarray
) -> None:
    """Add ``factors[row]`` to ``table[term]``, for every entry."""
    last = len(indices) - 1
    for row in range(len(indptr) - 1):
        factor = load(factors, row * LANES)
        if total(factor * factor) == 0:
            continue
        for at in range(indptr[row], indptr[row + 1]):
            prefetch(table, indices[np.uint64(min(at + _AHEAD, last))] * LANES)
            place = indices[np.uint64(at)] * LANES
            store(table, place, load(table, place) + factor)
