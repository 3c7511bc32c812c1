"""An evaluation's figures as words and table cells, for the terminal and the report alike."""

from typing import Any, NamedTuple

from tagindex.evaluation.metrics import DEPTH

Figures = dict[str, Any]
Cells = list[list[str]]  # The first row is the header.


class Metric(NamedTuple):
    key: str
    label: str
    meaning: str


METRICS = [
    Metric("precision@1", "P@1", "How often the first tag is right"),
    Metric("precision@3", "P@3", "Right tags among the first three"),
    Metric("precision@5", "P@5", "Right tags among the first five"),
    Metric("recall@5", "recall@5", "An item's tags that are in its first five"),
    Metric("recall@10", "recall@10", "An item's tags that are in its first ten"),
    Metric("ndcg@3", "nDCG@3", "The first three against the best possible order"),
    Metric("ndcg@5", "nDCG@5", "The first five against the best possible order"),
    Metric("ps_precision@1", "PSP@1", "P@1 with rare tags counting for more"),
    Metric("ps_precision@5", "PSP@5", "P@5 with rare tags counting for more"),
    Metric(f"map@{DEPTH}", f"MAP@{DEPTH}", "Mean average precision of the ranking"),
    Metric("coverage@5", "coverage@5", "Distinct tags that are ever right in a first five"),
    Metric("micro_precision", "precision", "Assigned tags that are right"),
    Metric("micro_recall", "recall", "True tags that are assigned"),
    Metric("micro_f1", "micro F1", "Precision and recall in one figure"),
    Metric("macro_f1", "macro F1", "The mean of each tag's own F1"),
    Metric("items_answered", "items answered", "Items that are assigned at least one tag"),
    Metric("calibration_error", "calibration error", "How far scores are off; lower is better"),
]
_FEW_ITEMS = 100


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def headline(figures: Figures) -> str:
    completion = figures["completion"]
    return (
        f"Judged on {figures['items']:,} items"
        + (f", and completion on {completion['items']:,} of them" if completion else "")
        + f". Default threshold {figures['threshold']:.4g}, default radius {figures['radius']}."
    )


def warnings(figures: Figures) -> list[str]:
    items, notes = figures["items"], []
    if figures["trained_on"]:
        notes.append(
            f"{figures['trained_on']:,} of the {items:,} test items were also trained on "
            "(a training item has the same content), which flatters the figures."
        )
    if figures["untagged"]:
        notes.append(f"Items with no tags were left out: {figures['untagged']:,}.")
    if figures["unknown_tag_share"] >= 0.05:
        notes.append(
            f"{percent(figures['unknown_tag_share'])}% of the items' tags are unknown "
            "to the model, and count as missed."
        )
    if items < _FEW_ITEMS:
        notes.append(f"With fewer than {_FEW_ITEMS} items to judge by, the figures are rough.")
    return notes


def metric_cells(figures: Figures) -> Cells:
    tasks = [task for task in ("prediction", "completion") if figures[task]]
    columns = [figures[key] for task in tasks for key in (task, f"{task}_baseline")]
    header = ["%", *(title for task in tasks for title in (task, "most popular"))]
    return [header, *([m.label, *(percent(own[m.key]) for own in columns)] for m in METRICS)]


def curve_cells(figures: Figures, setting: str, points: list[Figures]) -> Cells:
    """Precision and recall at values of the setting "threshold" or "radius"."""
    return [[setting, "precision", "recall", "F1", "tags an item"]] + [
        [
            f"{point[setting]:.4g}" + " (default)" * (point[setting] == figures[setting]),
            percent(point["precision"]) if point["tags_per_item"] else "-",
            percent(point["recall"]),
            percent(point["f1"]),
            f"{point['tags_per_item']:.2f}",
        ]
        for point in points
    ]


def text(figures: Figures) -> str:
    shown = {figures["threshold"], 0.1, 0.3, 0.5, 0.7, 0.9}
    points = [point for point in figures["thresholds"] if point["threshold"] in shown]
    tables = metric_cells(figures), curve_cells(figures, "threshold", points)
    return "\n\n".join([headline(figures), *map(_aligned, tables)])


def _aligned(cells: Cells) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return "\n".join(
        "  ".join([label.ljust(first), *map(str.rjust, row, widths)]) for label, *row in cells
    )
