"""Batches of items in their plain and packed forms."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagindex import limits
from tagindex.errors import InvalidInput, InvalidItem, TooLarge
from tagindex.items import Content, Items, row_count, sparse_rows
from tagindex.v1.types_pb2 import Item, PackedItems, PackedTagLists
from tagindex.wire.columns import FLOAT32, INT32, from_column, offsets_of, to_column

TagLists = Sequence[Sequence[str] | None]


def check_batch(count: int, limit: int = limits.BATCH_ITEMS) -> None:
    if count > limit:
        raise TooLarge(f"a batch of {count:,} is over the limit of {limit:,}: split it")


def content_sizes(content: Content) -> NDArray[np.int64]:
    """Each item's size, in characters or in bytes of numbers."""
    if isinstance(content, list):
        return np.fromiter(map(len, content), np.int64, len(content))
    if isinstance(content, np.ndarray):
        return np.full(len(content), 4 * content.shape[1])
    return 8 * np.diff(content.indptr).astype(np.int64)


def read_items(request: Any) -> Items:
    """The checked items of any request that has `items` and `packed_items`."""
    content = read_content(request)
    if isinstance(content, list):
        for position, item in enumerate(request.items):
            if not item.HasField("text"):  # Storing it would erase the content under its id.
                reason = "give its text, vector or sparse; to change only tags, call Feedback"
                raise InvalidItem(position, reason)
    return Items.of(read_ids(request), content, read_tags(request, row_count(content)))


def read_content(request: Any) -> Content:
    """A request's content in the library's form. The library checks the values."""
    if not request.HasField("packed_items"):
        return plain_content(request.items)
    if request.items:
        raise InvalidInput("give items or packed_items, not both")
    return unpack_content(request.packed_items)


def read_ids(request: Any) -> list[str]:
    check_batch(len(request.packed_items.ids))
    return [item.id for item in request.items] or request.packed_items.ids[:]


def read_tags(request: Any, count: int) -> list[list[str] | None]:
    if request.items:
        return [item.tags[:] if item.tags or item.clear_tags else None for item in request.items]
    if not request.packed_items.HasField("tags"):
        return [None] * count
    return unpack_tag_lists(request.packed_items.tags, count)


def plain_content(items: Sequence[Item]) -> Content:
    check_batch(len(items))
    texts, vectors, rows = [], [], []
    for position, item in enumerate(items):
        if vector := item.vector:
            vectors.append(np.array(vector, np.float32))
            if len(vector) != len(vectors[0]):
                reason = f"vector has {len(vector)} numbers, but the first has {len(vectors[0])}"
                raise InvalidItem(position, reason)
        if is_sparse := item.HasField("sparse"):
            rows.append(item.sparse)
            if len(item.sparse.indices) != len(item.sparse.values):
                raise InvalidItem(position, "sparse needs one value for each index")
        if item.HasField("text") or not (vector or is_sparse):
            texts.append(item.text)
        if bool(texts) + bool(vectors) + bool(rows) > 1:
            raise InvalidItem(position, "give one of text, vector and sparse, the same throughout")
    if vectors:
        return np.array(vectors)
    if rows:
        indices = np.concatenate([np.array(row.indices, np.int32) for row in rows])
        values = np.concatenate([np.array(row.values, np.float32) for row in rows])
        return sparse_rows(np.cumsum([0, *(len(row.indices) for row in rows)]), indices, values)
    return texts


def add_content(items: Sequence[Any], content: Content) -> None:
    """Fills in the content of plain messages, one for each row."""
    for row, item in enumerate(items):
        if isinstance(content, list):
            item.text = content[row]
        elif isinstance(content, np.ndarray):
            item.vector.extend(content[row].tolist())
        else:
            span = slice(content.indptr[row], content.indptr[row + 1])
            item.sparse.indices.extend(content.indices[span].tolist())
            item.sparse.values.extend(content.data[span].tolist())


def pack_items(packed: PackedItems, items: Items) -> None:
    packed.ids.extend(items.ids)
    pack_content(packed, items.content)
    pack_tag_lists(packed.tags, items.tags)


def pack_content(packed: PackedItems, content: Content) -> None:
    if isinstance(content, list):
        packed.texts.extend(content)
    elif isinstance(content, np.ndarray):
        packed.vectors, packed.dimensions = to_column(content, FLOAT32), content.shape[1]
    else:
        packed.sparse_counts = to_column(np.diff(content.indptr), INT32)
        packed.sparse_indices = to_column(content.indices, INT32)
        packed.sparse_values = to_column(content.data, FLOAT32)


def unpack_content(packed: PackedItems) -> Content:
    texts, vectors, counts = packed.texts, packed.vectors, packed.sparse_counts
    if bool(texts) + bool(vectors) + bool(counts) > 1:
        raise InvalidInput("packed_items must hold only one of texts, vectors and sparse vectors")
    if vectors:
        values = from_column(vectors, FLOAT32, "vectors", packed.dimensions)
        check_batch(len(values) // packed.dimensions)
        return values.reshape(-1, packed.dimensions)
    if counts or packed.sparse_indices:
        check_batch(len(counts) // INT32.itemsize)
        indices = from_column(packed.sparse_indices, INT32, "sparse_indices")
        values = from_column(packed.sparse_values, FLOAT32, "sparse_values")
        if len(indices) != len(values):
            raise InvalidInput("sparse_values needs one value for each of sparse_indices")
        lengths = from_column(counts, INT32, "sparse_counts")
        return sparse_rows(offsets_of(lengths, len(indices), "sparse_counts"), indices, values)
    check_batch(len(texts))
    return texts[:]


def pack_tag_lists(packed: PackedTagLists, tag_lists: TagLists) -> None:
    packed.counts = to_column([-1 if tags is None else len(tags) for tags in tag_lists], INT32)
    packed.tags.extend(list(chain.from_iterable(filter(None, tag_lists))))


def unpack_tag_lists(packed: PackedTagLists, count: int) -> list[Any]:
    counts = from_column(packed.counts, INT32, "tags.counts")
    if len(counts) != count:
        raise InvalidInput(f"tags.counts has {len(counts)} numbers for {count} items")
    absent = counts == -1
    offsets = offsets_of(counts + absent, len(packed.tags), "tags.counts").tolist()
    tags = packed.tags[:]
    return [
        None if is_absent else tags[start:stop]
        for is_absent, (start, stop) in zip(absent.tolist(), pairwise(offsets), strict=True)
    ]
