"""The decorators for compiled loops, and the sparse rows that those loops read.

Kernels release the GIL and are cached on disk: beside the source or, where that is read-only,
in the user's cache folder, or else in the temporary folder.
"""

import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray
from scipy import sparse

Function = TypeVar("Function", bound=Callable[..., Any])

Floats = NDArray[np.float32]
Ints = NDArray[np.int32]
Offsets = NDArray[np.int64]


def _compile(function: Any, **options: Any) -> Any:
    jit: Any = partial(numba.njit, function, nogil=True, error_model="numpy", **options)
    try:
        return jit(cache=True)
    except RuntimeError:  # Neither the source's folder nor the user's can be written.
        return jit(cache=_cache_in_temporary_folder())


def _cache_in_temporary_folder() -> bool:
    """Cached kernels are code, so only a folder that no one else can write will do."""
    with suppress(OSError):
        folder = Path(tempfile.gettempdir(), f"tagindex-kernels-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
        if (found.st_uid, found.st_mode & ~stat.S_ISGID) == (os.getuid(), stat.S_IFDIR | 0o700):
            vars(numba.config)["CACHE_DIR"] = str(folder)
            return True
    return False


def kernel(function: Function) -> Function:
    """Compiles with strict arithmetic, which gives the same bits on every machine."""
    return _compile(function)


def fast_kernel(function: Function) -> Function:
    """Compiles with leave to reorder sums, so that they use vector instructions."""
    return _compile(function, fastmath=True)


def inner_kernel(function: Function) -> Function:
    """A fast kernel that allocates nothing, and so need not count references to its arrays."""
    return _compile(function, fastmath=True, _nrt=False)


def _popcount(context: Any, word: Any) -> Any:
    """In a kernel: the number of set bits of an integer."""
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


popcount: Any = intrinsic(_popcount)


_NO_COLUMNS, _NO_VALUES = np.empty(0, np.int32), np.empty(0, np.float32)


class Rows(NamedTuple):
    """CSR rows without SciPy's cost per call. Row i is at `offsets[i]:offsets[i + 1]`."""

    offsets: Offsets
    columns: Ints
    values: Floats

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Self:
        return cls(
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.int32, copy=False),
            matrix.data.astype(np.float32, copy=False),
        )

    @classmethod
    def empty(cls, count: int) -> Self:
        return cls(np.zeros(count + 1, np.int64), _NO_COLUMNS, _NO_VALUES)

    def at_unit_length(self) -> "Rows":
        """For rows of ones."""
        sizes = self.offsets[1:] - self.offsets[:-1]
        return Rows(self.offsets, self.columns, sizes.repeat(sizes).astype(np.float32) ** -0.5)

    def part(self, rows: slice) -> "Rows":
        offsets = self.offsets[rows.start : rows.stop + 1]
        within = slice(offsets[0], offsets[-1])
        return Rows(offsets - offsets[0], self.columns[within], self.values[within])

    def beside(self, other: "Rows") -> "Rows":
        """Each row followed by the same row of `other`."""
        if not len(other.columns):
            return self
        at = np.repeat(self.offsets[1:], np.diff(other.offsets))
        columns = np.insert(self.columns, at, other.columns)
        return Rows(self.offsets + other.offsets, columns, np.insert(self.values, at, other.values))

    def matrix(self, width: int) -> sparse.csr_array:
        offsets = self.offsets.astype(np.int32) if len(self.values) < 2**31 else self.offsets
        return sparse.csr_array((self.values, self.columns, offsets), (len(offsets) - 1, width))


@inner_kernel
def dot(left: Floats, right: Floats) -> np.float32:
    total = np.float32(0)
    for j in range(len(left)):
        total += left[j] * right[j]
    return total


@fast_kernel
def quantize(rows: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Rows as bytes, and the scale of each."""
    whole = np.empty(rows.shape, np.int8)
    scales = np.empty(len(rows), np.float32)
    magnitudes = rows.view(np.int32)  # Ordered as the floats are, and a maximum of ints vectorises.
    for row in range(len(rows)):
        largest = np.int32(0)
        for j in range(rows.shape[1]):
            largest = max(largest, np.int32(magnitudes[row, j] & 0x7FFFFFFF))
        scales[row] = np.int32(largest).view(np.float32) / np.float32(127) + np.float32(1e-30)
        inverse = np.float32(1) / scales[row]
        for j in range(rows.shape[1]):
            whole[row, j] = np.int32(np.rint(rows[row, j] * inverse))
    return whole, scales
