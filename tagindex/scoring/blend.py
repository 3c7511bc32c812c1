"""A small network that turns the evidence for a tag into its probability."""

from typing import NamedTuple

import numpy as np

from tagindex.kernels import Floats, inner_kernel

KINDS = 17  # Of evidence; `evidence` names them.
WIDTH = 16  # Candidates are scored this many at a time.


class Blend(NamedTuple):
    """With units = weights @ evidence, the logit is units[0] + outputs[1:] @ relu(units[1:])."""

    weights: Floats  # (units, kinds of evidence). The first kind is the constant 1.
    outputs: Floats


@inner_kernel
def apply_blend(blend: Blend, evidence: Floats, count: int, logits: Floats) -> None:
    """Adds to `logits` for the first `count` columns of `evidence`, then makes probabilities."""
    weights, outputs = blend
    size = np.uint64(-(-count // WIDTH) * WIDTH)
    for unit in range(len(weights)):
        output, floor = outputs[unit], np.float32(0 if unit else -1e9)
        for j in range(size):
            total = np.float32(0)
            for kind in range(KINDS):
                total += weights[unit, kind] * evidence[kind, j]
            logits[j] += output * max(total, floor)
    for j in range(size):
        logits[j] = np.float32(1) / (np.float32(1) + exp(-logits[j]))


@inner_kernel
def exp(x: np.float32) -> np.float32:
    """e ** x for x within 20 of zero, in a form that vectorises."""
    x = min(max(x, np.float32(-20)), np.float32(20)) * np.float32(1 / 64)
    power = np.float32(1) + x * (
        np.float32(1) + x * (np.float32(1 / 2) + x * (np.float32(1 / 6) + x * np.float32(1 / 24)))
    )
    for _ in range(6):
        power *= power
    return power
