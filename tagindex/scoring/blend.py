"""A small network that turns the evidence for a tag into its probability."""

from typing import NamedTuple

import numpy as np

from tagindex.kernels import Floats, fast_kernel

WIDTH = 16  # Candidates are scored this many at a time.


class Blend(NamedTuple):
    """logit = unit 0 + sum over the other units of output * relu(unit), unit = weights @ evidence."""

    weights: Floats  # (units, kinds of evidence). The first kind is the constant 1.
    outputs: Floats


@fast_kernel
def apply_blend(blend: Blend, evidence: Floats, count: int, unit: Floats, scores: Floats) -> None:
    """Scores the first `count` columns of `evidence`. `unit` is scratch."""
    weights, outputs = blend
    size = np.uint64(-(-count // WIDTH) * WIDTH)
    for j in range(size):
        scores[j] = 0
    for u in range(len(weights)):
        output, floor = outputs[u], np.float32(0 if u else -1e9)
        for kind in range(0, weights.shape[1], 4):
            a, b = weights[u, kind], weights[u, kind + 1]
            c, d = weights[u, kind + 2], weights[u, kind + 3]
            for j in range(size):
                part = a * evidence[kind, j] + b * evidence[kind + 1, j]
                part += c * evidence[kind + 2, j] + d * evidence[kind + 3, j]
                unit[j] = part + unit[j] if kind else part
        for j in range(size):
            scores[j] += output * max(unit[j], floor)
    for j in range(size):
        scores[j] = np.float32(1) / (np.float32(1) + exp(-scores[j]))


@fast_kernel
def exp(x: np.float32) -> np.float32:
    """e ** x for x within 20 of zero, in a form that vectorises."""
    x = min(max(x, np.float32(-20)), np.float32(20)) * np.float32(1 / 64)
    power = np.float32(1) + x * (
        np.float32(1) + x * (np.float32(1 / 2) + x * (np.float32(1 / 6) + x * np.float32(1 / 24)))
    )
    for _ in range(6):
        power *= power
    return power
