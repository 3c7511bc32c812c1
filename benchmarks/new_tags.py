"""Twenty tags added from ten examples each, against a retrain with the same examples.

The tags are left out of training in two ways: their items stay without them, or go as well.
The cost of adding one is timed on the set `--large`, unless that is "none".
"""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median

import numpy as np

from benchmarks.frame import Dataset, Row, Run, main, median_seconds
from tagindex.collection import Collection
from tagindex.items import Items
from tagindex.threads import blocks

TAGS, EXAMPLES = 20, 10
MID_FREQUENCY = range(30, 301)  # Training items.


def measure(run: Run, *, large: str = "yso_finna_en") -> Iterator[Row]:
    for dataset in run.datasets("debtags", "debtags_minilm"):
        for items_stay in (True, False):
            yield from _quality(dataset, items_stay, run.scratch / f"{dataset.name}-{items_stay}")
    if large != "none" and not run.quick:
        yield _cost(run.dataset(large), run.scratch / large)


def _quality(dataset: Dataset, items_stay: bool, folder: Path) -> Iterator[Row]:
    rest, examples = _leave_out(dataset.train, items_stay)
    test = dataset.test
    truth = [set(tags or ()) for tags in test.tags]

    def figures(collection: Collection) -> tuple[float, float]:
        """Recall@5 of the new tags, and P@1 on the items that have none of them."""
        found = [[hit.tag for hit in hits] for hits in collection.predict(test.content, top_k=5)]
        pairs = list(zip(found, truth, strict=True))
        recall = fmean(tag in top for top, true in pairs for tag in true & examples.keys())
        others = [(top, true) for top, true in pairs if true.isdisjoint(examples)]
        return 100 * recall, 100 * fmean(not true.isdisjoint(top[:1]) for top, true in others)

    with _filled(folder / "added", rest) as collection:
        collection.train()
        _, before = figures(collection)
        for tag, items in examples.items():
            collection.add_tag(tag, items)
        added, after = figures(collection)
    with _filled(folder / "retrained", _with_examples(rest, examples)) as collection:
        collection.train()
        retrained, _ = figures(collection)

    case = f"{dataset.name}, their items {'kept' if items_stay else 'left out too'}"
    what, detail = f"recall@5 of added tags, {case}", f"{added:.1f} against {retrained:.1f}"
    share = 100 * added / retrained if retrained else float("inf")
    yield Row(what, "a retrain with the same examples", share, 80, unit="%", detail=detail)
    what, detail = f"fall in P@1 on other items, {case}", f"from {before:.2f} to {after:.2f}"
    yield Row(what, "before", before - after, 0.5, at_most=True, unit=" points", detail=detail)


def _cost(dataset: Dataset, folder: Path) -> Row:
    rest, examples = _leave_out(dataset.train, items_stay=True)
    with _filled(folder, rest) as collection:
        retrain = median_seconds(collection.train, runs=1, warm=False)
        times = []
        for tag, items in examples.items():
            start = time.perf_counter()
            collection.add_tag(tag, items)
            collection.predict(items.content[:1])  # Pays for whatever adding put off.
            times.append(time.perf_counter() - start)
    what, share = f"adding one tag, {dataset.name}", 100 * median(times) / retrain
    detail = (
        f"{1e3 * median(times):.0f} ms (the first: {1e3 * times[0]:.0f}) against {retrain:.0f} s"
    )
    return Row(what, "a retrain", share, 1, at_most=True, unit="%", threads=1, detail=detail)


def _leave_out(train: Items, items_stay: bool) -> tuple[Items, dict[str, Items]]:
    """The training items without some mid-frequency tags, and examples of each such tag."""
    random = np.random.default_rng(0)
    counts = Counter(tag for tags in train.tags for tag in tags or ())
    middling = sorted(tag for tag, count in counts.items() if count in MID_FREQUENCY)
    new = random.choice(middling, TAGS, replace=False).tolist()
    stripped = replace(train, tags=[[t for t in tags or () if t not in new] for tags in train.tags])
    rows = {tag: [row for row, own in enumerate(train.tags) if tag in (own or ())] for tag in new}
    examples = {tag: stripped.take(random.choice(rows[tag], EXAMPLES, False)) for tag in new}
    gone = [row for own in rows.values() for row in own if not items_stay]
    return stripped.take(np.setdiff1d(np.arange(len(train)), gone)), examples


def _with_examples(rest: Items, examples: dict[str, Items]) -> Items:
    """An id may come twice; the later row, which has the new tags, replaces the earlier."""
    given: dict[str, list[str]] = {}
    for tag, items in examples.items():
        for id_ in items.ids:
            given.setdefault(id_, []).append(tag)
    extra = Items.join(list(examples.values()))
    tags = [[*(own or ()), *given[id_]] for id_, own in zip(extra.ids, extra.tags, strict=True)]
    return Items.join([rest, Items.of(extra.ids, extra.content, tags)])


def _filled(folder: Path, items: Items) -> Collection:
    collection = Collection(folder, create=True)
    for rows in blocks(len(items), 10_000):
        collection.ingest(items.take(rows))
    return collection


if __name__ == "__main__":
    main(measure)
