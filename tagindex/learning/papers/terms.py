"""The terms of the papers' objectives. Each returns its value and its gradient in `rows`.

Codes have C bits and s(x, y) = 1/2 + x'y / 2C (eq. 1). A sum over all pairs is split into a
C x C Gram term and a sum over the stored entries of a sparse matrix, so no pair matrix is built.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagindex.kernels import Floats, fast_kernel
from tagindex.learning.papers.products import Compressed, compressed

Term = tuple[float, Floats]


@dataclass(frozen=True)
class Moments:
    """All that a sum over every row of a matrix needs to know of it."""

    count: int
    total: NDArray[np.float64]  # (C,)
    gram: NDArray[np.float64]  # (C, C)

    @classmethod
    def of(cls, rows: Floats) -> "Moments":
        total = np.ones(len(rows), rows.dtype) @ rows
        return cls(len(rows), total.astype(np.float64), (rows.T @ rows).astype(np.float64))

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.count + other.count, self.total + other.total, self.gram + other.gram)

    def __sub__(self, other: "Moments") -> "Moments":
        return Moments(self.count - other.count, self.total - other.total, self.gram - other.gram)


def inner(left: Floats, right: Floats) -> float:
    """The sum of the elementwise products, each row's added in double precision."""
    return float(np.vecdot(left, right).sum(dtype=np.float64))


def all_pairs(rows: Floats, others: Moments, weight: float) -> Term:
    """weight * sum_ij s(row_i, other_j)^2"""
    bits = rows.shape[1]
    linear = (others.total * (weight / (2 * bits))).astype(rows.dtype)
    gradient = rows @ (others.gram * (weight / (2 * bits**2))).astype(rows.dtype)
    value = weight * len(rows) * others.count / 4 + inner(gradient, rows) / 2
    gradient += linear
    return value + float((rows @ linear).sum(dtype=np.float64)), gradient


def weighted_pairs(
    rows: Floats, others: Floats, moments: Moments, targets: sparse.sparray, a: float, b: float
) -> Term:
    """sum_ij I_ij (target_ij - s(row_i, other_j))^2, I being `a` where stored and `b` elsewhere.

    `moments` says which of `others` the sum runs over. `targets` is CSR or CSC, and is read in its
    own order, so that the larger side streams through the cache.
    """
    value, gradient = all_pairs(rows, moments, b)
    stored, by_row = compressed(targets), targets.format == "csr"
    return value + _add_stored_pairs(rows, others, stored, by_row, a, b, gradient), gradient


@fast_kernel
def _add_stored_pairs(
    rows: Floats,
    others: Floats,
    stored: Compressed,
    by_row: bool,
    a: float,
    b: float,
    gradient: Floats,
) -> float:
    """The sum of a (target - s)^2 - b s^2 over the stored pairs. Adds to `gradient`."""
    starts, minors, targets = stored
    bits = rows.shape[1]
    real = rows.dtype.type
    value = 0.0
    for major in range(len(starts) - 1):
        for entry in range(starts[major], starts[major + 1]):
            pair = np.uint32(major), np.uint32(minors[entry])
            i, j = pair if by_row else pair[::-1]
            dot = real(0)
            for bit in range(bits):
                dot += rows[i, bit] * others[j, bit]
            s = 0.5 + dot / (2 * bits)
            error = s - targets[entry]
            value += a * error * error - b * s * s
            slope = real((a * error - b * s) / bits)
            for bit in range(bits):
                gradient[i, bit] += slope * others[j, bit]
    return value


def neighbour_distance(rows: Floats, inside: sparse.csr_array, pull: Floats, mass: float) -> Term:
    """sum_ij S_ij (1 - s(y_i, y_j)) over the pairs that touch `rows` (HashTCP eq. 4, over C).

    `inside` is the symmetric S among `rows`, `pull` is sum_j S_ij y_j over the other items, and
    `mass` is the sum of S over those pairs.
    """
    bits = rows.shape[1]
    gradient = inside @ rows
    gradient += pull
    value = mass / 2 - (inner(gradient, rows) + inner(pull, rows)) / (2 * bits)
    gradient *= -1 / bits
    return value, gradient


def tag_cosines(rows: Floats, unit: sparse.csr_array, squares: float, weight: float) -> Term:
    """weight * sum_jk (s(z_j, z_k) - cos_jk)^2 (BCE-FIT eq. 8).

    `unit` is T with unit columns, so that cos = unit'unit, and `squares` is sum_jk cos_jk^2.
    """
    bits = rows.shape[1]
    value, gradient = all_pairs(rows, Moments.of(rows), weight)
    near = unit.T @ (unit @ rows)
    mass = float(np.square(unit.sum(axis=1), dtype=np.float64).sum())
    value += weight * (squares - mass - inner(near, rows) / bits)
    return value, 2 * gradient - (2 * weight / bits) * near


def imbalance(rows: Floats, rest: Moments | None, weight: float) -> Term:
    """weight * |mean of `rows` and the `rest`|^2 / C. The gradient is one row, the same for all."""
    bits = rows.shape[1]
    count = len(rows) + (rest.count if rest else 0)
    mean = (np.ones(len(rows), rows.dtype) @ rows + (rest.total if rest else 0)) / count
    slope = (2 * weight / (bits * count)) * mean
    return weight * float(mean @ mean) / bits, slope.astype(rows.dtype)
