"""The HTTP face: each RPC as a POST of JSON or JSON Lines, with health and metrics."""

from collections.abc import AsyncIterator
from contextlib import suppress
from functools import lru_cache, partial

import orjson
from aiohttp import web
from aiohttp.http_exceptions import LineTooLong
from grpc import StatusCode
from grpc_health.v1.health_pb2 import HealthCheckResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from tagindex import limits
from tagindex.errors import NotFound, TooLarge
from tagindex.v1.model_service_pb2 import DescribeRequest, GetJobRequest, Job
from tagindex.wire.methods import METHODS, Method
from tagindex.wire.status import Status, status_of
from tagindex_server import json_messages
from tagindex_server.dispatch import Codec, Dispatcher
from tagindex_server.gate import Call, Gate
from tagindex_server.health import Health
from tagindex_server.options import ServerOptions
from tagindex_server.security import check_site
from tagindex_server.threads import in_thread

_JSON = Codec(json_messages.decode, json_messages.encode)
_ROUTES = {path: m for m in METHODS.values() for path in (m.path, f"/v1/{m.name}")}
_TOO_LARGE = f"a request may be at most {limits.MESSAGE_BYTES:,} bytes: split the batch"
_HTTP_STATUS = {
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.FAILED_PRECONDITION: 400,
    StatusCode.UNAUTHENTICATED: 401,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.NOT_FOUND: 404,
    StatusCode.ABORTED: 409,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.CANCELLED: 499,
    StatusCode.UNAVAILABLE: 503,
    StatusCode.DEADLINE_EXCEEDED: 504,
}
_BY_ERROR = {"TooLarge": 413, "StorageFailed": 507}  # Trying these again soon would not help.


class HttpApi:
    def __init__(
        self, options: ServerOptions, gate: Gate, dispatcher: Dispatcher, health: Health
    ) -> None:
        self._gate, self._dispatcher, self._health = gate, dispatcher, health
        check = partial(check_site, options=options, has_tokens=bool(gate.tokens))
        self._check_site = lru_cache(64)(check)

    def runner(self) -> web.ServerRunner:
        server = web.Server(
            self._handle, handler_cancellation=True, access_log=None, auto_decompress=False
        )
        return web.ServerRunner(server, shutdown_timeout=1)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        headers, path = request.headers, request.path
        try:
            self._check_site(headers.get("Host", ""), headers.get("Origin"))
            if request.method == "POST" and path in _ROUTES:
                return await self._call(request, _ROUTES[path])
            if request.method in ("GET", "HEAD") and path == "/health":
                status = HealthCheckResponse.ServingStatus.Name(self._health.status())
                return web.json_response(
                    {"status": status}, status=200 if status == "SERVING" else 503
                )
            if request.method == "GET" and path == "/metrics":
                self._gate.tokens.check(headers.get("Authorization", ""), writes=False)
                body = await in_thread(self._dispatcher.control, self._metrics)
                return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})
            raise NotFound(
                f"GET /health or /metrics, or POST to /v1/ + one of: {', '.join(METHODS)}"
            )
        except Exception as error:
            return _failure(status_of(error))

    async def _call(self, request: web.BaseRequest, method: Method) -> web.StreamResponse:
        response = None  # Until a stream's first answer, an error can still set the HTTP status.
        try:
            with Call(self._gate, "http", method) as call:
                call.admit(request.headers.get("Authorization", ""))
                if "Expect" in request.headers and request.transport:
                    request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
                if not method.gives_stream:
                    answer = await self._dispatcher.answer(
                        method, _whole_body(request, call), _JSON
                    )
                    return web.Response(body=answer, content_type="application/json")
                bodies = _bodies(request, method, call)
                async for answer in self._dispatcher.stream(method, bodies, _JSON):
                    if response is None:
                        response = await _start_stream(request)
                    await response.write(answer)
                return await _start_stream(request) if response is None else response
        except Exception as error:
            if response is None:
                raise
            with suppress(ConnectionError):
                await response.write(_error_json(status_of(error)))
            request.protocol.force_close()  # A stream cut short must not look whole.
            return response

    def _metrics(self) -> bytes:
        handlers, job = self._dispatcher.handlers, Job()
        with suppress(NotFound):
            job = handlers["GetJob"](GetJobRequest()).job
        return self._gate.metrics.render(handlers["Describe"](DescribeRequest()), job)


async def _start_stream(request: web.BaseRequest) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
    await response.prepare(request)
    return response


async def _whole_body(request: web.BaseRequest, call: Call) -> bytes:
    chunks: list[bytes] = []
    size = 0
    while max(size, request.content_length or 0) <= limits.MESSAGE_BYTES:
        if not (chunk := await request.content.readany()):
            return call.hold(b"".join(chunks))
        chunks.append(chunk)
        size += len(chunk)
    raise TooLarge(_TOO_LARGE)


async def _bodies(request: web.BaseRequest, method: Method, call: Call) -> AsyncIterator[bytes]:
    if not method.takes_stream:
        yield await _whole_body(request, call)
        return
    try:
        while line := await request.content.readline(max_line_length=limits.MESSAGE_BYTES):
            yield call.hold(line.strip())
    except LineTooLong:
        raise TooLarge(_TOO_LARGE) from None


def _error_json(status: Status) -> bytes:
    error = {"code": status.code.name, "kind": status.error, "message": status.message}
    item = {} if status.item is None else {"item": status.item}
    return orjson.dumps({"error": error | item}, option=orjson.OPT_APPEND_NEWLINE)


def _failure(status: Status) -> web.Response:
    code = _BY_ERROR.get(status.error) or _HTTP_STATUS.get(status.code, 500)
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}.get(code)
    return web.Response(
        status=code, body=_error_json(status), content_type="application/json", headers=headers
    )
