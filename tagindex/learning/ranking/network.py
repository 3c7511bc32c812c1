"""Fitting a blend to right and wrong candidates, under the logistic loss."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from tagindex.kernels import Floats
from tagindex.scoring import evidence as kinds
from tagindex.scoring.blend import KINDS, Blend

_UNITS = 12
_ITERATIONS = 40
_DECAY = 10.0  # The precision of the Gaussian prior on every weight.

# What the blend is without validation items, and stays near while they are few.
_PRIOR = {
    kinds.ONE: -1.6,
    kinds.NEARNESS: 0.5,
    kinds.NEARNESS_GAP: 1.0,
    kinds.CLASSIFIER: 0.4,
    kinds.FREQUENCY: -0.15,
    kinds.TERM_WEIGHT: 1.3,
    kinds.TERM_WEIGHT_GAP: 0.35,
    kinds.TERM_SHARE: 1.0,
    kinds.NAME: 1.0,
    kinds.VOTES: 2.0,
    kinds.KNOWN_WEIGHT: 1.0,
    kinds.KNOWN_SHARE: 1.0,
}


def prior_blend() -> Blend:
    weights = np.array([[_PRIOR.get(kind, 0) for kind in range(KINDS)]], np.float32)
    return Blend(weights, np.ones(1, np.float32))


class Sample(NamedTuple):
    evidence: Floats  # (candidates, kinds)
    targets: Floats
    weights: Floats

    @staticmethod
    def choose(
        right: NDArray[np.bool_],
        scores: Floats,
        owners: NDArray[np.intp],
        random: np.random.Generator,
    ) -> tuple[NDArray[np.intp], Floats]:
        """Which candidates to learn from, and their weights, given the prior blend's scores.

        An item's best five count most. A weighted few stand for the many plainly wrong ones.
        """
        ranks = np.empty(len(scores))
        places = np.arange(len(owners)) - np.searchsorted(owners, owners)
        ranks[np.argsort(owners - scores / np.float64(2), kind="stable")] = 1 + places
        chances = np.where(right, 1, np.clip(scores * len(scores) / scores.sum(), 0.1, 1))
        kept = np.flatnonzero(random.random(len(right)) < chances * np.minimum(1, 5 / ranks))
        return kept, (1 / chances[kept]).astype(np.float32)

    @classmethod
    def join(cls, samples: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*samples, strict=True)))


def fit_network(sample: Sample, random: np.random.Generator) -> Blend:
    return _fit(sample, _UNITS, _ITERATIONS, random)[0]


def gain_from(kind: int, sample: Sample, random: np.random.Generator) -> float:
    """The share of a linear blend's loss that this kind of evidence saves."""
    without = sample._replace(evidence=sample.evidence * (np.arange(KINDS) != kind))
    return 1 - _fit(sample, 1, 20, random)[1] / _fit(without, 1, 20, random)[1]


def _fit(
    sample: Sample, units: int, iterations: int, random: np.random.Generator
) -> tuple[Blend, float]:
    """L-BFGS on standardised evidence. The parameters' last column holds the outputs."""
    evidence, targets, weights = sample
    if not targets.any():
        return prior_blend(), 1.0
    means, spreads = evidence.mean(axis=0), evidence.std(axis=0) + np.float32(0.05)
    means[kinds.ONE], spreads[kinds.ONE] = 0, 1
    standardise = np.diag(1 / spreads)
    standardise[kinds.ONE] -= means / spreads
    used = evidence.any(axis=0)  # What validation never saw must not sway a score.
    inputs = np.ascontiguousarray((evidence @ standardise)[:, used].T)
    centre = np.zeros((units, used.sum() + 1))
    centre[0] = *np.linalg.solve(standardise, prior_blend().weights[0])[used], 1
    start = centre.copy()
    start[1:, :-1] = random.normal(0, 0.3, start[1:, :-1].shape)

    def loss_and_gradient(flat: NDArray) -> tuple[float, NDArray]:
        parameters = flat.reshape(centre.shape).astype(np.float32)
        hidden, outputs = parameters[:, :-1] @ inputs, parameters[:, -1]
        np.maximum(hidden[1:], 0, out=hidden[1:])
        logits = (outputs @ hidden).clip(-60, 60)
        odds = np.exp(logits)
        errors = weights * (odds / (1 + odds) - targets)
        loss = np.sum(weights * (np.log1p(odds) - targets * logits), dtype=np.float64)
        slopes = (hidden != 0) * errors
        gradient = np.c_[slopes @ inputs.T * outputs[:, None], hidden @ errors]
        gradient[0, -1] = 0
        drift = flat - centre.ravel()
        return loss + _DECAY / 2 * drift @ drift, gradient.ravel() + _DECAY * drift

    options = {"maxiter": iterations, "maxcor": 20}
    best = minimize(loss_and_gradient, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    parameters = best.x.reshape(centre.shape).astype(np.float32)
    return Blend(parameters[:, :-1] @ standardise[:, used].T, parameters[:, -1].copy()), best.fun
