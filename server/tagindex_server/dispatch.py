"""From a request's bytes to its answer's, the same for gRPC and HTTP."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tagindex.errors import InvalidInput
from tagindex.threads import thread_count
from tagindex.wire.items import check_batch
from tagindex.wire.methods import METHODS, Method
from tagindex.wire.spool import Spool
from tagindex_server.gathering import Gatherer
from tagindex_server.services import PREDICT_EACH, Handler, is_control, refuse_write
from tagindex_server.services.queries import is_quick
from tagindex_server.threads import in_thread

_SMALL_BYTES = 32_768  # A request that costs less to decode than to hand to a thread.
_WRITERS = 8  # Writes wait on the disk, and several at once can share a commit.


class Codec(NamedTuple):
    decode: Callable[[Any, bytes], Any]  # Takes the message class.
    encode: Callable[[Any], bytes]


class Dispatcher:
    def __init__(self, handlers: Mapping[str, Handler], max_calls: int, scratch: Path) -> None:
        self.handlers = handlers
        self.warm = False  # Until then even a small query is too slow for the event loop.
        self._scratch = scratch
        self._gatherer = Gatherer(handlers[PREDICT_EACH])
        # Apart, so that neither writes nor waits for a job can hold up queries.
        queries = ThreadPoolExecutor(thread_count(), "query")
        writes = ThreadPoolExecutor(_WRITERS, "write")
        self.control = ThreadPoolExecutor(max_calls, "control")
        self._pools = {
            name: self.control if is_control(method) else writes if method.writes else queries
            for name, method in METHODS.items()
        }

    async def answer(self, method: Method, reading: Awaitable[bytes], codec: Codec) -> bytes:
        predicts = method.name == "Predict"
        body = await (self._gatherer.expect(reading) if predicts else reading)
        handler, pool = self.handlers[method.name], self._pools[method.name]
        if len(body) > _SMALL_BYTES:
            decode = partial(codec.decode, method.request, body)
            return await in_thread(pool, lambda: codec.encode(handler(decode())))
        request = codec.decode(method.request, body)
        if self.warm and is_quick(method.name, request):
            if (
                predicts
                and request.items
                and not (request.pack or request.HasField("packed_items"))
            ):
                return codec.encode(await self._gatherer.predict(request))
            return codec.encode(handler(request))
        return await in_thread(pool, lambda: codec.encode(handler(request)))

    async def stream(
        self, method: Method, bodies: AsyncIterator[bytes], codec: Codec
    ) -> AsyncIterator[bytes]:
        """No thread is held while the caller is slow to send or to read."""
        handler, pool = self.handlers[method.name], self._pools[method.name]
        if handler is refuse_write:
            refuse_write(None)
        if method.takes_stream:
            spool = await self._spooled(method, bodies, codec)

            def start() -> Any:
                with closing(spool):
                    return handler(spool)
        else:
            body = await anext(bodies, b"")

            def start() -> Any:
                return handler(codec.decode(method.request, body))

        answers = map(codec.encode, await in_thread(pool, start))
        while (answer := await in_thread(pool, lambda: next(answers, None))) is not None:
            yield answer

    async def _spooled(self, method: Method, bodies: AsyncIterator[bytes], codec: Codec) -> Spool:
        """The messages up to the one that commits."""
        spool = Spool(method.request, self._scratch)

        def add(body: bytes) -> bool:
            request = codec.decode(method.request, body)
            check_batch(len(request.items) + len(request.packed_items.ids))
            spool.add(request)
            return request.commit

        try:
            async for body in bodies:
                if await in_thread(self._pools[method.name], partial(add, body)):
                    return spool
            raise InvalidInput("nothing was stored: the stream's last message must set commit")
        except BaseException:
            spool.close()
            raise

    def close(self) -> None:
        for pool in set(self._pools.values()):
            pool.shutdown(cancel_futures=True)
