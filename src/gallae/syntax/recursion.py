"""Recursion on the heap, so that depth is not bounded by Python's stack."""

from collections.abc import Generator
from typing import Any, TypeVar

Result = TypeVar("Result")
Call = Generator[Any, Any, Result]


def run(call: Call[Result]) -> Result:
    """Run a generator that writes each recursive call as ``value = yield function(...)``."""
    stack = [call]
    value: Any = None
    while stack:
        try:
            stack.append(stack[-1].send(value))
            value = None
        except StopIteration as stop:
            stack.pop()
            value = stop.value
    return value
