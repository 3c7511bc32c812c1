"""Exact linear maps, and the hash function H. An item's code is the sign of `H(features)`."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tagindex.codes import Codes
from tagindex.features import Features
from tagindex.features.dense import GRID, LONGEST
from tagindex.kernels import Floats, Ints, Offsets, Rows, kernel, quantize
from tagindex.prefetch import prefetch


class Encoding(NamedTuple):
    relaxed: Floats  # H(features) at unit length.
    codes: Codes
    signal: NDArray[np.bool_]  # Where it is False, the two above are zero.


@dataclass(frozen=True)
class LinearMap:
    """A linear map whose result does not depend on the batch, the BLAS or the machine.

    For sparse features the weights are bytes with a scale per row. For dense ones they are
    whole numbers in float32 with a scale per output, small enough that no sum is ever rounded.
    """

    weights: NDArray  # (features, outputs). Sparse columns past the last row are ignored.
    scales: Floats
    intercept: Floats

    @classmethod
    def of(cls, weights: Floats, intercept: Floats, *, dense: bool) -> Self:
        intercept = intercept.astype(np.float32)
        weights = np.ascontiguousarray(weights, np.float32)
        if not dense:
            return cls(*quantize(weights), intercept)
        exact_length = 0.9 * 2**24 / (GRID * LONGEST)  # By Cauchy-Schwarz.
        scales = np.maximum(np.linalg.norm(weights, axis=0) / np.float32(exact_length), 1e-30)
        return cls(np.rint(weights / scales), scales, intercept)

    def apply(self, features: Features) -> tuple[Floats, NDArray[np.bool_]]:
        """The mapped rows, and which of them had any signal."""
        if isinstance(features, Rows):
            return _map_sparse(*features, self.weights, self.scales, self.intercept)
        return _map_dense(features, features @ self.weights, self.scales, self.intercept)


class HashFunction(LinearMap):
    def __call__(self, features: Features) -> Encoding:
        return Encoding(*_encode(*self.apply(features)))


@kernel
def _map_dense(features: Floats, products: Floats, scales: Floats, intercept: Floats) -> tuple:
    signal = np.empty(len(products), np.bool_)
    for row in range(len(products)):
        for j in range(len(scales)):
            products[row, j] = products[row, j] * scales[j] + intercept[j]
        signal[row] = False
        for j in range(features.shape[1]):
            if features[row, j]:
                signal[row] = True
                break
    return products, signal


@kernel
def _map_sparse(
    offsets: Offsets,
    columns: Ints,
    values: Floats,
    weights: NDArray[np.int8],
    scales: Floats,
    intercept: Floats,
) -> tuple:
    count, width = len(offsets) - 1, len(intercept)
    products = np.empty((count, width), np.float32)
    room = np.diff(offsets).max() + 4 if count else 0
    rows, factors = np.empty(room, np.uint32), np.empty(room, np.float32)
    for item in range(count):
        size = 0
        for at in range(offsets[item], offsets[item + 1]):
            row = rows[size] = min(columns[at], len(weights) - 1)
            factors[size] = values[at] * scales[row]
            size += row == columns[at]
        for at in range(size if weights.size > 1 << 19 else 0):
            for j in range(0, width, 64):
                prefetch(weights, rows[at] * width + j)
        rows[size : size + 4], factors[size : size + 4] = 0, 0
        for j in range(width):
            products[item, j] = intercept[j]
        for at in range(0, size, 4):  # Four rows at once, to load and store the sum less often.
            a, b, c, d = rows[at], rows[at + 1], rows[at + 2], rows[at + 3]
            p, q, r, s = factors[at], factors[at + 1], factors[at + 2], factors[at + 3]
            for j in range(width):
                first = p * np.float32(weights[a, j]) + q * np.float32(weights[b, j])
                second = r * np.float32(weights[c, j]) + s * np.float32(weights[d, j])
                products[item, j] += first + second
    return products, offsets[1:] > offsets[:-1]


@kernel
def _encode(relaxed: Floats, signal: NDArray[np.bool_]) -> tuple:
    """Scales the rows to unit length in place, and packs their signs."""
    count, bits = relaxed.shape
    codes = np.empty((count, bits // 8), np.uint8)
    squares, flags = np.empty(bits, np.float32), np.empty(bits, np.uint8)
    eights, eighth = flags.view(np.uint64), np.uint64(bits // 8)
    for row in range(count):
        for j in range(eighth):  # Partial sums side by side: vector instructions, in a fixed order.
            square = np.float32(0)
            for part in range(8):
                value = relaxed[row, np.uint64(part) * eighth + j]
                square += value * value
            squares[j] = square
        total = np.float32(1e-30)
        for j in range(eighth):
            total += squares[j]
        inverse = np.float32(signal[row]) / np.sqrt(total)
        for j in range(bits):
            relaxed[row, j] *= inverse
            flags[j] = relaxed[row, j] > 0
        for j in range(eighth):  # The product gathers eight flags in its top byte.
            codes[row, j] = eights[j] * np.uint64(0x8040201008040201) >> np.uint64(56)
    return relaxed, codes, signal
