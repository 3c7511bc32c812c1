"""The tags' side during training: their relaxed codes and their classifiers, under Adagrad."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tagindex.kernels import Floats, fast_kernel, inner_kernel, quantize
from tagindex.learning.ranking.draws import LANES, WINDOWS, Draws, Words, sign_word
from tagindex.prefetch import prefetch
from tagindex.scoring.rescorer import Classifiers

_CODE_RATE, _WEIGHT_RATE, _BIAS_RATE = 0.04, 0.05, 0.1
_SMALLEST_ERROR = 0.2  # A smaller one is rounded at random to this or to none, which saves work.
_DROPOUT = 0.3
_CLASSIFIER_PULL = 0.5  # On H, beside the codes' loss.
_BALANCE = 2.0  # The pull against bits that are the same for most items.


class OutputLayer(NamedTuple):
    relaxed: Floats  # (tags, bits). Their signs are the tag codes.
    words: Words  # Those signs.
    weights: Floats  # (tags, bits). A logistic classifier on the item's rectified relaxed code.
    biases: Floats
    squares: Floats  # (tags, 2). Adagrad's sums, for the code and for the classifier.
    mean_signs: Floats  # Of recent items.
    dropout: Floats
    sharpness: float

    @classmethod
    def of(cls, shares: NDArray, bits: int, sharpness: float, random: np.random.Generator) -> Self:
        """`shares` is the share of the items that have each tag."""
        count = len(shares)
        relaxed = random.standard_normal((count, bits), np.float32) * np.float32(0.05)
        padded = np.zeros((-(-count // LANES) * LANES, -(-bits // 256) * 32), np.uint8)
        padded[:count, : bits // 8] = np.packbits(relaxed > 0, axis=1, bitorder="little")
        kept = random.random(bits + WINDOWS) > _DROPOUT
        return cls(
            relaxed,
            padded.view(np.uint64).T.copy(),
            np.zeros((count, bits), np.float32),
            np.log(shares / (1 - shares)).astype(np.float32),
            np.full((count, 2), 1e-3, np.float32),
            np.zeros(bits, np.float32),
            kept * np.float32(bits**0.5 / (1 - _DROPOUT)),
            sharpness,
        )

    def classifiers(self, counts: NDArray) -> Classifiers:
        weights, scales = quantize(self.weights)
        scales *= weights.shape[1] ** 0.5
        return Classifiers.of(weights, scales, self.biases, counts)


@fast_kernel
def update_tags(
    layer: OutputLayer, projected: Floats, draws: Draws, pace: float, seed: int
) -> Floats:
    """Moves the drawn tags, and returns the loss's gradient with respect to `projected`, H(x)."""
    np.random.seed(seed)
    gradients = np.zeros(projected.shape, np.float32)
    scratch = np.empty((5, projected.shape[1]), np.float32)
    _update(layer, projected, draws, pace, gradients, scratch)
    return gradients


@inner_kernel
def _update(
    layer: OutputLayer,
    projected: Floats,
    draws: Draws,
    pace: float,
    gradients: Floats,
    scratch: Floats,
) -> None:
    count, bits = projected.shape
    unit, signs, mask = scratch[0], scratch[1], scratch[2]
    hidden, hidden_gradient = scratch[3], scratch[4]
    last = draws.offsets[-1] - 1
    for row in range(count):
        vector, gradient = projected[row], gradients[row]
        inverse = np.float32(1) / np.sqrt(_dot(vector, vector) + np.float32(1e-12))
        corner, dropout = np.float32(bits**-0.5), layer.dropout[np.random.randint(WINDOWS) :]
        for j in range(bits):
            unit[j] = vector[j] * inverse
            signs[j] = corner if vector[j] > 0 else -corner
        for j in range(bits):
            mask[j] = dropout[j] if unit[j] > 0 else np.float32(0)
            hidden[j], hidden_gradient[j] = unit[j] * mask[j], 0

        first, own_count = draws.offsets[row], draws.own_counts[row]
        weight = np.float32(layer.sharpness / max(own_count, 1) ** 0.25)
        dice = np.random.random()
        for at in range(first, draws.offsets[row + 1]):
            if layer.weights.size > 1 << 18:  # Too many to stay in the cache.
                ahead = min(at + 2, last)
                for j in range(0, bits, 16):
                    prefetch(layer.weights, draws.tags[ahead] * bits + j)
                for j in range(0, bits if abs(draws.errors[ahead]) > 0.1 else 0, 16):
                    prefetch(layer.relaxed, draws.tags[ahead] * bits + j)
            tag = draws.tags[at]
            dice += 0.618034 - (dice >= 0.381966)
            error = _rounded(draws.errors[at], dice)
            if error:
                _move_code(layer, tag, error * weight, pace, signs, gradient)
            logit = layer.biases[tag]
            for j in range(bits):
                logit += layer.weights[tag, j] * hidden[j]
            odds = np.sqrt(draws.odds[at])  # Halfway to unbiased: far tags matter less.
            chance = odds / (odds + np.exp(min(-logit, np.float32(60))))
            error = _rounded(chance - np.float32(at - first < own_count), dice)
            if error:
                _move_classifier(layer, tag, error, pace, hidden, hidden_gradient)

        means = layer.mean_signs
        for j in range(bits):
            gradient[j] += np.float32(_CLASSIFIER_PULL) * hidden_gradient[j] * mask[j]
        for j in range(bits):
            gradient[j] += np.float32(_BALANCE) * means[j]
            means[j] += np.float32(0.01) * (signs[j] - means[j])
        along = _dot(gradient, unit)
        for j in range(bits):
            gradient[j] = (gradient[j] - along * unit[j]) * inverse


@inner_kernel
def _dot(left: Floats, right: Floats) -> np.float32:
    total = np.float32(0)
    for j in range(len(left)):
        total += left[j] * right[j]
    return total


@inner_kernel
def _rounded(error: np.float32, dice: float) -> np.float32:
    if abs(error) >= _SMALLEST_ERROR:
        return error
    return np.float32(np.copysign(_SMALLEST_ERROR, error) * (dice * _SMALLEST_ERROR < abs(error)))


@inner_kernel
def _move_code(
    layer: OutputLayer, tag: int, error: np.float32, pace: float, signs: Floats, gradient: Floats
) -> None:
    """Turns the tag's direction. The gradient passes straight through both signs."""
    relaxed = layer.relaxed
    square = dot = np.float32(0)
    for j in range(len(signs)):
        square += relaxed[tag, j] * relaxed[tag, j]
        dot += relaxed[tag, j] * signs[j]
    layer.squares[tag, 0] += error * error / (square * len(signs))
    move = np.float32(_CODE_RATE * pace * error / np.sqrt(square * layer.squares[tag, 0]))
    keep, pull = np.float32(1) + move * dot / square, error * abs(signs[0])
    for j in range(len(signs)):
        gradient[j] += pull if relaxed[tag, j] > 0 else -pull
        relaxed[tag, j] = relaxed[tag, j] * keep - move * signs[j]
    for word in range(len(layer.words)):
        layer.words[word, tag] = sign_word(relaxed, tag, word)


@inner_kernel
def _move_classifier(
    layer: OutputLayer, tag: int, error: np.float32, pace: float, hidden: Floats, gradient: Floats
) -> None:
    weights = layer.weights
    layer.squares[tag, 1] += error * error
    layer.biases[tag] -= _BIAS_RATE * pace * error / np.sqrt(1 + layer.squares[tag, 1])
    move = np.float32(_WEIGHT_RATE * pace * error / np.sqrt(layer.squares[tag, 1]))
    for j in range(len(hidden)):
        gradient[j] += error * weights[tag, j]
        weights[tag, j] -= move * hidden[j]
