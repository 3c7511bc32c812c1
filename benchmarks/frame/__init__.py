"""What every benchmark shares: its command line, data sets, clocks and result rows.

A benchmark is a module with a `measure(run)` that yields `Row`s, and `main(measure)` at its foot.
"""

from benchmarks.frame.datasets import Dataset
from benchmarks.frame.meters import TAGINDEX, Finished, median_seconds, run_process, use_threads
from benchmarks.frame.rows import Row
from benchmarks.frame.running import Run, main

__all__ = [
    "TAGINDEX",
    "Dataset",
    "Finished",
    "Row",
    "Run",
    "main",
    "median_seconds",
    "run_process",
    "use_threads",
]
