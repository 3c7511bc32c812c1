"""The gRPC face."""

from collections.abc import AsyncIterator
from types import SimpleNamespace
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from grpc_health.v1.health_pb2_grpc import add_HealthServicer_to_server
from grpc_reflection.v1alpha import reflection
from grpc_reflection.v1alpha.reflection_pb2_grpc import add_ServerReflectionServicer_to_server

from tagindex import limits
from tagindex.errors import Cancelled, InvalidInput
from tagindex.wire.methods import METHODS, SERVICES, Method
from tagindex.wire.status import status_of
from tagindex_server.counting import check_protobuf
from tagindex_server.dispatch import Codec, Dispatcher
from tagindex_server.gate import Call, Gate
from tagindex_server.health import Health

# What a worker sends the owner in place of a token, since it has counted the call itself.
FORWARDED = "forwarded"


def _decode(kind: Any, body: bytes) -> Any:
    check_protobuf(kind, body)
    try:
        return kind.FromString(body)
    except DecodeError:
        raise InvalidInput(f"the request is not a valid {kind.DESCRIPTOR.name}") from None


_PROTOBUF = Codec(_decode, lambda message: message.SerializeToString())


def make_server(
    gate: Gate, dispatcher: Dispatcher, health: Health, *, shared: bool = False, owner: bool = False
) -> grpc.aio.Server:
    """`shared` lets workers bind one port. `owner` is for the socket that they forward to."""
    server = grpc.aio.server(
        options=[
            ("grpc.so_reuseport", int(shared)),
            ("grpc.max_receive_message_length", limits.MESSAGE_BYTES),
            # Above the gate's limit, so that a client is told of an overload and not just queued.
            ("grpc.max_concurrent_streams", 2 * gate.max_calls + 100),
            # Calls that Python has not yet seen wait inside gRPC. Bound them, and what each holds.
            ("grpc.server.max_pending_requests_hard_limit", 1_000),
            ("grpc.http2.bdp_probe", 0),
            ("grpc.http2.lookahead_bytes", 2**19),
            ("grpc.keepalive_time_ms", 60_000),  # Frees what a vanished client holds.
        ]
    )
    for service in SERVICES:
        handlers = {
            name: _handler(method, gate, dispatcher, owner)
            for name, method in METHODS.items()
            if method.service == service
        }
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, handlers)])
    _add_standard_services(server, health)
    return server


def _add_standard_services(server: Any, health: Health) -> None:
    """A registered method waits in a queue of its own, but adds to the cost of every call.

    So only the health check is registered, which lets it past a backlog.
    """

    def register(service: str, handlers: dict[str, Any]) -> None:
        if "Check" in handlers:
            server.add_registered_method_handlers(service, {"Check": handlers["Check"]})

    sparing = SimpleNamespace(
        add_generic_rpc_handlers=server.add_generic_rpc_handlers,
        add_registered_method_handlers=register,
    )
    add_HealthServicer_to_server(health, sparing)
    listed = [*SERVICES, "grpc.health.v1.Health", reflection.SERVICE_NAME]
    add_ServerReflectionServicer_to_server(reflection.aio.ReflectionServicer(listed), sparing)


def _handler(
    method: Method, gate: Gate, dispatcher: Dispatcher, owner: bool
) -> grpc.RpcMethodHandler:
    """Every handler reads its requests itself, so that a refused call's are never read."""
    reads_token = owner or bool(gate.tokens)

    async def handle(requests: Any, context: Any) -> bytes | None:
        token = dict(context.invocation_metadata()).get("authorization", "") if reads_token else ""
        try:
            with Call(gate, "grpc", method, not (owner and token.endswith(FORWARDED))) as call:
                call.admit(token)
                if not method.gives_stream:
                    return await dispatcher.answer(method, _body(context, call), _PROTOBUF)
                async for answer in dispatcher.stream(method, _bodies(context, call), _PROTOBUF):
                    await _write(context, answer)
                return None
        except Exception as error:
            status = status_of(error)
        context.set_code(status.code)
        context.set_details(status.message)
        context.set_trailing_metadata(status.metadata)
        return None if method.gives_stream else b""

    if method.gives_stream:
        return grpc.stream_stream_rpc_method_handler(handle)
    return grpc.stream_unary_rpc_method_handler(handle)


async def _body(context: Any, call: Call) -> bytes:
    if (body := await context.read()) is grpc.aio.EOF:
        raise Cancelled("the call ended before its request arrived")
    return call.hold(body)


async def _bodies(context: Any, call: Call) -> AsyncIterator[bytes]:
    while (body := await context.read()) is not grpc.aio.EOF:
        yield call.hold(body)


async def _write(context: Any, answer: bytes) -> None:
    try:
        await context.write(answer)
    except grpc.aio.InternalError:
        raise Cancelled("the caller has gone") from None
