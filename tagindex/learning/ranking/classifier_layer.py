"""Each tag's logistic classifier on rectified hidden units during training, under Adagrad."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tagindex.kernels import Floats, fast_kernel, inner_kernel, quantize
from tagindex.learning.ranking.draws import WINDOWS, Draws
from tagindex.learning.ranking.steps import (
    Steps,
    aligned_zeros,
    choose_steps,
    inverse_length,
    room_for_steps,
    through_length,
)
from tagindex.prefetch import prefetch
from tagindex.scoring.blend import exp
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
    scratch = aligned_zeros((2, units.shape[1]), np.float32)
    _update(layer, units, draws, pace, gradients, scratch, room_for_steps(draws.offsets))
    return gradients


@inner_kernel
def _update(
    layer: ClassifierLayer,
    units: Floats,
    draws: Draws,
    pace: float,
    gradients: Floats,
    scratch: Floats,
    steps: Steps,
) -> None:
    count, width = units.shape
    mask, hidden, weights = scratch[0], scratch[1], layer.weights
    for row in range(count):
        vector, gradient = units[row], gradients[row]
        scale = inverse_length(vector) if layer.on_code else np.float32(1)
        dropout = layer.dropout[int(draws.dice[row] * WINDOWS) :]
        for j in range(width):
            mask[j] = dropout[j] if vector[j] > 0 else np.float32(0)
            hidden[j] = vector[j] * scale * mask[j]

        _fill_errors(layer, draws, row, hidden, steps.errors)
        tags = draws.tags[draws.offsets[row] : draws.offsets[row + 1]]
        size = choose_steps(tags, steps.errors, draws.dice[row], steps)
        _fill_moves(layer, steps, size, pace)
        for at in range(size):
            tag, error, move = np.uint32(steps.tags[at]), steps.errors[at], steps.moves[at]
            for j in range(width):
                gradient[j] += error * weights[tag, j]
                weights[tag, j] -= move * hidden[j]

        for j in range(width):
            gradient[j] *= np.float32(_PULL) * mask[j]
        if layer.on_code:
            through_length(gradient, vector)


@inner_kernel
def _fill_errors(
    layer: ClassifierLayer, draws: Draws, row: int, hidden: Floats, errors: Floats
) -> None:
    first, last, width = draws.offsets[row], draws.offsets[-1] - 1, len(hidden)
    for at in range(first, draws.offsets[row + 1]):
        for j in range(0, width if layer.weights.size > 1 << 18 else 0, 16):
            prefetch(layer.weights, draws.tags[min(at + 2, last)] * width + j)
        tag = np.uint32(draws.tags[at])
        logit = layer.biases[tag]
        for j in range(width):
            logit += layer.weights[tag, j] * hidden[j]
        errors[at - first] = logit
    all_odds, own_count = draws.odds[first : draws.offsets[row + 1]], draws.own_counts[row]
    for at in range(len(all_odds)):
        # On the code only halfway to unbiased, so that far tags do not bend it.
        odds = np.sqrt(all_odds[at]) if layer.on_code else all_odds[at]
        errors[at] = odds / (odds + exp(-errors[at])) - np.float32(at < own_count)


@inner_kernel
def _fill_moves(layer: ClassifierLayer, steps: Steps, size: int, pace: float) -> None:
    """Also moves the biases."""
    rate = np.float32(pace * (_RATE_ON_CODE if layer.on_code else _RATE))
    for at in range(size):
        tag, error = np.uint32(steps.tags[at]), steps.errors[at]
        square = layer.squares[tag] = layer.squares[tag] + error * error
        layer.biases[tag] -= np.float32(_BIAS_RATE * pace) * error / np.sqrt(np.float32(1) + square)
        steps.moves[at] = rate * error / np.sqrt(square)
