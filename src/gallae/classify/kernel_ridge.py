"""Kernel ridge regression of +1 for a row's labels and -1 for the others."""

import numpy as np
from scipy import linalg, sparse

from gallae.classify.anchors import Anchors, blocks, kernel_features

# Copies of one text make equal anchors, which would leave the equations singular.
_JITTER = 1e-4


class KernelRidge:
    """Sums its equations over all rows once. A fold's fit subtracts the rows it leaves out."""

    def __init__(self, anchors: Anchors, vectors: np.ndarray, members: sparse.csr_matrix) -> None:
        self._anchors, self._vectors, self._members = anchors, vectors, members
        units = anchors.units.astype(np.float64)
        self._roughness = np.pad(kernel_features(units @ units.T)[:, :-1], (0, 1))
        self._gram, self._moments = self._equations(np.arange(len(vectors)))

    def fit(self, left_out: np.ndarray, penalties: tuple[float, ...]) -> np.ndarray:
        """``coefficients[penalty, kernel feature, label]``."""
        gram, moments = self._equations(left_out)
        gram, moments = self._gram - gram, self._moments - moments
        gram[np.diag_indices_from(gram)] += _JITTER
        factors = (linalg.cho_factor(gram + penalty * self._roughness) for penalty in penalties)
        return np.stack([linalg.cho_solve(factor, moments) for factor in factors])

    def _equations(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gram = np.zeros_like(self._roughness)
        moments = np.zeros((len(gram), self._members.shape[1]))
        for block in blocks(rows):
            features = kernel_features(self._anchors.cosines(self._vectors[block]))
            gram += features.T @ features
            moments += 2 * (self._members[block].T @ features).T - features.sum(axis=0)[:, None]
        return gram, moments
