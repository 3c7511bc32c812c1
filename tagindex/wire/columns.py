"""Arrays in `bytes` fields, which cost no Python work per value."""

import numpy as np
from numpy.typing import NDArray

from tagindex.errors import InvalidInput

INT32, FLOAT32 = np.dtype("<i4"), np.dtype("<f4")


def to_column(values: NDArray | list[int], dtype: np.dtype) -> bytes:
    return np.asarray(values, dtype).tobytes()


def from_column(column: bytes, dtype: np.dtype, field: str, width: int = 1) -> NDArray:
    """The values, which must fill whole rows of `width`."""
    if width < 1 or len(column) % (dtype.itemsize * width):
        raise InvalidInput(f"{field} has {len(column)} bytes: not rows of {width} x {dtype.name}")
    # A read-only or unaligned array would make numba compile each kernel once more.
    return np.frombuffer(column, dtype).copy()


def offsets_of(counts: NDArray | list[int], total: int, field: str) -> NDArray[np.int64]:
    """Where each row starts, and the last one ends."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    if offsets[-1] != total or (len(counts) and np.min(counts) < 0):
        raise InvalidInput(f"{field} must be 0 or more each, and add up to {total}")
    return offsets
