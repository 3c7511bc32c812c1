"""Which tags each item of a batch learns from, and how wrong the codes are about them.

The loss is taken on the binary codes themselves, so the chance of every tag follows from a
Hamming distance, which costs a few instructions. From those chances an item draws a handful of
wrong tags. Only they and its own tags are updated, however many tags there are.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tagindex.kernels import Floats, Ints, Offsets, Rows, fast_kernel, inner_kernel, popcount

# Tag codes as (4 * ceil(bits / 256), tags rounded up to whole rows of lanes) 64-bit words.
Words = NDArray[np.uint64]

LANES = 32  # Tag t is in lane t % LANES, and an item draws one wrong tag from each lane.
WINDOWS = 4096  # Random numbers are drawn once, and read from one of this many starts.

_JITTER = 0.4  # Noise on the relaxed code, so that bits near zero are not relied on.
_ABSOLUTE = 0.5  # The logistic loss's share: it makes one radius fit all items.
# The share of the softmax that is content with any one right tag, as P@1 is. The rest wants each.
_FIRST_HIT = 0.6
_REJECTED_WEIGHT = 3.0

# A chance is held as a cost, -log2(chance) * 2**23: the bits of a float32, counted down from 1.
_ONE = 127 << 23
_NEVER = 100 << 23


class Sampler(NamedTuple):
    tag_count: int
    slope: int  # The cost of one differing bit.
    gumbel: Ints  # The least of cost plus Gumbel noise is a draw by chance.
    normal: Floats
    bar: Floats  # One value, learned: the log of the chance above which a tag applies.

    @classmethod
    def of(cls, tag_count: int, bits: int, sharpness: float, random: np.random.Generator) -> Self:
        """A tag's logit is `sharpness` times the cosine of its code and the item's."""
        gumbel = random.gumbel(size=tag_count + LANES + WINDOWS).clip(max=12)
        return cls(
            tag_count,
            int(2 * sharpness / bits / np.log(2) * 2**23),
            (-gumbel / np.log(2) * 2**23).astype(np.int32),
            random.standard_normal(bits + WINDOWS, np.float32),
            np.full(1, -sharpness / 2, np.float32),
        )


class Draws(NamedTuple):
    """Per item: its own tags, then its rejected ones, then the drawn ones."""

    offsets: Offsets
    own_counts: Ints
    tags: Ints
    errors: Floats  # The derivative of the codes' loss by the tag's logit.
    odds: Floats  # How many tags this one stands for, or would if it had been drawn.
    dice: NDArray[np.float64]  # A random number from 0 to 1 for each item.


@fast_kernel
def draw(
    sampler: Sampler,
    words: Words,
    projected: Floats,
    items: NDArray[np.intp],
    tags: Rows,
    rejected: Rows,
    seed: int,
) -> Draws:
    """`projected` is H(x) for the `items` of `tags` and `rejected`."""
    np.random.seed(seed)
    room = LANES * len(items)
    for labels in (tags, rejected):
        for item in items:
            room += labels.offsets[item + 1] - labels.offsets[item]
    offsets, own_counts = np.zeros(len(items) + 1, np.int64), np.empty(len(items), np.int32)
    chosen = np.empty(room, np.int32)
    errors, odds = np.empty(room, np.float32), np.empty(room, np.float32)
    shaken, code = np.empty((1, projected.shape[1]), np.float32), np.empty(len(words), np.uint64)
    costs = np.empty(words.shape[1], np.int32)
    winners, masses = np.empty(LANES, np.int32), np.empty(LANES, np.float32)

    for row, item in enumerate(items):
        _shake(projected[row], sampler.normal[np.random.randint(WINDOWS) :], shaken[0])
        for word in range(len(code)):
            code[word] = sign_word(shaken, 0, word)
        _fill_costs(words, code, sampler.slope, costs)
        costs[sampler.tag_count :] = _NEVER

        first = end = offsets[row]
        own_counts[row] = tags.offsets[item + 1] - tags.offsets[item]
        for labels, weight in ((tags, 1.0), (rejected, _REJECTED_WEIGHT)):
            for at in range(labels.offsets[item], labels.offsets[item + 1]):
                tag = chosen[end] = labels.columns[at]
                errors[end], odds[end] = weight * _chance(costs[tag]), weight
                costs[tag] = _NEVER
                end += 1
        _draw_lanes(costs, sampler.gumbel[np.random.randint(WINDOWS) :], winners, masses)
        for at in range(first, first + own_counts[row]):
            odds[at] += masses[chosen[at] % LANES] / errors[at]
        for lane in range(LANES):
            tag = chosen[end] = (winners[lane] & 0xFFFF) * LANES + lane
            errors[end], odds[end] = masses[lane], masses[lane] / _chance(costs[tag])
            end += costs[tag] != _NEVER
        _to_errors(errors[first:end], own_counts[row], sampler.bar)
        offsets[row + 1] = end
    return Draws(offsets, own_counts, chosen, errors, odds, np.random.random(len(items)))


@inner_kernel
def sign_word(rows: Floats, row: int, word: int) -> np.uint64:
    """The signs of one row's `word`-th 64 values."""
    packed, first = np.uint64(0), np.uint64(64 * word)
    for j in range(np.uint64(max(0, min(64, rows.shape[1] - 64 * word)))):
        packed |= np.uint64(rows[row, first + j] > 0) << j
    return packed


@inner_kernel
def _shake(vector: Floats, normal: Floats, shaken: Floats) -> None:
    square = np.float32(0)
    for j in range(len(vector)):
        square += vector[j] * vector[j]
    spread = np.float32(_JITTER * np.sqrt(square / len(vector)))
    for j in range(len(vector)):
        shaken[j] = vector[j] + spread * normal[j]


@inner_kernel
def _chance(cost: np.int32) -> np.float32:
    return np.int32(_ONE - cost).view(np.float32)


@inner_kernel
def _fill_costs(words: Words, code: Words, slope: int, costs: Ints) -> None:
    """Every tag's Hamming distance from `code`, times `slope`."""
    for w in range(0, len(code), 4):
        a, b, c, d = code[w], code[w + 1], code[w + 2], code[w + 3]
        for tag in range(len(costs)):
            distance = popcount(words[w, tag] ^ a) + popcount(words[w + 1, tag] ^ b)
            distance += popcount(words[w + 2, tag] ^ c) + popcount(words[w + 3, tag] ^ d)
            costs[tag] = np.int32(distance) * np.int32(slope) + (costs[tag] if w else np.int32(0))


@inner_kernel
def _draw_lanes(costs: Ints, gumbel: Ints, winners: Ints, masses: Floats) -> None:
    """Each lane's sum of chances, and in the low 16 bits of `winners` the row that it draws."""
    winners[:], masses[:] = 0x7FFFFFFF, 0
    for row in range(len(costs) // LANES):
        start = np.uint64(row * LANES)
        for lane in range(np.uint64(len(winners))):
            cost = costs[start + lane]
            key = np.int32(np.int32(cost + gumbel[start + lane]) & np.int32(-65536))
            winners[lane] = min(winners[lane], np.int32(key | np.int32(row)))
            masses[lane] += _chance(cost)


@inner_kernel
def _to_errors(chances: Floats, own_count: int, bar: Floats) -> None:
    """In place: a softmax over the tags and a logistic of each against the bar, less the truth."""
    share = np.float32((1 - _ABSOLUTE) * own_count / (chances.sum() + 1e-30))
    height, excess = np.exp(bar[0]), np.float32(-own_count)
    first_hit = np.float32((1 - _ABSOLUTE) * _FIRST_HIT)
    own_share = first_hit * own_count / (chances[:own_count].sum() + np.float32(1e-30))
    for at in range(len(chances)):
        truth = (1 - first_hit + chances[at] * own_share) * (at < own_count)
        alone = chances[at] / (chances[at] + height)
        excess += alone
        chances[at] = chances[at] * share + alone * np.float32(_ABSOLUTE) - truth
    bar[0] += 0.01 * excess / (own_count + 1)
