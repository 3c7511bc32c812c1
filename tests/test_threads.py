import multiprocessing
import threading

import pytest

from tagindex import threads
from tagindex.threads import blocks, even_size, parallel_map


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setattr(threads, "_count", 3)


def meet():
    """Returns only if three threads take a part each."""
    barrier = threading.Barrier(3, timeout=30)
    return sorted(parallel_map(lambda _: barrier.wait(), range(3)))


def test_nested_calls_share_the_pool_and_keep_their_order():
    table = parallel_map(lambda a: parallel_map(lambda b: a * b, range(20)), range(20))
    assert table == [[a * b for b in range(20)] for a in range(20)]
    assert parallel_map(str, []) == []


@pytest.mark.parametrize("in_caller", [False, True])
def test_a_failure_in_any_thread_reaches_the_caller(in_caller):
    caller, barrier = threading.current_thread(), threading.Barrier(3, timeout=30)

    def work(_):
        barrier.wait()
        if (threading.current_thread() is caller) == in_caller:
            raise KeyError

    with pytest.raises(KeyError):
        parallel_map(work, range(3))
    assert meet() == [0, 1, 2]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_threads_of_its_own():
    assert meet() == [0, 1, 2]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(meet) == [0, 1, 2]


@pytest.mark.parametrize(("count", "parts"), [(9, 1), (100, 2), (600, 3), (1537, 6)])
def test_blocks_are_shared_evenly_and_never_tiny(count, parts):
    assert len(blocks(count, even_size(count, 512))) == parts
