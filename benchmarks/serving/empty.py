"""Servers that do nothing, to compare with. Prints its port and runs until it is killed."""

import asyncio
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
import uvloop
from aiohttp import web

from tagindex.wire.methods import METHODS


def _listen(server: Any, handler: Any) -> int:
    handlers = {"Predict": grpc.unary_unary_rpc_method_handler(handler)}
    service = grpc.method_handlers_generic_handler(METHODS["Predict"].service, handlers)
    server.add_generic_rpc_handlers([service])
    return server.add_insecure_port("127.0.0.1:0")


def threaded() -> None:
    server = grpc.server(ThreadPoolExecutor(1))
    port = _listen(server, lambda request, context: b"")
    server.start()
    print(port, flush=True)
    server.wait_for_termination()


async def asynchronous() -> None:
    async def handle(request: bytes, context: Any) -> bytes:
        return b""

    server = grpc.aio.server()
    port = _listen(server, handle)
    await server.start()
    print(port, flush=True)
    await server.wait_for_termination()


async def http() -> None:
    async def handle(request: web.BaseRequest) -> web.Response:
        await request.read()
        return web.Response(body=b"{}")

    runner = web.ServerRunner(web.Server(handle, access_log=None))
    await runner.setup()
    listener = socket.create_server(("127.0.0.1", 0))
    await web.SockSite(runner, listener).start()
    print(listener.getsockname()[1], flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    {
        "thread pool": threaded,
        "asyncio": lambda: asyncio.run(asynchronous()),
        "uvloop": lambda: uvloop.run(asynchronous()),
        "aiohttp": lambda: uvloop.run(http()),
    }[sys.argv[1]]()
