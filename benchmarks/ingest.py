"""Durable ingest with tagging, in batches of 1,000, against bare SQLite plus batch prediction.

The bare way has one table with the id as its key, the same durability and the same settings. Both
take the data set's test items again and again under new ids, in turns, into a store that holds
the training items.
"""

import shutil
import sqlite3
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import orjson

from benchmarks.frame import Row, Run, main
from tagindex.collection import Collection
from tagindex.items import Items
from tagindex.storage.contents import encode
from tagindex.storage.database import WRITER_SETTINGS

BATCH = 1_000
BATCHES_IN_A_TURN = 10  # Enough that each turn pays its share of checkpoints.


def measure(run: Run, *, turns: int = 5) -> Iterator[Row]:
    for dataset in run.datasets("debtags", "debtags_minilm", "citeulike_t"):
        folder = run.scratch / dataset.name
        with Collection(folder, create=True) as collection, _bare_store(folder) as store:
            collection.ingest(dataset.train)
            collection.train()
            collection.warm()
            _insert(store, dataset.train)
            batches = _endless(dataset.test, set(collection.tagger.names))

            def bare(items: Items) -> None:
                collection.tagger.predict(items.content)
                _insert(store, items)

            for threads in run.each_thread_count():
                times = []
                for _ in range(1 if run.quick else turns):
                    turn = [next(batches) for _ in range(BATCHES_IN_A_TURN)]
                    times.append((_each(collection.ingest, turn), _each(bare, turn)))
                ours, theirs = map(statistics.median, zip(*times, strict=True))
                yield Row(
                    f"durable ingest with tagging, {dataset.name}",
                    "bare SQLite inserts plus batch prediction",
                    100 * theirs / ours,
                    60,
                    unit="%",
                    threads=threads,
                    detail=f"{1e6 * ours:.1f} us an item against {1e6 * theirs:.1f}",
                )
        shutil.rmtree(folder)


def _endless(items: Items, known: set[str]) -> Iterator[Items]:
    """Tags that training never saw are dropped: repeating them would have them fitted."""
    items = replace(items, tags=[[tag for tag in own or () if tag in known] for own in items.tags])
    for first in range(0, 10**12, BATCH):
        numbers = np.arange(first, first + BATCH)
        yield replace(items.take(numbers % len(items)), ids=[f"new-{n}" for n in numbers])


def _each(ingest: Callable[[Items], object], batches: list[Items]) -> float:
    start = time.perf_counter()
    for items in batches:
        ingest(items)
    return (time.perf_counter() - start) / (BATCH * len(batches))


def _bare_store(folder: Path) -> closing[sqlite3.Connection]:
    store = sqlite3.connect(folder / "bare.sqlite")
    store.executescript(f"{WRITER_SETTINGS} CREATE TABLE items (id PRIMARY KEY, content, tags)")
    return closing(store)


def _insert(store: sqlite3.Connection, items: Items) -> None:
    rows = zip(items.ids, encode(items.content), map(orjson.dumps, items.tags), strict=True)
    with store:
        store.executemany("REPLACE INTO items VALUES (?, ?, ?)", rows)


if __name__ == "__main__":
    main(measure)
