"""Hamming ranking, radius-2 lookup and a real-valued linear model: time and accuracy."""

import time
from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.frame import Row, median_seconds
from benchmarks.papers.experiments import BASE
from benchmarks.papers.methods import METHODS, one_vs_rest, paper
from benchmarks.papers.task import Task
from tagindex.index import HammingIndex

TOP = 5


def training(task: Task, name: str) -> Iterator[Row]:
    for method in ("HashTCP", "BCE-FIT", "SH", "STH", "CCA-ITQ", "one-vs-rest"):
        start = time.thread_time()
        METHODS[method](task, BASE)
        yield Row(f"training, {name}, {method}", "", time.thread_time() - start, unit=" s")


def querying(task: Task, name: str) -> Iterator[Row]:
    """From features to tags, for all the test items as one batch."""
    hashing, linear = paper(task, BASE, method="hashtcp"), one_vs_rest(task, BASE)
    flat, hashed = HammingIndex(hashing.tags, "flat"), HammingIndex(hashing.tags, "multihash")
    features, truth = task.test_features, task.test_tags
    items, every_top = np.arange(len(truth)), np.arange(len(truth) + 1) * TOP
    ways: dict[str, Callable[[], tuple]] = {
        "one-vs-rest, top 5": lambda: (
            every_top,
            np.argpartition(linear.predict(features), -TOP)[:, -TOP:],
        ),
        "Hamming ranking, top 5": lambda: (
            every_top,
            flat.nearest(hashing.encode(features), TOP)[0],
        ),
        "radius 2, flat": lambda: flat.within(hashing.encode(features), 2),
        "radius 2, hashed": lambda: hashed.within(hashing.encode(features), 2),
    }
    for way, answer in ways.items():
        offsets, tags, *_ = answer()
        counts = np.diff(offsets)
        right = truth[np.repeat(items, counts), tags.ravel()].sum()
        detail = (
            f"precision {right / max(counts.sum(), 1):.1%}, recall {right / truth.sum():.1%}, "
            f"no answer for {np.mean(counts == 0):.0%}"
        )
        seconds = median_seconds(answer, 9, clock=time.thread_time) / len(truth)
        yield Row(f"{way}, {name}", "", 1e6 * seconds, unit=" us an item", threads=1, detail=detail)
