"""Working arrays for kernels, cut from one block of memory.

Scoring a short text needs dozens of small arrays, and allocating them would take a sixth of the
time. A block starts with the address of its free part and the address of its end.
"""

from typing import Any

import numpy as np

from gallae.runtime.kernels import kernel
from gallae.runtime.lanes import array_at

#: For a call from Python, whose results must own their memory.
NO_SCRATCH = np.zeros(2, np.int64)
_WORDS, _LINE = 12_000, 64


@kernel
def new_scratch() -> np.ndarray:
    """A block, which must stay in use for as long as anything borrowed from it."""
    scratch = np.empty(_WORDS, np.int64)
    start = np.int64(scratch.ctypes.data)
    scratch[0], scratch[1] = start + 2 * _LINE & -_LINE, start + 8 * _WORDS
    return scratch


@kernel(pace=0, plain=lambda _, shape, dtype: np.empty(shape, dtype))
def borrow(scratch: np.ndarray, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Like ``np.empty``, which serves if the block is full. An element has at most 8 bytes."""
    size = 8 * shape[0] * (shape[-1] if len(shape) > 1 else 1)
    start = scratch[0]
    if start + size >= scratch[1]:
        return np.empty(shape, dtype)
    scratch[0] = start + size + _LINE - 1 & -_LINE
    return array_at(start, shape, dtype)
