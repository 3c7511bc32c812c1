"""Whether scores, `--precision 0.9` and the default radius hold up on test items."""

from collections.abc import Iterator

import tagindex
from benchmarks.frame import Row, Run, main
from tagindex.evaluation import evaluate

LOOKUP_F1 = {"bibtex": 0.44, "debtags": 0.50}


def measure(run: Run) -> Iterator[Row]:
    for dataset in run.datasets():
        # The precision that is asked for moves the threshold and nothing else.
        tagger = tagindex.train(dataset.train.content, dataset.train.tags, precision=0.9)
        figures = evaluate(tagger, dataset.test).as_json()
        error = figures["prediction"]["calibration_error"]
        what = f"calibration error of the top five scores, {dataset.name}"
        yield Row(what, "", error, 0.03, at_most=True, unit="")

        point = next(p for p in figures["thresholds"] if p["threshold"] == figures["threshold"])
        assigned = round(point["tags_per_item"] * figures["items"])
        what, target = f"precision, {dataset.name}", 0.87 if assigned >= 100 else None
        detail = f"{assigned:,} tags assigned, recall {point['recall']:.2f}"
        yield Row(what, "`--precision 0.9`", point["precision"], target, unit="", detail=detail)

        point = next(p for p in figures["radii"] if p["radius"] == figures["radius"])
        what = f"micro F1 of lookup at the default radius, {dataset.name}"
        target, detail = LOOKUP_F1.get(dataset.name), f"radius {point['radius']}"
        yield Row(what, "", point["f1"], target, unit="", detail=detail)


if __name__ == "__main__":
    main(measure)
