"""A block of encoded items in, their tags out: by distance alone, or shortlisted and rescored."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tagindex import limits
from tagindex.codes import Codes
from tagindex.features import Features
from tagindex.hashing import Encoding
from tagindex.index import HammingIndex
from tagindex.kernels import Floats, Rows
from tagindex.model import Model
from tagindex.scoring.added_tags import with_added
from tagindex.scoring.candidates import CandidateFinder
from tagindex.scoring.completion import pulled_codes, restore_learned
from tagindex.scoring.evidence import Query, rescore
from tagindex.scoring.selection import Scored, select
from tagindex.vocabulary import Mask, Vocabulary


class Block(NamedTuple):
    features: Features
    encoding: Encoding
    answered: Mask  # False for the items that get no tags.
    known: Rows | None  # None in prediction.
    excluded: Rows  # The known tags too.


class Cut(NamedTuple):
    allowed: Mask
    top_k: int | None = None
    min_score: float = 0.0


class Ranker:
    def __init__(self, model: Model, vocabulary: Vocabulary, added: Sequence[bytes] = ()) -> None:
        self._model, self._vocabulary = model, vocabulary
        self.tag_codes, self._rescorer = with_added(model, added)
        self._index = HammingIndex(self.tag_codes, model.settings.index)
        if self._rescorer:
            self._candidates = CandidateFinder(
                self._rescorer, model.hidden_layer, self.tag_codes, self._index
            )

    def rescored(self, block: Block, cut: Cut) -> Scored:
        if self._rescorer is None:
            return self.by_distance(block, cut)
        query = self._candidates(block.features, block.encoding, block.known)
        found = self._rescore(query, block, cut)
        if cut.top_k is None or cut.min_score or len(found.tags) == len(query.codes) * cut.top_k:
            return found
        # Items whose usual candidates were too few get the nearest allowed tags as well.
        short = block.answered & (np.diff(found.offsets) < cut.top_k)
        if not short.any():
            return found
        wanted = cut.top_k + self._rescorer.shortlist_size + self._vocabulary.merged_count
        sizes = short * (wanted + np.diff(block.excluded.offsets))
        nearest = self._index.nearest(query.codes[short], sizes.max(), _unless_all(cut.allowed))[0]
        further = np.full((len(short), nearest.shape[1]), -1, np.int32)
        further[short] = nearest
        further[np.arange(further.shape[1]) >= sizes[:, None]] = -1
        return self._rescore(query._replace(further=further), block, cut)

    def by_distance(self, block: Block, cut: Cut) -> Scored:
        model = self._model
        codes, scores = block.encoding.codes, model.prediction_scores
        if block.known:
            scores = model.completion_scores
            codes = pulled_codes(block.encoding.relaxed, block.known, self.tag_codes, model.pull)
            if model.learned_codes:
                restore_learned(codes, model.learned_codes, block.features, block.known)
        if cut.top_k is None:
            radius = int(np.count_nonzero(scores >= cut.min_score - 1e-6)) - 1
            found = self._within(codes, max(radius, 0), scores)
        else:
            found = self._nearest(codes, block.excluded, cut, scores)
        return self._select(found, block.answered, block.excluded, cut)

    def within(self, codes: Codes, radius: int, answered: Mask, excluded: Rows, cut: Cut) -> Scored:
        found = self._within(codes, radius, self._model.prediction_scores)
        return self._select(found, answered, excluded, cut)

    def around(self, codes: Codes, excluded: Rows, cut: Cut) -> Scored:
        """The tags nearest to any of the codes, as one item's."""
        found = self._nearest(codes, excluded, cut, self._model.completion_scores)
        found = found._replace(offsets=found.offsets[[0, -1]])
        return self._select(found, np.ones(1, np.bool_), excluded, cut)

    def _rescore(self, query: Query, block: Block, cut: Cut) -> Scored:
        assert self._rescorer is not None
        columns = rescore(self._rescorer, self.tag_codes, query, bool(block.known), False)
        return self._select(Scored(*columns[:4]), block.answered, block.excluded, cut)

    def _nearest(self, codes: Codes, excluded: Rows, cut: Cut, scores: Floats) -> Scored:
        """Enough allowed tags that `top_k` are left after merging and exclusion."""
        assert cut.top_k is not None
        spare = self._vocabulary.merged_count + int(np.diff(excluded.offsets).max(initial=0))
        tags, distances = self._index.nearest(codes, cut.top_k + spare, _unless_all(cut.allowed))
        return Scored.of_grid(tags, scores[distances], distances)

    def _within(self, codes: Codes, radius: int, scores: Floats) -> Scored:
        offsets, tags, distances = self._index.within(codes, radius, limit=limits.BLOCK_HITS)
        return Scored(offsets, tags, scores[distances], distances)

    def _select(self, found: Scored, answered: Mask, excluded: Rows, cut: Cut) -> Scored:
        leaders = self._vocabulary.leaders
        rules = answered, cut.allowed, leaders, excluded.offsets, excluded.columns
        return Scored(*select(*found, rules, cut.top_k or len(leaders), cut.min_score))


def _unless_all(allowed: Mask) -> Mask | None:
    return None if allowed.all() else allowed
