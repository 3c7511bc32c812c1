"""One step of the tags' side of training: the codes' softmax loss and the per-tag classifiers.

The loss is taken on the binary codes themselves, so the chance of every tag follows from a
Hamming distance, which costs a few instructions. From those chances a step draws a handful of
wrong tags, and only they and the item's own tags are updated.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagindex.kernels import Floats, Ints, Rows, fast_kernel, popcount

Words = NDArray[np.uint64]

LANES = 32  # Tag t is in lane t % LANES, and a step draws one wrong tag from each lane.
SCANNED = 8192  # With more tags than this, each step draws from a random part of them.
NOISE_SHIFTS = 4096

# A chance is held as -log2(chance) * 2**23, which is the bit pattern of a float32 read backwards.
_ONE = 127 << 23
_NEVER = 100 << 23
_SMALLEST_STEP = 0.2  # A smaller error is rounded at random to this or to nothing.
_REJECTED_WEIGHT = 3.0


class OutputLayer(NamedTuple):
    relaxed: Floats  # (tags, bits). Their signs are the tag codes.
    words: Words  # (4 * ceil(bits / 256), tags rounded up to whole rows of lanes): those signs.
    weights: Floats  # (tags, bits). A logistic classifier on the item's rectified relaxed code.
    biases: Floats
    squares: Floats  # (tags, 3). Adagrad's sums for the three above.
    noise: Ints  # Gumbel noise: the least of cost plus noise is a draw by chance.
    bar: Floats
    means: Floats
    normal: Floats
    dropout: Floats  # Masks for the classifiers' input, as overlapping windows.


class Step(NamedTuple):
    sharpness: float  # The logit is this times the cosine of the two codes.
    code_rate: float
    weight_rate: float
    bias_rate: float
    scanned: int
    smallest: float
    hc: float
    hw: float
    norm: float
    ab: float
    jit: float
    commit: float
    damp: float


@fast_kernel
def _signs(rows: Floats, row: int, word: int) -> np.uint64:
    """The signs of one row's `word`-th 64 values."""
    packed, first = np.uint64(0), np.uint64(64 * word)
    for j in range(np.uint64(max(0, min(64, rows.shape[1] - 64 * word)))):
        packed |= np.uint64(rows[row, first + j] > 0) << j
    return packed


@fast_kernel
def _chance(cost: np.int32) -> np.float32:
    return np.int32(_ONE - cost).view(np.float32)


@fast_kernel
def _fill_costs(words: Words, code: Words, slope: int, first: int, last: int, costs: Ints) -> None:
    """Hamming distances times `slope`, for the tags from `first` to `last`."""
    for w in range(0, len(code), 4):
        a, b, c, d = code[w], code[w + 1], code[w + 2], code[w + 3]
        for tag in range(np.uint64(first), np.uint64(last)):
            distance = popcount(words[w, tag] ^ a) + popcount(words[w + 1, tag] ^ b)
            distance += popcount(words[w + 2, tag] ^ c) + popcount(words[w + 3, tag] ^ d)
            costs[tag] = np.int32(distance) * np.int32(slope) + (costs[tag] if w else np.int32(0))


@fast_kernel
def _draw(costs: Ints, noise: Ints, first: int, last: int, drawn: Ints, masses: Floats) -> None:
    """From each lane, one tag drawn by its chance and the sum of the lane's chances."""
    for lane in range(len(drawn)):
        drawn[lane], masses[lane] = 0x7FFFFFFF, 0
    for row in range(first // LANES, last // LANES):
        start = np.uint64(row * LANES)
        for lane in range(np.uint64(len(drawn))):
            cost = costs[start + lane]
            key = np.int32(np.int32(cost + noise[start + lane]) & np.int32(-65536))
            drawn[lane] = min(drawn[lane], np.int32(key | np.int32(row)))
            masses[lane] += _chance(cost)
    for lane in range(len(drawn)):
        row = drawn[lane] & 0xFFFF
        drawn[lane] = row * LANES + lane if costs[row * LANES + lane] != _NEVER else -1


@fast_kernel
def _rounded(error: np.float32, dice: float, _SMALLEST_STEP: float) -> np.float32:
    if abs(error) >= _SMALLEST_STEP:
        return error
    return np.float32(np.copysign(_SMALLEST_STEP, error) * (dice * _SMALLEST_STEP < abs(error)))


@fast_kernel
def _move_code(
    layer: OutputLayer, tag: int, error: np.float32, rate: float, damp: float, signs: Floats, gradient: Floats
) -> None:
    """Adagrad on the tag's direction. The gradient passes straight through both signs."""
    relaxed = layer.relaxed
    square = dot = np.float32(0)
    for j in range(len(signs)):
        square += relaxed[tag, j] * relaxed[tag, j]
        dot += relaxed[tag, j] * signs[j]
    layer.squares[tag, 0] += error * error / (square * len(signs))
    move = np.float32(rate * error / np.sqrt(square * layer.squares[tag, 0]))
    keep = np.float32(1) + move * dot / square
    push = np.float32(damp) * abs(move * signs[0])
    pull = error * abs(signs[0])
    for j in range(len(signs)):
        gradient[j] += pull if relaxed[tag, j] > 0 else -pull
        relaxed[tag, j] = relaxed[tag, j] * keep - move * signs[j] + (push if relaxed[tag, j] > 0 else -push)


@fast_kernel
def _move_classifier(
    layer: OutputLayer, tag: int, error: np.float32, step: Step, hidden: Floats, gradient: Floats
) -> None:
    weights, squares = layer.weights, layer.squares
    squares[tag, 1] += error * error
    squares[tag, 2] += error * error
    layer.biases[tag] -= step.bias_rate * error / np.sqrt(squares[tag, 2])
    move = np.float32(step.weight_rate * error / np.sqrt(squares[tag, 1]))
    for j in range(len(hidden)):
        gradient[j] += error * weights[tag, j]
        weights[tag, j] -= move * hidden[j]


@fast_kernel
def learn_batch(
    layer: OutputLayer,
    projected: Floats,
    items: NDArray[np.intp],
    tags: Rows,
    rejected: Rows,
    step: Step,
    seed: int,
) -> Floats:
    """Updates the layer, and returns the loss's gradient with respect to `projected`, H(x)."""
    np.random.seed(seed)
    count, bits = projected.shape
    words, padded = layer.words, layer.words.shape[1]
    slope = int(2 * step.sharpness / bits / np.log(2) * 2**23)
    parts = -(-padded // step.scanned)
    span = -(-padded // LANES // parts) * LANES

    codes = np.zeros((count, len(words)), np.uint64)
    drawn, masses = np.empty((count, LANES), np.int32), np.empty((count, LANES), np.float32)
    shaken = np.empty((1, bits), np.float32)
    costs = np.empty(padded, np.int32)
    first = min(np.random.randint(parts) * span, padded - span)
    for row, item in enumerate(items):
        square = np.float32(0)
        for j in range(bits):
            square += projected[row, j] * projected[row, j]
        spread, normal = np.float32(step.jit * np.sqrt(square / bits)), layer.normal[np.random.randint(NOISE_SHIFTS) :]
        for j in range(bits):
            shaken[0, j] = projected[row, j] + spread * normal[j]
        for w in range(len(words)):
            codes[row, w] = _signs(shaken, 0, w)
        _fill_costs(words, codes[row], slope, first, first + span, costs)
        costs[len(layer.biases) :] = _NEVER
        for labels in (tags, rejected):
            for at in range(labels.offsets[item], labels.offsets[item + 1]):
                costs[labels.columns[at]] = _NEVER
        noise = layer.noise[np.random.randint(NOISE_SHIFTS) :]
        _draw(costs, noise, first, first + span, drawn[row], masses[row])

    gradients = np.zeros((count, bits), np.float32)
    scratch = np.empty((5, bits), np.float32)
    unit, signs, hidden, mask, hidden_gradient = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    for row, item in enumerate(items):
        own = tags.columns[tags.offsets[item] : tags.offsets[item + 1]]
        wrong = rejected.columns[rejected.offsets[item] : rejected.offsets[item + 1]]
        chosen = np.concatenate((own, wrong, drawn[row]))
        labelled = len(own) + len(wrong)
        chances = np.zeros(len(chosen), np.float32)
        odds = np.zeros(len(chosen), np.float32)  # Against having been drawn.
        for at, tag in enumerate(chosen):
            if tag >= 0:
                distance = 0
                for w in range(len(words)):
                    distance += np.int64(popcount(words[w, tag] ^ codes[row, w]))
                chance = _chance(np.int32(distance * slope))
                if at < labelled:
                    chances[at] = chance * (1 if at < len(own) else _REJECTED_WEIGHT)
                else:
                    chances[at] = masses[row, at - labelled] * padded / span
                odds[at] = chances[at] / chance if step.hc == 1 else (chances[at] / chance)**step.hc if step.hc else 1
        share = np.float32(len(own) / (chances.sum() + 1e-30) * (1 - step.ab))
        bar = np.exp(layer.bar[0])
        excess = np.float32(-len(own))
        for at in range(len(chances)):
            alone = chances[at] / (chances[at] + bar)
            excess += alone
            chances[at] = chances[at] * share + alone * np.float32(step.ab)
        layer.bar[0] += 0.01 * excess / (len(own) + 1)

        vector, gradient = projected[row], gradients[row]
        square = np.float32(1e-12)
        for j in range(bits):
            square += vector[j] * vector[j]
        inverse, corner = np.float32(1) / np.sqrt(square), np.float32(bits**-0.5)
        dropout = layer.dropout[np.random.randint(NOISE_SHIFTS) :]
        for j in range(bits):
            unit[j] = vector[j] * inverse
            signs[j] = corner if vector[j] > 0 else -corner
            mask[j] = dropout[j] if vector[j] > 0 else np.float32(0)
            hidden[j] = unit[j] * mask[j]
            hidden_gradient[j] = 0

        weight = np.float32(step.sharpness / max(len(own), 1)**step.norm)
        dice = np.random.random()
        for at, tag in enumerate(chosen):
            if tag < 0:
                continue
            truth = np.float32(at < len(own))
            dice = dice + 0.618034 - (dice >= 0.381966)
            error = _rounded(chances[at] - truth, dice, step.smallest)
            if error:
                _move_code(layer, tag, error * weight, step.code_rate, step.damp, signs, gradient)
                for w in range(len(words)):
                    words[w, tag] = _signs(layer.relaxed, tag, w)
            logit = layer.biases[tag]
            for j in range(bits):
                logit += layer.weights[tag, j] * hidden[j]
            chance = odds[at] / (odds[at] + np.exp(min(-logit, np.float32(60))))
            error = _rounded(chance - truth, dice, step.smallest)
            if error:
                _move_classifier(layer, tag, error, step, hidden, hidden_gradient)

        along = np.float32(0)
        for j in range(bits):
            gradient[j] += hidden_gradient[j] * mask[j] * np.float32(step.hw) + np.float32(step.commit) * layer.means[j]
            layer.means[j] += np.float32(0.01) * (signs[j] - layer.means[j])
            along += gradient[j] * unit[j]
        for j in range(bits):
            gradient[j] = (gradient[j] - along * unit[j]) * inverse
    return gradients
