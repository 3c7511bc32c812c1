"""Errors as gRPC statuses and back. Trailing metadata names the error, since codes are coarser."""

from typing import Any, NamedTuple

from grpc import StatusCode

from tagindex import errors
from tagindex.errors import InvalidItem, TagindexError

_ERROR, _ITEM = "tagindex-error", "tagindex-item"
_LONGEST_MESSAGE = 600  # Escaped, this still fits in the 8 KB that clients allow for metadata.


class Overloaded(errors.Unavailable):
    """The call was refused before any of it was done, so that any call may be sent again."""


class Unauthenticated(errors.Denied):
    """The token is missing or unknown."""


class DeadlineExceeded(errors.Unavailable):
    """The caller's time ran out."""


# Where errors share a code, the first is what that code means on its own.
_CODES: dict[type[TagindexError], StatusCode] = {
    errors.InvalidInput: StatusCode.INVALID_ARGUMENT,
    errors.InvalidItem: StatusCode.INVALID_ARGUMENT,
    errors.TooLarge: StatusCode.RESOURCE_EXHAUSTED,
    errors.StorageFailed: StatusCode.RESOURCE_EXHAUSTED,
    Overloaded: StatusCode.RESOURCE_EXHAUSTED,
    errors.NotFound: StatusCode.NOT_FOUND,
    errors.WrongState: StatusCode.FAILED_PRECONDITION,
    errors.Busy: StatusCode.ABORTED,
    errors.Damaged: StatusCode.DATA_LOSS,
    errors.Cancelled: StatusCode.CANCELLED,
    errors.Denied: StatusCode.PERMISSION_DENIED,
    Unauthenticated: StatusCode.UNAUTHENTICATED,
    errors.Unavailable: StatusCode.UNAVAILABLE,
    DeadlineExceeded: StatusCode.DEADLINE_EXCEEDED,
    TagindexError: StatusCode.INTERNAL,
}
_BY_NAME = {kind.__name__: kind for kind in _CODES}
_BY_CODE = {code: kind for kind, code in reversed(_CODES.items())}


class Status(NamedTuple):
    code: StatusCode
    message: str
    error: str
    item: int | None  # The position of the item at fault.

    @property
    def metadata(self) -> tuple[tuple[str, str], ...]:
        item = () if self.item is None else ((_ITEM, str(self.item)),)
        return (_ERROR, self.error), *item


def status_of(error: BaseException) -> Status:
    if not isinstance(error, TagindexError):
        error = TagindexError(f"the server failed with {type(error).__name__}: see its log")
    kind = next(kind for kind in type(error).__mro__ if kind in _CODES)
    item = error.position if isinstance(error, InvalidItem) else None
    return Status(_CODES[kind], str(error)[:_LONGEST_MESSAGE], kind.__name__, item)


def error_named(name: str, message: str) -> TagindexError:
    kind = _BY_NAME.get(name, TagindexError)
    return errors.InvalidInput(message) if kind is InvalidItem else kind(message)


def error_of(failure: Any, address: str) -> TagindexError:
    """The error behind a `grpc.RpcError`."""
    metadata, message = dict(tuple(failure.trailing_metadata() or ())), failure.details() or ""
    if _ITEM in metadata:
        return InvalidItem(int(metadata[_ITEM]), message.partition(": ")[2])
    if _ERROR in metadata:
        return error_named(metadata[_ERROR], message)
    # gRPC itself failed the call. It cancels those that reach a server as it stops.
    code = StatusCode.UNAVAILABLE if failure.code() == StatusCode.CANCELLED else failure.code()
    return _BY_CODE.get(code, TagindexError)(f"the call to {address} failed: {message}")
