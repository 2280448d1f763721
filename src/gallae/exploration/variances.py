"""How much a row's label would tell about other rows, under a Gaussian process.

The variance that is left after some labels depends on which rows they are, and not on what they
say. So a whole batch can be planned before anyone has labelled it (Cohn et al., 1996).
"""

from collections.abc import Callable

import numpy as np

Kernel = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Variances:
    """Follows the labelling of up to ``most`` ``candidates``, after that of the ``known`` rows.

    ``worth`` weights the variance of each of the ``targets``, and ``noise`` is that of a label.
    """

    def __init__(
        self,
        kernel: Kernel,
        known: np.ndarray,
        candidates: np.ndarray,
        targets: np.ndarray,
        worth: np.ndarray,
        *,
        noise: float,
        most: int,
    ) -> None:
        size, rows = len(candidates), np.concatenate([candidates, targets])
        covariances, seen = kernel(candidates, rows), kernel(known, rows)
        inverse = np.linalg.inv(kernel(known, known) + noise * np.eye(len(known)))
        covariances -= (seen[:, :size].T @ inverse.astype(seen.dtype)) @ seen
        covariances[:, size:] *= np.sqrt(worth)
        self._covariances, self._noise = covariances, noise
        # Each label takes the outer product of its step off the covariances, which stay unchanged.
        self._steps, self._taken = np.empty((most, len(rows)), covariances.dtype), 0
        self._variances = covariances.diagonal().copy()
        self._squares = np.square(covariances[:, size:]).sum(axis=1)
        self._own_worth = (candidates[:, None] == targets) @ worth

    def gains(self) -> np.ndarray:
        """The weighted variance that each candidate's label would take off the other targets."""
        others = self._squares - self._own_worth * self._variances**2
        return others / (self._variances + self._noise)

    def label(self, candidate: int) -> None:
        """Count the candidate at this position as labelled."""
        size, steps = len(self._variances), self._steps[: self._taken]
        step = self._covariances[candidate] - steps[:, candidate] @ steps
        step /= np.sqrt(step[candidate] + self._noise)
        own, far = step[:size], step[size:]
        shared = self._covariances[:, size:] @ far - (steps[:, size:] @ far) @ steps[:, :size]
        self._squares += own * (own * (far @ far) - 2 * shared)
        self._variances -= own**2
        self._steps[self._taken] = step
        self._taken += 1
