"""The evaluation as one HTML page, with its style and plots inline and no script."""

from importlib.resources import files

from tagindex.evaluation import summary
from tagindex.evaluation.charts import bar_chart, line_chart
from tagindex.evaluation.examples import Example
from tagindex.evaluation.markup import Markup, element
from tagindex.evaluation.summary import Cells, Figures, percent

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Tag quality</title>
"""
_SERIES = {"precision": "precision", "recall": "recall", "F1": "f1"}
_TAGS_SHOWN = 8


def html_report(figures: Figures, examples: dict[str, list[Example]]) -> str:
    plots = _thresholds(figures), _radii(figures), _calibration(figures), _frequencies(figures)
    version = f" of version {figures['version']}" if figures["version"] else ""
    page = element(
        "main",
        element("h1", f"Tag quality{version}"),
        element("p", summary.headline(figures), class_="note"),
        *(element("p", warning, class_="warning") for warning in summary.warnings(figures)),
        _highlights(figures),
        element("div", *plots, class_="pair"),
        _metrics(figures),
        element(
            "div",
            _tags("Best tags", figures["best_tags"], examples),
            _tags("Worst tags", figures["worst_tags"], examples),
            class_="pair",
        ),
    )
    style = files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    return f"{_HEAD}<style>\n{style}</style>\n{page}\n</html>\n"


def _highlights(figures: Figures) -> Markup:
    cards = [
        ("prediction", "precision@1", "of first tags are right"),
        ("prediction", "micro_precision", "of assigned tags are right"),
        ("prediction", "micro_recall", "of true tags are assigned"),
        ("completion", "precision@1", "of first completions are right"),
    ]
    shown = (
        element(
            "section",
            element("strong", f"{percent(figures[task][key])}%"),
            words,
            element("small", f"most popular tags: {percent(figures[f'{task}_baseline'][key])}%"),
        )
        for task, key, words in cards
        if figures[task]
    )
    return element("div", *shown, class_="highlights")


def _thresholds(figures: Figures) -> Markup:
    note = "The tags that predict --min-score assigns."
    return _section("By threshold", note, *_curve(figures, "threshold", "thresholds", (0, 1)))


def _radii(figures: Figures) -> Markup:
    note = "The tags that lookup --radius finds."
    low, high = figures["radii"][0]["radius"], figures["radii"][-1]["radius"]
    span = low, max(high, low + 2)
    return _section("By radius", note, *_curve(figures, "radius", "radii", span))


def _curve(figures: Figures, setting: str, key: str, span: tuple[float, float]) -> list[Markup]:
    points = [point for point in figures[key] if point["tags_per_item"]]
    lines = {name: [(p[setting], p[field]) for p in points] for name, field in _SERIES.items()}
    chart = line_chart(setting, lines, span, figures[setting])
    return [chart, _numbers(summary.curve_cells(figures, setting, figures[key]))]


def _calibration(figures: Figures) -> Markup:
    bins = figures["calibration"]
    lines = {"measured": [(b["score"], b["right"]) for b in bins], "ideal": [(0, 0), (1, 1)]}
    error = percent(figures["prediction"]["calibration_error"])
    note = f"How often top-five tags are right: off by {error} points on average."
    cells = [[f"{b['score']:.2f}", percent(b["right"]), f"{b['count']:,}"] for b in bins]
    numbers = _numbers([["mean score", "right", "tags"], *cells])
    return _section("Calibration", note, line_chart("score", lines), numbers)


def _frequencies(figures: Figures) -> Markup:
    bands = figures["frequency_bands"]
    names = [_band_name(band["from"], band["to"]) for band in bands]
    bars = {name: [band[field] for band in bands] for name, field in _SERIES.items()}
    cells = [
        [name, f"{band['tags']:,}", f"{band['true']:,}"]
        + [percent(band[field]) for field in _SERIES.values()]
        for name, band in zip(names, bands, strict=True)
    ]
    return _section(
        "By tag frequency",
        "At the default threshold, by a tag's training items.",
        bar_chart("training items", names, bars),
        _numbers([["training items", "tags", "uses", *_SERIES], *cells]),
    )


def _band_name(start: int, end: int | None) -> str:
    """Short enough to stand under a bar."""
    if end is None:
        return f"{start // 1000}k+"
    if start >= 1000:
        return f"{start // 1000}k–{(end + 1) // 1000}k"
    return f"{start}–{end}" if end else "none"


def _metrics(figures: Figures) -> Markup:
    meanings = ["", *(metric.meaning for metric in summary.METRICS)]
    rows = zip(summary.metric_cells(figures), meanings, strict=True)
    note = (
        "Prediction sees content alone. Completion also knows half of an item's tags and is "
        "judged on the rest. Beside each is the result of always answering the most popular tags."
    )
    return _section("All metrics", note, _table([[*row, more] for row, more in rows], "metrics"))


def _tags(title: str, rows: list[Figures], examples: dict[str, list[Example]]) -> Markup:
    def entry(place: int, row: Figures) -> Markup:
        facts = (
            f"Items: {row['true']:,} in the test, {row['training_items']:,} in training. "
            + (f"Precision {percent(row['precision'])}%" if row["assigned"] else "Never assigned")
            + f", recall {percent(row['recall'])}%."
        )
        heading = element("bdi", row["tag"]), element("span", f"F1 {percent(row['f1'])}%")
        return element(
            "details",
            element("summary", *heading),
            element("p", facts, class_="note"),
            element("ul", *map(_example, examples.get(row["tag"], []))),
            **({"open": ""} if place == 0 else {}),
        )

    note = "By F1 at the default threshold. Open a tag to see example items."
    return _section(title, note, *(entry(place, row) for place, row in enumerate(rows)))


def _example(example: Example) -> Markup:
    item, score = example.item, "" if example.score is None else f" {example.score:.2f}"
    tags = ", ".join(item.tags[:_TAGS_SHOWN]) + ", …" * (len(item.tags) > _TAGS_SHOWN)
    return element(
        "li",
        element("span", example.verdict + score, class_=f"verdict {example.verdict}"),
        element("b", element("bdi", item.id)),
        element("p", item.text, dir="auto"),
        element("small", "tagged ", element("bdi", tags or "with nothing")),
    )


def _section(title: str, note: str, *body: Markup) -> Markup:
    return element("section", element("h2", title), element("p", note, class_="note"), *body)


def _numbers(cells: Cells) -> Markup:
    return element("details", element("summary", "The numbers"), _table(cells), class_="numbers")


def _table(cells: Cells, kind: str = "") -> Markup:
    rows = (
        element("tr", *(element("td" if place else "th", cell) for cell in row))
        for place, row in enumerate(cells)
    )
    return element("div", element("table", *rows, class_=kind), class_="scroll")
