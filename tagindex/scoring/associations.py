"""A sparse linear model, as an inverted index from a term (or a known tag) to a few tags."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagindex.kernels import Ints, Rows, kernel

# weight: the term's weight in the tag's classifier, in 1 / WEIGHT_UNIT.
# share: the square of the share of the term's items that have the tag, from 1 to 255.
# name: how much of the tag's name the term is, from 0 to 255.
POSTING = np.dtype([("tag", "u4"), ("weight", "i2"), ("share", "u1"), ("name", "u1")])
WEIGHT_UNIT = 256
_VALUE_UNIT = 1024

# A tag's three sums share one integer, so that a posting costs one addition.
Sums = NDArray[np.int64]
_WEIGHT_BIT, _SHARE_BIT = 36, 12


class Associations(NamedTuple):
    offsets: Ints  # Term t's postings are at `offsets[t]:offsets[t + 1]`.
    postings: NDArray[np.void]

    @classmethod
    def empty(cls) -> "Associations":
        return cls(np.zeros(1, np.int32), np.zeros(0, POSTING))


@kernel
def add_up(
    table: Associations, rows: Rows, item: int, sums: Sums, touched: Ints, count: int
) -> int:
    """Adds the item's terms to `sums`. Appends the tags to `touched`, and returns its length."""
    offsets, postings = table
    for at in range(rows.offsets[item], rows.offsets[item + 1] if len(postings) else 0):
        term = rows.columns[at]
        if term + 1 < len(offsets):
            value = np.int64(rows.values[at] * _VALUE_UNIT) << _WEIGHT_BIT
            for place in range(np.uint64(offsets[term]), np.uint64(offsets[term + 1])):
                posting = postings[place]
                tag = posting.tag
                before = sums[tag]
                touched[np.uint64(count)] = tag
                count += before == 0
                counts = np.int64(posting.share) << _SHARE_BIT | np.int64(posting.name)
                sums[tag] = before + posting.weight * value + counts
    return count


@kernel
def weight_sum(sums: np.int64) -> np.float32:
    return np.float32(sums >> _WEIGHT_BIT) * np.float32(1 / (WEIGHT_UNIT * _VALUE_UNIT))


@kernel
def share_sum(sums: np.int64) -> np.float32:
    """The length of the vector of shares, which is near the largest share."""
    return np.sqrt(np.float32(sums >> _SHARE_BIT & 0xFFFFFF) * np.float32(1 / 255))


@kernel
def name_sum(sums: np.int64) -> np.float32:
    return np.float32(sums & 0xFFF) * np.float32(1 / 255)


@kernel
def strongest(
    sums: Sums, touched: Ints, count: int, listed: NDArray[np.bool_], best: NDArray[np.int64]
) -> int:
    """Puts in `best` the touched tags with most weight and name that are not yet listed."""
    last = len(best) - 1
    best[:] = 0
    for at in range(count):
        tag = np.uint32(touched[at])
        strength = (sums[tag] >> _WEIGHT_BIT) + ((sums[tag] & 0xFFF) << 8)
        key = strength << 32 | np.int64(tag)
        if key > best[last] and not listed[tag]:
            for place in range(len(best)):
                best[place], key = max(best[place], key), min(best[place], key)
    found = 0
    for place in range(len(best)):
        found += best[place] > 0
        best[place] &= 0xFFFFFFFF
    return found
