"""The default method's schedule: passes over the items, the blends, then the refit."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagindex.codes import pack
from tagindex.hashing import HashFunction
from tagindex.scoring.candidates import CandidateFinder
from tagindex.index import HammingIndex
from tagindex.kernels import Floats, Rows
from tagindex.learning.calibration import are_true, split_tags
from tagindex.learning.ranking.associations import AssociationLearner
from tagindex.learning.ranking.blend import Sample, fit_blend, prior_blend
from tagindex.learning.ranking.embedding import Embedding
from tagindex.learning.training_set import Shard, TrainingSet
from tagindex.progress import Progress
from tagindex.scoring.associations import Associations
from tagindex.scoring.blend import Blend
from tagindex.scoring.rescorer import (
    COMPLETION_KINDS,
    PREDICTION_KINDS,
    VOTES,
    Voters,
    Rescorer,
    evidence_for,
    rescore,
)
from tagindex.settings import Settings
from tagindex.threads import blocks, parallel_map

TAGS_PER_TERM = 24
TAGS_PER_TAG = 64
WORK = 160_000
LEAST_EPOCHS = 2
MOST_EPOCHS = 16
TERM_EPOCHS = 2
KNOWN_EPOCHS = 3
END = 0.2
FULL=0
RESTART = 0.3
REPEATS = 0.5
MIX = 4
SHORTLIST = 20
POINTED = 8
SPLITS = 2
DEBUG=0
VOTE_GAIN=.005
MOST_VOTERS=2**14


class RankingLearner:
    def __init__(self, data: TrainingSet, settings: Settings, progress: Progress) -> None:
        self._data, self._progress = data, progress
        self._randoms = np.random.default_rng(settings.seed).spawn(3)
        self._embedding = Embedding(data, settings.bits, self._randoms[0])
        self._sparse = sparse.issparse(data.validation.features)
        self._terms = AssociationLearner(data.featurizer.width * self._sparse, data.counts, TAGS_PER_TERM)
        self._known = AssociationLearner(len(data.tags), data.counts, TAGS_PER_TAG)
        self._names = data.featurize(data.tags, len(data.tags)) if data.kind == "text" else None
        self._epochs = int(np.clip(round(WORK / data.size), LEAST_EPOCHS, MOST_EPOCHS))
        self._voting = not self._sparse or (data.kind != 'text' and data.featurizer.width <= 1024)
        self._blends = prior_blend(PREDICTION_KINDS), prior_blend(COMPLETION_KINDS)

    def fit(self) -> dict[str, Any]:
        data = self._data
        for shard in data.shards():
            self._count(shard)
        for learn, epochs in self._jobs():
            done = 0
            for _ in range(epochs):
                for shard in data.shards():
                    order = self._randoms[0].permutation(shard.size)
                    paces = 1 - (1 - END) * (done + np.arange(shard.size)) / (epochs * data.size)
                    learn(shard, order, paces.astype(np.float32))
                    done += shard.size
                    self._progress("learning", done, epochs * data.size)
        held = np.bincount(data.validation.tags.indices, minlength=len(data.tags))
        parts = self._parts((data.counts - held) * (data.item_count / data.size), next(data.shards()))
        self._blends = self._fit_blend(parts, False), self._fit_blend(parts, True)
        parts["rescorer"] = parts["rescorer"]._replace(prediction=self._blends[0], completion=self._blends[1])
        return parts

    def refit(self) -> dict[str, Any]:
        """Learns the validation items, among enough of the others that those are not forgotten."""
        held = self._data.validation
        if FULL:
            d=self._data; d._first=Shard.join([held,d._first]); d.size=d._first.size; o=RankingLearner(d,Settings(),self._progress); o._epochs=self._epochs; o._voting=self._voting
            o._fit_blend=lambda p,c:self._blends[c]; global END; e=END; END=0; r=o.fit(); END=e; return r
        self._count(held)
        others = next(self._data.shards())
        others = others.take(slice(min(others.size, 2 * MIX * held.size)))
        mixed = Shard.join([held, others])
        for learn, epochs in self._jobs():
            repeats = max(2, round(epochs * REPEATS))
            order = np.concatenate([np.tile(np.arange(held.size), repeats), held.size + np.arange(int(MIX * held.size * repeats / 2)) % max(others.size, 1)])
            learn(mixed, self._randoms[0].permutation(order), np.linspace(RESTART, 0, len(order), dtype=np.float32))
        return self._parts(self._data.counts, Shard.join([held, next(self._data.shards()).take(slice(min(MOST_VOTERS, self._data._first.size)))]))

    def _jobs(self) -> list[tuple[Callable[[Shard, NDArray[np.intp], Floats], None], int]]:
        return [(self._embedding.learn, self._epochs), (self._learn_terms, TERM_EPOCHS * self._sparse), (self._learn_known, KNOWN_EPOCHS)]

    def _count(self, shard: Shard) -> None:
        if self._sparse:
            self._terms.count(shard.features, shard.tags)
        self._known.count(shard.tags, shard.tags, skip_self=True)

    def _learn_terms(self, shard: Shard, order: NDArray[np.intp], paces: Floats) -> None:
        if self._sparse:
            self._terms.learn(Rows.of(shard.features), Rows.of(shard.tags), Rows.of(shard.rejected), order, paces)

    def _learn_known(self, shard: Shard, order: NDArray[np.intp], paces: Floats) -> None:
        known, hidden = split_tags(shard.tags, self._randoms[2])
        self._known.learn(Rows.of(known).at_unit_length(), Rows.of(shard.tags), Rows.of(shard.rejected), order, paces)

    def _parts(self, counts: NDArray, voters: Shard) -> dict[str, Any]:
        per_item = self._data.counts.sum() / self._data.item_count
        hash_function = self._embedding.input.hash_function()
        rescorer = Rescorer(
            self._embedding.classifiers(counts),
            self._terms.table(self._names),
            Associations.empty(),
            self._known.table(),
            self._voters(hash_function, voters),
            *self._blends,
            shortlist_size=int(SHORTLIST + 2 * per_item) // 8 * 8 + POINTED * (not self._sparse),
            pointed_size=POINTED,
        )
        return {
            "hash_function": hash_function,
            "tag_codes": self._embedding.tag_codes(),
            "rescorer": rescorer,
        }

    def _fit_blend(self, parts: dict[str, Any], completing: bool) -> Blend:
        items, rescorer, random = self._data.validation, parts["rescorer"], self._randoms[1]
        known, truth = None, items.tags
        if completing:
            items = Shard.join([items] * SPLITS)
            known, truth = split_tags(items.tags, random)
            known = Rows.of(known)
        features = items.inputs()
        relaxed = parts["hash_function"](features)
        finder = CandidateFinder(rescorer, HammingIndex(parts["tag_codes"], "flat"))
        query = finder(features, relaxed, pack(relaxed), known)
        evidence = evidence_for(rescorer, query, items.size)
        offsets, tags, scores, _ = rescore(rescorer, parts["tag_codes"], query, completing, evidence)
        owners = np.repeat(np.arange(items.size), np.diff(offsets))
        kinds = COMPLETION_KINDS if completing else PREDICTION_KINDS
        evidence = evidence[owners, :kinds, np.arange(len(owners)) - offsets[owners]]
        sample = Sample.of(evidence, are_true(truth, owners, tags), scores, random)
        if self._voting and not completing:
            gain = sample.gain_from(VOTES)
            if DEBUG: print(f"[{gain:.3f}]", end="")
            if gain < VOTE_GAIN:
                self._voting = False
                sample.evidence[:, VOTES] = 0
                parts["rescorer"] = rescorer._replace(voters=Voters.none(relaxed.shape[1]))
        return fit_blend(sample, random)

    def _voters(self, hash_function: HashFunction, items: Shard) -> Voters:
        if not self._voting:
            return Voters.none(len(hash_function.intercept))
        items = items.take(slice(min(items.size, MOST_VOTERS)))
        codes = pack(hash_function(items.inputs()))
        return Voters(codes, items.tags.indptr.astype(np.int32), items.tags.indices.astype(np.int32))
