"""`tagindex bulk` on a large folder of Parquet, locally and on Dask, against the library.

The folder repeats a data set's test items under new ids. The command is timed whole, with its
start-up; the library has the same items in memory. Dask has one worker process for each thread.
"""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import LocalCluster

from benchmarks.frame import TAGINDEX, Row, Run, main, median_seconds, run_process
from tagindex.collection import Collection
from tagindex.items import Content, take

PARTS = 10
LOOPBACK = {"host": "127.0.0.1", "threads_per_worker": 1, "dashboard_address": None}


def measure(run: Run, *, items: int = 1_000_000, runs: int = 3) -> Iterator[Row]:
    items, runs = (20_000, 1) if run.quick else (items, runs)
    for dataset in run.datasets("debtags"):
        folder, source, target = (
            run.scratch / dataset.name / name for name in ("dir", "in", "out")
        )
        run_process([*TAGINDEX, "train", folder, dataset.file("train")])
        part = take(dataset.test.content, np.arange(items // PARTS) % len(dataset.test))
        _write(source, part)
        with Collection(folder, mode="read") as collection:
            tagger = collection.tagger
        for threads in run.each_thread_count():
            library = PARTS * median_seconds(partial(tagger.predict, part, top_k=5), runs)
            flags = ["--top-k", "5", "--threads", str(threads)]
            command = [*TAGINDEX, "bulk", folder, source, target, *flags]
            times = {"locally": _seconds(command, target, runs)}
            with LocalCluster(n_workers=threads, **LOOPBACK) as cluster:
                command += ["--scheduler", cluster.scheduler_address]
                times["on Dask"] = _seconds(command, target, runs)
            for where, seconds in times.items():
                what = f"`tagindex bulk` {where}, {items:,} rows of {dataset.name}"
                share, detail = 100 * library / seconds, f"{seconds:.1f} s against {library:.1f} s"
                yield Row(what, "the library", share, unit="%", threads=threads, detail=detail)
        shutil.rmtree(source)


def _seconds(command: list, target: Path, runs: int) -> float:
    times = []
    for _ in range(runs):
        shutil.rmtree(target, ignore_errors=True)
        times.append(run_process(command).seconds)
    return median(times)


def _write(folder: Path, content: Content) -> None:
    if isinstance(content, list):
        name, column = "text", pa.array(content)
    else:
        name, column = (
            "vector",
            pa.FixedSizeListArray.from_arrays(content.ravel(), content.shape[1]),
        )
    folder.mkdir()
    for part in range(PARTS):
        ids = (np.arange(len(column)) + part * len(column)).astype(str)
        pq.write_table(pa.table({"id": ids, name: column}), folder / f"{part}.parquet")


if __name__ == "__main__":
    main(measure)
