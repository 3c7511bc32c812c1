"""A model with its FAISS indexes: it answers queries."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from os import PathLike
from typing import Self, TypeVar, Unpack

import numpy as np
from numpy.typing import NDArray

from tagindex.codes import Codes
from tagindex.errors import InvalidInput, WrongState
from tagindex.features import has_signal
from tagindex.hits import Hits
from tagindex.items import Content, ContentLike, as_content, content_blocks, row_count, sparse_rows
from tagindex.kernels import Rows
from tagindex.model import Model
from tagindex.options import Filter, Ranking
from tagindex.scoring.ranker import Block, Cut, Ranker
from tagindex.scoring.selection import Scored
from tagindex.threads import even_size, parallel_map
from tagindex.vocabulary import Edits, Vocabulary

TagLists = Sequence[Sequence[str]]
Result = TypeVar("Result")

_BLOCK = 512  # Items that go through the steps together: their arrays stay in the CPU's cache.
_FEW = 8  # Up to this many items, managing threads would cost more than the work.
_NO_EDITS = Edits()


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
        self._ranker = Ranker(model, self._vocabulary, list(edits.added.values()))

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Self:
        return cls(Model.load(folder))

    def save(self, folder: str | PathLike[str]) -> None:
        if self.edits != _NO_EDITS:
            raise WrongState(
                "this tagger has vocabulary edits, which a saved model would lose: copy the "
                "collection's versions folder instead, or call tagger.model.save"
            )
        self.model.save(folder)

    def predict(
        self, content: ContentLike, *, exclude: TagLists | None = None, **options: Unpack[Ranking]
    ) -> Hits:
        """Tags from content alone, best first."""
        return self._answer(self._ranking(options), content, None, exclude)[1]

    def complete(
        self,
        content: ContentLike,
        known: TagLists,
        *,
        exclude: TagLists | None = None,
        **options: Unpack[Ranking],
    ) -> Hits:
        """Missing tags, from content and each item's known tags, which never come back."""
        return self._answer(self._ranking(options), content, known, exclude)[1]

    def annotate(
        self, content: ContentLike, *, exclude: TagLists | None = None, **options: Unpack[Ranking]
    ) -> tuple[Codes, Hits]:
        """What `encode` and `predict` give, in one pass."""
        return self._answer(self._ranking(options), content, None, exclude)

    def lookup(
        self,
        content: ContentLike,
        radius: int | None = None,
        *,
        exclude: TagLists | None = None,
        **options: Unpack[Filter],
    ) -> Hits:
        """Every tag within `radius` bits of the item's code. The default radius is the model's."""
        reach, cut = self._radius(radius), Cut(self._allowed(options))

        def find(block: Block) -> Scored:
            codes = block.encoding.codes
            return self._ranker.within(codes, reach, block.answered, block.excluded, cut)

        return self._answer(find, content, None, exclude)[1]

    def lookup_codes(
        self, codes: Codes, radius: int | None = None, **options: Unpack[Filter]
    ) -> Hits:
        """`lookup` for codes that this version gave."""
        codes = np.atleast_2d(np.ascontiguousarray(codes))
        if codes.dtype != np.uint8 or codes.shape[1:] != (self.model.bits // 8,):
            raise InvalidInput(f"a code of this model is {self.model.bits // 8} bytes long")
        reach, cut = self._radius(radius), Cut(self._allowed(options))
        every, none = np.ones(len(codes), np.bool_), Rows.empty(len(codes))
        return Hits(self.version, self.names, *self._ranker.within(codes, reach, every, none, cut))

    def encode(self, content: ContentLike) -> Codes:
        """The items' codes. Content with no signal has the code of all zeros."""
        parts = self._map(lambda block: block.encoding.codes, content)
        return np.concatenate([self._ranker.tag_codes[:0], *parts])

    def has_signal(self, content: ContentLike) -> NDArray[np.bool_]:
        """False for empty text, unknown words only, or a zero vector."""
        parts = self._map(lambda block: block.answered, content)
        return np.concatenate([np.zeros(0, np.bool_), *parts])

    def related(self, tag: str, top_k: int = 10, **options: Unpack[Filter]) -> Hits:
        """The tags nearest to `tag`, as a batch of one."""
        cut = Cut(self._allowed(options), min(_whole_number("top_k", top_k, 1), len(self.names)))
        found = self._ranker.around(self.tag_codes(tag), self._vocabulary.per_item([[tag]]), cut)
        return Hits(self.version, self.names, *found)

    def tag_codes(self, tag: str) -> Codes:
        """The tag's code, and those of the tags merged into it."""
        return self._ranker.tag_codes[self._vocabulary.rows(tag)]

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
        content = as_content(content, any_width=True)
        if row_count(content):
            self.model.check(content)
        return content

    def _map(
        self,
        work: Callable[[Block], Result],
        content: ContentLike,
        known: TagLists | None = None,
        exclude: TagLists | None = None,
    ) -> list[Result]:
        """Encodes the content block by block, and gives each block to `work`."""
        content = self._checked(content)
        count = row_count(content)
        known_rows = None if known is None else self._rows("known", known, count)
        excluded_rows = None if exclude is None else self._rows("exclude", exclude, count)

        def run(rows: slice) -> Result:
            size = rows.stop - rows.start
            features = self.model.featurizer(content if size == count else _part(content, rows))
            encoding = self.model.hash_function(features)
            own = known_rows and known_rows.part(rows)
            excluded = excluded_rows.part(rows) if excluded_rows else Rows.empty(size)
            if own is None:
                return work(Block(features, encoding, encoding.signal, None, excluded))
            answered = encoding.signal | has_signal(own)
            return work(Block(features, encoding, answered, own, own.beside(excluded)))

        if count <= _FEW:
            return [run(slice(0, count))] if count else []
        return parallel_map(run, content_blocks(content, even_size(count, _BLOCK)))

    def _answer(
        self,
        find: Callable[[Block], Scored],
        content: ContentLike,
        known: TagLists | None,
        exclude: TagLists | None,
    ) -> tuple[Codes, Hits]:
        parts = self._map(
            lambda block: (block.encoding.codes, find(block)), content, known, exclude
        )
        if len(parts) == 1:
            codes, found = parts[0]
        else:
            codes = np.concatenate([self._ranker.tag_codes[:0], *(part[0] for part in parts)])
            found = Scored.join([part[1] for part in parts])
        return codes, Hits(self.version, self.names, *found)

    def _rows(self, name: str, tag_lists: TagLists, count: int) -> Rows:
        if len(tag_lists) != count or any(isinstance(tags, str) for tags in tag_lists):
            raise InvalidInput(f"{name} must hold one list of tags for each of the {count} items")
        return self._vocabulary.per_item(tag_lists)

    def _ranking(self, options: Ranking) -> Callable[[Block], Scored]:
        top_k, min_score = options.get("top_k"), options.get("min_score")
        if top_k is not None:
            top_k = min(_whole_number("top_k", top_k, 1), len(self.names))
        if min_score is None:
            min_score = self.model.threshold if top_k is None else 0
        if not 0 <= min_score <= 1:
            raise InvalidInput(f"min_score must be from 0 to 1, not {min_score}")
        cut = Cut(self._allowed(options, Ranking), top_k, float(min_score))
        rank = self._ranker.by_distance if options.get("hamming_only") else self._ranker.rescored
        return partial(rank, cut=cut)

    def _allowed(self, options: Filter, known: type = Filter) -> NDArray[np.bool_]:
        for name in options:
            if name not in known.__annotations__:
                raise TypeError(f"unexpected keyword argument {name!r}")
        return self._vocabulary.allowed(options)

    def _radius(self, radius: int | None) -> int:
        if radius is None:
            return self.model.radius
        return min(_whole_number("radius", radius, 0), self.model.bits)


def _whole_number(name: str, value: int, least: int) -> int:
    if not hasattr(value, "__index__") or value < least:
        raise InvalidInput(f"{name} must be a whole number, {least} or more, not {value}")
    return operator.index(value)


def _part(content: Content, rows: slice) -> Content:
    """SciPy's own slices would look at every value's column."""
    if isinstance(content, list | np.ndarray):
        return content[rows]
    return Rows(content.indptr, content.indices, content.data).part(rows).matrix(content.shape[1])
