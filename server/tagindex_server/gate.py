"""Lets a call in or refuses it before its request is read, and records how it ended."""

import asyncio
import logging
from dataclasses import dataclass
from time import perf_counter
from types import TracebackType
from typing import Self

from tagindex import limits
from tagindex.errors import Cancelled, TagindexError, Unavailable
from tagindex.wire.methods import Method
from tagindex.wire.status import Overloaded, status_of
from tagindex_server.logs import log, log_crash
from tagindex_server.metrics import Metrics
from tagindex_server.security import Tokens

_HELD_BYTES = 8 * limits.MESSAGE_BYTES  # Of all the requests in flight together.


@dataclass
class Gate:
    """Used from the event loop only."""

    tokens: Tokens
    max_calls: int
    metrics: Metrics
    log_calls: bool = False
    stopping: bool = False
    calls: int = 0
    held_bytes: int = 0

    async def drain(self, seconds: float) -> None:
        """Refuses new calls, and waits for those in flight."""
        self.stopping = True
        end = perf_counter() + seconds
        while self.calls and perf_counter() < end:
            await asyncio.sleep(0.02)


class Call:
    """One call's stay. A transport enters it, and admits it before doing anything else."""

    __slots__ = ("_bytes", "_counted", "_gate", "_method", "_start", "_transport")

    def __init__(self, gate: Gate, transport: str, method: Method, counted: bool = True) -> None:
        self._gate, self._transport, self._method, self._counted = gate, transport, method, counted
        self._start, self._bytes = perf_counter(), 0

    def __enter__(self) -> Self:
        self._gate.calls += 1
        if self._counted:
            self._gate.metrics.start_call()
        return self

    def admit(self, authorization: str) -> None:
        gate = self._gate
        gate.tokens.check(authorization, self._method.writes)
        if gate.stopping:
            raise Unavailable("the server is stopping")
        if gate.calls > gate.max_calls:
            raise Overloaded(f"{gate.max_calls} calls are in flight already: try again shortly")

    def hold(self, body: bytes) -> bytes:
        """Counts a request message against the memory for requests, in place of the last."""
        self._gate.held_bytes += len(body) - self._bytes
        self._bytes = len(body)
        if self._gate.held_bytes > _HELD_BYTES:
            raise Overloaded("too many large requests are in flight: try again shortly")
        return body

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        gate, name, seconds = self._gate, self._method.name, perf_counter() - self._start
        gate.calls -= 1
        gate.held_bytes -= self._bytes
        if isinstance(error, asyncio.CancelledError | ConnectionError):
            error = Cancelled()
        elif error and not isinstance(error, TagindexError):
            log_crash("crash", error, method=name)
        if not self._counted:
            return
        code = status_of(error).code.name if error else "OK"
        gate.metrics.end_call(self._transport, name, code, seconds)
        # A line for each refusal would add to an overload, and the metrics count them.
        if gate.log_calls or (error and not isinstance(error, Overloaded)):
            fields = {"transport": self._transport, "method": name, "code": code}
            log("call", logging.WARNING if error else logging.INFO, **fields, seconds=seconds)
