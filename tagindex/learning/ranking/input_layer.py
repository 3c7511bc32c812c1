"""H or the hidden layer during training: a linear map under input dropout and row-wise Adagrad."""

import numpy as np
from numpy.typing import NDArray

from tagindex.features import Features
from tagindex.kernels import Floats, Ints, Offsets, Rows, dot, fast_kernel, inner_kernel
from tagindex.learning.ranking.steps import aligned_zeros

_CONSTANT = 0.3  # The value of the feature that carries the intercept, in the last row.
_WINDOWS = 2**16


class InputLayer:
    def __init__(
        self,
        width: int,
        units: int,
        rate: float,
        random: np.random.Generator,
        *,
        spread: float,
        dropout: float,
    ) -> None:
        """`spread` is that of the first weights. Sparse columns from `width` on are ignored."""
        self._rate, self._random = rate, random
        self._weights = aligned_zeros((width + 1, units), np.float32)
        random.random(out=self._weights, dtype=np.float32)
        self._weights -= 0.5
        self._weights *= spread * 12**0.5
        self._weights[-1] = 0
        # A head start on the sums keeps rare terms from leaping to fit their first items.
        self._squares = np.full(width + 1, 15 * (32 / units) ** 1.5, np.float32)
        kept = random.random(2 * _WINDOWS) > dropout
        self._dropout = (kept / (1 - dropout)).astype(np.float32)

    def forward(self, features: Features, items: NDArray[np.intp]) -> tuple[Features, Floats]:
        """The items' rows after dropout, and the map of them."""
        shifts = self._random.integers(_WINDOWS, size=len(items))
        if isinstance(features, Rows):
            width = len(self._weights) - 1
            rows = Rows(*_thin_sparse(*features, items, width, self._dropout, shifts))
            return rows, _multiply(*rows, self._weights)
        vectors = _thin_dense(features, items, self._dropout, shifts)
        return vectors, vectors @ self._weights

    def backward(self, batch: Features, gradients: Floats, pace: float) -> None:
        if isinstance(batch, Rows):
            _step_sparse(*batch, gradients, self._weights, self._squares, self._rate * pace)
        else:
            _step_dense(batch.T @ gradients, self._weights, self._squares, self._rate * pace)

    def weights_and_intercept(self) -> tuple[Floats, Floats]:
        return self._weights[:-1], self._weights[-1] * _CONSTANT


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
    products = aligned_zeros((len(offsets) - 1, weights.shape[1]), np.float32)
    for row in range(len(products)):
        for at in range(offsets[row], offsets[row + 1]):
            column, value = columns[at], values[at]
            for j in range(weights.shape[1]):
                products[row, j] += value * weights[column, j]
    return products


@inner_kernel
def _mean_square(rows: Floats, row: int) -> np.float32:
    return dot(rows[row], rows[row]) / np.float32(rows.shape[1])


@inner_kernel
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


@inner_kernel
def _step_dense(gradients: Floats, weights: Floats, squares: Floats, rate: float) -> None:
    for row in range(len(weights)):
        squares[row] += _mean_square(gradients, row)
        move = np.float32(rate) / np.sqrt(squares[row])
        for j in range(weights.shape[1]):
            weights[row, j] -= move * gradients[row, j]
