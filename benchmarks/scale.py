"""One machine at scale: generated vectors with 100,000 tags are ingested, learned and served.

Each step is a process of its own, and its peak memory includes its children's. Ten million items
need about 30 GB of disk.
"""

import shutil
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import orjson

from benchmarks.frame import TAGINDEX, Row, Run, main, median_seconds, run_process, use_threads
from benchmarks.frame.metered import resident_bytes
from benchmarks.generated import generated, served


def measure(
    run: Run,
    *,
    items: tuple[int, ...] = (1_000_000, 10_000_000),
    tags: int = 100_000,
    dimensions: int = 256,
) -> Iterator[Row]:
    if run.quick:
        items, tags = (20_000,), 1_000
    use_threads(threads := max(run.threads))
    for count in items:
        folder = run.scratch / str(count)
        for step, peak, detail in _steps(folder, count, tags, dimensions, threads):
            what = f"peak memory to {step} {count:,} generated items with {tags:,} tags"
            yield Row(what, "", peak / 1e9, 8, True, " GB", threads, detail)
        shutil.rmtree(folder)


def _steps(
    folder: Path, count: int, tags: int, dimensions: int, threads: int
) -> Iterator[tuple[str, int, str]]:
    arguments = str(folder), count, tags, dimensions
    done = run_process(
        [sys.executable, "-c", f"from benchmarks.generated import fill; fill{arguments}"]
    )
    yield "ingest", done.peak_bytes, f"{done.seconds:.0f} s, generating included"

    done = run_process([*TAGINDEX, "train", folder, "--json", "--threads", str(threads)])
    precision = orjson.loads(done.output)["validation"]["prediction"]["precision@1"]
    size = sum(path.stat().st_size for path in folder.rglob("*"))
    detail = (
        f"{done.seconds:.0f} s with its re-index; P@1 {precision:.1%}; {size / 1e9:.1f} GB on disk"
    )
    yield "train on", done.peak_bytes, detail

    vector = next(generated(1, tags, dimensions, count)).content
    start = time.perf_counter()
    with served(folder) as (client, pid), ThreadPoolExecutor(1) as pool:
        ready = time.perf_counter() - start
        predict = median_seconds(lambda: client.predict(vector, top_k=5), 50)
        search = median_seconds(lambda: client.search(tag="tag-7"), 20)
        detail = (
            f"ready in {ready:.1f} s; predict {1e3 * predict:.1f} ms; search {1e3 * search:.1f} ms"
        )
        yield "serve", _high_water(pid), detail

        start, peak = time.perf_counter(), 0
        job = pool.submit(client.reindex)
        while not wait([job], 0.5).done:
            client.search(tag="tag-7")
            peak = max(peak, resident_bytes(pid))
        job.result()
        detail = f"{time.perf_counter() - start:.0f} s"
        yield "serve and re-index", max(peak, _high_water(pid)), detail


def _high_water(pid: int) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return 1024 * int(status.split("VmHWM:")[1].split()[0])


if __name__ == "__main__":
    main(measure)
