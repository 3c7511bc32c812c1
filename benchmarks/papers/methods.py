"""The papers' two methods and their baselines. Each learns from a task and scores every tag."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, sparse
from sklearn.utils.extmath import randomized_svd

from benchmarks.papers.task import Task
from tagindex.codes import Codes, pack, signs
from tagindex.learning import papers
from tagindex.learning.papers.neighbours import neighbour_graph
from tagindex.learning.papers.ridge import ridge
from tagindex.learning.papers.rotation import best_rotation
from tagindex.progress import silent
from tagindex.settings import Settings

EASE_PENALTY = 50


@dataclass(frozen=True)
class Hashing:
    items: Codes
    tags: Codes
    projection: np.ndarray
    intercept: np.ndarray

    def encode(self, features: Any) -> Codes:
        return pack(features @ self.projection + self.intercept)

    def predict(self, features: Any) -> np.ndarray:
        return signs(self.encode(features)) @ signs(self.tags).T

    def complete(self, task: Task, rows: np.ndarray) -> np.ndarray:
        return signs(self.items[rows]) @ signs(self.tags).T


@dataclass(frozen=True)
class Linear:
    """Real-valued scores from features or, with `from_tags`, from the known tags."""

    weights: np.ndarray
    intercept: np.ndarray | float = 0
    from_tags: bool = False

    def predict(self, features: Any) -> np.ndarray:
        return features @ self.weights + self.intercept

    def complete(self, task: Task, rows: np.ndarray) -> np.ndarray:
        return self.predict((task.tags if self.from_tags else task.features)[rows])


def paper(task: Task, settings: Settings, **changes: Any) -> Hashing:
    fit = papers.fit(task.features, task.tags, replace(settings, **changes))
    return Hashing(fit.item_codes, pack(fit.tag_vectors), fit.projection, fit.intercept)


def spectral_hashing(task: Task, settings: Settings) -> Hashing:
    """The signs of the eigenvectors of the bipartite graph of items and tags."""
    item_scale, tag_scale = _root_degrees(task.tags), _root_degrees(task.tags.T)
    graph = task.tags / item_scale / tag_scale.T
    left, _, right = randomized_svd(graph, settings.bits + 1, random_state=settings.seed)
    items = _to_length(left[:, 1:] / item_scale, settings.bits)
    tags = _to_length(right.T[:, 1:] / tag_scale, settings.bits)
    return _with_classifiers(task, pack(items), pack(tags), settings)


def self_taught_hashing(task: Task, settings: Settings) -> Hashing:
    """A Laplacian eigenmap of the neighbour graph, with tags as further nodes, cut at medians."""
    random = np.random.default_rng(settings.seed)
    neighbours = neighbour_graph(task.features, settings.neighbours, random, silent)
    graph = sparse.block_array([[neighbours, task.tags], [task.tags.T, None]], format="csr")
    scale = _root_degrees(graph)
    lazy_walk = graph / scale / scale.T + sparse.eye_array(len(scale), dtype=np.float32)
    vectors, _, _ = randomized_svd(
        lazy_walk.tocsr(), settings.bits + 1, n_iter=12, random_state=settings.seed
    )
    count, embedding = task.tags.shape[0], vectors[:, 1:] / scale
    codes = pack(embedding - np.median(embedding[:count], axis=0))
    return _with_classifiers(task, codes[:count], codes[count:], settings)


def cca_itq(task: Task, settings: Settings) -> Hashing:
    """Regularised CCA between features and tags, weighted by correlation, then ITQ."""
    linear = one_vs_rest(task, settings)
    mean = task.tags.mean(axis=0)
    centred = task.tags.toarray() - mean
    explained = (centred.T @ (linear.predict(task.features) - mean)).astype(np.float64)
    variance = centred.T @ centred + settings.ridge * np.eye(len(mean))
    squares, directions = linalg.eigh(explained, variance)
    directions = _to_length((directions * np.sqrt(squares.clip(0)))[:, ::-1], settings.bits)
    projection, intercept = linear.weights @ directions, (linear.intercept - mean) @ directions
    from_features = task.features @ projection + intercept
    rotation = best_rotation(from_features, np.random.default_rng(settings.seed))
    items = (from_features + centred @ directions) @ rotation  # Both views, for completion.
    tags = (directions - mean @ directions) @ rotation
    return Hashing(pack(items), pack(tags), projection @ rotation, intercept @ rotation)


def one_vs_rest(task: Task, settings: Settings) -> Linear:
    return Linear(*ridge(task.features, task.tags.toarray(), settings.ridge, silent))


def ease(task: Task, settings: Settings) -> Linear:
    gram = (task.tags.T @ task.tags).toarray()
    inverse = np.linalg.inv(gram + EASE_PENALTY * np.eye(len(gram)))
    return Linear(np.eye(len(gram)) - inverse / np.diag(inverse), from_tags=True)


def most_popular(task: Task, settings: Settings) -> Linear:
    return Linear(np.zeros((task.features.shape[1], 1)), task.tags.sum(axis=0))


def _root_degrees(graph: sparse.sparray) -> np.ndarray:
    return np.sqrt(np.maximum(graph.sum(axis=1), 1))[:, None]


def _to_length(columns: np.ndarray, bits: int) -> np.ndarray:
    """A spectrum of the tags may have fewer directions than `bits`. The rest are zero."""
    columns = columns[:, :bits].astype(np.float32)
    return np.pad(columns, ((0, 0), (0, bits - columns.shape[1])))


def _with_classifiers(task: Task, items: Codes, tags: Codes, settings: Settings) -> Hashing:
    return Hashing(items, tags, *ridge(task.features, signs(items), settings.ridge, silent))


METHODS: dict[str, Callable[[Task, Settings], Hashing | Linear]] = {
    "HashTCP": partial(paper, method="hashtcp"),
    "BCE-FIT": partial(paper, method="bcefit"),
    "HashTCP, no rotation": partial(paper, method="hashtcp", rotation=False),
    "BCE-FIT, no rotation": partial(paper, method="bcefit", rotation=False),
    "HashTCP, 16 x similarity": partial(
        paper, method="hashtcp", item_similarity=16 * Settings.item_similarity
    ),
    "CFCode": partial(paper, method="hashtcp", item_similarity=0.0),
    "SH": spectral_hashing,
    "STH": self_taught_hashing,
    "CCA-ITQ": cca_itq,
    "one-vs-rest": one_vs_rest,
    "EASE": ease,
    "most popular": most_popular,
}
