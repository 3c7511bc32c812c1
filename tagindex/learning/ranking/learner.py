"""The default method's schedule: passes over the items, then a refit that takes in the rest."""

from typing import Any

import numpy as np

from tagindex.learning.ranking.embedding import Embedding
from tagindex.learning.training_set import Shard, TrainingSet
from tagindex.progress import Progress
from tagindex.settings import Settings
from tagindex.threads import blocks


class RankingLearner:
    def __init__(self, data: TrainingSet, settings: Settings, progress: Progress) -> None:
        self._data, self._progress = data, progress
        self._random = np.random.default_rng(settings.seed)
        self._embedding = Embedding(data, settings.bits, self._random)
        self._epochs = int(np.clip(60_000 // data.size, 5, 100))
        self._done, self._total = 0, self._epochs * data.size + 2 * data.validation.size

    def fit(self) -> dict[str, Any]:
        for _ in range(self._epochs - 1):
            for shard in self._data.shards():
                self._pass(shard)
        return self._parts()

    def refit(self) -> dict[str, Any]:
        self._pass(self._data.validation)
        self._pass(self._data.validation)
        for shard in self._data.shards():
            self._pass(shard)
        return self._parts()

    def _pass(self, shard: Shard) -> None:
        order = self._random.permutation(shard.size)
        for rows in blocks(shard.size, 16_384):
            start = 1 - self._done / self._total
            self._done += rows.stop - rows.start
            self._embedding.learn(shard, order[rows], start, 1 - self._done / self._total)
            self._progress("learning", self._done, self._total)

    def _parts(self) -> dict[str, Any]:
        return {
            "hash_function": self._embedding.input.hash_function(),
            "tag_codes": self._embedding.tag_codes(),
        }
