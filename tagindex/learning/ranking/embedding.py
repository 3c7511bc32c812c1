"""H, the tag codes and the per-tag classifiers, trained together by stochastic gradients."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numpy.typing import NDArray

from tagindex.kernels import Floats, Rows
from tagindex.learning.ranking.draws import Sampler, draw
from tagindex.learning.ranking.input_layer import InputLayer
from tagindex.learning.ranking.output_layer import OutputLayer, update_tags
from tagindex.learning.survey import Shard
from tagindex.learning.training_set import TrainingSet
from tagindex.threads import blocks, thread_count


class Embedding:
    def __init__(self, data: TrainingSet, bits: int, random: np.random.Generator) -> None:
        self._random = random
        self._batch_size = int(np.clip(data.size // 128, 4, 128))
        width = data.featurizer.width
        if data.dense:  # Few dense items are soon learned by heart, unless H stays partly random.
            spread = 0.4 * float(np.clip((1_000 / data.size) ** 0.5, 0.2, 1))
            dropout = spread * min(1, width / 64)
        else:  # Rarer terms are left to the associations. From a smaller spread, bits die early.
            width = min(width, int(np.clip(data.size // 8, 2**15, 2**17)))
            spread, dropout = 0.05, 0.1
        sharpness = 11 * min(1, bits / 256) ** 0.3
        shares = (data.counts + 0.5) / (data.item_count + 1)
        self.input = InputLayer(width, bits, spread, dropout, random)
        self.output = OutputLayer.of(shares, bits, sharpness, random)
        self._sampler = Sampler.of(len(shares), bits, sharpness, random)

    def learn(self, shard: Shard, order: NDArray[np.intp], paces: Floats) -> None:
        """One step for each item of `order`, at the full rates times its pace.

        The tags are updated for one batch while the next is drawn. The two halves share nothing
        that changes, so a second thread can take one and the result is the same.
        """
        features, tags, rejected = shard.inputs(), Rows.of(shard.tags), Rows.of(shard.rejected)
        batches = blocks(len(order), self._batch_size)
        seeds = self._random.integers(2**31, size=len(batches)).tolist()
        words = self.output.words.copy()
        pending = None
        with ThreadPoolExecutor(1) as second_thread:
            apart = thread_count() > 1 and self._batch_size >= 64
            for batch, seed in zip(batches, seeds, strict=True):
                items, pace = order[batch], float(paces[batch.start])
                inputs, projected = self.input.forward(features, items)
                draws = draw(self._sampler, words, projected, items, tags, rejected, seed)
                update = partial(update_tags, self.output, projected, draws, pace, seed + 1)
                gradients = pending and pending[1]()
                words[:] = self.output.words
                finish = second_thread.submit(update).result if apart else update
                if pending:
                    self.input.backward(pending[0], gradients, pace)
                pending = inputs, finish
            if pending:
                self.input.backward(pending[0], pending[1](), pace)
