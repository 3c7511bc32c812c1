"""The experiments of the two papers, beside their baselines. Plots go to WORK/results."""

from collections.abc import Iterator

import numpy as np

from benchmarks.frame import Row, Run, main
from benchmarks.papers import experiments, speed
from benchmarks.papers.plots import plot
from benchmarks.papers.task import Task

EXPERIMENTS = {
    experiments.completion: ("known tags of each item", "AP@10 of hidden tags, %", "linear"),
    experiments.prediction: ("recall of the top 1 to 10 tags, %", "precision, %", "free"),
    experiments.lengths: ("bits", "AP@10, %", "log"),
    experiments.rotation: ("bits", "gain in AP@10, points", "log"),
    experiments.weights: ("the weight, as a multiple of its default", "AP@10, %", "log"),
}


def measure(run: Run, *, seeds: int = 2) -> Iterator[Row]:
    usual = ["corel5k"] if run.quick else ["reuters21578", "corel5k", "bibtex", "delicious"]
    tasks = {dataset.name: Task.of(dataset) for dataset in run.datasets(*usual)}
    for experiment, (x_label, y_label, scale) in EXPERIMENTS.items():
        title, panels = experiment.__name__, {}
        for name, task in tasks.items():
            trials = [experiment(task, seed) for seed in range(1 if run.quick else seeds)]
            panels[name] = {
                curve: np.mean([trial[curve] for trial in trials], axis=0) for curve in trials[0]
            }
            for curve, points in panels[name].items():
                detail = ", ".join(f"{y:.1f} at {x:.3g}" for x, y in points.T)
                what = f"{title}, {name}, {curve}: mean over the points"
                yield Row(what, "", points[1].mean(), unit="", detail=detail)
        plot(panels, x_label, y_label, scale, run.work / "results" / f"papers-{title}.png")
    for name, task in tasks.items():
        yield from speed.training(task, name)
        yield from speed.querying(task, name)


if __name__ == "__main__":
    main(measure)
