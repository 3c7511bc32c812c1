"""Items as features and tag matrices, shuffled, split, and on disk when they are many.

Items are ordered by the hash of their id. That shuffles them whatever the input's order, and
the validation slice, which is the start of that order, stays much the same as items are added.
"""

import pickle
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from io import BufferedRandom
from itertools import chain, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray
from scipy import sparse

from tagindex.errors import InvalidInput
from tagindex.features import DenseFeaturizer, Features, fit_featurizer, has_signal
from tagindex.items import Content, Items, join_content, kind_of, row_count, take
from tagindex.kernels import Rows
from tagindex.progress import Progress
from tagindex.threads import blocks, parallel_map

Source = Callable[[], Iterable[Items]]

SHARD_BYTES = 256 << 20  # Of content. Training holds about one shard at a time.


class Shard(NamedTuple):
    features: Any  # A float32 matrix or CSR rows.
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
        return Shard(*(matrix[rows] for matrix in self))

    def inputs(self) -> Features:
        return Rows.of(self.features) if sparse.issparse(self.features) else self.features


class TrainingSet:
    """Items with neither tags nor rejections, or with no signal, teach nothing and are left out."""

    def __init__(self, source: Source, progress: Progress, scratch: Path | None = None) -> None:
        counts, self.item_count, sample, shard_count = _survey(source, progress)
        self.kind = kind_of(sample.content)
        self.tags = sorted(sorted(counts), key=counts.__getitem__, reverse=True)
        self.counts = np.array([counts[tag] for tag in self.tags])
        self._rows = {tag: row for row, tag in enumerate(self.tags)}
        progress("featurizing", 0, 0)
        # The words of the tags' names count as seen twice, which is enough to be kept.
        content = sample.content
        self.featurizer = fit_featurizer(
            content + 2 * self.tags if isinstance(content, list) else content
        )
        self.dense = isinstance(self.featurizer, DenseFeaturizer)
        held = min(_validation_size(self.item_count), len(sample) // 5)
        self.validation, kept = self._shard(sample.take(slice(held)))
        self.validation_items = sample.take(kept)
        self._first = self._shard(sample.take(slice(held, None)))[0]
        del sample, content
        if not self._first.tags.nnz:
            raise InvalidInput("no tagged item has content to learn from: every one is empty")
        self._files = [_nameless_file(scratch) for _ in range(shard_count - 1)]
        self.size = self._first.size  # Without the validation slice.
        if self._files:
            self._spill(source, progress)

    def shards(self) -> Iterator[Shard]:
        """Everything but the validation slice."""
        yield self._first
        for file in self._files:
            file.seek(0)
            parts = []
            while file.peek(1):
                parts.append(pickle.load(file))  # Our own file, which has no name.
            if parts:
                shard = Shard.join(parts)
                del parts
                yield shard

    def sample(self, count: int) -> Shard:
        """Up to that many random items from outside the validation slice."""
        return self._first.take(slice(min(count, self._first.size)))

    def close(self) -> None:
        for file in self._files:
            file.close()

    def featurize(self, content: Content) -> Any:
        def run(rows: slice) -> Any:
            features = self.featurizer(take(content, rows))
            return (
                features.matrix(self.featurizer.width) if isinstance(features, Rows) else features
            )

        return join_content(parallel_map(run, blocks(row_count(content), 1024) or [slice(0)]))

    def _shard(self, items: Items) -> tuple[Shard, NDArray[np.intp]]:
        """The items with signal, and their positions."""
        features = self.featurize(items.content)
        rejected = items.rejected or [[]] * len(items)
        shard = Shard(features, self._matrix(items.tags), self._matrix(rejected))
        kept = np.flatnonzero(has_signal(shard.inputs()))
        return shard if len(kept) == len(items) else shard.take(kept), kept

    def _matrix(self, tag_lists: Sequence[Sequence[str] | None]) -> sparse.csr_array:
        lists = [tags or () for tags in tag_lists]
        offsets = np.cumsum([0, *map(len, lists)])
        rows = np.fromiter(map(self._rows.get, chain.from_iterable(lists), repeat(-1)), np.int32)
        known = (rows >= 0).astype(np.float32)  # Tags may be newer than the first pass.
        matrix = Rows(offsets, rows.clip(0), known).matrix(len(self.tags))
        matrix.eliminate_zeros()
        return matrix

    def _spill(self, source: Source, progress: Progress) -> None:
        """Featurizes the items that the sample left out, each into the file of its shard."""
        for items in _gathered(_useful(source), SHARD_BYTES // 4):
            numbers = _shard_numbers(_hashes(items), len(self._files) + 1)
            rest = np.flatnonzero(numbers)
            if len(rest):
                shard, kept = self._shard(items.take(rest))
                for number, file in enumerate(self._files, 1):
                    pickle.dump(shard.take(np.flatnonzero(numbers[rest][kept] == number)), file, 5)
                self.size += shard.size
            progress("featurizing", min(self.size, self.item_count), self.item_count)


def _nameless_file(folder: Path | None) -> BufferedRandom:
    """It goes when closed, also if the process is killed."""
    return tempfile.TemporaryFile(dir=folder)


def _validation_size(count: int) -> int:
    return int(np.clip(count // 20, 2_000, 8_000))


def _survey(source: Source, progress: Progress) -> tuple[Counter[str], int, Items, int]:
    """Counts tags and items, and keeps the first of as many shards as memory calls for."""
    counts: Counter[str] = Counter()
    parts: list[tuple[Items, NDArray[np.uint64]]] = []
    total = held = 0
    shard_count = 1

    def first_shard(items: Items, hashes: NDArray[np.uint64]) -> tuple[Items, NDArray[np.uint64]]:
        if shard_count == 1:
            return items, hashes
        rows = np.flatnonzero(_shard_numbers(hashes, shard_count) == 0)
        return items.take(rows), hashes[rows]

    for items in _useful(source):
        counts.update(chain.from_iterable(filter(None, items.tags)))
        total += len(items)
        parts.append(first_shard(items, _hashes(items)))
        held += _bytes(parts[-1][0])
        while held > SHARD_BYTES and sum(len(hashes) for _, hashes in parts) > 100:
            shard_count *= 2
            parts = [first_shard(*part) for part in parts]
            held = sum(_bytes(items) for items, _ in parts)
        progress("reading", total, 0)
    if not counts:
        raise InvalidInput("no item has a tag, so there is nothing to learn: ingest tagged items")
    batches, hashes = zip(*parts, strict=True)
    sample = batches[0] if len(batches) == 1 else Items.join(batches)
    return counts, total, sample.take(np.concatenate(hashes).argsort()), shard_count


def _useful(source: Source) -> Iterator[Items]:
    for items in source():
        if all(items.tags):
            useful = items
        else:
            rejected = items.rejected or [[]] * len(items)
            pairs = enumerate(zip(items.tags, rejected, strict=True))
            useful = items.take([row for row, pair in pairs if any(pair)])
        if len(useful):
            yield useful


def _gathered(batches: Iterable[Items], size: int) -> Iterator[Items]:
    """Small batches joined into ones of about `size` bytes."""
    waiting: list[Items] = []
    held = 0
    for items in batches:
        waiting.append(items)
        held += _bytes(items)
        if held >= size:
            yield Items.join(waiting)
            waiting, held = [], 0
    if waiting:
        yield Items.join(waiting)


def _hashes(items: Items) -> NDArray[np.uint64]:
    ids = map(str.encode, items.ids)
    return np.fromiter(map(xxhash.xxh3_64_intdigest, ids), np.uint64, len(items))


def _shard_numbers(hashes: NDArray[np.uint64], shard_count: int) -> NDArray[np.integer]:
    return (hashes >> 32) * shard_count >> 32


def _bytes(items: Items) -> int:
    """Roughly what the items and their features take in memory."""
    content = items.content
    if isinstance(content, list):
        return 200 * len(items) + sum(map(len, content))
    return 200 * len(items) + (
        content.nbytes if isinstance(content, np.ndarray) else 8 * content.nnz
    )
