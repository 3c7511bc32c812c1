"""The hash function H: ridge regression from features to relaxed codes (HashTCP eq. 12)."""

from typing import TypeAlias

import numpy as np
from scipy import linalg, sparse

from tagindex.kernels import Floats
from tagindex.progress import Progress
from tagindex.threads import blocks, parallel_map, thread_count

Features: TypeAlias = Floats | sparse.csr_array

MOST_DIRECT_FEATURES = 2_048
COLUMNS_AT_ONCE = 32
MOST_STEPS = 30
TOLERANCE = 1e-2  # Only the signs of the fit are kept.


def ridge(
    features: Features, targets: Floats, penalty: float, progress: Progress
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

        def solve(columns: slice) -> None:
            right = weights[:, columns].copy()
            weights[:, columns] = _conjugate_gradients(features, mean, penalty, right)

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


def _conjugate_gradients(
    features: Features, mean: np.ndarray, penalty: float, residual: Floats
) -> Floats:
    """Solves (X'X + penalty I) W = `residual` for the centred X, every column at once."""

    def dots(left: Floats, right: Floats) -> Floats:
        return np.einsum("ij,ij->j", left, right) + np.float32(1e-30)

    mean = mean.astype(np.float32)
    squares = np.asarray((features * features).sum(axis=0))
    inverse_diagonal = (1 / (squares + penalty))[:, None]
    solution = np.zeros_like(residual)
    direction = inverse_diagonal * residual
    size = dots(residual, direction)
    enough = TOLERANCE**2 * size.sum()
    for _ in range(MOST_STEPS):
        fitted = features @ direction
        fitted -= mean @ direction
        image = features.T @ fitted
        image += penalty * direction
        length = size / dots(direction, image)
        solution += length * direction
        residual -= length * image
        scaled = inverse_diagonal * residual
        before, size = size, dots(residual, scaled)
        if size.sum() <= enough:
            break
        direction *= size / before
        direction += scaled
    return solution
