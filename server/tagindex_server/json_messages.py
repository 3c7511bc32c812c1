"""Protobuf's JSON mapping for our messages, driven by their descriptors.

`google.protobuf.json_format` gives the same, but visits each number of a vector in Python.
Requests may name fields in either style. Answers use the names in the .proto files, and hold
every field that has no presence, so that a distance of 0 or an empty list is not left out.
"""

import base64
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import orjson
from google.protobuf.descriptor import FieldDescriptor

from tagindex.errors import InvalidInput
from tagindex.wire.items import check_batch
from tagindex_server.counting import check_json


class _Field(NamedTuple):
    name: str
    repeated: bool
    optional: bool
    nested: bool
    expected: str
    read: Callable[[Any], Any] | None
    write: Callable[[Any], Any] | None


def decode(kind: Any, body: bytes) -> Any:
    check_json(body)
    try:
        value = orjson.loads(body.removeprefix(b"\xef\xbb\xbf") or b"{}")
    except orjson.JSONDecodeError as error:
        raise InvalidInput(f"the request is not valid JSON: {error}") from None
    message = kind()
    _fill(message, value, "request")
    return message


def encode(message: Any) -> bytes:
    return orjson.dumps(
        _as_json(message), option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    )


def _fill(message: Any, given: Any, path: str) -> None:
    if not isinstance(given, dict):
        raise InvalidInput(f"{path} must be a JSON object")
    fields = _by_name(message.DESCRIPTOR)
    for key, value in given.items():
        if (field := fields.get(key)) is None:
            known = ", ".join(field.name for field in _fields(message.DESCRIPTOR)) or "none"
            raise InvalidInput(f"{path} has no field {key!r:.40}. Its fields are: {known}")
        if value is None:
            continue
        if field.repeated and not isinstance(value, list):
            raise InvalidInput(f"{path}.{key} must be {field.expected}")
        if not field.nested:
            _set(message, field, value, path)
        elif field.repeated:
            check_batch(len(value))
            add = getattr(message, field.name).add
            for position, element in enumerate(value):
                _fill(add(), element, f"{path}.{key}[{position}]")
        else:
            getattr(message, field.name).SetInParent()
            _fill(getattr(message, field.name), value, f"{path}.{key}")


def _set(message: Any, field: _Field, value: Any, path: str) -> None:
    try:
        if field.repeated:
            getattr(message, field.name).extend(value)
        else:
            setattr(message, field.name, field.read(value) if field.read else value)
    except (TypeError, ValueError):
        raise InvalidInput(f"{path}.{field.name} must be {field.expected}") from None


def _as_json(message: Any) -> dict[str, Any]:
    shown = {}
    for name, repeated, optional, _, _, _, write in _fields(message.DESCRIPTOR):
        if optional and not message.HasField(name):
            continue
        value = getattr(message, name)
        shown[name] = write(value) if write else value[:] if repeated else value
    return shown


@cache
def _by_name(descriptor: Any) -> dict[str, _Field]:
    pairs = zip(descriptor.fields, _fields(descriptor), strict=True)
    return {name: field for declared, field in pairs for name in (field.name, declared.json_name)}


@cache
def _fields(descriptor: Any) -> list[_Field]:
    return [_field(declared) for declared in descriptor.fields]


def _field(declared: Any) -> _Field:
    expected, read, write = _SCALARS.get(declared.type, ("an object", None, _as_json))
    if declared.enum_type:
        write = {value.number: value.name for value in declared.enum_type.values}.get
    if declared.is_repeated:
        expected = f"a list, each element {expected}"
        if declared.message_type:
            write = _each_as_json
    nested = declared.message_type is not None
    return _Field(
        declared.name, declared.is_repeated, declared.has_presence, nested, expected, read, write
    )


def _each_as_json(messages: Any) -> list[dict[str, Any]]:
    return list(map(_as_json, messages))


def _whole(value: Any) -> Any:
    return (
        int(value) if isinstance(value, str) or (type(value) is float and not value % 1) else value
    )


def _from_base64(value: str) -> bytes:
    return base64.b64decode(value + "=" * (-len(value) % 4), altchars="-_", validate=True)


def _to_base64(value: bytes) -> str:
    return base64.b64encode(value).decode()


# For each type: what it must be, how to read it, and how to write it. Floats are always repeated.
_SCALARS: dict[int, tuple[str, Any, Any]] = {
    FieldDescriptor.TYPE_STRING: ("a string", None, None),
    FieldDescriptor.TYPE_BOOL: ("true or false", None, None),
    FieldDescriptor.TYPE_DOUBLE: ("a number", float, None),
    FieldDescriptor.TYPE_FLOAT: ("a number", None, partial(np.array, dtype=np.float32)),
    FieldDescriptor.TYPE_INT32: ("a 32-bit whole number", _whole, None),
    FieldDescriptor.TYPE_UINT32: ("a 32-bit whole number, 0 or more", _whole, None),
    FieldDescriptor.TYPE_UINT64: ("a whole number, 0 or more", _whole, str),
    FieldDescriptor.TYPE_BYTES: ("a base64 string", _from_base64, _to_base64),
}
