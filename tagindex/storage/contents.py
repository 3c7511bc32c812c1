"""Each item's content as bytes: UTF-8, float32 values, or pairs of an index and a value."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagindex import limits
from tagindex.errors import InvalidInput
from tagindex.items import KIND_NAMES, Content, Kind, kind_of
from tagindex.storage.schema import State, Transaction, as_json

_PAIR = np.dtype([("index", "<i4"), ("value", "<f4")])

Blobs = Sequence[bytes | bytearray]
Shape = tuple[Kind, int | None]  # The kind of content, and the dimensions of dense vectors.


def shape_of(content: Content) -> Shape:
    return kind_of(content), content.shape[1] if isinstance(content, np.ndarray) else None


def check_shape(state: State, shape: Shape) -> None:
    """Refuses content unlike the collection's. An empty collection takes any."""
    if state.kind is None or not (state.count or state.version):
        return
    if shape[0] != state.kind:
        raise InvalidInput(
            f"the collection holds {KIND_NAMES[state.kind]}: send that, not {KIND_NAMES[shape[0]]}"
        )
    if shape[1] != state.dimensions:
        raise InvalidInput(
            f"vector has {shape[1]} dimensions: send {state.dimensions}, as the collection holds"
        )


def encode(content: Content) -> Blobs:
    if isinstance(content, list):
        return [text.encode() for text in content]
    if isinstance(content, np.ndarray):
        return split(content.astype("<f4", copy=False), np.arange(len(content) + 1))
    pairs = np.empty(content.nnz, _PAIR)
    pairs["index"], pairs["value"] = content.indices, content.data
    return split(pairs, content.indptr)


def split(array: NDArray, offsets: NDArray) -> list[bytearray]:
    """The bytes of `array[start:stop]` for each two neighbouring offsets."""
    data = bytearray(array.tobytes())  # SQLite binds these faster than `bytes`.
    ends = offsets.astype(np.int64) * (len(data) // max(len(array), 1))
    return [data[start:stop] for start, stop in pairwise(ends.tolist())]


def decode(blobs: Blobs, shape: Shape) -> Content:
    kind, dimensions = shape
    if kind == "dense":
        return np.frombuffer(bytearray().join(blobs), "<f4").reshape(-1, dimensions or 0)
    if kind == "sparse":
        pairs = np.frombuffer(b"".join(blobs), _PAIR)
        offsets = (np.cumsum([0, *map(len, blobs)]) // _PAIR.itemsize).astype(np.int32)
        columns = pairs["value"].copy(), pairs["index"].copy(), offsets
        return sparse.csr_array(columns, shape=(len(blobs), limits.SPARSE_WIDTH))
    return [blob.decode() for blob in blobs]


def read_blobs(tx: Transaction, rows: Sequence[int]) -> list[bytes]:
    sql = "SELECT content FROM json_each(?) CROSS JOIN contents ON row = value"
    return [blob for (blob,) in tx.run(sql, as_json(rows))]


def read(tx: Transaction, rows: Sequence[int]) -> Content:
    return decode(read_blobs(tx, rows), (tx.state.kind or "text", tx.state.dimensions))
