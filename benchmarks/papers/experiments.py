"""Each experiment gives curves: for each name, the x and y of its points."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from benchmarks.papers.methods import METHODS
from benchmarks.papers.task import Task, average_precision, precision_and_recall
from tagindex.settings import Settings

Curves = dict[str, tuple[Iterable[float], Iterable[float]]]

BASE = Settings(bits=32)
PAPERS = ["HashTCP", "BCE-FIT"]
HASHING = [*PAPERS, "SH", "STH", "CCA-ITQ"]
LENGTHS = [8, 16, 32, 64, 128, 256]
FACTORS = [1 / 16, 1 / 4, 1, 4, 16]
WEIGHTS = {
    "HashTCP": ["item_similarity", "balance"],
    "BCE-FIT": ["item_similarity", "tag_similarity", "balance"],
}


def completion(task: Task, seed: int) -> Curves:
    """Every training item keeps some random tags. All counts are judged on the same hidden ones."""
    counts = [2, 4, 6, 8, 10] if np.median(task.tags.sum(axis=1)) > 10 else [1, 2, 3]
    places = task.random_places(seed)
    hidden = task.keeping(places >= counts[-1]).tags
    rows = np.flatnonzero(np.diff(hidden.indptr))[:3_000]
    truth = hidden[rows].toarray() > 0
    ever_known = task.keeping(places < counts[-1]).tags[rows].toarray() > 0

    def figure(name: str, count: int) -> float:
        thinned = task.keeping(places < count)
        scores = METHODS[name](thinned, replace(BASE, seed=seed)).complete(thinned, rows)
        return average_precision(np.where(ever_known, -np.inf, scores), truth)

    names = [*HASHING, "HashTCP, 16 x similarity", "CFCode", "one-vs-rest", "EASE", "most popular"]
    return {name: (counts, [figure(name, count) for count in counts]) for name in names}


def prediction(task: Task, seed: int) -> Curves:
    """Precision against recall, as the number of tags returned goes from 1 to 10."""
    curves: Curves = {}
    for name in [*HASHING, "one-vs-rest", "most popular"]:
        _, (precision, recall) = _on_test_items(task, name, replace(BASE, seed=seed))
        curves[name] = recall, precision
    return curves


def lengths(task: Task, seed: int) -> Curves:
    curves: Curves = {
        name: (LENGTHS, [_figure(task, name, seed=seed, bits=bits) for bits in LENGTHS])
        for name in HASHING
    }
    for name in ("one-vs-rest", "most popular"):
        curves[name] = LENGTHS, [_figure(task, name, seed=seed)] * len(LENGTHS)
    return curves


def rotation(task: Task, seed: int) -> Curves:
    def gain(name: str, bits: int) -> float:
        plain = _figure(task, f"{name}, no rotation", seed=seed, bits=bits)
        return _figure(task, name, seed=seed, bits=bits) - plain

    return {name: (LENGTHS, [gain(name, bits) for bits in LENGTHS]) for name in PAPERS}


def weights(task: Task, seed: int) -> Curves:
    def figures(name: str, weight: str) -> list[float]:
        values = [factor * getattr(BASE, weight) for factor in FACTORS]
        return [_figure(task, name, seed=seed, **{weight: value}) for value in values]

    return {
        f"{name}, {weight}": (FACTORS, figures(name, weight))
        for name, own in WEIGHTS.items()
        for weight in own
    }


def _figure(task: Task, name: str, **changes: float) -> float:
    return _on_test_items(task, name, replace(BASE, **changes))[0]  # type: ignore[arg-type]


@lru_cache(1_024)
def _on_test_items(task: Task, name: str, settings: Settings) -> tuple[float, np.ndarray]:
    scores = METHODS[name](task, settings).predict(task.test_features)
    return average_precision(scores, task.test_tags), precision_and_recall(scores, task.test_tags)
