"""A gRPC channel that raises tagindex errors and repeats the calls that are safe to repeat."""

import random
import time
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import grpc

from tagindex.errors import InvalidInput, TagindexError, Unavailable
from tagindex.wire.methods import METHODS, Method
from tagindex.wire.status import DeadlineExceeded, Overloaded, error_of

Result = TypeVar("Result")

_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6)  # Seconds before each further attempt, on average.
_CHANNEL = [
    ("grpc.max_receive_message_length", -1),  # The server limits its answers.
    ("grpc.use_local_subchannel_pool", 1),  # A connection each, so clients spread over workers.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
]


class Connection:
    def __init__(
        self, address: str, token: str | None, tls: bool | str | PathLike, timeout: float | None
    ) -> None:
        token = token and token.strip()
        if token and not (token.isascii() and token.isprintable()):
            raise InvalidInput("a token must be one line of ASCII")
        self._address, self._timeout = address, timeout
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()
        local = address.startswith(("localhost:", "127.", "[::1]"))
        options = [*_CHANNEL, ("grpc.enable_http_proxy", int(not local))]
        if tls:
            roots = None if tls is True else Path(tls).read_bytes()
            credentials = grpc.ssl_channel_credentials(roots)
            self._channel = grpc.secure_channel(address, credentials, options)
        else:
            self._channel = grpc.insecure_channel(address, options)
        self._stubs = {name: method.stub(self._channel) for name, method in METHODS.items()}

    def call(self, name: str, request: Any) -> Any:
        def attempt() -> Any:
            return self._stubs[name](request, timeout=self._timeout, metadata=self._metadata)

        return self._retried(METHODS[name], attempt)

    def stream(self, name: str, make_request: Callable[[], Any]) -> Iterator[Any]:
        """The answers of a streaming call, which is retried until the first one comes.

        A stream may be of any length, so it has no deadline.
        """

        def attempt() -> tuple[Any, Any]:
            call = self._stubs[name](make_request(), metadata=self._metadata)
            try:
                return call, next(call, None)
            except KeyboardInterrupt:
                call.cancel()
                raise

        call, first = self._retried(METHODS[name], attempt)
        return self._rest(call, first)

    def close(self) -> None:
        self._channel.close()

    def _rest(self, call: Any, first: Any) -> Iterator[Any]:
        try:
            if first is not None:
                yield first
                yield from call
        except grpc.RpcError as failure:
            raise error_of(failure, self._address) from None
        finally:
            call.cancel()

    def _retried(self, method: Method, attempt: Callable[[], Result]) -> Result:
        pauses = iter(_PAUSES)
        while True:
            try:
                return attempt()
            except grpc.RpcError as failure:
                error = error_of(failure, self._address)
            if not _may_repeat(method, error) or (pause := next(pauses, None)) is None:
                raise error
            time.sleep(pause * random.uniform(0.5, 1.5))


def _may_repeat(method: Method, error: TagindexError) -> bool:
    lost = isinstance(error, Unavailable) and not isinstance(error, DeadlineExceeded)
    return isinstance(error, Overloaded) or (lost and method.repeatable)
