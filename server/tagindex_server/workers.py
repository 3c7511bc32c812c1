"""The further workers of `--workers N`: started by the first process, and replaced if they die."""

import logging
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from subprocess import PIPE, Popen

from tagindex.errors import TagindexError
from tagindex_server.logs import log
from tagindex_server.metrics import Metrics
from tagindex_server.options import ServerOptions
from tagindex_server.security import Tokens

_RESTART_SECONDS = 0.5
_EXIT_SECONDS = 10  # After the grace, before a worker is killed.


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
    Threads keep them, since the event loop starts processes by a fork, which gRPC and BLAS
    do not survive reliably while other threads use them.
    """

    def __init__(self, plan: Plan, metrics: Metrics) -> None:
        self._metrics, self._grace = metrics, plan.options.grace
        self._running: dict[int, Popen] = {}
        self._starting = set(range(1, plan.options.workers))
        self._lock, self._stopping = threading.Lock(), threading.Event()
        pool = ThreadPoolExecutor(plan.options.workers, "keeper")
        self._keepers = [
            pool.submit(self._keep, replace(plan, worker=worker)) for worker in list(self._starting)
        ]

    def all_started(self) -> bool:
        for keeper in self._keepers:
            if keeper.done():
                keeper.result()
        return not self._starting

    def stop(self) -> None:
        with self._lock:
            self._stopping.set()
        for process in self._running.values():
            assert process.stdin
            process.stdin.close()
        wait(self._keepers, self._grace + _EXIT_SECONDS)
        for process in self._running.values():
            process.kill()

    def _keep(self, plan: Plan) -> None:
        while process := self._start(plan):
            assert process.stdout
            if process.stdout.readline():
                self._starting.discard(plan.worker)
            status = process.wait()
            if self._stopping.is_set():
                return
            if plan.worker in self._starting and status > 0:
                raise TagindexError("a worker could not start: the log says why")
            log("worker died", logging.ERROR, worker=plan.worker, died=process.pid, status=status)
            self._metrics.count_restart()
            self._stopping.wait(_RESTART_SECONDS)

    def _start(self, plan: Plan) -> Popen | None:
        with self._lock:
            if self._stopping.is_set():
                return None
            command = sys.executable, "-P", "-m", "tagindex_server.worker"
            process = self._running[plan.worker] = Popen(
                command, 0, stdin=PIPE, stdout=PIPE, pass_fds=[plan.metrics_descriptor]
            )
            assert process.stdin
            with suppress(BrokenPipeError):
                process.stdin.write(pickle.dumps(plan))
            return process
