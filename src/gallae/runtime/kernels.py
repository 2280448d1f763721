"""The decorator that turns a Python function into a cached, compiled kernel."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


class _Announcer(event.Listener):
    """Says once why the first run is slow. Loading from the cache raises no such event."""

    announced = False

    def on_start(self, happening: Any) -> None:
        module = happening.data["dispatcher"].py_func.__module__ or ""
        if not self.announced and module.startswith("gallae."):
            self.announced = True
            print(
                "Compiling gallae's kernels for this machine. This happens once.", file=sys.stderr
            )

    def on_end(self, happening: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code on disk.

    Numba caches beside the source or, when that is read-only, in the user's cache folder. It
    notices edits only to the kernel's own file, so run ``make clean`` after changing a helper
    that kernels in other files call.
    """
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        # Neither folder is writable, as in a locked-down container: NUMBA_CACHE_DIR names one.
        return cast(Function, numba.njit(**options)(function))
