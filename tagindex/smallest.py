"""The k smallest of a row of Hamming distances, in a few passes that the CPU vectorises."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from tagindex import limits
from tagindex.kernels import Ints, inner_kernel, kernel

Columns = NDArray[np.uint32]

BEYOND = limits.BITS + 1  # Past every distance, and the most that a table may hold.


@kernel
def smallest(table: Ints, start: int, columns: Ints, values: Ints) -> None:
    """Writes the k least of each row of `table`, by (value, column), to the rows from `start` on.

    `columns` and `values` are (n, k). Rows of `table` that would fall past n are ignored.
    """
    size, k = table.shape[1], columns.shape[1]
    lanes = np.empty(min(size, (2 * k + 63) // 64 * 64), np.int32)
    # A long row is folded first, and only the places of the fold that are small get unfolded.
    width = (int(2 * np.sqrt(k * size)) // len(lanes) + 1) * len(lanes)
    fold = np.empty(width if 2 * width < size else 0, np.int32)
    flags = np.zeros(((len(fold) or size) + 63) // 64 * 64, np.uint8)
    places, found = np.empty(len(fold), np.uint32), np.empty(size + 1, np.uint32)
    counts = np.zeros(BEYOND + 2, np.uint32)
    for out in range(start, min(start + len(table), len(columns))):
        row = table[out - start]
        if len(fold):
            _fold(row, fold)
            least, bound = _bounds(fold, k, lanes, counts)
            count = _unfold(
                row, bound, width, places[: _at_most(fold, bound, flags, places)], found
            )
        else:
            least, bound = _bounds(row, k, lanes, counts)
            count = _at_most(row, bound, flags, found)
        near = found[:count]
        # A counting sort, which keeps equal values in column order.
        for column in near:
            counts[np.uint32(row[column] + 1)] += 1
        for value in range(least, bound):
            counts[value + 1] += counts[value]
        for column in near:
            distance = np.uint32(row[column])
            place = counts[distance]
            counts[distance] = place + 1
            if place < k:
                columns[out, place], values[out, place] = column, distance
        counts[least : bound + 2] = 0


@inner_kernel
def _fold(row: Ints, lanes: Ints) -> None:
    """Deals the row into lanes, and keeps the least of each."""
    for lane in range(len(lanes)):
        lanes[lane] = row[lane]
    for first in range(len(lanes), len(row), len(lanes)):
        part = row[first : first + len(lanes)]
        for lane in range(len(part)):
            lanes[lane] = min(lanes[lane], part[lane])


@inner_kernel
def _unfold(row: Ints, bound: int, width: int, places: Columns, found: Columns) -> int:
    """Like `_at_most`, for the columns at these places of a fold."""
    count, last = np.uint64(0), np.uint64(len(row) - 1)
    for first in range(0, len(row), width):
        for at in range(len(places)):
            column = np.uint64(first) + places[at]
            found[count] = column
            count += np.uint64((column <= last) & (row[min(column, last)] <= bound))
    return int(np.int64(count))


@inner_kernel
def _bounds(row: Ints, k: int, lanes: Ints, counts: NDArray[np.uint32]) -> tuple[int, int]:
    """The least value, and one that k values or a few more do not exceed.

    The k-th least of the lanes' minima is such a bound.
    """
    _fold(row, lanes)
    least = most = lanes[0]
    for lane in range(len(lanes)):
        least, most = min(least, lanes[lane]), max(most, lanes[lane])
    for lane in range(len(lanes)):
        counts[np.uint32(lanes[lane])] += 1
    bound, seen = least, counts[least]
    while seen < k:
        bound += 1
        seen += counts[bound]
    counts[least : most + 1] = 0
    return least, bound


@inner_kernel
def _at_most(row: Ints, bound: int, flags: NDArray[np.uint8], found: Columns) -> int:
    """Lists the columns up to `bound` in `found`, skipping 64 at a time, and counts them."""
    limit = np.int32(bound)
    for column in range(len(row)):
        flags[column] = row[column] <= limit
    words = flags.view(np.uint64)
    count = 0
    for group in range(len(words) // 8):
        mask = np.uint64(0)
        for word in range(8):  # The product gathers a word's eight flags in its top byte.
            byte = words[8 * group + word] * np.uint64(0x0102040810204080) >> np.uint64(56)
            mask |= byte << np.uint64(8 * word)
        while mask:
            found[count] = 64 * group + np.int64(trailing_zeros(mask))  # type: ignore[call-arg]
            count += 1
            mask &= mask - np.uint64(1)
    return count
