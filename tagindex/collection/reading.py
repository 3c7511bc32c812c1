"""Reads of stored items: by id, by nearness, and all of them for training."""

from collections.abc import Iterator, Sequence

import numpy as np

from tagindex import limits
from tagindex.api import Neighbour, Neighbours, Stored
from tagindex.collection.item_index import ItemIndex
from tagindex.collection.store import Store
from tagindex.collection.view import View
from tagindex.errors import InvalidInput, TooLarge, WrongState
from tagindex.items import Items, clean_ids, clean_tag
from tagindex.storage import contents, derived, items
from tagindex.storage.derived import Derived
from tagindex.storage.items import Record
from tagindex.storage.schema import Transaction
from tagindex.storage.tags import EditLog

DEFAULT_TOP_K = 10


def as_items(tx: Transaction, log: EditLog, records: Sequence[Record]) -> Items:
    """With current names. A tag that an item has is not among its rejections."""
    tags = [log.names(record.tags) for record in records]
    rejected = [
        record.rejected and [tag for tag in log.names(record.rejected) if tag not in own]
        for record, own in zip(records, tags, strict=True)
    ]
    content = contents.read(tx, [record.row for record in records])
    return Items([record.id for record in records], content, list(tags), rejected)


def as_stored(view: View, records: Sequence[Record], found: Derived | None) -> Stored:
    ids = [record.id for record in records]
    tags = [view.log.names(record.tags) for record in records]
    if found is None:
        return Stored(ids, tags, None, None)
    return Stored(ids, tags, view.shown(found, [r.rejected for r in records]), found.codes)


def get(store: Store, ids: Sequence[str]) -> tuple[Items, Stored]:
    with store.read() as (tx, view):
        rows = items.rows_of(tx, clean_ids(ids))
        records = items.read(tx, rows)
        found = derived.read(tx, rows, view.code_width) if view.version else None
        return as_items(tx, view.log, records), as_stored(view, records, found)


def for_query(store: Store, ids: Sequence[str]) -> tuple[View, Items]:
    """Stored items with all their rejections, and the view to ask about them."""
    with store.read() as (tx, view):
        view.model()
        rows = items.rows_of(tx, clean_ids(ids))
        records = items.read(tx, rows)
        tags, rejected = [r.tags for r in records], [r.rejected for r in records]
        return view, Items(list(ids), contents.read(tx, rows), list(tags), rejected)


def scan(store: Store, log: EditLog, last_row: int, clock: int | None = None) -> Iterator[Items]:
    """The items up to a row, each page from a snapshot of its own.

    With `clock`, only those that have not changed since.
    """
    after = 0
    condition = ("1",) if clock is None else ("changed <= ?", clock)
    while True:
        with store.database.read() as tx:
            rows = items.page(tx, after, last_row, *condition)
            if not rows:
                return
            batch = as_items(tx, log, items.read(tx, rows))
        yield batch
        after = rows[-1]


def search(
    store: Store, tag: str | None, id_: str | None, top_k: int | None, radius: int | None
) -> Neighbours:
    if (tag is None) == (id_ is None):
        raise InvalidInput("search by a tag or by an id: give one of the two")
    for name, value, least in (("top_k", top_k, 1), ("radius", radius, 0)):
        if value is not None and (not hasattr(value, "__index__") or value < least):
            raise InvalidInput(f"{name} must be a whole number, {least} or more, not {value}")
    if top_k is None and radius is None:
        top_k = DEFAULT_TOP_K

    def query(tx: Transaction, view: View, index: ItemIndex) -> Neighbours:
        itself = [] if id_ is None else items.rows_of(tx, clean_ids([id_]))
        if tag is None:
            found = derived.read(tx, itself, view.code_width)
            codes = found.codes[found.signal]
        elif (name := view.log.name(clean_tag(tag))) in view.log.blocked:
            raise WrongState(f"the tag {name!r} is blocked: unblock it to search by it")
        else:
            codes = view.tagger().tag_codes(name)
        wanted = top_k and min(int(top_k), limits.RESULT_HITS + 1) + len(itself)
        rows, distances = index.search(codes, wanted, radius)
        others = np.flatnonzero(rows != (itself or [0])[0])[:top_k]
        if len(others) > limits.RESULT_HITS:
            raise TooLarge(f"more than {limits.RESULT_HITS:,} items match: ask for fewer")
        ids = items.ids_of(tx, rows[others].tolist())
        return Neighbours(view.version or 0, list(map(Neighbour, ids, distances[others].tolist())))

    return store.read_with_index(query)
