"""Accuracy against the speed of batch prediction, one panel for each data set."""

import math
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from benchmarks.peers.comparison import Comparison
from benchmarks.peers.systems import SYSTEMS

COLOURS = {
    "tagindex": "#1f6fd0",
    "pecos": "#c8620a",
    "napkinxc": "#1a7f4b",
    "omikuji": "#8a56c2",
    "fasttext": "#5d6779",
}


def plot(comparisons: list[Comparison], file: Path) -> None:
    columns = min(4, len(comparisons))
    rows = math.ceil(len(comparisons) / columns)
    figure = Figure(figsize=(12, 2.3 * rows + 1), layout="constrained")
    threads, legend = comparisons[0].threads[0], {}
    for place, comparison in enumerate(comparisons, 1):
        axes = figure.add_subplot(rows, columns, place, title=comparison.trials.name, xscale="log")
        for name, system in SYSTEMS.items():
            seconds = comparison.seconds(name, "batch", threads)
            if seconds and (model := comparison.trials.model(name)):
                colour = COLOURS[system.package]
                fill = "none" if system.from_text else colour
                legend[system.title] = axes.scatter(
                    1e-3 / seconds, model["P@1"], 55, facecolors=fill, edgecolors=colour, lw=1.6
                )
        axes.margins(0.15)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
    figure.supxlabel(f"thousands of items a second in a batch (threads: {threads})")
    figure.supylabel("P@1, %")
    layout = {"ncols": len(legend), "handletextpad": 0.1, "frameon": False}
    figure.legend(legend.values(), legend, loc="outside upper center", **layout)
    figure.savefig(file, dpi=110)
