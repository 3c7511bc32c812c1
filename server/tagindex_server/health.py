"""The standard gRPC health service. It runs on the event loop and is never refused."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthListRequest, HealthListResponse
from grpc_health.v1.health_pb2 import HealthCheckResponse as Response

from tagindex.wire.methods import SERVICES

_WATCH_SECONDS = 0.1


class Health:
    def __init__(self) -> None:
        self.serving = False
        self.stopping = False

    def status(self, service: str = "") -> Any:
        if service not in ("", *SERVICES):
            return Response.SERVICE_UNKNOWN
        return Response.SERVING if self.serving and not self.stopping else Response.NOT_SERVING

    async def Check(self, request: HealthCheckRequest, context: Any) -> Response:
        if (status := self.status(request.service)) == Response.SERVICE_UNKNOWN:
            await context.abort(grpc.StatusCode.NOT_FOUND, "there is no such service")
        return Response(status=status)

    async def List(self, request: HealthListRequest, context: Any) -> HealthListResponse:
        statuses = {name: Response(status=self.status(name)) for name in ("", *SERVICES)}
        return HealthListResponse(statuses=statuses)

    async def Watch(self, request: HealthCheckRequest, context: Any) -> AsyncIterator[Response]:
        """Ends when the server stops, which the stock servicer's watch would delay."""
        last = None
        while True:
            stopping = self.stopping
            if (status := self.status(request.service)) != last:
                yield Response(status=status)
            if stopping:
                return
            last = status
            await asyncio.sleep(_WATCH_SECONDS)
