"""The papers' methods, in the two steps that `learn` asks of every method."""

from typing import Any

import numpy as np

from tagindex.codes import pack
from tagindex.hashing import HashFunction
from tagindex.kernels import Rows
from tagindex.learning.papers import algorithm
from tagindex.learning.survey import Shard
from tagindex.learning.training_set import TrainingSet
from tagindex.model import LearnedCodes
from tagindex.progress import Progress
from tagindex.scoring.completion import fingerprints
from tagindex.settings import Settings


class PaperLearner:
    """Every item has a code of its own to learn, so all of them are held in memory."""

    def __init__(self, data: TrainingSet, settings: Settings, progress: Progress) -> None:
        self._data, self._settings, self._progress = data, settings, progress
        self._items = Shard.join(list(data.shards()))
        self._fit: algorithm.PaperFit | None = None

    def fit(self) -> dict[str, Any]:
        features, tags, _ = self._items
        fit = self._fit = algorithm.fit(
            features, tags, self._settings, self._progress, start=self._fit
        )
        dense = isinstance(features, np.ndarray)
        marks = fingerprints(self._items.inputs(), Rows.of(tags))
        order = marks.argsort(kind="stable")
        return {
            "hash_function": HashFunction.of(fit.projection, fit.intercept, dense=dense),
            "tag_codes": pack(fit.tag_vectors),
            "learned_codes": LearnedCodes(marks[order], fit.item_codes[order]),
        }

    def refit(self) -> dict[str, Any]:
        self._items = Shard.join([self._items, self._data.validation])
        return self.fit()
