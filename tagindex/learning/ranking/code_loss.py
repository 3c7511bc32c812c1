"""The loss that H and the tag codes are trained under."""

import numpy as np

from tagindex.kernels import Floats, inner_kernel

ABSOLUTE = 0.5  # The logistic loss's share: it makes one radius fit all items.
# The share of the softmax that any one right tag satisfies, as it does P@1. The rest wants each.
FIRST_HIT = 0.6


@inner_kernel
def to_errors(chances: Floats, own_count: int, bar: Floats) -> None:
    """In place: a softmax over the tags and a logistic of each against the bar, less the truth.

    The item's own tags come first. The bar moves so that as many tags pass it as are right.
    """
    share = np.float32((1 - ABSOLUTE) * own_count / (chances.sum() + 1e-30))
    height, excess = np.exp(bar[0]), np.float32(-own_count)
    first_hit = np.float32((1 - ABSOLUTE) * FIRST_HIT)
    own_share = first_hit * own_count / (chances[:own_count].sum() + np.float32(1e-30))
    for at in range(len(chances)):
        truth = (1 - first_hit + chances[at] * own_share) * (at < own_count)
        alone = chances[at] / (chances[at] + height)
        excess += alone
        chances[at] = chances[at] * share + alone * np.float32(ABSOLUTE) - truth
    bar[0] += 0.01 * excess / (own_count + 1)
