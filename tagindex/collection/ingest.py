"""Adding, replacing and deleting items."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from tagindex.api import Ingested
from tagindex.collection import new_tags
from tagindex.collection.store import Store
from tagindex.collection.view import View
from tagindex.items import Items, clean_ids
from tagindex.storage import contents, derived, items, tags
from tagindex.storage.derived import Derived
from tagindex.storage.items import Record
from tagindex.storage.schema import Transaction, replace_rows
from tagindex.storage.spool import Spool


class Batch(NamedTuple):
    """Items made ready outside the writer's lock."""

    ids: list[str]
    tags: list[list[str] | None]
    shape: contents.Shape
    blobs: contents.Blobs
    version: int | None
    added: list[str]  # With the version, what the tag rows in `derived` refer to.
    derived: Derived | None


class Written(NamedTuple):
    ids: list[str]
    derived: Derived | None
    rejected: list[list[str]]

    def shown(self, view: View) -> Ingested:
        return Ingested(self.ids, self.derived and view.shown(self.derived, self.rejected))


def ingest(store: Store, given: Items) -> Ingested:
    batch = prepare(store, given)
    written, view = store.write(lambda tx, view: (write(tx, view, batch), view))
    new_tags.adopt(store, given_tags(batch))
    return written.shown(view)


def ingest_all(store: Store, batches: Iterable[Items]) -> Iterator[Ingested]:
    """Drains the stream to a spool first, so that other writers wait only for the commit."""
    ready, results = Spool(store.folder), Spool(store.folder)
    seen_tags: set[str] = set()

    def change(tx: Transaction, view: View) -> View:
        results.clear()
        for batch in ready:
            results.add(write(tx, view, batch))
        return view

    try:
        for given in batches:
            ready.add(batch := prepare(store, given))
            seen_tags |= given_tags(batch)
        view = store.write(change)
    finally:
        ready.clear()
    new_tags.adopt(store, seen_tags)
    return (written.shown(view) for written in results)


def prepare(store: Store, given: Items) -> Batch:
    view, shape = store.view(), contents.shape_of(given.content)
    if len(given):
        contents.check_shape(store.database.state(), shape)
    found = view.derive(given.content) if view.version else None
    blobs = contents.encode(given.content)
    return Batch(given.ids, given.tags, shape, blobs, view.version, list(view.added), found)


def given_tags(batch: Batch) -> set[str]:
    return set(chain.from_iterable(filter(None, batch.tags)))


def write(tx: Transaction, view: View, batch: Batch) -> Written:
    """Stores the items that differ from what is stored."""
    state, found = tx.state, batch.derived
    if batch.ids:
        contents.check_shape(state, batch.shape)
        state.kind, state.dimensions = batch.shape
    if (batch.version, batch.added) != (view.version, list(view.added)[: len(batch.added)]):
        found = view.derive(contents.decode(batch.blobs, batch.shape))  # A switch came between.

    old_rows = list(items.find(tx, list(dict.fromkeys(batch.ids))).values())
    old = {record.id: record for record in items.read(tx, old_rows)}
    new = _merged(tx, batch, old)
    rejected = [new[id_].rejected for id_ in batch.ids]
    places = dict(zip(batch.ids, range(len(batch.ids)), strict=True))  # The last of each id.
    for id_ in _unchanged(tx, view, batch._replace(derived=found), places, old, new):
        del places[id_], new[id_], old[id_]

    records = list(new.values())
    items.write(tx, records)
    replace_rows(
        tx.connection, "contents", [(new[id_].row, batch.blobs[at]) for id_, at in places.items()]
    )
    if found:
        rows = found.as_rows(
            [new[id_].row if id_ in new else 0 for id_ in batch.ids], state.generation
        )
        derived.write(tx, state.generation, [rows[at] for at in places.values()])
    gained = view.log.tally(record.tags for record in records)
    tags.recount(tx, gained, view.log.tally(record.tags for record in old.values()))
    return Written(batch.ids, found, rejected)


def delete(store: Store, ids: Sequence[str]) -> int:
    ids = list(dict.fromkeys(clean_ids(ids)))

    def change(tx: Transaction, view: View) -> int:
        records = items.read(tx, list(items.find(tx, ids).values()))
        items.delete(tx, records)
        if view.version:
            tx.remove(derived.table(tx.state.generation), [record.row for record in records])
        tags.recount(tx, view.log.tally([]), view.log.tally(record.tags for record in records))
        return len(records)

    return store.write(change)


def _merged(tx: Transaction, batch: Batch, old: dict[str, Record]) -> dict[str, Record]:
    """Each id's record after the batch. A replaced item keeps its row and its corrections."""
    new: dict[str, Record] = {}
    first_row = last_row = tx.state.last_row
    for id_, given, blob in zip(batch.ids, batch.tags, batch.blobs, strict=True):
        if before := new.get(id_) or old.get(id_):
            own = before.tags if given is None else list(dict.fromkeys(given + before.accepted))
            new[id_] = before._replace(size=len(blob), tags=own)
        else:
            last_row += 1
            new[id_] = Record(last_row, len(blob), id_, given or [], [], [])
    tx.state.last_row = last_row
    tx.state.count += last_row - first_row
    return new


def _unchanged(
    tx: Transaction,
    view: View,
    batch: Batch,
    places: dict[str, int],
    old: dict[str, Record],
    new: dict[str, Record],
) -> list[str]:
    """The ids that the batch leaves as they are, so that exports need not send them again."""
    ids = [id_ for id_, record in old.items() if record == new[id_]]
    if not ids:
        return []
    rows, at = [old[id_].row for id_ in ids], [places[id_] for id_ in ids]
    same = [
        blob == batch.blobs[i] for i, blob in zip(at, contents.read_blobs(tx, rows), strict=True)
    ]
    if batch.derived:  # A tag added since may be suggested now.
        same &= derived.read(tx, rows, view.code_width).digests == batch.derived.digests[at]
    return [id_ for id_, is_same in zip(ids, same, strict=True) if is_same]
