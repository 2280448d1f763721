"""Sparse rows made of parts, and their products with tables of eight lanes."""

from typing import NamedTuple

import numpy as np

from gallae.classify import descent
from gallae.runtime.lanes import LANES, aligned_zeros


class Rows(NamedTuple):
    """See ``descent`` for the layout. ``terms`` is the number of columns."""

    spans: np.ndarray
    indices: np.ndarray
    values: np.ndarray
    cap: float
    terms: int

    @classmethod
    def from_csr(
        cls, data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, terms: int
    ) -> "Rows":
        spans = np.column_stack([indptr[:-1], indptr[1:]]).astype(np.int64)[:, None]
        indices, data = np.require(indices, np.int32, "CW"), np.require(data, np.float32, "CW")
        return cls(np.ascontiguousarray(spans), indices, data, np.inf, terms)

    def presence(self) -> "Rows":
        return self._replace(cap=1.0)

    def times(self, table: np.ndarray, squared: bool = False) -> np.ndarray:
        """Multiply by ``table[term, lane]``, giving ``[row, part, lane]``."""
        return descent.sum_rows(*self[:4], np.ascontiguousarray(table, np.float32), squared)

    def totals(self, factors: np.ndarray) -> np.ndarray:
        """Add up the rows, times ``factors[row, part or 1, lane]``, giving ``[term, lane]``."""
        table = aligned_zeros(self.terms, LANES)
        spread = np.empty((*self.spans.shape[:2], LANES), np.float32)
        spread[:] = factors
        descent.sum_columns(*self[:4], spread, table)
        return table
