"""One server process from start to stop."""

import asyncio
import logging
import os
import signal
import sys
import tempfile
from contextlib import AsyncExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

import uvloop
from aiohttp import web

from tagindex.client.connection import Connection
from tagindex.collection import Collection
from tagindex.errors import Busy, InvalidInput, TagindexError
from tagindex.owner import connect_to_owner, private_folder, socket_address
from tagindex.threads import CORES, set_threads, thread_count
from tagindex_server import grpc_api, ports
from tagindex_server.dispatch import Dispatcher
from tagindex_server.gate import Gate
from tagindex_server.health import Health
from tagindex_server.http_api import HttpApi
from tagindex_server.logs import json_log, log
from tagindex_server.metrics import Metrics
from tagindex_server.options import ServerOptions
from tagindex_server.security import Tokens, load_tls
from tagindex_server.services import make_handlers
from tagindex_server.services.jobs import Jobs
from tagindex_server.workers import Plan, Workers

_FOLLOW_SECONDS = 0.1
_SEND_SECONDS = 5  # For the last answers to leave, once every handler has returned.


def run(options: ServerOptions) -> None:
    """The first process. It answers calls like any worker, and is also the only writer."""
    folder = Path(options.folder).absolute()
    options = replace(
        options,
        folder=folder,
        read_only=options.read_only or Collection.is_replica(folder),
        threads=options.threads or max(thread_count() // options.workers, 1),
    )
    tokens = Tokens.load(options)
    if not options.read_only and (other := connect_to_owner(folder)):
        other.close()
        raise Busy(f"a server owns {folder} already: stop it, or follow it with --read-only")
    with tempfile.TemporaryFile() as table:
        run_worker(Plan(options, tokens, table.fileno()))


def run_worker(plan: Plan) -> None:
    threads = plan.options.threads or 1
    # A job on every core makes queries wait for one, however low its priority.
    set_threads(threads, for_jobs=max(1, min(threads, CORES - 1)))
    sys.setswitchinterval(0.001)  # How long a busy thread may keep the event loop waiting.
    owns = plan.worker == 0 and not plan.options.read_only
    with json_log(), Collection(plan.options.folder, mode="write" if owns else "read") as opened:
        uvloop.run(_Process(plan, opened).serve())


class _Process:
    def __init__(self, plan: Plan, collection: Collection) -> None:
        self._plan, self._collection = plan, collection
        self._options = options = plan.options
        self._metrics = Metrics(plan.metrics_descriptor, options.workers, plan.worker)
        self._gate = Gate(plan.tokens, options.max_calls, self._metrics, options.log_calls)
        self._health, self._jobs, self._stop = Health(), Jobs(), asyncio.Event()
        owner = None
        if plan.worker and not options.read_only:
            owner = Connection(socket_address(options.folder), grpc_api.FORWARDED, False, None)
        handlers = make_handlers(collection, self._jobs, self._metrics, owner)
        self._dispatcher = Dispatcher(handlers, options.max_calls, private_folder(options.folder))
        self._warmed: int | None = None  # 0 without a model.
        self._fault = ""

    async def serve(self) -> None:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, self._stop.set)
        if self._plan.worker:
            loop.add_reader(0, self._on_input_closed)
            await asyncio.to_thread(self._warm)  # The other workers take its share until then.
        async with AsyncExitStack() as stack:
            stack.enter_context(closing(self._dispatcher))
            if not self._collection.read_only:
                await self._listen_as_owner(stack)
            await self._listen(stack)
            workers = None
            if not self._plan.worker:
                workers = Workers(replace(self._plan, options=self._options), self._metrics)
            try:
                await self._follow(workers)
            finally:
                log("stopping")
                self._health.stopping = True
                await asyncio.gather(
                    self._gate.drain(self._options.grace),
                    asyncio.to_thread(self._jobs.stop),
                    *([asyncio.to_thread(workers.stop)] if workers else []),
                )
        log("stopped")

    def _on_input_closed(self) -> None:
        asyncio.get_running_loop().remove_reader(0)
        self._stop.set()

    async def _listen_as_owner(self, stack: AsyncExitStack) -> None:
        options = self._options
        stack.enter_context(ports.owner_folder(options.folder))
        gate = Gate(Tokens(), options.max_calls * options.workers, self._metrics, options.log_calls)
        server = grpc_api.make_server(gate, self._dispatcher, self._health, owner=True)
        try:
            server.add_insecure_port(socket_address(options.folder))
        except RuntimeError:
            raise InvalidInput(f"{options.folder} must be on a disk that allows sockets") from None
        await server.start()
        stack.push_async_callback(server.stop, options.grace)

    async def _listen(self, stack: AsyncExitStack) -> None:
        options, shared = self._options, self._options.workers > 1
        host, port, http_port = options.host, options.port, options.http_port
        credentials, context = load_tls(options)
        if http_port is not None:
            http_port = http_port if self._plan.worker else ports.free_port(host, http_port)
            runner = HttpApi(options, self._gate, self._dispatcher, self._health).runner()
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            listener = ports.listen(host, http_port, shared)
            await web.SockSite(runner, listener, ssl_context=context, backlog=1024).start()
        port = port if self._plan.worker else ports.free_port(host, port)
        server = grpc_api.make_server(self._gate, self._dispatcher, self._health, shared=shared)
        address = ports.host_and_port(host, port)
        try:
            if credentials:
                server.add_secure_port(address, credentials)
            else:
                server.add_insecure_port(address)
        except RuntimeError:
            raise InvalidInput(f"cannot listen on {address}") from None
        await server.start()
        stack.push_async_callback(server.stop, _SEND_SECONDS)
        self._options = replace(options, port=port, http_port=http_port)

    async def _follow(self, workers: Workers | None) -> None:
        """Keeps the active version warm and the health true, until told to stop."""
        announced = False
        while not self._stop.is_set():
            await asyncio.to_thread(self._warm)
            if workers is None or workers.all_started():
                self._health.serving = self._dispatcher.warm = bool(self._warmed)
                if not announced:
                    self._announce()
                    announced = True
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stop.wait(), _FOLLOW_SECONDS)

    def _warm(self) -> None:
        try:
            if (version := self._collection.active_version or 0) != self._warmed:
                self._collection.warm()
                self._warmed = version
                log("version loaded" if version else "no model yet", version=version)
        except TagindexError as error:
            if str(error) != self._fault:
                self._fault = str(error)
                log("version refused", logging.ERROR, reason=self._fault)

    def _announce(self) -> None:
        options = self._options
        if self._plan.worker:
            log("worker ready", worker=self._plan.worker)
            with suppress(BrokenPipeError):
                os.write(1, b"ready\n")
            return
        log(
            "serving",
            grpc=ports.host_and_port(options.host, options.port),
            http=options.http_port and ports.host_and_port(options.host, options.http_port),
            version=self._warmed or None,
            workers=options.workers,
            read_only=options.read_only,
        )
