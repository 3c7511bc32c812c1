"""True tags and answers as flat columns of (item, tag) pairs, so that no metric loops."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Pairs:
    """Sorted by item. In an answer, each item's best tag comes first."""

    item_count: int
    items: Numbers
    tags: Numbers
    scores: NDArray[np.float64]

    @classmethod
    def of(cls, tag_lists: Sequence[Sequence[int]]) -> Self:
        items = np.repeat(np.arange(len(tag_lists)), [len(tags) for tags in tag_lists])
        tags = np.array([tag for tags in tag_lists for tag in tags], np.int64)
        return cls(len(tag_lists), items, tags, np.ones(len(tags)))

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        """The batches' items one after another."""
        starts = np.cumsum([0, *(batch.item_count for batch in batches)])
        return cls(
            int(starts[-1]),
            np.concatenate([batch.items + at for batch, at in zip(batches, starts, strict=False)]),
            np.concatenate([batch.tags for batch in batches]),
            np.concatenate([batch.scores for batch in batches]),
        )

    def __len__(self) -> int:
        return len(self.tags)

    def __getitem__(self, which: Mask | Numbers) -> Self:
        return type(self)(self.item_count, self.items[which], self.tags[which], self.scores[which])

    @cached_property
    def sizes(self) -> Numbers:
        """How many tags each item has."""
        return np.bincount(self.items, minlength=self.item_count)

    @cached_property
    def ranks(self) -> Numbers:
        """Each pair's place among its item's, from 0."""
        return np.arange(len(self)) - (self.sizes.cumsum() - self.sizes)[self.items]

    def sorted_by(self, key: NDArray) -> Self:
        """With each item's pairs in the rising order of `key`."""
        return self[np.lexsort((key, self.items))]

    def within(self, other: Self) -> Mask:
        """Which pairs are also in `other`."""
        keys, others = (pairs.items << 32 | pairs.tags for pairs in (self, other))
        others = np.append(np.sort(others), np.iinfo(np.int64).max)
        return others[others.searchsorted(keys)] == keys
