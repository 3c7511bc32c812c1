"""Exact Hamming search over fixed codes. This is the only module that knows FAISS."""

import faiss
import numpy as np
from numpy.typing import NDArray

from tagindex.codes import Codes
from tagindex.errors import TooLarge
from tagindex.threads import blocks

Rows = NDArray[np.int32]
Distances = NDArray[np.int32]
Mask = NDArray[np.bool_]

HITS_AT_ONCE = 1 << 22  # The most that one FAISS call may return, unless one query has more.


class HammingIndex:
    """Immutable and thread-safe. Answers are ordered by distance, then row, whatever the kind."""

    def __init__(self, codes: Codes, kind: str = "auto") -> None:
        self.size, width = codes.shape
        self._flat = faiss.IndexBinaryFlat(8 * width)
        self._flat.add(np.ascontiguousarray(codes))

    def __len__(self) -> int:
        return self.size

    def shortlist(self, queries: Codes, k: int) -> Rows:
        """The `k` nearest rows of each query."""
        return self.nearest(queries, k)[0]

    def nearest(
        self, queries: Codes, k: int, allowed: Mask | None = None
    ) -> tuple[Rows, Distances]:
        """The `k` nearest allowed rows of each query, or all of them if there are fewer."""
        k = min(int(k), self.size if allowed is None else int(np.count_nonzero(allowed)))
        if k == 0:
            return np.empty((len(queries), 0), np.int32), np.empty((len(queries), 0), np.int32)
        faiss.omp_set_num_threads(1)
        only = None
        if allowed is not None:
            bitmap = np.packbits(allowed, bitorder="little")
            only = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bitmap))
        distances, rows = self._flat.search(queries, k, params=only)
        return rows.astype(np.int32), distances

    def within(
        self, queries: Codes, radius: int, allowed: Mask | None = None, limit: int | None = None
    ) -> tuple[NDArray[np.int64], Rows, Distances]:
        """Every allowed row at `radius` or nearer. Query i owns offsets[i]:offsets[i + 1]."""
        faiss.omp_set_num_threads(1)
        offsets = np.zeros(len(queries) + 1, np.int64)
        found = [np.empty((2, 0), np.int32)]
        total = 0
        for block in blocks(len(queries), max(1, HITS_AT_ONCE // max(1, self.size))):
            ends, distances, rows = self._flat.range_search(queries[block], int(radius) + 1)
            owners = np.repeat(np.arange(len(ends) - 1), np.diff(ends.astype(np.int64)))
            if allowed is not None:
                keep = allowed[rows]
                owners, distances, rows = owners[keep], distances[keep], rows[keep]
            total += len(rows)
            if limit is not None and total > limit:
                raise TooLarge(f"more than {limit:,} results: ask for a smaller radius")
            offsets[1:][block] = np.bincount(owners, minlength=len(ends) - 1)
            order = np.lexsort((rows, distances, owners))
            found.append(np.array([rows[order], distances[order]], np.int32))
        rows, distances = np.concatenate(found, axis=1)
        return offsets.cumsum(), rows, distances
