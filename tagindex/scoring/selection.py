"""The one place that orders and cuts results: by score, then distance, then the tag's row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagindex.kernels import Floats, Ints, Offsets, inner_kernel, kernel

_STEPS = 1_000_000  # Scores are compared as users see them, at six decimals.
_FEW = 16  # Up to this many results are picked one by one; for more, a sort is faster.


class Scored(NamedTuple):
    """Tags for a batch, as the columns of `Hits`."""

    offsets: Offsets
    tags: Ints
    scores: Floats
    distances: Ints

    @classmethod
    def of_grid(cls, tags: Ints, scores: Floats, distances: Ints) -> "Scored":
        """From arrays with the same number of tags for every item."""
        offsets = np.arange(len(tags) + 1) * tags.shape[1]
        return cls(offsets, tags.ravel(), scores.ravel(), distances.ravel())

    @classmethod
    def join(cls, parts: Sequence["Scored"]) -> "Scored":
        parts = parts or [cls(np.zeros(1, np.int64), *(np.zeros(0, t) for t in ("i4", "f4", "i4")))]
        sizes = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
        columns = list(zip(*parts, strict=True))[1:]
        return cls(sizes.cumsum(), *map(np.concatenate, columns))


@kernel
def select(
    offsets: Offsets,
    tags: Ints,
    scores: Floats,
    distances: Ints,
    rules: tuple[NDArray[np.bool_], NDArray[np.bool_], Ints, Offsets, Ints],
    top_k: int,
    min_score: float,
) -> tuple[Offsets, Ints, Floats, Ints]:
    """The best allowed candidates of each answered item, with one of each group of merged tags."""
    answered, allowed, leaders, excluded_offsets, excluded = rules
    count = len(offsets) - 1
    size = min(len(tags), count * top_k)
    ends = np.zeros(count + 1, np.int64)
    kept_tags, kept_distances = np.empty(size, np.int32), np.empty(size, np.int32)
    kept_scores = np.empty(size, np.float32)
    taken = np.zeros(len(leaders), np.int32)  # Holds item + 1 for the tags that are spent.
    keys = np.empty(np.diff(offsets).max() if count else 0, np.int64)
    lowest, end = np.ceil(min_score * _STEPS - 1e-6), 0
    for item in range(count):
        for at in range(excluded_offsets[item], excluded_offsets[item + 1]):
            taken[excluded[at]] = item + 1
        found = 0
        for at in range(offsets[item], offsets[item + 1] if answered[item] else 0):
            steps = np.int64(np.float64(scores[at]) * _STEPS + 0.5)
            keys[found] = (_STEPS - steps) << 42 | np.int64(distances[at]) << 31 | tags[at]
            found += (steps >= lowest) & allowed[np.uint32(tags[at])]
        in_order = min(top_k, found) > _FEW and found > 8 * _FEW
        if in_order:
            keys[:found].sort()
        key = np.int64(-1)
        for rank in range(found):
            if end - ends[item] == top_k:
                break
            key = keys[rank] if in_order else next_above(keys, found, key)
            if key < 0:
                break
            tag = key & 0x7FFFFFFF
            if taken[leaders[tag]] != item + 1:
                taken[leaders[tag]] = item + 1
                kept_tags[end], kept_distances[end] = tag, key >> 31 & 0x7FF
                kept_scores[end] = (_STEPS - (key >> 42)) / _STEPS
                end += 1
        ends[item + 1] = end
    return ends, kept_tags[:end], kept_scores[:end], kept_distances[:end]


@inner_kernel
def next_above(keys: NDArray[np.int64], count: int, floor: np.int64) -> np.int64:
    """The least key above `floor`. Where no key is negative, a negative result means none."""
    least = np.uint64(1 << 63)
    for at in range(count):
        least = min(least, np.uint64(keys[at] - floor - 1))
    return np.int64(least) + floor + 1
