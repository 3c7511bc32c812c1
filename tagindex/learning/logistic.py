"""Logistic regression on one input."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit


def fit_line(
    values: NDArray, seen: NDArray, right: NDArray, prior: tuple[float, float], penalty: float
) -> NDArray[np.float64]:
    """The slope and intercept of the logit, given how many of those `seen` at each value are right.

    Newton's method, under a Gaussian prior of precision `penalty`.
    """
    inputs = np.stack([values, np.ones(len(values))], axis=1)
    line = np.array([0.0, prior[1]])
    for _ in range(30):
        chances = expit(inputs @ line)
        gradient = (seen * chances - right) @ inputs + penalty * (line - prior)
        hessian = (inputs.T * seen * chances * (1 - chances)) @ inputs + penalty * np.eye(2)
        step = np.linalg.solve(hessian, gradient)
        line -= step / max(1, np.abs(inputs @ step).max() / 3)  # No logit moves by more than 3.
    return line
