"""Sparse rows, and their products with tables of eight lanes."""

from typing import NamedTuple

import numpy as np

from gallae.classify import descent
from gallae.runtime.lanes import LANES, aligned_zeros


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

    def times(self, table: np.ndarray) -> np.ndarray:
        """Multiply by ``table[term, lane]``, giving ``[row, lane]``."""
        return descent.sum_rows(*self[:3], np.ascontiguousarray(table, np.float32))

    def totals(self, factors: np.ndarray) -> np.ndarray:
        """Add up the rows, each times ``factors[row, lane]``, giving ``[term, lane]``."""
        table = aligned_zeros(self.terms, LANES)
        descent.sum_columns(*self[:3], np.ascontiguousarray(factors, np.float32), table)
        return table
