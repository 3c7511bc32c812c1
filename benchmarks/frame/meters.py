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

# A child inherits its parent's peak memory, so commands start from this small go-between.
_METER = """
import os, resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[2:])
seconds, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
os.write(int(sys.argv[1]), f"{seconds} {used.ru_utime + used.ru_stime} {used.ru_maxrss}".encode())
sys.exit(status)
"""


class Finished(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int  # The resident memory of the largest single process.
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


def run_process(command: Sequence[str | Path], **options: Any) -> Finished:
    """Runs a command to its end, which must be a success. Options go to `subprocess.run`."""
    options.setdefault("stdout", subprocess.PIPE)
    reading, writing = os.pipe()
    with os.fdopen(reading) as figures:
        with os.fdopen(writing, "w"):
            metered = [sys.executable, "-S", "-c", _METER, str(writing), *command]
            done = subprocess.run(metered, pass_fds=[writing], **options)
        if done.returncode:
            raise subprocess.CalledProcessError(done.returncode, command)
        seconds, cpu_seconds, peak = figures.read().split()
    peak_bytes = int(peak) * (1 if sys.platform == "darwin" else 1024)
    return Finished(float(seconds), float(cpu_seconds), peak_bytes, done.stdout or b"")


def use_threads(count: int) -> None:
    """Gives tagindex, BLAS, OpenMP and every process started from now on this many threads."""
    import faiss

    set_threads(count)
    threadpool_limits(count)
    faiss.omp_set_num_threads(count)
    for library in ("OMP", "OPENBLAS", "MKL", "RAYON"):
        os.environ[f"{library}_NUM_THREADS"] = str(count)
