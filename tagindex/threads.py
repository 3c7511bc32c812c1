"""One thread count for the whole process.

BLAS and FAISS each bring a thread pool, and the pools fight when their calls alternate. So
tagindex splits work over its own threads and runs both libraries single-threaded inside them.
"""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from tagindex.errors import InvalidInput

Part = TypeVar("Part")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_count = _job_count = CORES
_blas_lock = threading.Lock()
_blas_users = 0
_blas_limit = ExitStack()


def set_threads(count: int, *, for_jobs: int | None = None) -> None:
    """Sets how many threads training and large batches use. The default is every core.

    A collection's jobs, which run in a child process, use as many unless `for_jobs` says otherwise.
    """
    global _count, _job_count
    if count < 1:
        raise InvalidInput(f"threads must be 1 or more, not {count}")
    _count, _job_count = count, for_jobs or count


def thread_count() -> int:
    return _count


def job_thread_count() -> int:
    return _job_count


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  Loads SciPy's own BLAS, so that it is limited too.

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Holds BLAS to one thread, and restores the program's setting when the last user leaves."""
    global _blas_users
    with _blas_lock:
        if _blas_users == 0:
            _blas_limit.enter_context(_blas().limit(limits=1))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if _blas_users == 0:
                _blas_limit.close()


def parallel_map(work: Callable[[Part], Result], parts: Sequence[Part]) -> list[Result]:
    """`work` on each part, in order. It gains only where `work` releases the GIL.

    The caller takes parts too and waits only for helpers that began, so calls may share the pool
    and nest.
    """
    waiting, results = iter(range(len(parts))), {}

    def take_parts() -> None:
        try:
            for at in waiting:
                results[at] = work(parts[at])
        finally:
            deque(waiting, maxlen=0)  # After a failure, no thread starts another part.

    with serial_blas():
        helpers = [_pool(_count - 1).submit(take_parts) for _ in parts[1:_count]]
        try:
            take_parts()
        finally:
            begun = [helper for helper in helpers if not helper.cancel()]
            wait(begun)
    for helper in begun:
        helper.result()
    return [results[at] for at in range(len(parts))]


@lru_cache(maxsize=1)
def _pool(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, "tagindex")


os.register_at_fork(after_in_child=_pool.cache_clear)


def even_size(count: int, most: int) -> int:
    """A size of block, up to `most`, that gives every thread the same share of `count` rows."""
    parts = _count * math.ceil(count / (_count * most))
    return max(math.ceil(count / parts), most // 8)


def blocks(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `count` rows."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
