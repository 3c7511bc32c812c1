"""Exact Hamming search over fixed codes. This is the only module that knows FAISS."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import faiss
import numpy as np
from numpy.typing import NDArray

from tagindex.codes import Codes
from tagindex.errors import InvalidInput, TooLarge
from tagindex.selection import smallest
from tagindex.threads import blocks

Rows = NDArray[np.int32]
Distances = NDArray[np.int32]
Mask = NDArray[np.bool_]
Ranges = tuple[NDArray[np.int64], Rows, Distances]  # Query i owns offsets[i]:offsets[i + 1].

COMPLETE_RADIUS = 3  # Both hash layouts find everything this near; see `_build_hashed`.
FAST_WIDTHS = (8, 16, 32, 64, 128)  # In bytes. FAISS is about three times slower on others.
TABLE_CELLS = 1 << 17  # The distances held at once, few enough to stay in the cache.
HITS_AT_ONCE = 1 << 22  # The most that one FAISS call may return, unless one query has more.

# Building the hash indexes costs about as much as this many scans, and never pays on few codes.
SCANS_BEFORE_TUNING = 2_000
FEWEST_CODES_TO_TUNE = 50_000


class HammingIndex:
    """Immutable and thread-safe. Answers are ordered by distance, then row, whatever the kind.

    `kind` is "flat", "hash", "multihash" or "auto". A hash index is built on first use and
    answers up to COMPLETE_RADIUS; the flat index answers the rest. "auto" scans until small
    radii are asked for often, then calls `tune` in the background.
    """

    def __init__(self, codes: Codes, kind: str = "auto") -> None:
        self.kind = kind
        self.size, self._width = codes.shape
        self._padded_width = next(width for width in FAST_WIDTHS if width >= self._width)
        self._flat = faiss.IndexBinaryFlat(8 * self._padded_width)
        self._flat.add(self._padded(codes))
        self._stored = self._flat.xb.data()
        self._hashed: faiss.IndexBinary | None = None
        self._scans = 0
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return self.size

    def shortlist(self, queries: Codes, k: int) -> Rows:
        """The rows of `nearest`, by the shortest way: this is the hot path of prediction."""
        return self._scan(self._padded(queries), min(k, self.size))[0]

    def nearest(
        self, queries: Codes, k: int, allowed: Mask | None = None
    ) -> tuple[Rows, Distances]:
        """The `k` nearest allowed rows of each query, or all of them if there are fewer."""
        queries = self._padded(queries)
        k = min(int(k), self.size if allowed is None else int(np.count_nonzero(allowed)))
        hashed = self._hash_index()
        if hashed is None:
            return self._scan(queries, k, allowed)
        offsets, near_rows, near = self._range(hashed, queries, COMPLETE_RADIUS, allowed, first=k)
        full = np.diff(offsets) == k
        rows, distances = np.empty((2, len(queries), k), np.int32)
        places = offsets[:-1][full, None] + np.arange(k)
        rows[full], distances[full] = near_rows[places], near[places]
        rows[~full], distances[~full] = self._scan(queries[~full], k, allowed)
        return rows, distances

    def within(
        self, queries: Codes, radius: int, allowed: Mask | None = None, limit: int | None = None
    ) -> Ranges:
        """Every allowed row at `radius` or nearer. Raises TooLarge past `limit` hits in all."""
        index = self._flat
        if radius <= COMPLETE_RADIUS:
            self._tune_if_due(len(queries))
            index = self._hash_index() or index
        radius = min(int(radius), 8 * self._width)
        return self._range(index, self._padded(queries), radius, allowed, limit=limit)

    def tune(self) -> str:
        """Times each index type on stored codes, keeps the fastest and returns its name."""
        codes = self._codes()
        sample = codes[:: max(1, self.size // 32)]
        best, fastest, least = "flat", None, _seconds(self._flat, sample)
        for kind in ("multihash", "hash"):
            index = self._build_hashed(kind)
            if (seconds := _seconds(index, sample)) < least:
                best, fastest, least = kind, index, seconds
        with self._lock:
            self.kind, self._hashed = best, fastest
        return best

    def _tune_if_due(self, scans: int) -> None:
        if self.kind == "auto" and self.size >= FEWEST_CODES_TO_TUNE:
            with self._lock:
                if self._scans < SCANS_BEFORE_TUNING <= self._scans + scans:
                    threading.Thread(target=self.tune, name="tagindex-tune").start()
                self._scans += scans

    def _hash_index(self) -> faiss.IndexBinary | None:
        if self._hashed is None and self.kind in ("hash", "multihash"):
            with self._lock:
                self._hashed = self._hashed or self._build_hashed(self.kind)
        return self._hashed

    def _build_hashed(self, kind: str) -> faiss.IndexBinary:
        """`nflip` is state of the index, so it is set once, never for a query."""
        bits = 8 * self._width
        index: faiss.IndexBinaryHash | faiss.IndexBinaryMultiHash
        if kind == "hash":
            index = faiss.IndexBinaryHash(self._flat.d, min(bits, 24))
            index.nflip = COMPLETE_RADIUS
        else:  # Of two keys, one holds at most half of the differing bits.
            index = faiss.IndexBinaryMultiHash(self._flat.d, 2, min(bits // 2, 32))
            index.nflip = COMPLETE_RADIUS // 2
        index.add(self._codes())
        return index

    def _scan(self, queries: Codes, k: int, allowed: Mask | None = None) -> tuple[Rows, Distances]:
        """Top k over every code. A table of all distances beats FAISS's heap while it is cached."""
        count = len(queries)
        rows, distances = np.empty((count, k), np.int32), np.empty((count, k), np.int32)
        if k == 0 or count == 0:
            return rows, distances
        if allowed is None and self.size <= TABLE_CELLS:
            step = min(count, TABLE_CELLS // self.size)
            table = np.empty((step, self.size), np.int32)
            cells = faiss.swig_ptr(table)
            for start in range(0, count, step):
                part = queries[start : start + step]
                faiss.hammings(
                    faiss.swig_ptr(part), self._stored, len(part), self.size, part.shape[1], cells
                )
                smallest(table, start, rows, distances)
            return rows, distances
        only = None
        if allowed is not None:
            bitmap = np.packbits(allowed, bitorder="little")
            only = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bitmap))
        with _one_thread():
            distances[:], rows[:] = self._flat.search(queries, k, params=only)
        return rows, distances

    def _range(
        self,
        index: faiss.IndexBinary,
        queries: Codes,
        radius: int,
        allowed: Mask | None,
        *,
        limit: int | None = None,
        first: int | None = None,
    ) -> Ranges:
        """Sorted hits, only the `first` few of each query if that is given."""
        offsets = np.zeros(len(queries) + 1, np.int64)
        found = [np.empty(0, np.int64)]
        for block in blocks(len(queries), max(1, HITS_AT_ONCE // max(4, self.size))):
            with _one_thread():  # FAISS's radius is exclusive, and its hits are unsorted.
                ends, distances, rows = index.range_search(queries[block], radius + 1)
            asked = np.arange(len(ends), dtype=np.int64) << 42
            keys = np.repeat(asked[:-1], np.diff(ends.view(np.int64)))  # query, distance, row
            keys |= distances.astype(np.int64) << 31 | rows
            if allowed is not None:
                keys = keys[allowed[rows]]
            if limit is not None and offsets[block.start] + len(keys) > limit:
                raise TooLarge(f"the answer holds over {limit:,} hits: ask for a smaller radius")
            keys.sort()
            if first is not None:
                starts = keys.searchsorted(asked)[keys >> 42]
                keys = keys[np.arange(len(keys)) - starts < first]
            offsets[block.start : block.stop + 1] = offsets[block.start] + keys.searchsorted(asked)
            found.append(keys)
        keys = np.concatenate(found)
        return offsets, (keys & 2**31 - 1).astype(np.int32), (keys >> 31 & 2047).astype(np.int32)

    def _padded(self, codes: Codes) -> Codes:
        if codes.shape[1] != self._width:
            raise InvalidInput(f"a code must have {8 * self._width} bits, not {8 * codes.shape[1]}")
        if self._width == self._padded_width:
            return np.ascontiguousarray(codes)
        padded = np.zeros((len(codes), self._padded_width), np.uint8)
        padded[:, : self._width] = codes
        return padded

    def _codes(self) -> Codes:
        """A view of the flat index's own memory."""
        if self.size == 0:
            return np.empty((0, self._padded_width), np.uint8)
        return faiss.rev_swig_ptr(self._stored, self._flat.xb.size()).reshape(self.size, -1)


def _seconds(index: faiss.IndexBinary, queries: Codes) -> float:
    with _one_thread():
        start = time.thread_time()
        for query in queries:
            index.range_search(query[None], COMPLETE_RADIUS + 1)
        return time.thread_time() - start


@contextmanager
def _one_thread() -> Iterator[None]:
    """Keeps FAISS in the calling thread, and gives that thread its own setting back."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)
