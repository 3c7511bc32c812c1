"""Small Predict calls that arrive together are answered as one batch.

A batch costs the library far less for each item, and an item's answer does not depend on its
batch. A call waits only while the request of another is being read, so a lone call never does.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

_QUIET_TURNS = 8  # Of the event loop: gRPC takes several to bring a new call to its handler.
_MOST_CALLS = 32
_LONGEST_WAIT = 0.003


class Gatherer:
    def __init__(self, predict_each: Callable[[list[Any]], list[Any]]) -> None:
        self._predict_each = predict_each
        self._waiting: list[tuple[Any, asyncio.Future]] = []
        self._arriving = 0
        self._timer: asyncio.TimerHandle | None = None

    async def expect(self, body: Awaitable[bytes]) -> bytes:
        """Reads a request that may join the batch."""
        self._arriving += 1
        try:
            return await body
        finally:
            self._arriving -= 1

    async def predict(self, request: Any) -> Any:
        loop = asyncio.get_running_loop()
        answer = loop.create_future()
        self._waiting.append((request, answer))
        if len(self._waiting) >= _MOST_CALLS:
            self._flush()
        elif not self._arriving:
            loop.call_soon(self._flush_if_quiet, len(self._waiting), _QUIET_TURNS)
        if self._waiting and not self._timer:
            self._timer = loop.call_later(_LONGEST_WAIT, self._flush)
        return await answer

    def _flush_if_quiet(self, waiting: int, turns: int) -> None:
        if self._arriving or len(self._waiting) != waiting:
            return  # A later call, or the timer, takes over.
        if turns:
            asyncio.get_running_loop().call_soon(self._flush_if_quiet, waiting, turns - 1)
        else:
            self._flush()

    def _flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        waiting, self._waiting, self._timer = self._waiting, [], None
        groups: dict[tuple, list] = {}
        for request, answer in waiting:
            if not answer.cancelled():
                cut = request.HasField("top_k"), request.top_k, request.hamming_only
                groups.setdefault(cut, []).append((request, answer))
        for group in groups.values():
            self._answer(group)

    def _answer(self, group: list[tuple[Any, asyncio.Future]]) -> None:
        try:
            responses = self._predict_each([request for request, _ in group])
        except Exception as error:
            if len(group) == 1:
                group[0][1].set_exception(error)
            else:  # One bad request must not fail the others.
                for call in group:
                    self._answer([call])
        else:
            for (_, answer), response in zip(group, responses, strict=True):
                answer.set_result(response)
