"""`tagindex train` and `predict` on a large text file, against PECOS from texts in memory.

Also the time to the first answer in a new process, the model's size and peak memory in training.
`--peer saved` takes PECOS's figures from its last run, where there is one.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median

from benchmarks.frame import TAGINDEX, Dataset, Row, Run, main, run_process
from benchmarks.peers.trials import Trials

ANSWER = "import sys, tagindex; print(tagindex.Tagger.load(sys.argv[1]).predict(sys.argv[2]))"


def measure(run: Run, *, peer: str = "again") -> Iterator[Row]:
    dataset = next(run.datasets("debtags" if run.quick else "yso_finna_en"))
    trials = Trials(run, dataset)
    run_process([*TAGINDEX, "train", run.scratch / "warm", dataset.file("test")])  # Compiles.
    for threads in run.each_thread_count():
        folder = run.scratch / f"threads-{threads}"
        for stage in ("train", "predict"):
            if peer != "saved" or not trials.saved("pecos-text", stage, threads):
                trials.measure("pecos-text", stage, threads)
        yield from _beside_pecos(dataset, trials, folder, threads)
    yield from _first_answer(dataset, folder, runs=1 if run.quick else 7)


def _beside_pecos(dataset: Dataset, trials: Trials, folder: Path, threads: int) -> Iterator[Row]:
    flags = ["--threads", str(threads)]
    training = run_process([*TAGINDEX, "train", folder, dataset.file("train"), *flags])
    predict = [*TAGINDEX, "predict", folder, dataset.file("test"), "--top-k", "5", *flags]
    predictions = [run_process(predict) for _ in range(3)]
    truth = zip(predictions[0].output.splitlines(), dataset.test.tags, strict=True)
    right = [
        any(hit["tag"] in (own or ()) for hit in json.loads(line)["tags"][:1])
        for line, own in truth
    ]

    pecos, speed = (trials.saved("pecos-text", stage, threads) for stage in ("train", "predict"))
    assert pecos and speed
    accuracy = f"P@1 {100 * fmean(right):.1f} against {pecos['P@1']:.1f}"
    against = "PECOS from texts in memory"
    against += " (earlier run)" * (pecos["finished"] < trials.started)
    for command, ours, theirs in (
        ("train", training.seconds, pecos["train"]["wall"]),
        ("predict", median(p.seconds for p in predictions), speed["batch"]["wall"] * len(right)),
    ):
        what = f"`tagindex {command}` as a whole command, {dataset.name}"
        detail = f"{ours:.1f} s against {theirs:.1f} s; {accuracy}"
        yield Row(what, against, theirs / ours, 2, threads=threads, detail=detail)

    on_disk = sum(file.stat().st_size for file in _model(folder).rglob("*") if file.is_file())
    for what, ours, theirs in (
        ("the model on disk", on_disk, pecos["disk_bytes"]),
        ("peak memory of `tagindex train`", training.peak_bytes, pecos["peak_bytes"]),
    ):
        detail = f"{ours / 1e6:,.0f} MB against {theirs / 1e6:,.0f} MB"
        what = f"{what}, {dataset.name}"
        yield Row(what, against, ours / theirs, 1, at_most=True, threads=threads, detail=detail)


def _first_answer(dataset: Dataset, folder: Path, runs: int) -> Iterator[Row]:
    text = dataset.test.content[0]
    commands: dict[str, list] = {
        "imports": [sys.executable, "-c", "import numpy, faiss, numba"],
        "the library": [sys.executable, "-c", ANSWER, _model(folder), text],
        "the command": [*TAGINDEX, "predict", folder, f"--text={text}"],
    }
    rounds = [[run_process(line).seconds for line in commands.values()] for _ in range(runs + 1)]
    seconds = dict(zip(commands, map(median, zip(*rounds[1:], strict=True)), strict=True))
    imports = seconds.pop("imports")
    for way, ours in seconds.items():
        what = f"first answer in a new process through {way}, {dataset.name}"
        against, detail = (
            "importing numpy, faiss and numba",
            f"{ours:.2f} s against {imports:.2f} s",
        )
        yield Row(what, against, ours / imports, 2, at_most=True, detail=detail)


def _model(collection: Path) -> Path:
    return collection / "versions" / "1"


if __name__ == "__main__":
    main(measure)
