"""L-BFGS within [-1, 1], in single precision with a short history.

SciPy's L-BFGS-B holds some 25 doubles for each unknown, and its own bookkeeping takes far longer
than these objectives do. This one projects: coordinates that press on a bound are held there, and
the quasi-Newton step moves the others.
"""

from collections import deque
from collections.abc import Callable

import numpy as np
from scipy.linalg.blas import saxpy

from tagindex.kernels import Floats, kernel
from tagindex.learning.papers.terms import Term

HISTORY = 3
BACKTRACKS = 12
SUFFICIENT_DECREASE = 1e-4

Pair = tuple[Floats, Floats, float]  # A step, the gradient's change over it, and their product.


def minimize(loss: Callable[[Floats], Term], point: Floats, sizes: Floats, steps: int) -> float:
    """Moves `point` downhill, in place, by at most `steps` steps. Returns what `loss` fell by.

    `sizes` (rows, 1) is the first guess at the inverse curvature.
    """
    value, gradient = loss(point)
    first_value = value
    history: deque[Pair] = deque(maxlen=HISTORY)
    for _ in range(steps):
        downhill = _free(-gradient, point, gradient)
        if not downhill.any():
            break
        direction = _free(_quasi_newton(downhill, history, sizes), point, gradient)
        for halvings in range(BACKTRACKS):
            trial, step = _projected(point, direction, np.float32(0.5**halvings))
            trial_value, trial_gradient = loss(trial)
            if trial_value < value + SUFFICIENT_DECREASE * min(float(np.vdot(gradient, step)), 0):
                break
        else:
            break
        change = _free(trial_gradient - gradient, point, gradient)
        if (product := float(np.vdot(step, change))) > 0:
            history.append((step, change, product))
        point[:], value, gradient = trial, trial_value, trial_gradient
    return first_value - value


def _quasi_newton(vector: Floats, history: deque[Pair], sizes: Floats) -> Floats:
    """The two-loop recursion: multiplies `vector`, in place, by the estimated inverse Hessian."""
    if not history:
        return vector * sizes
    shares = []
    for step, change, product in reversed(history):
        shares.append(np.vdot(step, vector) / product)
        saxpy(change.ravel(), vector.ravel(), a=-shares[-1])
    _, change, product = history[-1]
    vector *= sizes * (product / (np.vecdot(change, change) @ sizes))
    for (step, change, product), share in zip(history, reversed(shares), strict=True):
        saxpy(step.ravel(), vector.ravel(), a=share - np.vdot(change, vector) / product)
    return vector


@kernel
def _free(vector: Floats, point: Floats, gradient: Floats) -> Floats:
    """Zeroes `vector` where `point` is on a bound and the loss falls beyond it."""
    values, places, slopes = vector.reshape(-1), point.ravel(), gradient.ravel()
    for i in range(len(values)):
        held = (abs(places[i]) >= 1) & (places[i] * slopes[i] < 0)
        values[i] = np.float32(0) if held else values[i]
    return vector


@kernel
def _projected(point: Floats, direction: Floats, length: np.float32) -> tuple[Floats, Floats]:
    """point + length * direction, clipped to the box, and the step that this makes."""
    trial = np.minimum(np.maximum(point + length * direction, np.float32(-1)), np.float32(1))
    return trial, trial - point
