"""The decorator that turns a Python function into a cached, compiled kernel."""

import hashlib
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache

from gallae.runtime.messages import Message
from gallae.runtime.reporter import note

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code on disk.

    Numba caches beside the source or, when that is read-only, in the user's cache folder.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    # Neither folder may be writable, as in a locked-down container: NUMBA_CACHE_DIR names one.
    with suppress(RuntimeError):
        compiled._cache = _KernelCache(function)
    return cast(Function, compiled)


class _KernelCache(FunctionCache):
    """Machine code holds its helpers and constants, so it is stale when any of those changes.

    Numba's own stamp covers only the kernel's file, and its cache outlives ``pip install -U``.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        self._cache_file._source_stamp = _fingerprint(self._py_func)
        loaded = super().load_overload(signature, context)
        if loaded is None:
            _announce()
        return loaded


@cache
def _announce() -> None:
    note(Message("Compiling gallae's kernels for this machine. This happens once."))


def _fingerprint(function: FunctionType) -> str:
    """A digest of every source file and constant that is compiled into ``function``."""
    package = function.__module__.partition(".")[0]
    digest, seen, waiting = hashlib.sha256(_source_digest(__file__)), {function}, [function]
    while waiting:
        current = waiting.pop()
        digest.update(_source_digest(current.__code__.co_filename))
        for value in _globals_of(current, package):
            # A kernel keeps its Python function in py_func, and an intrinsic in _defn.
            value = getattr(value, "py_func", None) or getattr(value, "_defn", value)
            if isinstance(value, int | float | str | tuple | np.generic | np.ndarray):
                digest.update(pickle.dumps(value))
            elif isinstance(value, FunctionType) and value not in seen:
                seen.add(value)
                if value.__module__.startswith(package):
                    waiting.append(value)
    return digest.hexdigest()


def _globals_of(function: FunctionType, package: str) -> Iterator[Any]:
    names = list(dict.fromkeys(_names(function.__code__)))
    for value in map(function.__globals__.get, names):
        if not isinstance(value, ModuleType):
            yield value
        elif value.__name__.startswith(package):
            yield from map(vars(value).get, names)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


@cache
def _source_digest(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()
