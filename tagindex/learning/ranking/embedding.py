"""H, the tag codes and the per-tag classifiers, trained together by stochastic gradients."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagindex.features import Features
from tagindex.kernels import Floats, Rows
from tagindex.learning.ranking.classifier_layer import ClassifierLayer, update_classifiers
from tagindex.learning.ranking.code_layer import CodeLayer, update_codes
from tagindex.learning.ranking.draws import Draws, Sampler, draw
from tagindex.learning.ranking.input_layer import InputLayer
from tagindex.learning.ranking.steps import aligned_zeros
from tagindex.learning.survey import Shard
from tagindex.learning.training_set import TrainingSet
from tagindex.threads import blocks, thread_count

_HIDDEN_UNITS = 256
_H_RATE, _HIDDEN_RATE = 0.1, 0.6


class Embedding:
    def __init__(
        self, data: TrainingSet, bits: int, has_hidden: bool, random: np.random.Generator
    ) -> None:
        """With `has_hidden` the classifiers read a layer of their own, and otherwise H."""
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
        layer = partial(InputLayer, width, spread=spread, dropout=dropout)
        self.input = layer(bits, _H_RATE, random)
        self.hidden = layer(_HIDDEN_UNITS, _HIDDEN_RATE, *random.spawn(1)) if has_hidden else None
        self.codes = CodeLayer.of(len(shares), bits, sharpness, random)
        units = _HIDDEN_UNITS if has_hidden else bits
        self.classifiers = ClassifierLayer.of(shares, units, not has_hidden, random)
        self._sampler = Sampler.of(len(shares), bits, sharpness, random)

    def learn(self, shard: Shard, order: NDArray[np.intp], paces: Floats) -> None:
        """One step for each item of `order`, at the full rates times its pace.

        The tags are updated for one batch while the next is drawn. The two halves share nothing
        that changes, so a second thread can take one and the result is the same. Where there is a
        hidden layer, the second thread takes that and the classifiers instead.
        """
        features, tags, rejected = shard.inputs(), Rows.of(shard.tags), Rows.of(shard.rejected)
        batches = blocks(len(order), self._batch_size)
        seeds = self._random.integers(2**31, size=len(batches)).tolist()
        words = aligned_zeros(self.codes.words.shape, np.uint64)
        words[:] = self.codes.words
        pending = hidden_done = None
        update: Callable[[], Floats]
        with ThreadPoolExecutor(1) as second_thread:

            def aside(work: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
                """What waits for the work, or does it if there is one thread."""
                if thread_count() > 1 and self._batch_size >= 64:
                    return second_thread.submit(work, *arguments).result
                return partial(work, *arguments)

            for batch, seed in zip(batches, seeds, strict=True):
                items, pace = order[batch], float(paces[batch.start])
                inputs, projected = self.input.forward(features, items)
                draws = draw(self._sampler, words, projected, items, tags, rejected, seed)
                gradients = pending and pending[1]()
                words[:] = self.codes.words
                if self.hidden:
                    update = partial(update_codes, self.codes, projected, draws, pace)
                    earlier = hidden_done
                    hidden_done = aside(self._update_hidden, features, items, draws, pace)
                    if earlier:
                        earlier()
                else:
                    update = aside(self._update_tags, projected, draws, pace)
                if pending:
                    self.input.backward(pending[0], gradients, pace)
                pending = inputs, update
            if pending:
                self.input.backward(pending[0], pending[1](), pace)
            if hidden_done:
                hidden_done()

    def _update_tags(self, projected: Floats, draws: Draws, pace: float) -> Floats:
        gradients = update_codes(self.codes, projected, draws, pace)
        gradients += update_classifiers(self.classifiers, projected, draws, pace)
        return gradients

    def _update_hidden(
        self, features: Features, items: NDArray[np.intp], draws: Draws, pace: float
    ) -> None:
        assert self.hidden
        inputs, units = self.hidden.forward(features, items)
        self.hidden.backward(inputs, update_classifiers(self.classifiers, units, draws, pace), pace)
