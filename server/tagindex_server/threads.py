"""Blocking work run off the event loop, which can tell when its caller has gone."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Executor
from typing import TypeVar

from tagindex.errors import Cancelled

Result = TypeVar("Result")

_current = threading.local()


async def in_thread(pool: Executor, work: Callable[[], Result]) -> Result:
    """If the caller is cancelled, work that has not begun never does."""
    abandoned: list[bool] = []

    def run() -> Result:
        _current.abandoned = abandoned
        return work()

    try:
        return await asyncio.get_running_loop().run_in_executor(pool, run)
    except asyncio.CancelledError:
        abandoned.append(True)
        raise


def check_still_wanted() -> None:
    """For work to call between its steps."""
    if getattr(_current, "abandoned", None):
        raise Cancelled("the caller has gone")
