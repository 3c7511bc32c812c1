"""P@1 in completing an item's tags from a random half of them, beside EASE and implicit.

Those two see only the tags. implicit is given the best of three settings on the test items.
"""

import json
import sys
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy import sparse

import tagindex
from benchmarks.frame import Dataset, Row, Run, main, run_process
from benchmarks.peers.environments import python_for
from benchmarks.peers.inputs import label_matrix
from benchmarks.peers.trials import PROJECT
from tagindex.items import Content, Items
from tagindex.tagger import Tagger

TARGETS = {"bibtex": 62, "corel5k": 49, "debtags": 86, "citeulike_t": 46}


class Halves(NamedTuple):
    content: Content
    known: list[list[str]]
    hidden: list[list[str]]

    @classmethod
    def of(cls, items: Items) -> "Halves":
        """The items with two tags or more. The known half is rounded down.

        A small set is split several times over, since one split can be two points off.
        """
        rows = [row for row, tags in enumerate(items.tags) if len(tags or ()) >= 2]
        items = items.take(rows * max(10_000 // len(rows), 1))
        random = np.random.default_rng(0)
        shuffled = [random.permutation(sorted(tags or ())).tolist() for tags in items.tags]
        known = [tags[: len(tags) // 2] for tags in shuffled]
        return cls(items.content, known, [tags[len(tags) // 2 :] for tags in shuffled])

    def precision(self, picks: list[str | None]) -> float:
        return 100 * fmean(pick in tags for pick, tags in zip(picks, self.hidden, strict=True))

    def precision_of(self, tagger: Tagger) -> float:
        hits = tagger.complete(self.content, self.known, top_k=1)
        return self.precision([own[0].tag if own else None for own in hits])


def measure(
    run: Run, *, systems: tuple[str, ...] = ("tagindex", "ease", "implicit")
) -> Iterator[Row]:
    for dataset in run.datasets(*TARGETS):
        if all(len(tags or ()) < 2 for tags in dataset.test.tags):
            continue
        halves, what = Halves.of(dataset.test), f"completion P@1, {dataset.name}"
        if "tagindex" in systems:
            tagger = tagindex.train(dataset.train.content, dataset.train.tags)
            precision = halves.precision_of(tagger)
            yield Row(f"{what}, tagindex", "", precision, TARGETS.get(dataset.name), unit="")
        for method, title in (("ease", "EASE"), ("implicit", "implicit")):
            if method in systems:
                yield Row(f"{what}, {title}", "", _peer(method, dataset, halves, run), unit="")


def _peer(method: str, dataset: Dataset, halves: Halves, run: Run) -> float:
    names = sorted({tag for tags in dataset.train.tags for tag in tags or ()})
    numbers = {name: number for number, name in enumerate(names)}
    for name, tag_lists in (("train", dataset.train.tags), ("known", halves.known)):
        labels = [[numbers[tag] for tag in tags or () if tag in numbers] for tags in tag_lists]
        sparse.save_npz(run.scratch / f"{name}.npz", label_matrix(labels, len(names)))
    python = sys.executable if method == "ease" else python_for(method, run.work)
    command = [python, "-m", "benchmarks.peers.tags_alone", method, run.scratch]
    settings = json.loads(run_process(command, cwd=PROJECT).output)
    return max(halves.precision([names[pick] for pick in picks]) for picks in settings)


if __name__ == "__main__":
    main(measure)
