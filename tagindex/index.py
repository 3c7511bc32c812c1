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
from tagindex.smallest import BEYOND, smallest
from tagindex.threads import blocks

Rows = NDArray[np.int32]
Distances = NDArray[np.int32]
Mask = NDArray[np.bool_]
Ranges = tuple[NDArray[np.int64], Rows, Distances]  # Query i owns offsets[i]:offsets[i + 1].
Tables = list[tuple[faiss.IndexBinary, int]]  # Each index, and the bytes its codes are turned by.

ROW_BITS, ROW_MASK, QUERY_SHIFT = 31, 2**31 - 1, 42  # How a hit is packed for sorting.
COMPLETE_RADIUS = 3  # Both hash layouts find everything this near; see `_build`.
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
        self._hashed: Tables = []
        self._scans = 0
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return self.size

    def nearest(
        self, queries: Codes, k: int, allowed: Mask | None = None
    ) -> tuple[Rows, Distances]:
        """The `k` nearest allowed rows of each query, or all of them if there are fewer."""
        queries = self._padded(queries)
        k = min(int(k), self.size if allowed is None else int(np.count_nonzero(allowed)))
        hashed = self._hash_tables()
        if not hashed:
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
        tables = [(self._flat, 0)]
        if radius <= COMPLETE_RADIUS:
            self._tune_if_due(len(queries))
            tables = self._hash_tables() or tables
        radius = min(int(radius), 8 * self._width)
        return self._range(tables, self._padded(queries), radius, allowed, limit=limit)

    def tune(self) -> str:
        """Times each index type on stored codes, keeps the fastest and returns its name."""
        sample = self._codes()[:: max(1, self.size // 64)]
        fastest: Tables = []
        best, least = "flat", _seconds([(self._flat, 0)], sample)
        for kind in ("multihash", "hash"):
            tables = self._build(kind)
            if (seconds := _seconds(tables, sample)) < least:
                best, fastest, least = kind, tables, seconds
            del tables
        with self._lock:
            self.kind, self._hashed = best, fastest
        return best

    def _tune_if_due(self, scans: int) -> None:
        if self.kind == "auto" and self.size >= FEWEST_CODES_TO_TUNE:
            with self._lock:
                if self._scans < SCANS_BEFORE_TUNING <= self._scans + scans:
                    threading.Thread(target=self.tune, name="tagindex-tune").start()
                self._scans += scans

    def _hash_tables(self) -> Tables:
        if not self._hashed and self.kind in ("hash", "multihash"):
            with self._lock:
                self._hashed = self._hashed or self._build(self.kind)
        return self._hashed

    def _build(self, kind: str) -> Tables:
        """Two keys, each probed with one flip: of three differing bits, one key holds one at most.

        `nflip` is state of an index, so it is set here and never for a query. Two IndexBinaryHash
        keep each bucket's codes together, which makes them far faster than one
        IndexBinaryMultiHash on the crowded buckets of learned codes.
        """
        bits, key_bytes = self._flat.d, min(self._width // 2, 4)
        if kind == "multihash":
            tables = [(faiss.IndexBinaryMultiHash(bits, 2, min(4 * self._width, 32)), 0)]
        elif key_bytes:
            tables = [(faiss.IndexBinaryHash(bits, 8 * key_bytes), turn) for turn in (0, key_bytes)]
        else:  # One byte cannot be turned, so it is one key, probed with every flip.
            tables = [(faiss.IndexBinaryHash(bits, 8), 0)]
        for index, turn in tables:
            index.nflip = 1 if key_bytes else COMPLETE_RADIUS
            for block in blocks(self.size, 1 << 20):
                index.add(_turned(self._codes()[block], turn))
        return tables

    def _scan(self, queries: Codes, k: int, allowed: Mask | None = None) -> tuple[Rows, Distances]:
        """Top k over every code. A table of all distances beats FAISS's heap while it is cached."""
        count = len(queries)
        rows, distances = np.empty((count, k), np.int32), np.empty((count, k), np.int32)
        if k == 0 or count == 0:
            return rows, distances
        if self.size <= TABLE_CELLS:
            step = min(count, TABLE_CELLS // self.size)
            table = np.empty((step, self.size), np.int32)
            floors = None if allowed is None else ~allowed * np.int32(BEYOND)
            cells = faiss.swig_ptr(table)
            for start in range(0, count, step):
                part = queries[start : start + step]
                faiss.hammings(
                    faiss.swig_ptr(part), self._stored, len(part), self.size, part.shape[1], cells
                )
                if floors is not None:
                    np.maximum(table, floors, out=table)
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
        tables: Tables,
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
            hits = _hits(tables, queries[block], radius)
            if allowed is not None:
                hits = hits[allowed[hits & ROW_MASK]]
            if limit is not None and len(hits) > limit * len(tables):
                raise _too_large(limit)
            hits.sort()
            if len(tables) > 1:
                hits = np.delete(hits, np.flatnonzero(hits[1:] == hits[:-1]))
            firsts = np.arange(block.stop - block.start + 1) << QUERY_SHIFT
            if first is not None:
                starts = hits.searchsorted(firsts)[hits >> QUERY_SHIFT]
                hits = hits[np.arange(len(hits)) - starts < first]
            offsets[block.start : block.stop + 1] = offsets[block.start] + hits.searchsorted(firsts)
            if limit is not None and offsets[block.stop] > limit:
                raise _too_large(limit)
            found.append(hits)
        hits = np.concatenate(found)
        distances = (hits & (1 << QUERY_SHIFT) - 1) >> ROW_BITS
        return offsets, (hits & ROW_MASK).astype(np.int32), distances.astype(np.int32)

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


def _hits(tables: Tables, queries: Codes, radius: int) -> NDArray[np.int64]:
    """Unsorted, each as one number made of its query, its distance and its row."""
    found = []
    for index, turn in tables:
        with _one_thread():  # FAISS's radius is exclusive.
            ends, distances, rows = index.range_search(_turned(queries, turn), radius + 1)
        rows |= distances.astype(np.int64) << ROW_BITS
        if len(queries) > 1:
            rows |= np.repeat(np.arange(len(queries)) << QUERY_SHIFT, np.diff(ends.view(np.int64)))
        found.append(rows)
    return np.concatenate(found)


def _too_large(limit: int) -> TooLarge:
    return TooLarge(f"the answer holds over {limit:,} hits: ask for a smaller radius")


def _seconds(tables: Tables, queries: Codes) -> float:
    start = time.thread_time()
    for query in queries:
        _hits(tables, query[None], COMPLETE_RADIUS)
    return time.thread_time() - start


def _turned(codes: Codes, turn: int) -> Codes:
    """FAISS takes its key from the front of a code. Moving bytes there changes no distance."""
    return np.concatenate([codes[:, turn:], codes[:, :turn]], axis=1) if turn else codes


@contextmanager
def _one_thread() -> Iterator[None]:
    """Keeps FAISS in the calling thread, and gives that thread its own setting back."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)
