import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.frame import Row, median_seconds, run_process
from benchmarks.frame.running import saved_rows

PROJECT = Path(__file__).parents[2]
BENCHMARK = """
import os
from benchmarks.frame import Row, main

def measure(run, *, size=1):
    for dataset in run.datasets():
        for threads in run.each_thread_count():
            seen = f"{os.environ['OMP_NUM_THREADS']} {os.environ.get('OPENBLAS_CORETYPE')}"
            yield Row(dataset.name, "", size * len(dataset.train), 5, threads=threads, detail=seen)

main(measure)
"""


def test_a_row_meets_or_misses_a_floor_or_a_ceiling():
    assert [Row("", "", value, 2).met for value in (1.99, 2)] == [False, True]
    assert [Row("", "", value, 2, at_most=True).met for value in (2, 2.01)] == [True, False]
    assert Row("", "", 1).met is None
    assert "| 1.5x | at least 2x | MISSED |" in str(Row("", "", 1.5, 2))


def test_the_median_leaves_out_the_warm_up():
    ticks, calls = iter([0, 9, 10, 11, 20, 22]), []
    assert median_seconds(lambda: calls.append(1), runs=3, clock=ticks.__next__) == 2
    assert len(calls) == 4


def test_a_commands_peak_memory_is_its_own():
    ballast = b"x" * 200_000_000
    finished = run_process([sys.executable, "-c", "print(len(b'x' * 50_000_000))"])
    assert finished.output.strip() == b"50000000"
    assert 50e6 < finished.peak_bytes < len(ballast)
    with pytest.raises(subprocess.CalledProcessError):
        run_process([sys.executable, "-c", "raise SystemExit(3)"])


def test_a_benchmark_gets_its_flags_and_saves_its_rows(tmp_path):
    (tmp_path / "tiny").mkdir()
    (tmp_path / "tiny" / "train.jsonl").write_text(json.dumps({"id": "1", "text": "a", "tags": []}))
    (tmp_path / "counting.py").write_text(BENCHMARK)
    command = [sys.executable, tmp_path / "counting.py", tmp_path, "--work", tmp_path, "--size=7"]
    environment = os.environ | {"PYTHONPATH": str(PROJECT), "OPENBLAS_CORETYPE": "Haswell"}
    printed = subprocess.check_output(command, env=environment, text=True)
    rows = saved_rows(tmp_path / "results" / "counting.jsonl")
    assert rows == [Row("tiny", "", 7, 5, threads=n, detail=f"{n} None") for n in (1, 2)]
    assert printed.splitlines()[2:] == list(map(str, rows))
