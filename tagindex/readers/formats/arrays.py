"""The rows of a .npy or .npz file, a block at a time. No size that a header claims is allocated."""

import io
import math
from collections.abc import Iterator
from tokenize import TokenError
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray
from scipy import sparse

from tagindex import limits
from tagindex.readers.rows import CHUNK_ROWS
from tagindex.readers.source import FileFault, Source

_HEADER_BYTES = 1 << 14
_BLOCK_NUMBERS = 1 << 20
_WHOLE_BYTES = 1 << 28  # Matrices that are not stored by row are read whole, up to this size.


class _Array:
    """A .npy stream of numbers, read from start to end."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream = stream
        head = io.BytesIO(stream.read(_HEADER_BYTES))
        first_version = npy.read_magic(head) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        self.shape, self.by_column, self.dtype = read_header(head)
        stream.seek(head.tell())
        if self.dtype.kind not in "biuf" or min(self.shape, default=0) < 0:
            raise ValueError(f"it must hold numbers, not {self.dtype.name}")

    def take(self, count: int) -> NDArray:
        data = self.stream.read(count * self.dtype.itemsize)
        if len(data) < count * self.dtype.itemsize:
            raise ValueError(f"it is shorter than the shape {self.shape} that its header claims")
        return np.frombuffer(data, self.dtype).astype(self.dtype.newbyteorder("="))


def matrix_blocks(source: Source, format: str) -> Iterator[Any]:
    try:
        with source.open(seekable=True) as stream:
            if format == "npy":
                yield from _dense_blocks(_Array(stream), can_seek=True)
            else:
                yield from _archive_blocks(stream)
    except FileFault:
        raise
    except (ValueError, TypeError, KeyError, BadZipFile, TokenError, RuntimeError) as error:
        raise source.fault(f"cannot be read as a .{format} matrix: {error}") from None


def _dense_blocks(array: _Array, can_seek: bool) -> Iterator[NDArray]:
    if len(array.shape) != 2 or not 1 <= array.shape[1] <= limits.DIMENSIONS:
        limit = f"1 to {limits.DIMENSIONS:,} columns"
        raise ValueError(f"its shape is {array.shape}, not a row for each item and {limit}")
    rows, width = array.shape
    step, start = min(_BLOCK_NUMBERS // width, CHUNK_ROWS), array.stream.tell()
    if array.by_column and not can_seek:
        _check_whole(rows * width * array.dtype.itemsize, "numpy.ascontiguousarray(matrix)")
        whole = array.take(rows * width).reshape(width, rows).T
    for first in range(0, rows, step):
        count = min(step, rows - first)
        if not array.by_column:
            yield array.take(count * width).reshape(count, width)
        elif not can_seek:
            yield whole[first : first + count]
        else:  # As pandas saves them.
            columns = []
            for column in range(width):
                array.stream.seek(start + (column * rows + first) * array.dtype.itemsize)
                columns.append(array.take(count))
            yield np.stack(columns, axis=1)


def _archive_blocks(stream: IO[bytes]) -> Iterator[Any]:
    archive = ZipFile(stream)
    names = archive.namelist()
    if len(names) == 1:
        yield from _dense_blocks(_Array(archive.open(names[0])), can_seek=False)
        return
    if "format.npy" not in names:
        shown = ", ".join(name.removesuffix(".npy") for name in names[:10])
        raise ValueError(f"it holds the arrays {shown}; save one, and pass tags as --tags-file")
    layout = archive.open("format.npy").read(1_000).rpartition(b"\n")[2].replace(b"\0", b"")
    rows, width = _Array(archive.open("shape.npy")).take(2).tolist()
    if width > limits.SPARSE_WIDTH:
        raise ValueError(f"it is wider than the limit of {limits.SPARSE_WIDTH:,} columns")
    if layout == b"csr":
        yield from _csr_blocks(archive, rows, width)
    elif layout in (b"csc", b"coo"):
        arrays = [_Array(archive.open(name)) for name in names if name != "format.npy"]
        size = sum(math.prod(array.shape) * array.dtype.itemsize for array in arrays)
        _check_whole(size + 8 * rows, "matrix.tocsr()")
        stream.seek(0)
        matrix = sparse.load_npz(stream)
        if layout == b"csc":
            matrix.check_format()
        matrix = sparse.csr_array(matrix)
        yield from (matrix[first : first + CHUNK_ROWS] for first in range(0, rows, CHUNK_ROWS))
    else:
        raise ValueError("its layout is not CSR, CSC or COO; save matrix.tocsr()")


def _csr_blocks(archive: ZipFile, rows: int, width: int) -> Iterator[sparse.csr_array]:
    offsets, indices, values = (
        _Array(archive.open(f"{name}.npy")) for name in ("indptr", "indices", "data")
    )
    if offsets.shape != (rows + 1,) or offsets.take(1)[0] != 0:
        raise ValueError(f"its offsets do not fit the {rows:,} rows that it claims")
    end = 0
    for first in range(0, rows, CHUNK_ROWS):
        bounds = np.append(end, offsets.take(min(CHUNK_ROWS, rows - first))).astype(np.int64)
        end, lengths = bounds[-1], np.diff(bounds)
        if lengths.min() < 0 or lengths.max() > limits.SPARSE_VALUES:
            row = first + 1 + ((lengths < 0) | (lengths > limits.SPARSE_VALUES)).argmax()
            raise ValueError(f"row {row} must have 0 to {limits.SPARSE_VALUES:,} values")
        while len(bounds) > 1:
            stop = max(bounds.searchsorted(bounds[0] + _BLOCK_NUMBERS, "right"), 2)
            own, bounds = bounds[:stop] - bounds[0], bounds[stop - 1 :]
            parts = values.take(own[-1]).astype(np.float64), indices.take(own[-1]), own
            block = sparse.csr_array(parts, shape=(len(own) - 1, width))
            block.check_format()
            yield block


def _check_whole(size: int, remedy: str) -> None:
    if size > _WHOLE_BYTES:
        limit = f"the limit of {_WHOLE_BYTES:,} bytes for one that is not stored by row"
        raise ValueError(f"it is past {limit}; save {remedy}")
