"""One figure for each experiment, with a panel for each data set."""

from fractions import Fraction
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.papers.experiments import Curves

COLOURS = {
    "HashTCP": "#1f6fd0",
    "BCE-FIT": "#c8620a",
    "SH": "#1a7f4b",
    "STH": "#8a56c2",
    "CCA-ITQ": "#c2356f",
    "CFCode": "#63b8d9",
    "one-vs-rest": "#111111",
    "EASE": "#8c7a1e",
    "most popular": "#9aa1ad",
}
LINES = {
    "one-vs-rest": "--",
    "EASE": "--",
    "most popular": ":",
    "balance": "--",
    "tag_similarity": ":",
    "16 x similarity": "-.",
}


def plot(panels: dict[str, Curves], x_label: str, y_label: str, scale: str, file: Path) -> None:
    """`scale` is "log" or "linear" for a tick at each point, or "free"."""
    figure = Figure(figsize=(12, 3.6), layout="constrained")
    for place, (title, curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), place, title=title)
        for name, (x, y) in curves.items():
            method, _, weight = name.partition(", ")
            line = LINES.get(weight or method, "-")
            axes.plot(x, y, line, color=COLOURS[method], marker=".", label=name)
        if scale != "free":
            axes.set_xscale(scale)
            axes.set_xticks(list(x), [str(Fraction(tick)) for tick in x])
            axes.minorticks_off()
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(x_label)
    figure.supylabel(y_label)
    handles, names = axes.get_legend_handles_labels()
    figure.legend(
        handles,
        names,
        loc="outside upper center",
        ncols=len(names) if len(names) < 8 else 5,
        frameon=False,
    )
    figure.savefig(file, dpi=100)
