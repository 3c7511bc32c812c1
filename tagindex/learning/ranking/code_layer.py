"""The tags' relaxed codes during training, under Adagrad."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tagindex.kernels import Floats, fast_kernel, inner_kernel
from tagindex.learning.ranking.draws import TAGS_AT_ONCE, Draws, Words, sign_word
from tagindex.learning.ranking.steps import (
    Steps,
    aligned_zeros,
    choose_steps,
    room_for_steps,
    through_length,
)
from tagindex.prefetch import prefetch

_RATE = 0.04
_BALANCE = 2.0  # The pull against bits that are the same for most items.


class CodeLayer(NamedTuple):
    relaxed: Floats  # (tags, bits). Their signs are the tag codes.
    words: Words  # Those signs.
    moved: NDArray[np.bool_]  # The tags whose words are out of date, within a batch.
    squares: Floats  # Adagrad's sums.
    mean_signs: Floats  # Of recent items.
    sharpness: float

    @classmethod
    def of(cls, count: int, bits: int, sharpness: float, random: np.random.Generator) -> Self:
        relaxed = aligned_zeros((count, bits), np.float32)
        random.standard_normal(out=relaxed, dtype=np.float32)
        relaxed *= 0.05
        padded = np.zeros(
            (-(-count // TAGS_AT_ONCE) * TAGS_AT_ONCE, -(-bits // 256) * 32), np.uint8
        )
        padded[:count, : bits // 8] = np.packbits(relaxed > 0, axis=1, bitorder="little")
        words, squares = padded.view(np.uint64).T.copy(), np.full(count, 1e-3, np.float32)
        moved = np.zeros(count, np.bool_)
        return cls(relaxed, words, moved, squares, np.zeros(bits, np.float32), sharpness)


@fast_kernel
def update_codes(layer: CodeLayer, projected: Floats, draws: Draws, pace: float) -> Floats:
    """Moves the drawn tags, and returns the loss's gradient with respect to `projected`, H(x)."""
    gradients = aligned_zeros(projected.shape, np.float32)
    signs = aligned_zeros((1, projected.shape[1]), np.float32)[0]
    _update(layer, projected, draws, pace, gradients, signs, room_for_steps(draws.offsets))
    return gradients


@inner_kernel
def _update(
    layer: CodeLayer,
    projected: Floats,
    draws: Draws,
    pace: float,
    gradients: Floats,
    signs: Floats,
    steps: Steps,
) -> None:
    count, bits = projected.shape
    corner, last = np.float32(bits**-0.5), draws.offsets[-1] - 1
    for row in range(count):
        vector, gradient = projected[row], gradients[row]
        for j in range(bits):
            signs[j] = corner if vector[j] > 0 else -corner
        weight = np.float32(layer.sharpness / max(draws.own_counts[row], 1) ** 0.25)
        own = slice(draws.offsets[row], draws.offsets[row + 1])
        size = choose_steps(draws.tags[own], draws.errors[own], draws.dice[row], steps)
        _move(layer, steps, size, weight, pace, signs, gradient)
        means = layer.mean_signs
        for j in range(bits):
            gradient[j] += np.float32(_BALANCE) * means[j]
            means[j] += np.float32(0.01) * (signs[j] - means[j])
        through_length(gradient, vector)
    for at in range(last + 1):
        tag = draws.tags[at]
        for word in range(len(layer.words) * layer.moved[tag]):
            layer.words[word, tag] = sign_word(layer.relaxed, tag, word)
        layer.moved[tag] = False


@inner_kernel
def _move(
    layer: CodeLayer,
    steps: Steps,
    size: int,
    weight: np.float32,
    pace: float,
    signs: Floats,
    gradient: Floats,
) -> None:
    """Turns the tags' directions. The gradient passes straight through both signs."""
    relaxed, (tags, errors, moves, keeps) = layer.relaxed, steps
    for at in range(size):
        tag, square, along = np.uint32(tags[at]), np.float32(0), np.float32(0)
        for j in range(0, len(signs) if relaxed.size > 1 << 18 else 0, 16):  # Past the cache.
            prefetch(relaxed, tags[min(at + 2, size - 1)] * len(signs) + j)
        for j in range(len(signs)):
            square += relaxed[tag, j] * relaxed[tag, j]
            along += relaxed[tag, j] * signs[j]
        moves[at], keeps[at] = square, along
    for at in range(size):
        tag, error, square = np.uint32(tags[at]), errors[at] * weight, moves[at]
        layer.squares[tag] += error * error / (square * np.float32(len(signs)))
        moves[at] = np.float32(_RATE * pace) * error / np.sqrt(square * layer.squares[tag])
        keeps[at] = np.float32(1) + moves[at] * keeps[at] / square
        layer.moved[tag] = True
    for at in range(size):
        tag, move, keep = np.uint32(tags[at]), moves[at], keeps[at]
        pull = errors[at] * weight * abs(signs[0])
        for j in range(len(signs)):
            gradient[j] += pull if relaxed[tag, j] > 0 else -pull
            relaxed[tag, j] = relaxed[tag, j] * keep - move * signs[j]
