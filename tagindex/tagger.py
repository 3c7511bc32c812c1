"""A model with its FAISS index: it answers queries."""

import operator
from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, NamedTuple, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from tagindex import limits
from tagindex.codes import Codes, pack
from tagindex.errors import InvalidInput
from tagindex.features import Features, has_signal
from tagindex.hits import Hits
from tagindex.index import HammingIndex
from tagindex.items import Content, ContentLike, as_content, row_count, sparse_rows
from tagindex.kernels import Floats, Rows
from tagindex.model import Model
from tagindex.options import Filter, Ranking
from tagindex.scoring.added_tags import with_added
from tagindex.scoring.candidates import CandidateFinder
from tagindex.scoring.completion import pulled_codes, restore_learned
from tagindex.scoring.rescorer import Query, evidence_for, rescore
from tagindex.scoring.selection import Scored, select
from tagindex.threads import blocks, parallel_map
from tagindex.vocabulary import Edits, Mask, Vocabulary

TagLists = Sequence[Sequence[str]]

_BLOCK = 512  # Items that go through the steps together: their arrays stay in the CPU's cache.
_NO_EDITS = Edits()


class _Block(NamedTuple):
    features: Features
    relaxed: Floats
    codes: Codes
    answered: Mask  # False for the items that get no tags.
    known: Rows | None  # None in prediction.
    excluded: Rows  # The known tags too.


class _Cut(NamedTuple):
    allowed: Mask
    top_k: int | None = None
    min_score: float = 0.0


class Tagger:
    """Immutable and thread-safe. Content is a batch; one text or one vector is a batch of one.

    `exclude` lists, for each item, tags that must not come back.
    """

    def __init__(self, model: Model, *, version: int = 0, edits: Edits = _NO_EDITS) -> None:
        self.model = model
        self.version = version
        self.edits = edits
        self._vocabulary = Vocabulary(model.tags, edits)
        self.names = self._vocabulary.names
        self._codes, self._rescorer = with_added(model, list(edits.added.values()))
        self._index = HammingIndex(self._codes, model.settings.index)
        if self._rescorer:
            self._candidates = CandidateFinder(self._rescorer, self._index)

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Self:
        return cls(Model.load(folder))

    def save(self, folder: str | PathLike[str]) -> None:
        self.model.save(folder)

    def predict(
        self, content: ContentLike, *, exclude: TagLists | None = None, **options: Unpack[Ranking]
    ) -> Hits:
        """Tags from content alone, best first."""
        return self._answer(self._ranker(options), content, None, exclude)[1]

    def complete(
        self,
        content: ContentLike,
        known: TagLists,
        *,
        exclude: TagLists | None = None,
        **options: Unpack[Ranking],
    ) -> Hits:
        """Missing tags, from content and each item's known tags, which never come back."""
        return self._answer(self._ranker(options), content, known, exclude)[1]

    def annotate(
        self, content: ContentLike, *, exclude: TagLists | None = None, **options: Unpack[Ranking]
    ) -> tuple[Codes, Hits]:
        """What `encode` and `predict` give, in one pass."""
        return self._answer(self._ranker(options), content, None, exclude)

    def lookup(
        self,
        content: ContentLike,
        radius: int | None = None,
        *,
        exclude: TagLists | None = None,
        **options: Unpack[Filter],
    ) -> Hits:
        """Every tag within `radius` bits of the item's code. The default radius is the model's."""
        radius, cut = self._radius(radius), self._filter(options)
        scores = self.model.prediction_scores

        def find(block: _Block) -> Scored:
            found = self._within(block.codes, radius, scores)
            return self._select(found, block.answered, block.excluded, cut)

        return self._answer(find, content, None, exclude)[1]

    def lookup_codes(
        self, codes: Codes, radius: int | None = None, **options: Unpack[Filter]
    ) -> Hits:
        """`lookup` for codes that this version gave."""
        codes = np.atleast_2d(np.ascontiguousarray(codes))
        if codes.dtype != np.uint8 or codes.shape[1:] != self._codes.shape[1:]:
            raise InvalidInput(f"a code of this model is {self.model.bits // 8} bytes long")
        found = self._within(codes, self._radius(radius), self.model.prediction_scores)
        answered = np.ones(len(codes), np.bool_)
        found = self._select(found, answered, Rows.empty(len(codes)), self._filter(options))
        return Hits(self.version, self.names, *found)

    def encode(self, content: ContentLike) -> Codes:
        """The items' codes. Content with no signal has the code of all zeros."""
        parts = self._map(lambda block: block.codes, content)
        return np.concatenate([self._codes[:0], *parts])

    def has_signal(self, content: ContentLike) -> NDArray[np.bool_]:
        """False for empty text, unknown words only, or a zero vector."""
        content = self._checked(content)
        return (
            has_signal(self.model.featurizer(content)) if row_count(content) else np.zeros(0, "?")
        )

    def related(self, tag: str, top_k: int = 10, **options: Unpack[Filter]) -> Hits:
        """The tags nearest to `tag`, as a batch of one."""
        codes, itself = self.tag_codes(tag), self._vocabulary.per_item([[tag]])
        cut = self._filter(options)._replace(top_k=_whole_number("top_k", top_k, 1))
        found = self._nearest(codes, itself, cut, self.model.completion_scores)
        found = found._replace(offsets=found.offsets[[0, -1]])
        return Hits(self.version, self.names, *self._select(found, np.ones(1, "?"), itself, cut))

    def tag_codes(self, tag: str) -> Codes:
        """The tag's code, and those of the tags merged into it."""
        return self._codes[self._vocabulary.rows(tag)]

    def warm(self) -> None:
        """Loads every kernel that queries use, so that no caller waits for one."""
        sample = {
            "text": lambda: ["a"],
            "dense": lambda: np.ones((1, self.model.featurizer.width)),
            "sparse": lambda: sparse_rows(np.arange(2), np.zeros(1), np.ones(1)),
        }[self.model.kind]()
        self.predict(sample)
        self.lookup(sample)
        for hamming_only in (False, True):
            self.complete(sample, [self.names[:1]], top_k=1, hamming_only=hamming_only)

    def _checked(self, content: ContentLike) -> Content:
        content = as_content(content)
        if row_count(content):
            self.model.check(content)
        return content

    def _map(
        self,
        work: Callable[[_Block], Any],
        content: ContentLike,
        known: TagLists | None = None,
        exclude: TagLists | None = None,
    ) -> list[Any]:
        """Encodes the content block by block, and gives each block to `work`."""
        content = self._checked(content)
        count = row_count(content)
        for name, tag_lists in (("known", known), ("exclude", exclude)):
            if tag_lists is not None and len(tag_lists) != count:
                raise InvalidInput(f"{name} must hold one list of tags for each of {count} items")
        known_rows = None if known is None else self._vocabulary.per_item(known)
        excluded = None if exclude is None else self._vocabulary.per_item(exclude)

        def run(rows: slice) -> Any:
            features = self.model.featurizer(content if count <= _BLOCK else content[rows])
            relaxed = self.model.hash_function(features)
            answered = has_signal(features)
            if not answered.all():
                relaxed[~answered] = 0
            own = known_rows and known_rows.part(rows)
            barred = excluded and excluded.part(rows)
            if own:
                answered |= has_signal(own)
                barred = own.beside(barred) if barred else own
            barred = barred or Rows.empty(len(relaxed))
            return work(_Block(features, relaxed, pack(relaxed), answered, own, barred))

        return [run(slice(0, 1))] if count == 1 else parallel_map(run, blocks(count, _BLOCK))

    def _answer(
        self,
        find: Callable[[_Block], Scored],
        content: ContentLike,
        known: TagLists | None,
        exclude: TagLists | None,
    ) -> tuple[Codes, Hits]:
        parts = self._map(lambda block: (block.codes, find(block)), content, known, exclude)
        if not parts:
            return self._codes[:0], self.lookup_codes(self._codes[:0])
        codes, found = zip(*parts, strict=True)
        return np.concatenate(codes), Hits(self.version, self.names, *Scored.join(found))

    def _ranker(self, options: Ranking) -> Callable[[_Block], Scored]:
        top_k, min_score = options.get("top_k"), options.get("min_score")
        if top_k is not None:
            top_k = _whole_number("top_k", top_k, 1)
        if min_score is None:
            min_score = self.model.threshold if top_k is None else 0
        if not 0 <= min_score <= 1:
            raise InvalidInput(f"min_score must be from 0 to 1, not {min_score}")
        cut = _Cut(self._filter(options, Ranking).allowed, top_k, float(min_score))
        if self._rescorer is None or options.get("hamming_only"):
            return lambda block: self._by_distance(block, cut)
        return lambda block: self._rescored(block, cut)

    def _rescored(self, block: _Block, cut: _Cut) -> Scored:
        rescorer, count = self._rescorer, len(block.codes)
        assert rescorer is not None
        query = self._candidates(block.features, block.relaxed, block.codes, block.known)

        def answer(query: Query) -> Scored:
            evidence = evidence_for(rescorer, query, 1)
            found = Scored(*rescore(rescorer, self._codes, query, bool(block.known), evidence))
            return self._select(found, block.answered, block.excluded, cut)

        found = answer(query)
        if cut.top_k is None or len(found.tags) == count * cut.top_k:
            return found
        short = block.answered & (np.diff(found.offsets) < cut.top_k)
        if cut.min_score or not short.any():
            return found
        # The usual candidates were too few, so those items get the nearest allowed tags as well.
        wanted = cut.top_k + rescorer.shortlist_size + self._vocabulary.merged_count
        wanted = short * (wanted + np.diff(block.excluded.offsets))
        nearest = self._index.nearest(block.codes[short], wanted.max(), _unless_all(cut.allowed))[0]
        further = np.full((count, nearest.shape[1]), -1, np.int32)
        further[short] = nearest
        further[np.arange(further.shape[1]) >= wanted[:, None]] = -1
        return answer(query._replace(further=further))

    def _by_distance(self, block: _Block, cut: _Cut) -> Scored:
        codes, scores = block.codes, self.model.prediction_scores
        if block.known:
            scores = self.model.completion_scores
            codes = pulled_codes(block.relaxed, block.known, self._codes)
            if self.model.learned_codes:
                restore_learned(codes, self.model.learned_codes, block.features, block.known)
        if cut.top_k is None:
            radius = np.count_nonzero(scores >= cut.min_score - 1e-6) - 1
            found = self._within(codes, max(int(radius), 0), scores)
        else:
            found = self._nearest(codes, block.excluded, cut, scores)
        return self._select(found, block.answered, block.excluded, cut)

    def _nearest(self, codes: Codes, excluded: Rows, cut: _Cut, scores: Floats) -> Scored:
        """Enough allowed tags that `top_k` are left after merging and exclusion."""
        assert cut.top_k is not None
        spare = self._vocabulary.merged_count + int(np.diff(excluded.offsets).max())
        tags, distances = self._index.nearest(codes, cut.top_k + spare, _unless_all(cut.allowed))
        return Scored.of_grid(tags, scores[distances], distances)

    def _within(self, codes: Codes, radius: int, scores: Floats) -> Scored:
        offsets, tags, distances = self._index.within(codes, radius, limit=limits.RESULT_HITS * 16)
        return Scored(offsets, tags, scores[distances], distances)

    def _select(self, found: Scored, answered: Mask, excluded: Rows, cut: _Cut) -> Scored:
        top_k = min(cut.top_k or len(self.names), len(self.names))
        rules = answered, cut.allowed, self._vocabulary.leaders, excluded.offsets, excluded.columns
        offsets, tags, scores, distances = found
        return Scored(*select(offsets, tags, scores, distances, *rules, top_k, cut.min_score))

    def _filter(self, options: Filter, known: type = Filter) -> _Cut:
        if unknown := options.keys() - known.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
        return _Cut(self._vocabulary.allowed(options))

    def _radius(self, radius: int | None) -> int:
        if radius is None:
            return self.model.radius
        return min(_whole_number("radius", radius, 0), self.model.bits)


def _unless_all(allowed: Mask) -> Mask | None:
    return None if allowed.all() else allowed


def _whole_number(name: str, value: int, least: int) -> int:
    if not hasattr(value, "__index__") or value < least:
        raise InvalidInput(f"{name} must be a whole number, {least} or more, not {value}")
    return operator.index(value)
