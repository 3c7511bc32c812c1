"""Which tags each item of a batch learns from, and how wrong the codes are about them.

The loss is taken on the binary codes themselves, so the chance of every tag follows from a
Hamming distance, which costs a few instructions. From those chances an item draws a handful of
wrong tags. Only they and its own tags are updated, however many tags there are.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tagindex.kernels import Floats, Ints, Offsets, Rows, dot, fast_kernel, inner_kernel, popcount
from tagindex.learning.ranking.code_loss import to_errors
from tagindex.learning.ranking.steps import aligned_zeros

# Tag codes as (4 * ceil(bits / 256), tags rounded up to TAGS_AT_ONCE) 64-bit words.
Words = NDArray[np.uint64]

LANES = 32  # Tag t is in lane t % LANES, and an item draws one wrong tag from each lane.
WINDOWS = 4096  # Random numbers are drawn once, and read from one of this many starts.
_ROWS_AT_ONCE, _TILE = 4, 1024
TAGS_AT_ONCE = _ROWS_AT_ONCE * LANES

_JITTER = 0.4  # Noise on the relaxed code, so that bits near zero are not relied on.
_REJECTED_WEIGHT = 3.0

# A chance is held as a cost, -log2(chance) * 2**23: the bits of a float32, counted down from 1.
_ONE = 127 << 23
_NEVER = 100 << 23
_NEVER_DRAWN = 70 << 23  # With its noise, a tag that is left out costs more, and any other less.


class Sampler(NamedTuple):
    tag_count: int
    slope: int  # The cost of one differing bit.
    gumbel: Ints  # The least of cost plus Gumbel noise is a draw by chance.
    normal: Floats
    bar: Floats  # One value, learned: the log of the chance above which a tag applies.

    @classmethod
    def of(cls, tag_count: int, bits: int, sharpness: float, random: np.random.Generator) -> Self:
        """A tag's logit is `sharpness` times the cosine of its code and the item's."""
        gumbel = random.gumbel(size=tag_count + TAGS_AT_ONCE + WINDOWS).clip(max=12)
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


class _Race(NamedTuple):
    """In each lane, an item draws the tag whose cost plus noise is least."""

    items: NDArray[np.intp]
    labels: tuple[Rows, Rows]  # Own and rejected tags, which do not run.
    codes: Words  # (items, words)
    windows: NDArray[np.int64]  # Where each item's noise starts.
    winners: Ints  # (items, lanes). The least cost so far, with its row in the low 16 bits.
    masses: Floats  # (items, lanes). The sum of the chances.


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
    count, room = len(items), LANES * len(items)
    for labels in (tags, rejected):
        for item in items:
            room += labels.offsets[item + 1] - labels.offsets[item]
    shaken = np.empty((1, projected.shape[1]), np.float32)
    codes = np.empty((count, len(words)), np.uint64)
    for row in range(count):
        _shake(projected[row], sampler.normal[np.random.randint(WINDOWS) :], shaken[0])
        for word in range(len(words)):
            codes[row, word] = sign_word(shaken, 0, word)

    windows, dice = np.random.randint(0, WINDOWS, count), np.random.random(count)
    winners = aligned_zeros((count, LANES), np.int32)
    masses = aligned_zeros((count, LANES), np.float32)
    race = _Race(items, (tags, rejected), codes, windows, winners, masses)
    _run(race, sampler, words, aligned_zeros((1, _TILE), np.int32)[0])
    offsets, own_counts = np.zeros(count + 1, np.int64), np.empty(count, np.int32)
    errors, odds = np.empty(room, np.float32), np.empty(room, np.float32)
    draws = Draws(offsets, own_counts, np.empty(room, np.int32), errors, odds, dice)
    _collect(race, sampler, words, draws)
    return draws


@inner_kernel
def _run(race: _Race, sampler: Sampler, words: Words, scratch: Ints) -> None:
    """Every item passes a tile of tags while it is in the cache."""
    race.winners[:] = 0x7FFFFFFF
    for start in range(0, words.shape[1], _TILE):
        costs = scratch[: words.shape[1] - start]
        for row, item in enumerate(race.items):
            _fill_costs(words, start, race.codes[row], sampler.slope, costs)
            costs[sampler.tag_count - start :] = _NEVER
            for labels in race.labels:
                for at in range(labels.offsets[item], labels.offsets[item + 1]):
                    if np.uint64(labels.columns[at] - start) < np.uint64(len(costs)):
                        costs[labels.columns[at] - start] = _NEVER
            gumbel = sampler.gumbel[race.windows[row] + start :]
            _draw_lanes(costs, gumbel, start // LANES, race.winners[row], race.masses[row])


@inner_kernel
def _collect(race: _Race, sampler: Sampler, words: Words, draws: Draws) -> None:
    offsets, own_counts, chosen, errors, odds, _ = draws
    tags, rejected = race.labels
    for row, item in enumerate(race.items):
        code, winners, masses = race.codes[row], race.winners[row], race.masses[row]
        first = end = offsets[row]
        own_counts[row] = tags.offsets[item + 1] - tags.offsets[item]
        for labels, weight in ((tags, 1.0), (rejected, _REJECTED_WEIGHT)):
            for at in range(labels.offsets[item], labels.offsets[item + 1]):
                tag = chosen[end] = labels.columns[at]
                errors[end] = weight * _chance_of(tag, words, code, sampler.slope)
                odds[end] = weight
                end += 1
        for at in range(first, first + own_counts[row]):
            odds[at] += masses[chosen[at] % LANES] / errors[at]
        for lane in range(LANES):
            if winners[lane] < _NEVER_DRAWN:
                tag = chosen[end] = (winners[lane] & 0xFFFF) * LANES + lane
                errors[end] = masses[lane]
                odds[end] = masses[lane] / _chance_of(tag, words, code, sampler.slope)
                end += 1
        to_errors(errors[first:end], own_counts[row], sampler.bar)
        offsets[row + 1] = end


@inner_kernel
def sign_word(rows: Floats, row: int, word: int) -> np.uint64:
    """The signs of one row's `word`-th 64 values."""
    packed, first = np.uint64(0), np.uint64(64 * word)
    for j in range(np.uint64(max(0, min(64, rows.shape[1] - 64 * word)))):
        packed |= np.uint64(rows[row, first + j] > 0) << j
    return packed


@inner_kernel
def _shake(vector: Floats, normal: Floats, shaken: Floats) -> None:
    spread = np.float32(_JITTER * np.sqrt(dot(vector, vector) / len(vector)))
    for j in range(len(vector)):
        shaken[j] = vector[j] + spread * normal[j]


@inner_kernel
def _chance(cost: np.int32) -> np.float32:
    return np.int32(_ONE - cost).view(np.float32)


@inner_kernel
def _distance(tag: int | np.uint64, words: Words, code: Words, w: int) -> np.int32:
    """Over the four words from the `w`-th on."""
    distance = popcount(words[w, tag] ^ code[w]) + popcount(words[w + 1, tag] ^ code[w + 1])
    distance += popcount(words[w + 2, tag] ^ code[w + 2])
    return np.int32(distance + popcount(words[w + 3, tag] ^ code[w + 3]))


@inner_kernel
def _chance_of(tag: int, words: Words, code: Words, slope: int) -> np.float32:
    distance = _distance(tag, words, code, 0)
    for w in range(4, len(code), 4):
        distance = np.int32(distance + _distance(tag, words, code, w))
    return _chance(np.int32(distance * slope))


@inner_kernel
def _fill_costs(words: Words, start: int, code: Words, slope: int, costs: Ints) -> None:
    """The Hamming distances from `code` of the tags from `start` on, times `slope`."""
    for w in range(0, len(code), 4):
        for at in range(np.uint64(len(costs))):
            distance = _distance(np.uint64(start) + at, words, code, w)
            costs[at] = distance * np.int32(slope) + (costs[at] if w else np.int32(0))


@inner_kernel
def _draw_lanes(costs: Ints, gumbel: Ints, first_row: int, winners: Ints, masses: Floats) -> None:
    for row in range(0, len(costs) // LANES, _ROWS_AT_ONCE):
        for lane in range(np.uint64(len(winners))):
            winner, mass = winners[lane], masses[lane]
            for step in range(_ROWS_AT_ONCE):
                at = np.uint64(row * LANES) + np.uint64(step * LANES) + lane
                key = np.int32(np.int32(costs[at] + gumbel[at]) & np.int32(-65536))
                winner = min(winner, np.int32(key | np.int32(first_row + row + step)))
                mass += _chance(costs[at])
            winners[lane], masses[lane] = winner, mass
