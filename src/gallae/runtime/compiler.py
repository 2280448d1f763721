"""Numba's side of a kernel: compiling it, and keeping its machine code on disk."""

import gc
import hashlib
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache

from gallae.runtime import intrinsics
from gallae.runtime.kernels import COMPILED_ELSEWHERE
from gallae.runtime.messages import Message
from gallae.runtime.reporter import progress


def dispatcher(function: FunctionType) -> Any:
    """Compiles ``function`` at its first call with each signature, unless the cache has it.

    Numba caches beside the source or, when that is read-only, in the user's cache folder.
    """
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    compiled.compile = partial(_without_collecting, compiled.compile)
    # Neither folder may be writable, as in a locked-down container: NUMBA_CACHE_DIR names one.
    with suppress(RuntimeError):
        compiled._cache = _KernelCache(function)
    return compiled


def is_cached(compiled: Any) -> bool:
    """Whether the kernel has been compiled before, for any signature."""
    saved = compiled._cache
    return bool(compiled.overloads) or (isinstance(saved, _KernelCache) and saved.has_code)


def _without_collecting(compile_for: Callable[[Any], Any], signature: Any) -> Any:
    """The compiler makes millions of objects, and searching them for cycles slows it by a fifth."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        return compile_for(signature)
    finally:
        if collecting:
            gc.enable()


class _KernelCache(FunctionCache):
    """Machine code holds its helpers and constants, so it is stale when any of those changes.

    Numba's own stamp covers only the kernel's file, and its cache outlives ``pip install -U``.
    """

    def __init__(self, function: FunctionType) -> None:
        super().__init__(function)
        files, stamp = self._cache_file, _fingerprint(function)
        files._source_stamp = stamp
        # Numba writes the index before the code, so another process could find older code there.
        files._data_name_pattern = f"{stamp[:12]}.{files._data_name_pattern}"
        self.has_code = False
        with suppress(OSError):
            self.has_code = bool(files._load_index())

    def load_overload(self, signature: Any, context: Any) -> Any:
        if wait := COMPILED_ELSEWHERE.pop(self._py_func.__name__, None):
            wait()
        loaded = super().load_overload(signature, context)
        if loaded is None:
            progress(Message("Compiling a step for this machine, which later runs will reuse"))
        return loaded


def _fingerprint(function: FunctionType) -> str:
    """A digest of every source file and constant that is compiled into ``function``."""
    package = function.__module__.partition(".")[0]
    digest = hashlib.sha256(_source_digest(__file__) + _source_digest(intrinsics.__file__))
    seen, waiting = {function}, [function]
    while waiting:
        current = waiting.pop()
        digest.update(_source_digest(current.__code__.co_filename))
        for value in _globals_of(current, package):
            value = getattr(value, "py_func", value)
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
