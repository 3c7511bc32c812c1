"""The default method's schedule: passes over the items, the blends, then the refit."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagindex.codes import pack
from tagindex.hashing import HashFunction
from tagindex.kernels import Floats, Rows
from tagindex.learning.calibration import split_tags
from tagindex.learning.ranking.associations import (
    TAGS_PER_NARROW_TERM,
    TAGS_PER_TAG,
    TAGS_PER_TERM,
    AssociationLearner,
)
from tagindex.learning.ranking.blends import fit_blends
from tagindex.learning.ranking.embedding import Embedding
from tagindex.learning.ranking.network import prior_blend
from tagindex.learning.survey import Shard
from tagindex.learning.training_set import TrainingSet
from tagindex.progress import Progress
from tagindex.scoring.associations import Associations
from tagindex.scoring.rescorer import Rescorer, Voters
from tagindex.settings import Settings
from tagindex.threads import blocks, parallel_map

# Learns from a shard's items in the given order, each at its pace: a share of the full rates.
Learn = Callable[[Shard, NDArray[np.intp], Floats], None]

_LAST_PACE, _REFIT_PACE = 0.2, 0.3
_MOST_VOTERS = 2**14
_FEW_FEATURES, _FEW_ITEMS = 1_024, 10_000
_COMMITTEE, _FEW_VALUES, _FEW_FOR_COMMITTEE = 4, 64, 2**16


class RankingLearner:
    def __init__(self, data: TrainingSet, settings: Settings, progress: Progress) -> None:
        self._data, self._bits, self._progress = data, settings.bits, progress
        self._random = np.random.default_rng(settings.seed)
        self._names = data.featurize(data.tags) if data.kind == "text" else None
        self._blends = prior_blend(), prior_blend()
        # Linear classifiers make little of dense or few features: a hidden layer and votes help.
        narrow = data.dense or (data.kind == "sparse" and data.featurizer.width <= _FEW_FEATURES)
        self._members = _members(data) if narrow else 0
        slow = self._members == 1 or settings.bits < 128
        self._epochs = _epochs(data.size, usual=8 if slow else 4)
        self._predicts_by_votes = narrow
        self._has_voters = narrow or data.item_count <= _MOST_VOTERS

    def fit(self) -> dict[str, Any]:
        """The model's learned parts, from all items but the validation slice."""
        data = self._data
        self._learn_afresh(data.shards, data.size)
        held = np.bincount(data.validation.tags.indices, minlength=len(data.tags))
        parts = self._parts((data.counts - held) * data.item_count / data.size, [])
        rescorer = parts["rescorer"] = fit_blends(data, random=self._random, **parts)
        self._blends = rescorer.prediction, rescorer.completion
        self._predicts_by_votes = rescorer.predicts_by_votes
        return parts

    def refit(self) -> dict[str, Any]:
        """The same from all items: afresh if they are few, or else by going on from `fit`."""
        data, held = self._data, self._data.validation
        if data.item_count <= _FEW_ITEMS:
            whole = Shard.join([held, *data.shards()])
            self._learn_afresh(lambda: [whole], whole.size)
        else:
            self._learn_slice(held)
        return self._parts(data.counts, [held])

    def _learn_afresh(self, shards: Callable[[], Iterable[Shard]], size: int) -> None:
        data = self._data
        last_pace = 0 if data.item_count <= _FEW_ITEMS else _LAST_PACE  # More is yet to come.
        self._embedding = Embedding(data, self._bits, self._members, self._random)
        width = 0 if data.dense else data.featurizer.width
        per_term = TAGS_PER_NARROW_TERM if self._members else TAGS_PER_TERM
        self._terms = AssociationLearner(width, data.counts, per_term)
        self._known = AssociationLearner(len(data.tags), data.counts, TAGS_PER_TAG)
        for shard in shards():
            self._count(shard)
        for stage, learn, epochs in self._stages():
            done, total = 0, epochs * size
            for shard in (shard for _ in range(epochs) for shard in shards()):
                order = self._random.permutation(shard.size)
                for rows in blocks(shard.size, 2**15):
                    self._progress(stage, done, total)
                    steps = done + np.arange(rows.stop - rows.start)
                    learn(shard, order[rows], (1 - (1 - last_pace) * steps / total).astype("f4"))
                    done += len(steps)

    def _learn_slice(self, held: Shard) -> None:
        """Among enough other items that it does not dominate.

        A committee averages out the noise of large steps, so it learns the slice as fully as it
        did the rest.
        """
        self._count(held)
        fully = self._members > 1
        mixed = Shard.join([held, self._data.sample((8 if fully else 4) * held.size)])
        pace = 1 if fully else _REFIT_PACE
        for stage, learn, epochs in self._stages():
            self._progress(f"{stage} again", 0, 0)
            own = np.tile(np.arange(held.size), max(2, epochs if fully else epochs // 2))
            others = np.resize(np.arange(held.size, mixed.size), 2 * len(own))
            order = self._random.permutation(np.concatenate([own, others]))
            learn(mixed, order, np.linspace(pace, 0, len(order), dtype=np.float32))

    def _stages(self) -> list[tuple[str, Learn, int]]:
        """What is learned, and for how many epochs."""
        stages: list[tuple[str, Learn, int]] = [
            ("learning codes", self._embedding.learn, self._epochs),
            ("learning tag pairs", self._learn_known, min(self._epochs, 6)),
        ]
        if not self._data.dense:
            stages.append(("learning terms", self._learn_terms, min(self._epochs, 2)))
        return stages

    def _count(self, shard: Shard) -> None:
        self._progress("counting", 0, 0)
        pairs = [(self._known, shard.tags)]
        if not self._data.dense:
            pairs.append((self._terms, shard.features))
        parallel_map(lambda pair: pair[0].count(pair[1], shard.tags), pairs)

    def _learn_terms(self, shard: Shard, order: NDArray[np.intp], paces: Floats) -> None:
        terms, tags, rejected = map(Rows.of, shard)
        self._terms.learn(terms, tags, rejected, order, paces)

    def _learn_known(self, shard: Shard, order: NDArray[np.intp], paces: Floats) -> None:
        tags = shard.tags[order]
        known = Rows.of(split_tags(tags, self._random)[0]).at_unit_length()
        rejected = Rows.of(shard.rejected[order])
        self._known.learn(known, Rows.of(tags), rejected, np.arange(len(order)), paces)

    def _parts(self, counts: NDArray, more_voters: list[Shard]) -> dict[str, Any]:
        data, embedding = self._data, self._embedding
        hash_function = HashFunction.of(*embedding.input.weights_and_intercept(), dense=data.dense)
        hidden_layer, classifiers = embedding.classifiers(counts, dense=data.dense)
        voters = Voters.none(len(hash_function.intercept))
        if self._has_voters:
            room = _MOST_VOTERS - sum(shard.size for shard in more_voters)
            items = Shard.join([*more_voters, data.sample(room)])
            if hidden_layer:
                voters = Voters.of_units(hidden_layer.apply(items.inputs())[0], items.tags)
            else:
                voters = Voters.of(hash_function(items.inputs()).codes, items.tags)
        tags_per_item = data.counts.sum() / data.item_count
        # The rarer the tags, the less their codes know, and the more the terms must say.
        least_worth = float(np.clip(0.04 * np.median(data.counts) ** 0.5, 0.06, 0.17))
        rescorer = Rescorer(
            classifiers,
            self._terms.table(least_worth, self._names),
            Associations.empty(),
            self._known.table(),
            voters,
            *self._blends,
            self._predicts_by_votes,
            shortlist_size=int(20 + 2 * tags_per_item) // 8 * 8 + 8 * data.dense,
            pointed_size=min(32, 8 + len(data.tags) // 4_000 * 8),
        )
        return {
            "hash_function": hash_function,
            "tag_codes": pack(embedding.codes.relaxed),
            "hidden_layer": hidden_layer,
            "rescorer": rescorer,
        }


def _members(data: TrainingSet) -> int:
    """Several networks where one alone is unsteady, and where a hidden layer costs little."""
    features = data.sample(1_000).features
    values = features.size / features.shape[0]  # Of a sparse row, those that are stored.
    small = max(data.item_count, 8 * len(data.tags)) <= _FEW_FOR_COMMITTEE
    return _COMMITTEE if small and values <= _FEW_VALUES else 1


def _epochs(items: int, usual: int) -> int:
    """`usual` at 20,000 items, up to twice that for fewer, and falling slowly for more."""
    ratio = 20_000 / items
    return max(1, round(max(usual * min(2, max(ratio, ratio**0.25)), min(3_000 / items, 200))))
