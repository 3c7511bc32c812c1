"""`tagindex predict` on a large Parquet file, as a whole command, against the library."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.frame import TAGINDEX, Row, Run, main, median_seconds, run_process
from tagindex.collection import Collection
from tagindex.items import Content, take
from tagindex.readers import read_items
from tagindex.threads import blocks

TOP_K = 5
BATCH = 8_192


def measure(run: Run, *, items: int = 2_000_000) -> Iterator[Row]:
    """The file repeats a data set's test items. The command writes its JSON Lines to /dev/null."""
    count, runs = (20_000, 1) if run.quick else (items, 3)
    for dataset in run.datasets("debtags_minilm", "yso_finna_en"):
        folder, file = run.scratch / dataset.name, run.scratch / "items.parquet"
        train = [*TAGINDEX, "train", folder, dataset.file("train"), "--json"]
        subprocess.run(train, check=True, capture_output=True)
        content = take(dataset.test.content, np.arange(count) % len(dataset.test))
        write_parquet(file, content)
        for threads in run.each_thread_count():
            yield from compare(dataset.name, folder, file, content, threads, runs)


def compare(
    name: str, folder: Path, file: Path, content: Content, threads: int, runs: int
) -> Iterator[Row]:
    command = [*TAGINDEX, "predict", folder, file, f"--top-k={TOP_K}", f"--threads={threads}"]
    with Collection(folder, mode="read") as collection:

        def from_memory() -> None:
            for rows in blocks(len(content), BATCH):
                collection.predict(content[rows], top_k=TOP_K)

        def from_file() -> None:
            for batch in read_items(file, ignore_tags=True):
                collection.predict(batch.content, top_k=TOP_K)

        collection.predict(content[:BATCH], top_k=TOP_K)
        ours = median_seconds(
            lambda: run_process(command, stdout=subprocess.DEVNULL), runs, warm=False
        )
        for against, work in (("items in memory", from_memory), ("the same file", from_file)):
            theirs = median_seconds(work, runs, warm=False)
            yield Row(
                f"the CLI on a large Parquet file, {name}",
                f"the library on {against}",
                theirs / ours,
                0.8,
                threads=threads,
                detail=f"{len(content):,} items: {ours:.2f} s against {theirs:.2f} s",
            )


def write_parquet(file: Path, content: Content) -> None:
    if isinstance(content, list):
        column = {"text": pa.array(content)}
    else:
        column = {"vector": pa.FixedSizeListArray.from_arrays(content.ravel(), content.shape[1])}
    ids = [f"item-{row}" for row in range(len(content))]
    pq.write_table(pa.table({"id": ids, **column}), file, row_group_size=100_000)


if __name__ == "__main__":
    main(measure)
