"""Re-indexing a million generated vectors: its speed, its memory, and queries while it runs."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.frame import TAGINDEX, Row, Run, main, median_seconds, run_process
from benchmarks.generated import fill, generated, served
from tagindex.client import Client
from tagindex.collection import Collection
from tagindex.storage.database import STORE

DIMENSIONS = 384
PAUSE = 0.002  # Between queries.


def measure(run: Run, *, items: int = 1_000_000, tags: int = 1_000) -> Iterator[Row]:
    items = 40_000 if run.quick else items
    folder = run.scratch / "collection"
    fill(folder, 20_000, tags, DIMENSIONS)
    run_process([*TAGINDEX, "train", folder, "--json"])

    peaks = []
    for count in (items // 2, items):  # Half, so that the fixed caches are full in both runs.
        fill(folder, count, tags, DIMENSIONS)
        peaks.append(run_process([*TAGINDEX, "reindex", folder, "--threads", "1"]).peak_bytes)
    yield Row(
        f"memory for each further item re-indexed, from {items // 2:,} to {items:,}",
        "its 32-byte code and 8-byte id",
        (peaks[1] - peaks[0]) / (items - items // 2),
        40,
        at_most=True,
        unit=" bytes",
        detail=f"peaks of {peaks[0] / 1e6:.0f} and {peaks[1] / 1e6:.0f} MB, job included",
    )

    for threads in run.each_thread_count():
        with Collection(folder) as collection:
            collection.tagger.warm()
            bare = median_seconds(lambda: _scan_and_predict(collection), 3, warm=False)
            ours = median_seconds(collection.reindex, 3, warm=False)
        yield Row(
            f"re-indexing {items:,} generated {DIMENSIONS}-dimensional items",
            "a bare store scan plus batch prediction",
            100 * bare / ours,
            50,
            unit="%",
            threads=threads,
            detail=f"{ours:.1f} s against {bare:.1f} s",
        )
        idle, busy = _p99_idle_and_busy(folder, tags, 1 if run.quick else 10)
        yield Row(
            "p99 of one-item gRPC predictions while re-indexing",
            "the idle server",
            busy / idle,
            3,
            at_most=True,
            threads=threads,
            detail=f"{1e3 * busy:.2f} ms against {1e3 * idle:.2f} ms",
        )


def _scan_and_predict(collection: Collection) -> None:
    tagger = collection.tagger
    with closing(sqlite3.connect(f"file:{collection.folder / STORE}?mode=ro", uri=True)) as store:
        rows = store.execute("SELECT content FROM contents")
        while batch := rows.fetchmany(4096):
            vectors = np.frombuffer(bytearray().join([blob for (blob,) in batch]), np.float32)
            tagger.predict(vectors.reshape(-1, DIMENSIONS))


def _p99_idle_and_busy(folder: Path, tags: int, idle_seconds: float) -> tuple[float, float]:
    vectors = np.asarray(next(generated(1_000, tags, DIMENSIONS, 10**8)).content)

    def p99(client: Client, is_over: Callable[[], bool]) -> float:
        times: list[float] = []
        while not is_over():
            start = time.perf_counter()
            client.predict(vectors[len(times) % len(vectors)], top_k=5)
            times.append(time.perf_counter() - start)
            time.sleep(PAUSE)
        return float(np.percentile(times, 99))

    with served(folder) as (client, _), ThreadPoolExecutor(1) as pool:
        idle = p99(client, pool.submit(time.sleep, idle_seconds).done)
        job = pool.submit(client.reindex)
        busy = p99(client, job.done)
        job.result()
    return idle, busy


if __name__ == "__main__":
    main(measure)
