"""The further workers of `--workers N`: started by the first process, and replaced if they die."""

import asyncio
import logging
import pickle
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from subprocess import PIPE

from tagindex.errors import TagindexError
from tagindex_server.logs import log
from tagindex_server.metrics import Metrics
from tagindex_server.options import ServerOptions
from tagindex_server.security import Tokens

_RESTART_SECONDS = 0.5


@dataclass(frozen=True)
class Plan:
    """All that a worker needs to know."""

    options: ServerOptions
    tokens: Tokens
    metrics_descriptor: int
    worker: int = 0  # The first owns the collection, unless the server is read-only.


class Workers:
    """A worker reads its plan from standard input, and stops when that closes.

    So none outlives the first process, however that ends. It writes a line when it is ready.
    """

    def __init__(self, plan: Plan, metrics: Metrics) -> None:
        self._metrics = metrics
        self._running: dict[int, asyncio.subprocess.Process] = {}
        self._starting = set(range(1, plan.options.workers))
        self._stopping = False
        self._grace = plan.options.grace
        self._keepers = [
            asyncio.create_task(self._keep(replace(plan, worker=worker)))
            for worker in self._starting
        ]

    def all_started(self) -> bool:
        for keeper in self._keepers:
            if keeper.done():
                keeper.result()
        return not self._starting

    async def stop(self) -> None:
        self._stopping = True
        for process in self._running.values():
            assert process.stdin
            process.stdin.close()
        if self._keepers:
            await asyncio.wait(self._keepers, timeout=self._grace + 5)
        for process in self._running.values():
            with suppress(ProcessLookupError):
                process.kill()

    async def _keep(self, plan: Plan) -> None:
        while not self._stopping:
            command = sys.executable, "-P", "-m", "tagindex_server.worker"
            process = self._running[plan.worker] = await asyncio.create_subprocess_exec(
                *command, stdin=PIPE, stdout=PIPE, pass_fds=[plan.metrics_descriptor]
            )
            assert process.stdin and process.stdout
            process.stdin.write(pickle.dumps(plan))
            if self._stopping:
                process.stdin.close()
            if await process.stdout.readline():
                self._starting.discard(plan.worker)
            status = await process.wait()
            del self._running[plan.worker]
            if self._stopping:
                return
            if plan.worker in self._starting and status > 0:
                raise TagindexError("a worker could not start: the log says why")
            log("worker died", logging.ERROR, worker=plan.worker, died=process.pid, status=status)
            self._metrics.count_restart()
            await asyncio.sleep(_RESTART_SECONDS)
