from itertools import islice

import numpy as np

from tagindex.learning.papers.rotation import best_rotation, rotations


def quantization_error(rows):
    return np.square(np.where(rows > 0, 1, -1) - rows.astype(np.float64)).sum()


def test_the_quantization_error_never_rises():
    relaxed = np.random.default_rng(0).uniform(-1, 1, (500, 16)).astype(np.float32)
    errors = [quantization_error(relaxed)]
    errors += [quantization_error(relaxed @ q) for q, _ in islice(rotations(relaxed), 40)]
    assert np.all(np.diff(errors) <= 1e-6 * errors[0])
    assert errors[-1] < 0.99 * errors[0]


def test_turned_corners_are_turned_back():
    random = np.random.default_rng(0)
    turn = np.linalg.qr(np.eye(8) + random.normal(0, 0.2, (8, 8)))[0]
    relaxed = (random.choice([-1, 1], (20_000, 8)) @ turn).astype(np.float32)
    rotation = best_rotation(relaxed, random)
    assert np.allclose(rotation.T @ rotation, np.eye(8), atol=1e-5)
    assert quantization_error(relaxed @ rotation) < 1e-3 * quantization_error(relaxed)
