"""The thread pool on which kernels run. Results never depend on its size."""

import ctypes
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ContextDecorator, ExitStack, contextmanager, suppress
from contextvars import ContextVar, copy_context
from itertools import pairwise
from typing import TypeVar

import numpy as np

from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.reporter import check_cancelled

Item = TypeVar("Item")
Result = TypeVar("Result")

_M_ARENA_MAX = -8
_limit: ContextVar[int | None] = ContextVar("threads", default=None)
# Inside a map, this counts the cores that no item is using.
_idle: ContextVar[threading.Semaphore | None] = ContextVar("idle cores", default=None)


def thread_count() -> int:
    """The threads to use here: the limit in force, or else every core this process may use."""
    if limit := _limit.get():
        return limit
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def limit_threads(threads: int | None) -> Iterator[None]:
    """Use ``threads`` threads inside the block. None keeps the present number."""
    if threads is not None and (not isinstance(threads, int | np.integer) or threads < 1):
        raise GallaeValueError(
            Message("threads is {threads!r}. Give a whole number of 1 or more.", threads=threads)
        )
    limit, idle = _limit.set(threads or _limit.get()), _idle.set(None if threads else _idle.get())
    try:
        yield
    finally:
        _limit.reset(limit)
        _idle.reset(idle)


class _OneBlasThread(ContextDecorator):
    """A block in which BLAS has one thread, since its rounding depends on how many it has.

    The limit is the whole process's, so it is lifted when the last of several blocks ends.
    """

    def __init__(self) -> None:
        self._lock, self._inside, self._limits = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        from threadpoolctl import threadpool_limits

        with self._lock:
            if not self._inside:
                self._limits.enter_context(threadpool_limits(1, "blas"))
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limits.close()


one_blas_thread = _OneBlasThread()


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply ``function`` to each item on the pool, keeping order.

    Nested maps share the cores: one that is left without an item joins a map inside another item.
    """
    work = list(items)
    if len(work) < 2 or ((threads := thread_count()) < 2 and _idle.get() is None):
        return [function(item) for item in work]
    idle = _idle.get() or threading.Semaphore(threads - 1)
    waiting = deque(enumerate(work))
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}
    helpers: list[threading.Thread] = []
    # The last thread to finish finds no helper's core left here, and leaves its own to the caller.
    borrowed = threading.Semaphore(0)

    # It is handed to itself, since a closure that names itself keeps the items until a collection.
    def drain(again: Callable[..., None]) -> None:
        _limit.set(max(threads // len(work), 1))
        _idle.set(idle)
        with suppress(IndexError):
            while True:
                place, item = waiting.popleft()
                try:
                    if waiting and idle.acquire(blocking=False):
                        borrowed.release()
                        helper = threading.Thread(target=copy_context().run, args=(again, again))
                        helper.start()
                        helpers.append(helper)
                    check_cancelled()
                    results[place] = function(item)
                except BaseException as error:
                    errors[place] = error
                    waiting.clear()
        if borrowed.acquire(blocking=False):
            idle.release()

    # The calling thread works too, since waking it for each result costs short jobs a fifth.
    try:
        copy_context().run(drain, drain)
    finally:
        waiting.clear()
        for helper in helpers:
            helper.join()
    if errors:
        raise errors[min(errors)]
    return [results[place] for place in range(len(work))]


def beside(main: Callable[[], Result], chores: Iterable[Callable[[], object]]) -> Result:
    """Run ``main``, and the chores meanwhile on cores that join it once they are done.

    A chore that can use only one core then leaves none idle.
    """
    threads, results = thread_count(), []

    def lead() -> None:
        _limit.set(threads)
        results.append(main())

    parallel_map(lambda work: work(), [lead, *chores])
    return results[0]


def parallel_stream(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Like ``parallel_map``, but holds only a few results at a time."""
    if len(items) < 2 or (threads := thread_count()) < 2:
        yield from map(function, items)
        return
    with limit_threads(1):
        context = copy_context()
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(context.copy().run, function, item))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def return_free_memory() -> None:
    """Hand back what glibc keeps of freed arrays: each thread hoards up to hundreds of MB."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def share_one_heap() -> None:
    """Keep new threads on glibc's main heap, the only one whose free end can be handed back."""
    if sys.platform == "linux" and (set_option := getattr(ctypes.CDLL(None), "mallopt", None)):
        set_option(_M_ARENA_MAX, 1)


def balanced_ranges(offsets: np.ndarray, size: int) -> list[tuple[int, int]]:
    """Cut rows into ranges of about ``size`` units, given each row's start and the last's end."""
    rows = len(offsets) - 1
    if offsets[-1] - offsets[0] <= size:
        return [(0, rows)]
    cuts = np.searchsorted(offsets, np.arange(int(offsets[0]) + size, int(offsets[-1]), size))
    return list(pairwise(sorted({0, *cuts.tolist(), rows})))
