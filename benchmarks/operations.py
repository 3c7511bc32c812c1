"""Completion, search, export and edits on a data set, and on ten times as many items.

The larger collection repeats the items under new ids and has the same model. Each figure is the
time at ten times the size over the time at the usual size. A call should grow no faster than the
store, and one that touches few items should hardly grow.
"""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count, cycle

from benchmarks.frame import Row, Run, main, median_seconds
from tagindex.collection import Collection
from tagindex.items import Items

FLAT, LINEAR = 3, 12  # The most that ten times the items may cost.


def measure(run: Run) -> Iterator[Row]:
    for dataset in run.datasets("debtags"):
        items = dataset.train.take(slice(2_000)) if run.quick else dataset.train
        with Collection(run.scratch / dataset.name, create=True) as collection:
            collection.ingest(items)
            collection.train()
            usual = dict(_timed(collection, items, 0))
            collection.ingest_all(
                replace(items, ids=[f"{copy}/{id_}" for id_ in items.ids]) for copy in range(9)
            )
            for (what, most), seconds in _timed(collection, items, 1):
                before = usual[what, most]
                yield Row(
                    f"{what}, {10 * len(items):,} items of {dataset.name}",
                    f"{len(items):,} items",
                    seconds / before,
                    most,
                    at_most=True,
                    threads=1,
                    detail=f"{1e3 * seconds:.2f} ms against {1e3 * before:.2f}",
                )


def _timed(
    collection: Collection, items: Items, turn: int
) -> Iterator[tuple[tuple[str, int], float]]:
    collection.warm()
    tags = [tag.tag for tag in collection.list_tags()]
    tag, few, ids = tags[10], items.take(slice(10)), cycle(items.ids)
    fresh = (f"new {turn} {number}" for number in count())
    to_merge = iter(tags[20 + 10 * turn :])
    blocking = cycle([collection.block_tag, collection.unblock_tag])

    def export(since: str | None = None) -> str:
        return deque(collection.export(since), 1)[0].cursor

    def write_and_search() -> None:
        collection.ingest(replace(few, ids=[next(fresh) for _ in few.ids]))
        collection.search(tag=tag)

    def open_and_search() -> None:
        with Collection(collection.folder, "read") as reader:
            reader.search(tag=tag)

    def timed(what: str, most: int, call: Callable[[], object]) -> tuple[tuple[str, int], float]:
        return (what, most), median_seconds(call)

    yield timed("completing 1,000 ids", FLAT, lambda: collection.complete_stored(items.ids[:1000]))
    yield timed("search by tag", LINEAR, lambda: collection.search(tag=tag))
    yield timed("search by id", LINEAR, lambda: collection.search(id=next(ids)))
    yield timed("opening and a first search", LINEAR, open_and_search)
    yield timed("ingesting 10, then a search", FLAT, write_and_search)
    yield timed("a full export", LINEAR, export)
    cursor = export()
    write_and_search()
    yield timed("an export of 10 changes", FLAT, lambda: export(cursor))
    yield timed("a rename", FLAT, lambda: collection.rename_tag(tag, next(fresh)))
    yield timed("an export after a rename", LINEAR, lambda: export(cursor))
    yield timed("listing the tags", FLAT, collection.list_tags)
    yield timed("a correction", FLAT, lambda: collection.feedback(next(ids), reject=[tags[11]]))
    yield timed("a block", FLAT, lambda: next(blocking)(tags[12]))
    yield timed("a merge", LINEAR, lambda: collection.merge_tags(next(to_merge), tags[13]))
    yield timed("adding a tag", FLAT, lambda: collection.add_tag(next(fresh), few))


if __name__ == "__main__":
    main(measure)
