"""One stage of one trial, in the system's own environment. It writes its figures as JSON."""

import json
import os
import resource
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.peers.inputs import Inputs
from benchmarks.peers.systems import SYSTEMS, Predictor, System

BATCH = 10_000  # The most test items in a timed batch.
SINGLES = 300


def timed(work: Callable[[], Any], budget: float, per: int = 1) -> tuple[Any, dict[str, float]]:
    """`work`'s result and median times, over as many runs as fit in `budget` seconds, up to 15."""
    wall: list[float] = []
    cpu = []
    while not wall or (len(wall) < 15 and sum(wall) + wall[-1] <= budget):
        result = None  # Frees the last model before the next is learned.
        wall_start, cpu_start = time.perf_counter(), time.process_time()
        result = work()
        wall.append(time.perf_counter() - wall_start)
        cpu.append(time.process_time() - cpu_start)
    medians = {"wall": statistics.median(wall) / per, "cpu": statistics.median(cpu) / per}
    return result, {**medians, "runs": len(wall)}


def train(system: System, patience: float) -> dict[str, Any]:
    """Trains and saves a model, and scores it on all the test items."""
    shutil.rmtree(system.folder, ignore_errors=True)
    model, seconds = timed(system.trainer(), 4 * patience)
    system.save(model)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    system.folder.with_suffix(".txt").unlink(missing_ok=True)
    ranked = system.ranked(next(system.predictors())(system.queries()))
    truth = system.inputs.labels("test")
    return {
        "train": seconds,
        "peak_bytes": peak * (1 if sys.platform == "darwin" else 1024),
        "disk_bytes": sum(f.stat().st_size for f in system.folder.rglob("*") if f.is_file()),
        **{f"P@{k}": precision(ranked, truth, k) for k in (1, 5)},
    }


def predict(system: System, patience: float) -> dict[str, Any]:
    """Seconds an item with the saved model, in a batch and one at a time."""
    count = min(BATCH, len(system.inputs.labels("test")))
    queries = system.queries()[:count]
    singles = [queries[row : row + 1] for row in range(min(SINGLES, count))]
    batch, single = [], []
    for call in system.predictors():
        call(queries[:SINGLES]), call(singles[0])
        batch.append(timed(partial(call, queries), patience, count)[1])
        single.append(timed(partial(each, call, singles), patience / 4, len(singles))[1])
    clock = "cpu" if system.threads == 1 else "wall"
    return {
        "batch": min(batch, key=lambda times: times[clock]),
        "single": min(single, key=lambda times: times[clock]),
    }


def each(call: Predictor, batches: list[Any]) -> None:
    for batch in batches:
        call(batch)


def precision(ranked: list[list[int]], truth: list[list[int]], k: int) -> float:
    """P@k in percent over every test item, as published figures are."""
    right = sum(len(set(found[:k]) & set(own)) for found, own in zip(ranked, truth, strict=True))
    return 100 * right / (k * len(truth))


if __name__ == "__main__":
    # Omikuji redraws a progress bar for every item. Python's own messages still get through.
    sys.stderr = os.fdopen(os.dup(2), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    job = json.loads(sys.argv[1])
    folder = Path(job["folder"])
    system = SYSTEMS[job["system"]](
        Path(job["source"]), Inputs(folder / "inputs"), folder / job["system"], job["threads"]
    )
    figures = {"train": train, "predict": predict}[job["stage"]](system, job["patience"])
    Path(job["result"]).write_text(json.dumps({**figures, "finished": time.time()}))
