"""A data set as the matrices that every method learns from, and the measures of a ranking."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from benchmarks.frame import Dataset
from benchmarks.peers.inputs import label_matrix
from tagindex.features import fit_featurizer
from tagindex.items import Items
from tagindex.kernels import Rows

DEPTH = 10


@dataclass(frozen=True, eq=False)
class Task:
    """Tags run from the most used down, so that ties go to the more common one, as in tagindex."""

    features: Any
    tags: sparse.csr_array
    test_features: Any
    test_tags: np.ndarray  # Boolean. Only the test items with a known tag are kept.

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        featurizer = fit_featurizer(dataset.train.content)
        counts = Counter(tag for tags in dataset.train.tags for tag in tags or ())
        numbers = {tag: number for number, (tag, _) in enumerate(counts.most_common())}

        def matrices(items: Items) -> tuple[Any, sparse.csr_array]:
            rows = featurizer(items.content)
            features = rows.matrix(featurizer.width) if isinstance(rows, Rows) else rows
            labels = [[numbers[tag] for tag in own or () if tag in numbers] for own in items.tags]
            tagged = np.flatnonzero([len(own) for own in labels])
            return features[tagged], sparse.csr_array(label_matrix(labels, len(numbers)))[tagged]

        test_features, test_tags = matrices(dataset.test)
        return cls(*matrices(dataset.train), test_features, test_tags.toarray() > 0)

    def keeping(self, keep: np.ndarray) -> Self:
        """With only some of the stored entries of `tags`."""
        tags = self.tags.copy()
        tags.data *= keep
        tags.eliminate_zeros()
        return replace(self, tags=tags)

    def random_places(self, seed: int) -> np.ndarray:
        """For each stored entry of `tags`, its place in a shuffle of its item's tags."""
        random = np.random.default_rng(seed)
        return np.concatenate([random.permutation(count) for count in np.diff(self.tags.indptr)])


def top_hits(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(items, DEPTH): whether each of the best-scored tags is right."""
    return np.take_along_axis(truth, np.argsort(-scores, kind="stable")[:, :DEPTH], axis=1)


def average_precision(scores: np.ndarray, truth: np.ndarray) -> float:
    """AP@10 in percent: the sum of the precisions at the hits, over the most hits possible."""
    hits = top_hits(scores, truth)
    precisions = hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1)
    return 100 * np.mean((precisions * hits).sum(axis=1) / np.minimum(truth.sum(axis=1), DEPTH))


def precision_and_recall(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(2, DEPTH): P@k and R@k in percent."""
    found = top_hits(scores, truth).cumsum(axis=1)
    precision = found / np.arange(1, found.shape[1] + 1)
    return 100 * np.mean([precision, found / truth.sum(axis=1, keepdims=True)], axis=1)
