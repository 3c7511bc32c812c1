"""H, the tag codes and the per-tag classifiers, trained together by stochastic gradients."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagindex.features import Features
from tagindex.hashing import LinearMap
from tagindex.kernels import Floats, Rows
from tagindex.learning.ranking.classifier_layer import ClassifierLayer, averaged, update_classifiers
from tagindex.learning.ranking.code_layer import CodeLayer, update_codes
from tagindex.learning.ranking.committee import Lesson, Member, joined
from tagindex.learning.ranking.draws import Draws, Sampler, draw
from tagindex.learning.ranking.input_layer import InputLayer
from tagindex.learning.ranking.steps import aligned_zeros
from tagindex.learning.survey import Shard
from tagindex.learning.training_set import TrainingSet
from tagindex.scoring.rescorer import Classifiers
from tagindex.threads import blocks, parallel_map, thread_count

_H_RATE = 0.1
# The items by which the codes are ahead of a committee. Several members gain from more to shuffle.
_ROUND_ALONE, _ROUND = 2**10, 2**15


class Embedding:
    def __init__(
        self, data: TrainingSet, bits: int, members: int, random: np.random.Generator
    ) -> None:
        """The classifiers are a committee of that many `members`. With none, they read H."""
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
        self.codes = CodeLayer.of(len(shares), bits, sharpness, random)
        self.committee = [Member.of(layer, shares, own) for own in random.spawn(members)]
        self._on_code = None if members else ClassifierLayer.of(shares, bits, True, random)
        self._sampler = Sampler.of(len(shares), bits, sharpness, random)

    def learn(self, shard: Shard, order: NDArray[np.intp], paces: Floats) -> None:
        """One step for each item of `order`, at the full rates times its pace.

        A committee learns from the draws of one round while the codes go on to the next. No two
        of those jobs share anything that changes, so threads do not change the result.
        """
        features, tags, rejected = shard.inputs(), Rows.of(shard.tags), Rows.of(shard.rejected)
        learn_codes = partial(self._learn_codes, features, tags, rejected)
        if not self.committee:
            learn_codes(order, paces)
            return
        lessons: list[Lesson] = []
        size = _ROUND_ALONE if len(self.committee) == 1 else _ROUND
        for rows in [*blocks(len(order), size), slice(0)]:
            jobs: list[Callable[[], Any]] = [
                partial(learn_codes, order[rows], paces[rows]),
                *(partial(member.learn, features, lessons) for member in self.committee),
            ]
            lessons = parallel_map(lambda job: job(), jobs)[0]

    def classifiers(self, counts: NDArray, *, dense: bool) -> tuple[LinearMap | None, Classifiers]:
        """The hidden layer, if there is one, and the classifiers."""
        if self._on_code:
            return None, averaged([self._on_code], counts)
        return joined(self.committee, counts, dense=dense)

    def _learn_codes(
        self, features: Features, tags: Rows, rejected: Rows, order: NDArray[np.intp], paces: Floats
    ) -> list[Lesson]:
        """Returns what the committee is to learn from, if there is one.

        The tags are updated for one batch while the next is drawn. Without a committee to keep
        it busy, a second thread takes that half.
        """
        batches = blocks(len(order), self._batch_size)
        seeds = self._random.integers(2**31, size=len(batches)).tolist()
        words = aligned_zeros(self.codes.words.shape, np.uint64)
        words[:] = self.codes.words
        aside = not self.committee and thread_count() > 1 and self._batch_size >= 64
        lessons = []
        pending: Any = None  # The last batch's inputs, and what gives their gradients.
        with ThreadPoolExecutor(1) as second_thread:
            for batch, seed in zip(batches, seeds, strict=True):
                items, pace = order[batch], float(paces[batch.start])
                inputs, projected = self.input.forward(features, items)
                draws = draw(self._sampler, words, projected, items, tags, rejected, seed)
                gradients = pending and pending[1]()
                words[:] = self.codes.words
                work = partial(self._update_tags, projected, draws, pace)
                update = second_thread.submit(work).result if aside else work
                if pending:
                    self.input.backward(pending[0], gradients, pace)
                pending = inputs, update
                if self.committee:
                    lessons.append(Lesson(items, draws, pace))
            if pending:
                self.input.backward(pending[0], pending[1](), pace)
        return lessons

    def _update_tags(self, projected: Floats, draws: Draws, pace: float) -> Floats:
        gradients = update_codes(self.codes, projected, draws, pace)
        if self._on_code:
            gradients += update_classifiers(self._on_code, projected, draws, pace)
        return gradients
