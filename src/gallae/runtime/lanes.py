"""Eight or sixteen floats that a kernel treats as one number, and a cache prefetch.

Numba vectorises only long loops. A sparse product does a few operations on each of many short
rows, so its kernels name the vector themselves, and LLVM maps it to whatever the CPU has.

These functions say in NumPy what ``intrinsics.py`` compiles. Arrays must be C-ordered, and
``+ - * /`` work on lanes in float32.
"""

import ctypes
from typing import Any

import numpy as np

LANES, WIDE = 8, 16


def aligned_zeros(*shape: int) -> np.ndarray:
    """Float32 zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    raw = np.zeros(size + 16, np.float32)
    skip = -raw.ctypes.data % 64 // 4
    return raw[skip : skip + size].reshape(shape)


def spread(number: Any) -> Any:
    """The same number in every lane."""
    return np.full(LANES, number, np.float32)


def load(array: np.ndarray, position: Any) -> Any:
    """The eight numbers from ``array.flat[position]`` on, as floats."""
    return array.ravel()[position : position + LANES].astype(np.float32)


def load_wide(array: np.ndarray, position: Any) -> Any:
    return array.ravel()[position : position + WIDE].astype(np.float32)


def store(array: np.ndarray, position: Any, lanes: Any) -> None:
    array.ravel()[position : position + len(lanes)] = lanes


def total(lanes: Any) -> Any:
    """The sum over the lanes, from first to last."""
    return np.cumsum(lanes)[-1]


def maximum(left: Any, right: Any) -> Any:
    return np.maximum(left, right, dtype=np.float32)


def count_below(array: np.ndarray, position: Any, number: Any) -> Any:
    """How many of the eight uint64s from ``array.flat[position]`` on are less than ``number``."""
    return np.count_nonzero(array.ravel()[position : position + LANES] < number)


def prefetch(array: np.ndarray, position: Any) -> None:
    """Start to bring ``array.flat[position]`` into the cache. Any position is harmless."""


def array_at(address: Any, shape: tuple[Any, ...], dtype: Any) -> np.ndarray:
    """The array at ``address``, whose owner the caller must keep alive.

    Addresses let one argument stand for any number of arrays, under one signature.
    """
    memory = ctypes.c_char * (int(np.prod(shape)) * np.dtype(dtype).itemsize)
    return np.frombuffer(memory.from_address(int(address)), dtype).reshape(shape)
