"""The hash function H: ridge regression from features to relaxed codes (HashTCP eq. 12)."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy import linalg, sparse
from scipy.linalg.blas import saxpy

from tagindex.kernels import Floats, fast_kernel
from tagindex.learning.papers.products import compressed, normal_product
from tagindex.progress import Progress
from tagindex.threads import blocks, parallel_map, thread_count

Features: TypeAlias = Floats | sparse.csr_array

MOST_DIRECT_FEATURES = 2_048
COLUMNS_AT_ONCE = 32
MOST_STEPS = 30
TOLERANCE = 1e-2  # Only the signs of the fit are kept.


def ridge(
    features: Features,
    targets: Floats,
    penalty: float,
    progress: Progress,
    guess: Floats | None = None,
) -> tuple[Floats, Floats]:
    """The W (d, C) and c (C,) that minimise |targets - features W - c|^2 + penalty |W|^2."""
    count, width = features.shape
    mean = np.asarray(features.sum(axis=0, dtype=np.float64)) / count
    centre = targets.mean(axis=0, dtype=np.float64).astype(np.float32)
    weights = features.T @ (targets - centre)  # The right-hand side, solved in place.
    if width <= MOST_DIRECT_FEATURES:
        gram = _gram(features) - count * np.outer(mean, mean) + penalty * np.eye(width)
        weights[:] = linalg.lu_solve(linalg.lu_factor(gram), weights)
    else:
        diagonal = ((features * features).sum(axis=0) + penalty).astype(np.float32)[:, None]
        times = partial(_normal_times, features, mean.astype(np.float32), penalty)

        def solve(columns: slice) -> None:
            right = weights[:, columns].copy()
            start = np.zeros_like(right) if guess is None else guess[:, columns].copy()
            weights[:, columns] = _conjugate_gradients(times, diagonal, right, start)

        parts = blocks(targets.shape[1], COLUMNS_AT_ONCE)
        for group in blocks(len(parts), thread_count()):
            progress("fitting the hash function", group.start, len(parts))
            parallel_map(solve, parts[group])
    return weights, centre - mean.astype(np.float32) @ weights


def _gram(features: Features) -> np.ndarray:
    gram = np.zeros((features.shape[1],) * 2)
    for block in blocks(features.shape[0], 16_384):
        gram += features[block].T @ features[block]
    return gram


def _normal_times(features: Features, mean: Floats, penalty: float, weights: Floats) -> Floats:
    """(X'X + penalty I) W for the centred X, which is never formed."""
    if isinstance(features, np.ndarray):
        image = features.T @ (features @ weights - mean @ weights)
    else:
        image = normal_product(compressed(features), weights, mean @ weights)
    saxpy(weights.ravel(), image.ravel(), a=penalty)
    return image


def _conjugate_gradients(
    times: Callable[[Floats], Floats], diagonal: Floats, right: Floats, solution: Floats
) -> Floats:
    """Improves `solution` until `times(solution)` is near `right`, in every column at once."""

    def dots(left: Floats, right: Floats) -> Floats:
        return np.einsum("ij,ij->j", left, right) + np.float32(1e-30)

    enough = TOLERANCE**2 * dots(right, right / diagonal).sum()
    residual = right - times(solution) if solution.any() else right
    direction = residual / diagonal
    size = dots(residual, direction)
    for _ in range(MOST_STEPS):
        if size.sum() <= enough:
            break
        image = times(direction)
        size = _step(
            size, size / dots(direction, image), image, diagonal, direction, residual, solution
        )
    return solution


@fast_kernel
def _step(
    size: Floats,
    length: Floats,
    image: Floats,
    diagonal: Floats,
    direction: Floats,
    residual: Floats,
    solution: Floats,
) -> Floats:
    """Moves `length` along `direction`, whose product is `image`. Returns the residual's size."""
    new_size = np.full(len(size), 1e-30)
    for i in range(len(solution)):
        inverse = np.float32(1) / diagonal[i, 0]
        for j in range(len(size)):
            solution[i, j] += length[j] * direction[i, j]
            residual[i, j] -= length[j] * image[i, j]
            new_size[j] += residual[i, j] * residual[i, j] * inverse
    kept = (new_size / size).astype(np.float32)
    for i in range(len(solution)):
        inverse = np.float32(1) / diagonal[i, 0]
        for j in range(len(size)):
            direction[i, j] = kept[j] * direction[i, j] + residual[i, j] * inverse
    return new_size.astype(np.float32)
