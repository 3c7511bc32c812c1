"""Each tag's logistic classifier on rectified hidden units during training, under Adagrad."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tagindex.kernels import Floats, fast_kernel, inner_kernel, quantize
from tagindex.learning.ranking.draws import WINDOWS, Draws
from tagindex.learning.ranking.steps import (
    aligned_zeros,
    inverse_length,
    rolled,
    rounded,
    through_length,
)
from tagindex.prefetch import prefetch
from tagindex.scoring.rescorer import Classifiers

_RATE, _RATE_ON_CODE, _BIAS_RATE = 0.15, 0.05, 0.1
_DROPOUT = 0.3
_PULL = 0.5  # On the layer below.


class ClassifierLayer(NamedTuple):
    weights: Floats  # (tags, units)
    biases: Floats
    squares: Floats  # Adagrad's sums.
    dropout: Floats
    on_code: bool  # Whether the units are the relaxed code, and not a layer of their own.

    @classmethod
    def of(cls, shares: NDArray, units: int, on_code: bool, random: np.random.Generator) -> Self:
        """`shares` is the share of the items that have each tag."""
        kept = random.random(units + WINDOWS) > _DROPOUT
        return cls(
            aligned_zeros((len(shares), units), np.float32),
            np.log(shares / (1 - shares)).astype(np.float32),
            np.full(len(shares), 1e-3, np.float32),
            kept * np.float32((units**0.5 if on_code else 1) / (1 - _DROPOUT)),
            on_code,
        )


def averaged(layers: list[ClassifierLayer], counts: NDArray) -> Classifiers:
    """Classifiers that read all the layers' units in turn, and give the mean of their logits."""
    rows = [layer.weights for layer in layers]
    weights, scales = quantize(np.hstack(rows) if len(rows) > 1 else rows[0])  # It can be large.
    scales *= weights.shape[1] ** 0.5 if layers[0].on_code else 1 / len(layers)
    biases = np.mean([layer.biases for layer in layers], axis=0)
    return Classifiers.of(weights, scales, biases, counts)


@fast_kernel
def update_classifiers(layer: ClassifierLayer, units: Floats, draws: Draws, pace: float) -> Floats:
    """Moves the drawn tags, and returns the loss's gradient with respect to `units`."""
    gradients = aligned_zeros(units.shape, np.float32)
    _update(layer, units, draws, pace, gradients, aligned_zeros((2, units.shape[1]), np.float32))
    return gradients


@inner_kernel
def _update(
    layer: ClassifierLayer,
    units: Floats,
    draws: Draws,
    pace: float,
    gradients: Floats,
    scratch: Floats,
) -> None:
    count, width = units.shape
    mask, hidden, last = scratch[0], scratch[1], draws.offsets[-1] - 1
    for row in range(count):
        vector, gradient, dice = units[row], gradients[row], draws.dice[row]
        scale = inverse_length(vector) if layer.on_code else np.float32(1)
        dropout = layer.dropout[int(dice * WINDOWS) :]
        for j in range(width):
            mask[j] = dropout[j] if vector[j] > 0 else np.float32(0)
            hidden[j] = vector[j] * scale * mask[j]

        first = draws.offsets[row]
        for at in range(first, draws.offsets[row + 1]):
            for j in range(0, width if layer.weights.size > 1 << 18 else 0, 16):
                prefetch(layer.weights, draws.tags[min(at + 2, last)] * width + j)
            tag = draws.tags[at]
            logit = layer.biases[tag]
            for j in range(width):
                logit += layer.weights[tag, j] * hidden[j]
            # On the code only halfway to unbiased, so that far tags do not bend it.
            odds = np.sqrt(draws.odds[at]) if layer.on_code else draws.odds[at]
            chance = odds / (odds + np.exp(min(-logit, np.float32(60))))
            dice = rolled(dice)
            error = rounded(chance - np.float32(at - first < draws.own_counts[row]), dice)
            if error:
                _move(layer, tag, error, pace, hidden, gradient)

        for j in range(width):
            gradient[j] *= np.float32(_PULL) * mask[j]
        if layer.on_code:
            through_length(gradient, vector)


@inner_kernel
def _move(
    layer: ClassifierLayer,
    tag: int,
    error: np.float32,
    pace: float,
    hidden: Floats,
    gradient: Floats,
) -> None:
    weights, rate = layer.weights, _RATE_ON_CODE if layer.on_code else _RATE
    layer.squares[tag] += error * error
    layer.biases[tag] -= _BIAS_RATE * pace * error / np.sqrt(1 + layer.squares[tag])
    move = np.float32(rate * pace * error / np.sqrt(layer.squares[tag]))
    for j in range(len(hidden)):
        gradient[j] += error * weights[tag, j]
        weights[tag, j] -= move * hidden[j]
