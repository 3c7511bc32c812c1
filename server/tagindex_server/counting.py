"""Counts what a large request holds before it is parsed.

An empty item takes two bytes to send and nearly a hundred once parsed, so the limit on a message's
size does not bound its memory.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagindex import limits
from tagindex.errors import TooLarge
from tagindex.kernels import kernel
from tagindex.wire.items import check_batch

_HARMLESS_BYTES = 2**19
_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5  # Protobuf's wire types.


def check_protobuf(kind: Any, body: bytes) -> None:
    if len(body) > _HARMLESS_BYTES:
        items, values = _count(np.frombuffer(body, np.uint8), *_layout(kind.DESCRIPTOR))
        check_batch(items)
        _check_values(values, "strings")


def check_json(body: bytes) -> None:
    if len(body) > limits.MESSAGE_VALUES:
        _check_values(body.count(b"{") + body.count(b"["), "opening brackets")


def _check_values(count: int, what: str) -> None:
    if count > limits.MESSAGE_VALUES:
        raise TooLarge(
            f"a request may hold at most {limits.MESSAGE_VALUES:,} {what}: split the batch"
        )


@cache
def _layout(request: Any) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """By message type and field number: the type that it holds, or 0, and whether it repeats."""
    types, nested = [request], []
    for row, message in enumerate(types):  # Grows as it goes. No message of ours holds itself.
        for field in message.fields:
            if field.message_type:
                nested.append((row, field, len(types)))
                types.append(field.message_type)
    shape = len(types), 1 + max((field.number for _, field, _ in nested), default=0)
    holds, repeats = np.zeros(shape, np.int64), np.zeros(shape, np.bool_)
    for row, field, held in nested:
        holds[row, field.number], repeats[row, field.number] = held, field.is_repeated
    return holds, repeats


@kernel
def _count(
    body: NDArray[np.uint8], holds: NDArray[np.int64], repeats: NDArray[np.bool_]
) -> tuple[int, int]:
    """The repeated messages, and the strings. What is malformed is left to the parser."""
    items = strings = at = 0
    inside = [(0, len(body))]  # The type and the end of each open message.
    while inside:
        row, end = inside[-1]
        if at >= end:
            at = inside.pop()[1]
            continue
        key, at = _varint(body, at, end)
        number, wire_type = key >> 3, key & 7
        if wire_type == _VARINT:
            at = _varint(body, at, end)[1]
        elif wire_type in (_FIXED32, _FIXED64):
            at += 4 if wire_type == _FIXED32 else 8
        elif wire_type == _DELIMITED:
            size, at = _varint(body, at, end)
            if number < holds.shape[1] and holds[row, number]:
                items += repeats[row, number]
                inside.append((holds[row, number], min(at + size, end)))
            else:
                strings += 1
                at += size
    return items, strings


@kernel
def _varint(body: NDArray[np.uint8], at: int, end: int) -> tuple[int, int]:
    """Its low 35 bits, which hold any key or size, and where it ends."""
    value = shift = 0
    while at < end:
        byte = int(body[at])
        at += 1
        if shift < 35:
            value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            break
    return value, at
