"""Kernels: Python functions that Numba compiles when the work is large enough to repay it.

Importing Numba takes half a second, and compiling one kernel takes as long again. So a kernel may
have a plain form, which gives the same bits: its own source run by Python, or a twin in NumPy.
The plain form serves until it has used the time that the compiled one would take to get ready.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import cached_property, partial, update_wrapper
from typing import Any, Literal, TypeVar, overload

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])
Form = Literal["compiled", "plain"]

# The seconds that all plain forms may take to spare the import, and that each may take to spare
# its own compilation.
_BEFORE_IMPORTING, _BEFORE_COMPILING = 0.15, 0.6
# What any plain call costs, counted in elements.
_LEAST_SIZE = 50

_form: ContextVar[Form | None] = ContextVar("form", default=None)


class Kernel:
    """``pace`` is the plain form's seconds for each element of the first argument."""

    spent_by_all = 0.0

    def __init__(self, function: Any, pace: float | None = None, plain: Any = None) -> None:
        update_wrapper(self, function)
        self.py_func, self.pace, self.plain = function, pace, plain or function
        self.spent, self.is_running = 0.0, False

    @cached_property
    def compiled(self) -> Any:
        from gallae.runtime.compiler import dispatcher

        return dispatcher(self.py_func)

    @property
    def _numba_type_(self) -> Any:
        """What Numba sees when another kernel calls this one."""
        return self.compiled._numba_type_

    def __call__(self, *arguments: Any) -> Any:
        form = _form.get()
        if form is None and self.is_running:
            return self.compiled(*arguments)
        if form == "plain":
            return self.plain(*arguments)
        if self.pace is not None and not self.is_worth_compiling(_size(arguments[0])):
            with running("plain"):
                return self.plain(*arguments)
        self.is_running = True
        return self.compiled(*arguments)

    def is_worth_compiling(self, size: int) -> bool:
        if form := _form.get():
            return form == "compiled"
        if self.is_running or self.pace is None:
            return True
        cost = (size + _LEAST_SIZE) * self.pace
        if "numba" in sys.modules or Kernel.spent_by_all + cost > _BEFORE_IMPORTING:
            from gallae.runtime.compiler import is_cached

            if self.spent + cost > _BEFORE_COMPILING or is_cached(self.compiled):
                self.is_running = True
                return True
        self.spent += cost
        Kernel.spent_by_all += cost
        return False


def _size(elements: np.ndarray | bytes) -> int:
    return len(elements) if isinstance(elements, bytes) else elements.size


@overload
def kernel(function: Function) -> Function: ...
@overload
def kernel(
    *, pace: float, plain: Callable[..., Any] | None = None
) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, *, pace: float | None = None, plain: Any = None) -> Any:
    """Make a kernel, which releases the GIL. Without a ``pace``, it is always compiled."""
    return partial(Kernel, pace=pace, plain=plain) if function is None else Kernel(function)


def worth_compiling(function: Any, size: int) -> bool:
    """For a kernel whose plain form takes other arguments, so that its caller has to choose."""
    return function.is_worth_compiling(size)


def compiled_form(function: Function, size: int) -> Function | None:
    """The machine code if it is worth getting ready, for a caller that counts its microseconds."""
    own: Any = function
    if (own.is_running and _form.get() is None) or own.is_worth_compiling(size):
        own.is_running = True
        return own.compiled
    return None


@contextmanager
def running(form: Form) -> Iterator[None]:
    """Run every kernel in this form inside the block, whatever the size of its work."""
    token = _form.set(form)
    try:
        # Hashes are meant to overflow.
        with np.errstate(over="ignore") if form == "plain" else nullcontext():
            yield
    finally:
        _form.reset(token)
