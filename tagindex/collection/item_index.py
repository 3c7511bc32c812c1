"""The stored items' codes in FAISS: an immutable base, a small delta and tombstones.

FAISS cannot add while it searches, so each change makes a new `ItemIndex` that shares the base.
"""

import sqlite3
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tagindex import limits
from tagindex.codes import Codes
from tagindex.errors import TagindexError
from tagindex.index import HammingIndex
from tagindex.model import Model
from tagindex.storage import derived, items
from tagindex.storage.database import Database
from tagindex.storage.schema import Transaction

Rows = NDArray[np.int64]

# The base is built again in the background after this many changes, or one for each 200 items.
CHANGES_BEFORE_REBUILD = 20_000


class _Part(NamedTuple):
    rows: Rows  # Rising, so that FAISS breaks ties by the order of ingest.
    codes: HammingIndex


@dataclass(frozen=True)
class ItemIndex:
    clock: int  # The store's clock, up to which every change is in.
    base_clock: int
    base: _Part
    stale: Rows  # Sorted rows whose entry in the base, if they have one, no longer counts.
    delta: _Part
    delta_codes: Codes

    @classmethod
    def build(cls, tx: Transaction, generation: int, model: Model, clock: int) -> Self:
        rows, codes = derived.searchable(tx, generation, model.bits // 8)
        base = _Part(rows, HammingIndex(codes, model.settings.index))
        no_rows, no_codes = rows[:0].copy(), codes[:0].copy()
        delta = _Part(no_rows, HammingIndex(no_codes, "flat"))
        return cls(clock, clock, base, no_rows, delta, no_codes)

    def advanced(self, tx: Transaction) -> Self:
        """With the changes up to the snapshot."""
        touched: list[int] = []
        new_rows, new_codes, clock = [], [], self.clock
        while clock < tx.state.clock:
            written, deleted, clock = items.changed(tx, clock)
            touched += written + deleted
            fresh = derived.read(tx, written, self.delta_codes.shape[1])
            new_rows.append(np.array(written, np.int64)[fresh.signal])
            new_codes.append(fresh.codes[fresh.signal])
        changed = np.unique(np.array(touched, np.int64))
        kept = ~_among(self.delta.rows, changed)
        rows = np.concatenate([self.delta.rows[kept], *new_rows])
        order = rows.argsort(kind="stable")
        codes = np.concatenate([self.delta_codes[kept], *new_codes])[order]
        newly_stale = changed[_among(changed, self.base.rows) & ~_among(changed, self.stale)]
        stale = np.insert(self.stale, self.stale.searchsorted(newly_stale), newly_stale)
        delta = _Part(rows[order], HammingIndex(codes, "flat"))
        return type(self)(clock, self.base_clock, self.base, stale, delta, codes)

    def warm(self) -> None:
        self.search(np.zeros((1, self.delta_codes.shape[1]), np.uint8), 1, None)

    def search(
        self, queries: Codes, top_k: int | None, radius: int | None
    ) -> tuple[Rows, NDArray[np.int32]]:
        """The rows nearest to any of the queries, by distance and then by row."""
        found = [
            _search(part, query[None], stale, top_k, radius)
            for query in queries
            for part, stale in ((self.base, self.stale), (self.delta, self.stale[:0]))
            if len(part.rows)
        ]
        rows = np.concatenate([self.stale[:0], *(rows for rows, _ in found)])
        distances = np.concatenate([np.empty(0, np.int32), *(near for _, near in found)])
        order = np.lexsort((rows, distances))
        if len(queries) > 1:
            order = order[np.sort(np.unique(rows[order], return_index=True)[1])]
        return rows[order[:top_k]], distances[order[:top_k]]


class FollowingIndex:
    """The item index of one generation, built on first use and kept level with the store."""

    def __init__(self, database: Database, generation: int) -> None:
        self._database = database
        self._generation = generation
        self._index: ItemIndex | None = None
        self._lock = threading.Lock()
        self._rebuilding = threading.Lock()

    @property
    def in_use(self) -> bool:
        return self._index is not None

    def as_of(self, tx: Transaction, model: Model) -> ItemIndex | None:
        """None if another thread has moved it past this snapshot: take a new one."""
        clock = tx.state.clock
        with self._lock:
            index = self._index
            # After a bulk load a new base is quicker, and takes less memory, than a delta.
            if not index or clock - index.clock > max(CHANGES_BEFORE_REBUILD, tx.state.count // 8):
                index = ItemIndex.build(tx, self._generation, model, clock)
            elif index.clock < clock:
                index = index.advanced(tx)
            self._index = index
        is_due = clock - index.base_clock > max(CHANGES_BEFORE_REBUILD, tx.state.count // 200)
        if is_due and self._rebuilding.acquire(blocking=False):
            threading.Thread(target=self._rebuild, args=[model], name="tagindex-rebuild").start()
        return index if index.clock == clock else None

    def build(self, model: Model, clock: int) -> None:
        """Ahead of the switch, from a table that has every change up to `clock`."""
        # The table is gone if the job was cancelled meanwhile.
        with self._lock, suppress(sqlite3.OperationalError), self._database.read() as tx:
            if tx.state.generation == self._generation:
                clock = tx.state.clock
            self._index = self._index or ItemIndex.build(tx, self._generation, model, clock)

    def _rebuild(self, model: Model) -> None:
        try:
            with suppress(TagindexError), self._database.read() as tx:
                if tx.state.generation == self._generation:
                    index = ItemIndex.build(tx, self._generation, model, tx.state.clock)
                    with self._lock:
                        self._index = index
        finally:
            self._rebuilding.release()


def _search(
    part: _Part, query: Codes, stale: Rows, top_k: int | None, radius: int | None
) -> tuple[Rows, NDArray[np.int32]]:
    if top_k is None:
        assert radius is not None
        _, places, distances = part.codes.within(query, radius, limit=limits.RESULT_HITS)
        live = ~_among(part.rows[places], stale)
        return part.rows[places[live]], distances[live]
    spare = min(len(stale), 32)
    while True:
        places, distances = (found[0] for found in part.codes.nearest(query, top_k + spare))
        live = ~_among(part.rows[places], stale)
        if np.count_nonzero(live) >= top_k or spare == len(stale):
            live &= radius is None or distances <= radius
            return part.rows[places[live]], distances[live]
        spare = min(len(stale), spare * 16)


def _among(rows: Rows, sorted_rows: Rows) -> NDArray[np.bool_]:
    if not len(sorted_rows):
        return np.zeros(len(rows), np.bool_)
    return sorted_rows.take(sorted_rows.searchsorted(rows), mode="clip") == rows
