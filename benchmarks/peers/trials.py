"""Runs the systems on one data set, and keeps each model and figure for later runs."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import xxhash

from benchmarks.frame import Dataset, Run, run_process
from benchmarks.peers.environments import python_for
from benchmarks.peers.inputs import Inputs
from benchmarks.peers.systems import SYSTEMS

PROJECT = Path(__file__).parents[2]
Figures = dict[str, Any]


class Trials:
    def __init__(self, run: Run, dataset: Dataset) -> None:
        files = b"".join(dataset.file(part).read_bytes() for part in ("train", "test"))
        self.name, self.started = dataset.name, time.time()
        self.folder = run.work / "trials" / f"{dataset.name}-{xxhash.xxh32_hexdigest(files)}"
        self.inputs = Inputs(self.folder / "inputs")
        self.inputs.write(dataset)
        self._run, self._source = run, dataset.folder

    def measure(self, system: str, stage: str, threads: int) -> None:
        """Runs the stage "train" or "predict". Predicting uses the model trained last."""
        print(f"{self.name}: {system} {stage}, threads: {threads}", file=sys.stderr, flush=True)
        job = {
            "system": system,
            "stage": stage,
            "threads": threads,
            "patience": 0 if self._run.quick else 1,  # Seconds to spend on repeats.
            "source": str(self._source),
            "folder": str(self.folder),
            "result": str(self._result(system, stage, threads)),
        }
        python = python_for(SYSTEMS[system].package, self._run.work)
        run_process([python, "-m", "benchmarks.peers.worker", json.dumps(job)], cwd=PROJECT)

    def saved(self, system: str, stage: str, threads: int) -> Figures | None:
        file = self._result(system, stage, threads)
        return json.loads(file.read_text()) if file.exists() else None

    def model(self, system: str) -> Figures | None:
        """The figures of the system's last training, on any number of threads."""
        files = self.folder.glob(f"{system}.train.*.json")
        trainings = [json.loads(file.read_text()) for file in files]
        return max(trainings, key=lambda figures: figures["finished"], default=None)

    def _result(self, system: str, stage: str, threads: int) -> Path:
        return self.folder / f"{system}.{stage}.{threads}.json"
