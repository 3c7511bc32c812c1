"""H during training: a linear map under input dropout, moved by Adagrad with one sum a row."""

import numpy as np
from numpy.typing import NDArray

from tagindex.features import Features
from tagindex.hashing import HashFunction
from tagindex.kernels import Floats, Ints, Offsets, Rows, fast_kernel

MOST_ROWS = 2**15  # Rarer terms than these are left to the associations.
DROPOUT = 0.1
START = 0.05
A0=1e-4
B0=1e-4
_WINDOWS = 2**16


class InputLayer:
    def __init__(self, width: int, bits: int, dense: bool, random: np.random.Generator) -> None:
        self._dense = dense
        self._random = random
        # The last row is the intercept.
        self._weights = random.random((min(width, MOST_ROWS) + 1, bits), np.float32)
        self._weights -= 0.5
        self._weights *= START * 12**0.5
        self._weights[-1] = 0
        self._squares = np.full(len(self._weights), A0*(32/bits)**1.5, np.float32)
        self._squares[-1] = B0
        self._dropout = (random.random(2 * _WINDOWS) > DROPOUT) / np.float32(1 - DROPOUT)
        self._batch: Features

    def forward(self, features: Features, items: NDArray[np.intp]) -> Floats:
        shifts = self._random.integers(_WINDOWS, size=len(items))
        if isinstance(features, Rows):
            width = len(self._weights) - 1
            self._batch = Rows(*_thin_sparse(*features, items, width, self._dropout, shifts))
            return _multiply(*self._batch, self._weights)
        self._batch = _thin_dense(features, items, self._dropout, shifts)
        return self._batch @ self._weights

    def backward(self, gradients: Floats, rate: float) -> None:
        """Applies the gradient with respect to what `forward` last returned."""
        if isinstance(self._batch, Rows):
            _step_sparse(*self._batch, gradients, self._weights, self._squares, rate)
        else:
            _step_dense(self._batch.T @ gradients, self._weights, self._squares, rate)

    def hash_function(self) -> HashFunction:
        intercept = self._weights[-1] * _CONSTANT
        return HashFunction.of(self._weights[:-1], intercept, dense=self._dense)


_CONSTANT = 0.3  # The value of the feature that carries the intercept.


@fast_kernel
def _thin_dense(features: Floats, items: NDArray, dropout: Floats, shifts: NDArray) -> Floats:
    batch = np.full((len(items), features.shape[1] + 1), _CONSTANT, np.float32)
    for row, item in enumerate(items):
        mask = dropout[shifts[row] :]
        for j in range(features.shape[1]):
            batch[row, j] = features[item, j] * mask[j]
    return batch


@fast_kernel
def _thin_sparse(
    offsets: Offsets,
    columns: Ints,
    values: Floats,
    items: NDArray,
    width: int,
    dropout: Floats,
    shifts: NDArray,
) -> tuple[Offsets, Ints, Floats]:
    size = (offsets[items + 1] - offsets[items]).sum() + len(items)
    ends = np.zeros(len(items) + 1, np.int64)
    kept_columns, kept_values = np.empty(size, np.int32), np.empty(size, np.float32)
    end = 0
    for row, item in enumerate(items):
        for at in range(offsets[item], offsets[item + 1]):
            scale = dropout[(shifts[row] + at) & (_WINDOWS - 1)]
            kept_columns[end], kept_values[end] = columns[at], values[at] * scale
            end += (scale > 0) & (columns[at] < width)
        kept_columns[end], kept_values[end] = width, _CONSTANT
        end = ends[row + 1] = end + 1
    return ends, kept_columns[:end], kept_values[:end]


@fast_kernel
def _multiply(offsets: Offsets, columns: Ints, values: Floats, weights: Floats) -> Floats:
    products = np.zeros((len(offsets) - 1, weights.shape[1]), np.float32)
    for row in range(len(products)):
        for at in range(offsets[row], offsets[row + 1]):
            column, value = columns[at], values[at]
            for j in range(weights.shape[1]):
                products[row, j] += value * weights[column, j]
    return products


@fast_kernel
def _mean_square(rows: Floats, row: int) -> np.float32:
    total = np.float32(0)
    for j in range(rows.shape[1]):
        total += rows[row, j] * rows[row, j]
    return total / np.float32(rows.shape[1])


@fast_kernel
def _step_sparse(
    offsets: Offsets,
    columns: Ints,
    values: Floats,
    gradients: Floats,
    weights: Floats,
    squares: Floats,
    rate: float,
) -> None:
    for row in range(len(gradients)):
        square = _mean_square(gradients, row)
        for at in range(offsets[row], offsets[row + 1] if square else 0):
            column, value = columns[at], values[at]
            squares[column] += value * value * square
            move = np.float32(rate) * value / np.sqrt(squares[column])
            for j in range(weights.shape[1]):
                weights[column, j] -= move * gradients[row, j]


@fast_kernel
def _step_dense(gradients: Floats, weights: Floats, squares: Floats, rate: float) -> None:
    for row in range(len(weights)):
        squares[row] += _mean_square(gradients, row)
        move = np.float32(rate) / np.sqrt(squares[row])
        for j in range(weights.shape[1]):
            weights[row, j] -= move * gradients[row, j]
