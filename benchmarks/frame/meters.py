"""Clocks, peak memory and thread counts."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from tagindex.threads import set_threads

TAGINDEX = [sys.executable, "-m", "tagindex"]
_METERED = Path(__file__).with_name("metered.py")


class Finished(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int  # Resident, for the command and its children together.
    output: bytes


def median_seconds(
    work: Callable[[], object],
    runs: int = 5,
    *,
    warm: bool = True,
    clock: Callable[[], float] = time.perf_counter,
) -> float:
    """The median time of `work`, after one untimed call unless `warm` is false."""
    if warm:
        work()
    times = []
    for _ in range(runs):
        start = clock()
        work()
        times.append(clock() - start)
    return statistics.median(times)


def run_process(command: Sequence[Any], **options: Any) -> Finished:
    """Runs a command to its end, which must be a success. Options go to `subprocess.run`."""
    options.setdefault("stdout", subprocess.PIPE)
    reading, writing = os.pipe()
    with os.fdopen(reading) as figures:
        with os.fdopen(writing, "w"):
            metered: list = [sys.executable, "-IS", _METERED, str(writing), *command]
            done: Any = subprocess.run(metered, pass_fds=[writing], **options)
        if done.returncode:
            raise subprocess.CalledProcessError(done.returncode, command)
        seconds, cpu_seconds, peak = figures.read().split()
    return Finished(float(seconds), float(cpu_seconds), int(peak), done.stdout or b"")


def use_threads(count: int) -> None:
    """Gives tagindex, BLAS, OpenMP and every process started from now on this many threads."""
    import faiss

    set_threads(count)
    threadpool_limits(count)
    faiss.omp_set_num_threads(count)
    for library in ("OMP", "OPENBLAS", "MKL", "RAYON"):
        os.environ[f"{library}_NUM_THREADS"] = str(count)
