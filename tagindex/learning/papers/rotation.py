"""The rotation that brings relaxed codes nearest to their signs (HashTCP eq. 8 to 10)."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from tagindex.kernels import Floats

SAMPLE_ROWS = 8_192
MOST_STEPS = 30
TOLERANCE = 1e-3


def best_rotation(relaxed: Floats, random: np.random.Generator) -> Floats:
    """An orthogonal Q (C, C) for which `relaxed @ Q` loses little to `sgn`, found on a sample."""
    if len(relaxed) > SAMPLE_ROWS:
        relaxed = relaxed[random.choice(len(relaxed), SAMPLE_ROWS, replace=False)]
    before = 0.0
    for rotation, agreement in islice(rotations(relaxed), MOST_STEPS):  # noqa: B007
        if agreement - before <= TOLERANCE * agreement:
            break
        before = agreement
    return rotation


def rotations(relaxed: Floats) -> Iterator[tuple[Floats, float]]:
    """From Q = I, alternates B = sgn(RQ) with the Procrustes solution for Q.

    Yields each Q with trace(B'RQ), which rises as the error |B - RQ|^2 falls.
    """
    rotated = relaxed
    while True:
        signs = np.where(rotated > 0, np.float32(1), np.float32(-1))
        left, singular, right = np.linalg.svd(relaxed.T @ signs)
        rotation = left @ right
        yield rotation, float(singular.sum())
        rotated = relaxed @ rotation
