"""`hashtcp` at 32 bits on a large data set: peak memory, and time on all items against a tenth."""

import time
from collections.abc import Iterator
from statistics import median

import numpy as np

import tagindex
from benchmarks.frame import TAGINDEX, Row, Run, main, run_process
from tagindex.items import Items


def measure(run: Run, *, runs: int = 3) -> Iterator[Row]:
    dataset = next(run.datasets("debtags" if run.quick else "yso_finna_en"))
    items = dataset.train
    tenth = items.take(np.random.default_rng(0).permutation(len(items))[: len(items) // 10])
    _seconds(tenth)  # Compiles.
    what = f"training hashtcp at 32 bits on {dataset.name}"
    for threads in run.each_thread_count():
        times = [(_seconds(items), _seconds(tenth)) for _ in range(1 if run.quick else runs)]
        whole, part = map(median, zip(*times, strict=True))
        detail = f"{whole:.1f} s for {len(items):,} items against {part:.2f} s"
        against = "a random tenth of the items"
        yield Row(what, against, whole / part, 13, at_most=True, threads=threads, detail=detail)
    command = [*TAGINDEX, "train", run.scratch / "c", dataset.file("train")]
    finished = run_process([*command, "--method", "hashtcp", "--bits", "32"])
    detail = f"the whole `tagindex train` command, {finished.seconds:.0f} s"
    peak = finished.peak_bytes / 1e9
    yield Row(f"peak memory in {what}", "", peak, 4, at_most=True, unit=" GB", detail=detail)


def _seconds(items: Items) -> float:
    start = time.perf_counter()
    tagindex.train(items.content, items.tags, method="hashtcp", bits=32)
    return time.perf_counter() - start


if __name__ == "__main__":
    main(measure)
