"""Dense vectors, standardised by column and rounded to a grid."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tagindex.items import Content
from tagindex.kernels import Floats, kernel

GRID = 2048  # Features are multiples of 1 / GRID, which lets H multiply them without rounding.
LONGEST = 1.5  # No row is longer.


@dataclass(frozen=True)
class DenseFeaturizer:
    means: Floats
    scales: Floats  # Zero for a column that never varied.

    @classmethod
    def fit(cls, vectors: Floats) -> Self:
        means = vectors.mean(axis=0, dtype=np.float64)
        squares = np.einsum("ij,ij->j", vectors, vectors, dtype=np.float64) / len(vectors)
        extent = vectors.max(axis=0).astype(np.float64) - vectors.min(axis=0)
        # The floor keeps a column that is nearly always the same from drowning the others.
        spread = np.maximum(np.sqrt(np.maximum(squares - means**2, 0)), extent / 10)
        varies = spread > 1e-30
        scales = varies / np.where(varies, spread, 1) / np.sqrt(max(varies.sum(), 1))
        return cls(means.astype(np.float32), scales.astype(np.float32))

    @property
    def width(self) -> int:
        return len(self.means)

    def __call__(self, content: Content) -> Floats:
        assert not isinstance(content, list)
        if not isinstance(content, np.ndarray):
            content = _scatter(content.indptr, content.indices, content.data, self.scales)
        return _standardise(content, self.means, self.scales)


@kernel
def _scatter(offsets: np.ndarray, indices: np.ndarray, values: Floats, scales: Floats) -> Floats:
    vectors = np.zeros((len(offsets) - 1, len(scales)), np.float32)
    for row, vector in enumerate(vectors):
        for at in range(offsets[row], offsets[row + 1]):
            column = np.uint64(indices[at])
            if column < len(scales) and scales[column]:
                vector[column] = values[at]
    return vectors


@kernel
def _standardise(vectors: Floats, means: Floats, scales: Floats) -> Floats:
    """x = (v - mean) * scale, then x * sqrt(2 / (1 + |x|^2)). A zero vector stays zero.

    Unlike scaling to unit length this keeps magnitudes apart, which few dimensions need.
    """
    features = np.empty(vectors.shape, np.float32)
    reach = np.float32(2**20)
    for row in range(len(vectors)):
        vector, feature = vectors[row], features[row]
        square = nonzero = np.int64(0)  # Whole numbers add up the same in any order.
        for j in range(len(means)):
            value = np.float32(vector[j] - means[j]) * scales[j] * np.float32(GRID)
            value = min(max(value, -reach), reach) if value == value else np.float32(0)
            whole = np.int64(np.int32(value))
            square += whole * whole
            nonzero += vector[j] != 0
            feature[j] = value
        shrink = np.float32(np.sqrt(2 / (1 + square / GRID**2)) if nonzero else 0)
        for j in range(len(means)):
            feature[j] = np.rint(feature[j] * shrink) * np.float32(1 / GRID)
        if nonzero and not square:  # The mean itself is content too.
            feature[0] = 1 / GRID
    return features
