"""The first pass over the items: it counts their tags and keeps as many as memory allows.

Items are ordered by the hash of their id. That shuffles them whatever the input's order, and
the validation slice, which is the start of that order, stays much the same as items are added.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray
from scipy import sparse

from tagindex import limits
from tagindex.features import Features
from tagindex.items import Items, join_content, take
from tagindex.kernels import Rows

Source = Callable[[], Iterable[Items]]
Hashes = NDArray[np.uint64]

SHARD_BYTES = 256 << 20  # Of content. Training holds about one shard at a time.
MOST_VALIDATION = 8_000


class Shard(NamedTuple):
    features: Any  # A float32 matrix or CSR rows. In a survey, still the content.
    tags: sparse.csr_array
    rejected: sparse.csr_array

    @classmethod
    def join(cls, shards: Sequence["Shard"]) -> "Shard":
        if len(shards) == 1:
            return shards[0]
        return cls(*map(join_content, zip(*shards, strict=True)))

    @property
    def size(self) -> int:
        return self.tags.shape[0]

    def take(self, rows: slice | NDArray) -> "Shard":
        return Shard(*(take(column, rows) for column in self))

    def inputs(self) -> Features:
        return Rows.of(self.features) if sparse.issparse(self.features) else self.features


class Survey:
    """The items are dealt into `shard_count` shards by hash, and the first one is kept."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = defaultdict(count().__next__)  # Of tags, as they come.
        self.counts = np.zeros(0, np.int64)  # By those numbers.
        self.item_count = 0
        self.shard_count = 1
        self._parts: list[tuple[Shard, Hashes]] = []
        self._bytes = 0
        self._lowest: list[tuple[Items, Hashes]] = []  # Whole items, for the validation slice.
        self._ceiling = np.iinfo(np.uint64).max

    def add(self, items: Items) -> None:
        shard, hashes = self.numbered(items), id_hashes(items)
        counts = np.bincount(shard.tags.indices, minlength=len(self.numbers))
        counts[: len(self.counts)] += self.counts
        self.counts = counts
        self.item_count += len(items)

        low = np.flatnonzero(hashes <= self._ceiling)
        low = low[hashes[low].argsort()[:MOST_VALIDATION]]
        self._lowest.append((items.take(low), hashes[low]))
        if sum(len(part) for part, _ in self._lowest) > 2 * MOST_VALIDATION:
            self._lowest = [self.lowest(MOST_VALIDATION)]
            self._ceiling = self._lowest[0][1][-1]

        self._parts.append(self._in_first_shard(shard, hashes))
        self._bytes += content_bytes(self._parts[-1][0].features)
        while self._bytes > SHARD_BYTES and sum(part.size for part, _ in self._parts) > 100:
            self.shard_count *= 2
            self._parts = [self._in_first_shard(*part) for part in self._parts]
            self._bytes = sum(content_bytes(part.features) for part, _ in self._parts)

    def numbered(self, items: Items) -> Shard:
        """The items with their tags as numbers."""
        rejected = items.rejected or [[]] * len(items)
        return Shard(items.content, self._matrix(items.tags), self._matrix(rejected))

    def lowest(self, size: int) -> tuple[Items, Hashes]:
        """The first items in the order."""
        batches, hashes = zip(*self._lowest, strict=True)
        order = np.concatenate(hashes).argsort(kind="stable")[:size]
        return Items.join(batches).take(order), np.concatenate(hashes)[order]

    def pop_first_shard(self) -> Shard:
        shards, hashes = zip(*self._parts, strict=True)
        self._parts = []
        whole = Shard.join(shards)
        del shards
        return whole.take(np.concatenate(hashes).argsort(kind="stable"))

    def shard_numbers(self, hashes: Hashes) -> NDArray[np.integer]:
        return (hashes >> 32) * self.shard_count >> 32

    def _in_first_shard(self, shard: Shard, hashes: Hashes) -> tuple[Shard, Hashes]:
        if self.shard_count == 1:
            return shard, hashes
        rows = np.flatnonzero(self.shard_numbers(hashes) == 0)
        return shard.take(rows), hashes[rows]

    def _matrix(self, tag_lists: Sequence[Sequence[str] | None]) -> sparse.csr_array:
        lists = [tags or () for tags in tag_lists]
        numbers = np.fromiter(map(self.numbers.__getitem__, chain.from_iterable(lists)), np.int32)
        rows = Rows(np.cumsum([0, *map(len, lists)]), numbers, np.ones(len(numbers), np.float32))
        return rows.matrix(limits.SPARSE_WIDTH)


def labelled(source: Source) -> Iterator[Items]:
    """The items with tags or rejections. The others say nothing of which tags apply."""
    for items in source():
        if not all(items.tags):
            pairs = zip(items.tags, items.rejected or [[]] * len(items), strict=True)
            items = items.take([row for row, pair in enumerate(pairs) if any(pair)])
        if len(items):
            yield items


def id_hashes(items: Items) -> Hashes:
    ids = map(str.encode, items.ids)
    return np.fromiter(map(xxhash.xxh3_64_intdigest, ids), np.uint64, len(items))


def content_bytes(content: Any) -> int:
    """Roughly what the content and its features take in memory."""
    if isinstance(content, list):
        return 200 * len(content) + sum(map(len, content))
    values = content.nbytes if isinstance(content, np.ndarray) else 8 * content.nnz
    return 200 * content.shape[0] + values
