"""Sparse times dense. Unlike SciPy's, these fetch the dense rows ahead of their use."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagindex.kernels import Floats, fast_kernel
from tagindex.prefetch import prefetch

Compressed = tuple[NDArray, NDArray, NDArray]  # indptr, indices, data

AHEAD = 16  # Stored entries.
LINE = 16  # Floats in a cache line.


def compressed(matrix: sparse.sparray) -> Compressed:
    return matrix.indptr, matrix.indices, matrix.data


@fast_kernel
def product(matrix: Compressed, dense: Floats) -> Floats:
    """X D, for X in CSR."""
    starts, columns, values = matrix
    width = dense.shape[1]
    result = np.zeros((len(starts) - 1, width), dense.dtype)
    for row in range(len(result)):
        for entry in range(starts[row], starts[row + 1]):
            coming = np.int64(columns[min(entry + AHEAD, len(columns) - 1)]) * width
            for place in range(0, width + 1, LINE):
                prefetch(dense, coming + place)
            column, value = np.uint32(columns[entry]), values[entry]
            for place in range(width):
                result[row, place] += value * dense[column, place]
    return result


@fast_kernel
def normal_product(matrix: Compressed, dense: Floats, shift: Floats) -> Floats:
    """X'(X D - shift), for X in CSR, in one pass."""
    starts, columns, values = matrix
    width = dense.shape[1]
    result = np.zeros_like(dense)
    fitted = np.empty(width, dense.dtype)
    for row in range(len(starts) - 1):
        for place in range(width):
            fitted[place] = -shift[place]
        for entry in range(starts[row], starts[row + 1]):
            coming = np.int64(columns[min(entry + AHEAD, len(columns) - 1)]) * width
            for place in range(0, width + 1, LINE):
                prefetch(dense, coming + place)
                prefetch(result, coming + place)
            column, value = np.uint32(columns[entry]), values[entry]
            for place in range(width):
                fitted[place] += value * dense[column, place]
        for entry in range(starts[row], starts[row + 1]):
            column, value = np.uint32(columns[entry]), values[entry]
            for place in range(width):
                result[column, place] += value * fitted[place]
    return result
