"""Rows that come more than once, and ids for rows that have none."""

import unicodedata
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128_digest, xxh3_128_hexdigest

from tagindex.items import Content


class Tally:
    """Counts 64-bit keys in 8 bytes each, as a few sorted runs that merge as they grow."""

    def __init__(self) -> None:
        self._runs: list[NDArray[np.int64]] = []

    def add(self, keys: NDArray[np.int64]) -> NDArray[np.int64]:
        """How many times each key came before, earlier in `keys` too."""
        order = keys.argsort(kind="stable")
        run = keys[order]
        before = np.arange(len(run)) - run.searchsorted(run)
        for old in self._runs:
            first = old.searchsorted(run)
            found = old.take(first, mode="clip") == run
            before[found] += old.searchsorted(run[found], "right") - first[found]
        while self._runs and len(self._runs[-1]) <= 2 * len(run):
            run = np.concatenate([self._runs.pop(), run])
            run.sort()
        self._runs.append(run)
        counts = np.empty_like(before)
        counts[order] = before
        return counts


def derived_ids(content: Content, tags: list[list[str] | None], seen: Tally) -> list[str]:
    """A hash of each item's content, its tags, and which repeat of them it is.

    Stores hold these ids, so a change here would make a reloaded file add every item again.
    """
    digests = [
        xxh3_128_digest(b"%d:%b%b" % (len(row), row, "\0".join(sorted(own or ())).encode()))
        for row, own in zip(_row_bytes(content), tags, strict=True)
    ]
    repeats = seen.add(np.frombuffer(b"".join(digests), np.int64)[::2])
    return [
        xxh3_128_hexdigest(digest, repeat)
        for digest, repeat in zip(digests, repeats.tolist(), strict=True)
    ]


def _row_bytes(content: Content) -> list[bytes]:
    if isinstance(content, list):
        return [unicodedata.normalize("NFKC", text.strip()).encode() for text in content]
    if isinstance(content, np.ndarray):
        return [row.tobytes() for row in content.astype("<f4", copy=False)]
    pairs = np.empty(content.nnz, [("index", "<i4"), ("value", "<f4")])
    pairs["index"], pairs["value"] = content.indices, content.data
    packed = pairs.tobytes()
    return [packed[8 * start : 8 * stop] for start, stop in pairwise(content.indptr.tolist())]
