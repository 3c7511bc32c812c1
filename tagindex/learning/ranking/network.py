"""Fitting a blend to right and wrong candidates, under the logistic loss."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from tagindex.kernels import Floats
from tagindex.scoring import evidence as kinds
from tagindex.scoring.blend import KINDS, Blend

_UNITS = 12
_STEPS = 400
_RATE = 0.02
_DECAY = 5.0  # The precision of the Gaussian prior on every weight.
_BATCH = 512

# What the blend is without validation items, and stays near while they are few.
_PRIOR = {
    kinds.ONE: -1.5,
    kinds.NEARNESS: 2.0,
    kinds.NEARNESS_GAP: 1.0,
    kinds.CLASSIFIER: 0.4,
    kinds.CLASSIFIER_GAP: 0.2,
    kinds.TERM_WEIGHT: 1.5,
    kinds.TERM_WEIGHT_GAP: 0.5,
    kinds.NAME: 1.0,
    kinds.KNOWN_WEIGHT: 1.0,
}


def prior_blend() -> Blend:
    weights = np.array([[_PRIOR.get(kind, 0) for kind in range(KINDS)]], np.float32)
    return Blend(weights, np.ones(1, np.float32))


class Sample(NamedTuple):
    """Candidates: all the right ones, and a weighted sample of the many plainly wrong ones."""

    evidence: Floats  # (candidates, kinds)
    targets: Floats
    weights: Floats

    @staticmethod
    def choose(
        right: NDArray[np.bool_], scores: Floats, random: np.random.Generator
    ) -> tuple[NDArray[np.intp], Floats]:
        """Which candidates to keep, and their weights, given the prior blend's scores."""
        chances = np.where(right, 1, np.clip(scores * len(scores) / scores.sum(), 0.1, 1))
        kept = random.permutation(np.flatnonzero(random.random(len(right)) < chances))
        return kept, 1 / chances[kept]

    @classmethod
    def join(cls, samples: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*samples, strict=True)))

    def gain_from(self, kind: int) -> float:
        """The share of a linear blend's loss that this kind of evidence saves."""
        if not self.targets.any():
            return 0
        inputs, losses = _standardised(self.evidence)[0], []
        for columns in (inputs, np.delete(inputs, kind, axis=1)):
            prior = np.zeros(columns.shape[1], np.float32)
            logits = columns @ _fit_linear(columns, self.targets, self.weights, prior)
            losses.append(self.weights @ (np.logaddexp(0, logits) - self.targets * logits))
        return float(1 - losses[0] / losses[1])


def fit_network(sample: Sample, random: np.random.Generator) -> Blend:
    evidence, targets, weights = sample
    prior = prior_blend()
    if not targets.any():
        return prior
    inputs, standardise = _standardised(evidence)
    start = np.linalg.solve(standardise, prior.weights[0])
    linear = _fit_linear(inputs, targets, weights, start)
    units, outputs = _descend(inputs, targets, weights, linear, start, random)
    units[~evidence.any(axis=0)] = 0  # Evidence that validation never saw must not sway a score.
    return Blend(np.ascontiguousarray((standardise @ units).T), outputs)


def _standardised(evidence: Floats) -> tuple[Floats, Floats]:
    """The evidence at mean 0 and spread about 1, and the matrix that takes it there."""
    means, spreads = evidence.mean(axis=0), evidence.std(axis=0) + np.float32(0.05)
    means[kinds.ONE], spreads[kinds.ONE] = 0, 1
    standardise = np.diag(1 / spreads)
    standardise[kinds.ONE] -= means / spreads
    return evidence @ standardise, standardise


def _fit_linear(inputs: Floats, targets: Floats, weights: Floats, prior: Floats) -> Floats:
    """Newton's method, with a Gaussian prior."""
    inputs, targets, weights = inputs[:20_000], targets[:20_000], weights[:20_000]
    linear = np.zeros_like(prior)
    for _ in range(7):
        chances = expit(inputs @ linear)
        gradient = (weights * (chances - targets)) @ inputs + _DECAY * (linear - prior)
        hessian = (inputs.T * (weights * chances * (1 - chances))) @ inputs
        linear -= np.linalg.solve(hessian + _DECAY * np.eye(len(prior)), gradient).astype("f4")
    return linear


def _descend(
    inputs: Floats,
    targets: Floats,
    weights: Floats,
    linear: Floats,
    prior: Floats,
    random: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Adam, from the linear fit. The last row of the parameters holds the outputs."""
    parameters = random.normal(0, 0.3, (len(linear) + 1, _UNITS)).astype(np.float32)
    units, outputs = parameters[:-1], parameters[-1]
    units[:, 0], outputs[0], outputs[1:] = linear, 1, 0
    centre = np.zeros_like(parameters)
    centre[:-1, 0] = prior
    gradient, mean, square = np.zeros((3, *parameters.shape), np.float32)
    size = min(_BATCH, len(inputs))
    for step, first in enumerate(random.integers(len(inputs) - size + 1, size=_STEPS).tolist(), 1):
        batch = slice(first, first + size)
        hidden = inputs[batch] @ units
        active = hidden > 0
        active[:, 0] = True
        hidden *= active
        errors = (expit(hidden @ outputs) - targets[batch]) * weights[batch] / size
        gradient[:-1] = (inputs[batch].T * errors) @ active.astype(np.float32) * outputs
        gradient[-1] = errors @ hidden
        gradient += _DECAY / len(inputs) * (parameters - centre)
        gradient[-1, 0] = 0
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient * gradient - square)
        rate = _RATE * (1 - step / _STEPS) * (1 - 0.99**step) ** 0.5
        parameters -= rate * mean / (np.sqrt(square) + 1e-8)
    return units, outputs.copy()
