"""A sparse linear model, as an inverted index from a term (or a known tag) to a few tags."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagindex.kernels import Ints, Rows, fast_kernel, inner_kernel
from tagindex.prefetch import prefetch
from tagindex.scoring.selection import next_above

# weight: the term's weight in the tag's classifier, in 1 / WEIGHT_UNIT.
# share: the square of the share of the term's items that have the tag, from 1 to 255.
# name: how much of the tag's name the term is, from 0 to 255.
POSTING = np.dtype([("tag", "u4"), ("weight", "i2"), ("share", "u1"), ("name", "u1")])
WEIGHT_UNIT = 256
_VALUE_UNIT = 1024
_LEAST_STRENGTH = WEIGHT_UNIT * _VALUE_UNIT // 16  # For a tag to become a candidate.

# A tag's three sums share one integer, so that a posting costs one addition.
_WEIGHT_BIT, _SHARE_BIT = 36, 12


class Associations(NamedTuple):
    offsets: Ints  # Term t's postings are at `offsets[t]:offsets[t + 1]`.
    postings: NDArray[np.void]

    @classmethod
    def empty(cls) -> "Associations":
        return cls(np.zeros(1, np.int32), np.zeros(0, POSTING))


class Tally(NamedTuple):
    """The sums of one item, for the tags that its terms touch."""

    sums: NDArray[np.int64]
    touched: NDArray[np.uint32]
    keys: NDArray[np.int64]  # Scratch for `strongest`.
    filled: NDArray[np.int64]  # One value: how much of `touched` is in use.


@fast_kernel
def new_tally(tag_count: int) -> Tally:
    touched, keys = np.empty(tag_count + 1, np.uint32), np.empty(tag_count + 1, np.int64)
    return Tally(np.zeros(tag_count, np.int64), touched, keys, np.zeros(1, np.int64))


@inner_kernel
def clear(tally: Tally) -> None:
    for at in range(tally.filled[0]):
        tally.sums[tally.touched[at]] = 0
    tally.filled[0] = 0


@inner_kernel
def add_up(table: Associations, rows: Rows, item: int, tally: Tally) -> None:
    """Adds the postings of the item's terms to the tally."""
    offsets, postings = table
    sums, touched, count = tally.sums, tally.touched, np.uint64(tally.filled[0])
    first, last = (
        np.uint64(rows.offsets[item]),
        np.uint64(rows.offsets[item + 1] if len(postings) else 0),
    )
    if len(postings) > 1 << 16:  # Too many to stay in the cache: fetch the next item's.
        for at in range(last, np.uint64(rows.offsets[min(item + 2, len(rows.offsets) - 1)])):
            prefetch(postings, offsets[min(rows.columns[at], len(offsets) - 1)])
    for at in range(first, last):
        term = np.uint32(rows.columns[at])
        if term + 1 < len(offsets):
            value = np.int64(rows.values[at] * _VALUE_UNIT) << _WEIGHT_BIT
            for place in range(np.uint64(offsets[term]), np.uint64(offsets[term + 1])):
                posting = postings[place]
                tag, counts = posting.tag, np.int64(posting.share) << _SHARE_BIT | posting.name
                before, product = sums[tag], posting.weight * value
                touched[count] = tag
                count += np.uint64(before == 0)
                sums[tag] = before + product + counts
    tally.filled[0] = count


@inner_kernel
def weight_sum(sums: np.int64) -> np.float32:
    return np.float32(sums >> _WEIGHT_BIT) * np.float32(1 / (WEIGHT_UNIT * _VALUE_UNIT))


@inner_kernel
def share_sum(sums: np.int64) -> np.float32:
    """The fourth root of the sum of squared shares, which is near the root of the largest."""
    return np.sqrt(np.sqrt(np.float32(sums >> _SHARE_BIT & 0xFFFFFF) * np.float32(1 / 255)))


@inner_kernel
def name_sum(sums: np.int64) -> np.float32:
    return np.float32(sums & 0xFFF) * np.float32(1 / 255)


@inner_kernel
def strongest(tally: Tally, listed: NDArray[np.bool_], best: NDArray[np.int64]) -> None:
    """Fills `best` with the unlisted tags that have most weight and name, then with -1."""
    keys, count = tally.keys, np.uint64(0)
    for at in range(tally.filled[0]):
        tag = tally.touched[at]
        strength = (tally.sums[tag] >> _WEIGHT_BIT) + ((tally.sums[tag] & 0xFFF) << 8)
        keys[count] = -strength << 32 | np.int64(tag)
        count += np.uint64((strength > _LEAST_STRENGTH) & ~listed[tag])
    key = np.int64(-(1 << 62))
    for place in range(len(best)):
        best[place] = -1
        if place < count:
            key = next_above(keys, int(np.int64(count)), key)
            best[place] = key & 0xFFFFFFFF
