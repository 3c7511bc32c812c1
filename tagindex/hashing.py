"""The hash function H. An item's code is the sign of `H(features)`."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tagindex.features import Features
from tagindex.features.dense import GRID, LONGEST
from tagindex.kernels import Floats, Ints, Offsets, Rows, kernel, quantize


@dataclass(frozen=True)
class HashFunction:
    """A linear map whose result does not depend on the batch, the BLAS or the machine.

    For sparse features the weights are bytes with a scale per row. For dense ones they are
    whole numbers in float32 with a scale per bit, small enough that no sum is ever rounded.
    """

    weights: NDArray  # (features, bits). Sparse columns past the last row are ignored.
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

    def __call__(self, features: Features) -> Floats:
        """The relaxed codes, at unit length."""
        if isinstance(features, Rows):
            return _project(*features, self.weights, self.scales, self.intercept)
        return _shift(features @ self.weights, self.scales, self.intercept)


@kernel
def _to_unit_length(vector: Floats, lanes: Floats) -> None:
    lanes[:] = 0  # Eight sums side by side: vector instructions, in a fixed order.
    for start in range(len(vector) // 8):
        for lane in range(8):
            lanes[lane] += vector[8 * start + lane] * vector[8 * start + lane]
    inverse = np.float32(1) / np.sqrt(lanes.sum() + np.float32(1e-30))
    for j in range(len(vector)):
        vector[j] *= inverse


@kernel
def _shift(products: Floats, scales: Floats, intercept: Floats) -> Floats:
    lanes = np.empty(8, np.float32)
    for row in range(len(products)):
        vector = products[row]
        for j in range(len(vector)):
            vector[j] = vector[j] * scales[j] + intercept[j]
        _to_unit_length(vector, lanes)
    return products


@kernel
def _project(
    offsets: Offsets,
    columns: Ints,
    values: Floats,
    weights: NDArray[np.int8],
    scales: Floats,
    intercept: Floats,
) -> Floats:
    relaxed = np.empty((len(offsets) - 1, len(intercept)), np.float32)
    lanes = np.empty(8, np.float32)
    for row in range(len(relaxed)):
        vector = relaxed[row]
        for j in range(len(vector)):
            vector[j] = intercept[j]
        for at in range(offsets[row], offsets[row + 1]):
            column = columns[at]
            if column < len(weights):
                value = values[at] * scales[column]
                for j in range(len(vector)):
                    vector[j] += value * np.float32(weights[column, j])
        _to_unit_length(vector, lanes)
    return relaxed
