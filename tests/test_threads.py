import threading

import pytest

from gallae.runtime.threads import limit_threads, parallel_map, thread_count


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
