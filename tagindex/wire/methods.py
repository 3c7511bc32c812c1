"""Every RPC, as the .proto files declare it. Routes, access and retries derive from this."""

from dataclasses import dataclass
from typing import Any

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions
from google.protobuf.message_factory import GetMessageClass

from tagindex.v1 import item_service_pb2, model_service_pb2, tag_service_pb2


@dataclass(frozen=True, eq=False)
class Method:
    service: str  # With its package.
    name: str
    request: Any  # The message classes.
    response: Any
    takes_stream: bool
    gives_stream: bool
    writes: bool
    repeatable: bool

    @property
    def path(self) -> str:
        return f"/{self.service}/{self.name}"

    def stub(self, channel: Any) -> Any:
        """What calls this method on a blocking or an asyncio channel."""
        shape = ("stream" if many else "unary" for many in (self.takes_stream, self.gives_stream))
        make = getattr(channel, "_".join(shape))
        return make(self.path, self.request.SerializeToString, self.response.FromString)


def _method(declared: MethodDescriptor) -> Method:
    level = declared.GetOptions().idempotency_level
    return Method(
        service=declared.containing_service.full_name,
        name=declared.name,
        request=GetMessageClass(declared.input_type),
        response=GetMessageClass(declared.output_type),
        takes_stream=declared.client_streaming,
        gives_stream=declared.server_streaming,
        writes=level != MethodOptions.NO_SIDE_EFFECTS,
        repeatable=level != MethodOptions.IDEMPOTENCY_UNKNOWN,
    )


METHODS = {
    declared.name: _method(declared)
    for module in (tag_service_pb2, item_service_pb2, model_service_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for declared in service.methods
}
SERVICES = list(dict.fromkeys(method.service for method in METHODS.values()))
