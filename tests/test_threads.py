import gc
import threading
import time
import weakref

import pytest

from gallae.runtime.threads import beside, limit_threads, parallel_map, thread_count


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_results_keep_their_order(threads):
    with limit_threads(threads):
        assert parallel_map(lambda n: n * n, range(200)) == [n * n for n in range(200)]


def test_items_run_together_and_share_the_cores():
    meeting = threading.Barrier(3, timeout=60)

    def meet(_):
        meeting.wait()
        return thread_count()

    with limit_threads(6):
        assert parallel_map(meet, range(3)) == [2, 2, 2]
        assert thread_count() == 6


def test_a_core_that_has_run_out_of_items_joins_a_nested_map():
    def inner(_):
        # The idle core is taken up between items, so these wait a little for it.
        helped.wait(0.01)
        seen.add(threading.get_ident())
        if len(seen) > 1:
            helped.set()

    helped, seen = threading.Event(), set()
    with limit_threads(2):
        parallel_map(lambda size: parallel_map(inner, range(size)), [3000, 0])
    assert helped.is_set()


@pytest.mark.parametrize(("threads", "inside", "most"), [(3, None, 3), (4, 1, 2)])
def test_nested_maps_never_pass_the_limit(threads, inside, most):
    running, counts = set(), []

    def inner(_):
        running.add(threading.get_ident())
        time.sleep(0.001)
        counts.append(len(running))
        running.remove(threading.get_ident())

    def outer(size):
        with limit_threads(inside):
            parallel_map(lambda _: parallel_map(inner, range(4)), range(size))

    with limit_threads(threads):
        parallel_map(outer, [20, 3])
    assert len(counts) == 92
    assert max(counts) <= most


def test_a_map_lets_go_of_its_items_and_results_without_a_collection():
    items = [threading.Event(), threading.Event()]
    kept = weakref.WeakSet(items)
    gc.disable()
    try:
        with limit_threads(2):
            parallel_map(lambda item: item, items)
        del items
        assert not kept
    finally:
        gc.enable()


def test_chores_run_beside_the_main_work_which_keeps_every_core():
    meeting = threading.Barrier(2, timeout=60)
    with limit_threads(2):
        assert beside(lambda: (meeting.wait(), thread_count())[1], [meeting.wait]) == 2


@pytest.mark.parametrize("kind", [IndexError, KeyboardInterrupt])
def test_the_earliest_failure_is_raised_and_the_rest_never_start(kind):
    meeting, started = threading.Barrier(2, timeout=60), []

    def fail(number):
        started.append(number)
        meeting.wait()
        raise kind(f"item {number}")

    with limit_threads(2), pytest.raises(kind, match="item 0"):
        parallel_map(fail, range(50))
    assert sorted(started) == [0, 1]
