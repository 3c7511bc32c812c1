"""Full and incremental exports, in pages, each with a cursor to go on from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from tagindex.api import ExportPage, Stored
from tagindex.collection.reading import as_stored
from tagindex.collection.store import Store
from tagindex.collection.view import View, suggests_any
from tagindex.errors import InvalidInput
from tagindex.storage import contents, derived, items
from tagindex.storage.derived import Derived
from tagindex.storage.schema import State, Transaction

_FEW_CHANGES = 20_000


class Mark(NamedTuple):
    """A moment in the store's life. Generation 0 also stands for "owed every item"."""

    clock: int
    generation: int


@dataclass(frozen=True)
class Cursor:
    """The reader has the rows up to `position` as of `ahead`, and the rest as of `behind`."""

    identity: str
    has_codes: bool
    behind: Mark
    ahead: Mark = Mark(0, 0)  # noqa: RUF009
    position: int = 0

    def __str__(self) -> str:
        numbers = [int(self.has_codes), *self.behind, *self.ahead, self.position]
        return "-".join([self.identity, *map(str, numbers)])

    @classmethod
    def parse(cls, text: str, state: State) -> Self:
        try:
            identity, *parts = text.strip().split("-")
            codes, clock, generation, clock_ahead, generation_ahead, position = map(int, parts)
            if identity != state.identity or max(map(int, parts[1:])) > state.clock:
                raise ValueError
        except ValueError:
            raise InvalidInput(
                f"{text!r:.80} is not a cursor of this collection: export in full to get one"
            ) from None
        marks = Mark(clock, generation), Mark(clock_ahead, generation_ahead)
        return cls(identity, bool(codes), *marks, position)


def export(store: Store, since: str | None, codes: bool) -> Iterator[ExportPage]:
    with store.read() as (tx, view):
        state = tx.state
    cursor = Cursor(state.identity, codes, Mark(0, 0))
    if since is not None:
        cursor = Cursor.parse(since, state)
    latest = cursor.ahead if cursor.position else cursor.behind
    if codes and not (cursor.has_codes and latest.generation == state.generation):
        cursor = Cursor(state.identity, codes, Mark(latest.clock, 0))
    return _Export(store, view, state, codes).pages(replace(cursor, has_codes=codes))


@dataclass(frozen=True)
class _Export:
    """One call. It holds no snapshot between pages, and keeps to the version that it began with."""

    store: Store
    view: View
    state: State
    codes: bool

    def pages(self, cursor: Cursor) -> Iterator[ExportPage]:
        now = Mark(self.state.clock, self.state.generation)
        if cursor.position:  # Finishes the interrupted pass, less what the next one will send.
            yield from self._items(cursor, newest=cursor.ahead.clock)
            cursor = Cursor(cursor.identity, self.codes, cursor.ahead)
        nothing = self._stored_nothing()
        for ids in self._deleted(cursor.behind.clock):
            yield ExportPage(nothing, ids, str(cursor))
        held = ExportPage(nothing, [], "")
        for page in self._items(replace(cursor, ahead=now)):
            if held.cursor:
                yield held
            held = page
        yield replace(held, cursor=str(Cursor(cursor.identity, self.codes, now)))

    def _deleted(self, since: int) -> Iterator[list[str]]:
        while since:
            with self.store.database.read() as tx:
                found = items.deleted_ids(tx, since, self.state.clock)
            if not found:
                return
            yield list(dict.fromkeys(id_ for _, id_ in found))
            since = found[-1][0]

    def _items(self, cursor: Cursor, newest: int | None = None) -> Iterator[ExportPage]:
        while True:
            with self.store.read() as (tx, view):
                position, stored = self._page(tx, view, cursor, newest)
            if stored is None:
                return
            cursor = replace(cursor, position=position)
            if stored.ids:
                yield ExportPage(stored, [], str(cursor))

    def _page(
        self, tx: Transaction, view: View, cursor: Cursor, newest: int | None
    ) -> tuple[int, Stored | None]:
        is_switched = tx.state.generation != self.state.generation
        view = self.view if is_switched else view
        since, log = cursor.behind, view.log
        renamed = {tag for tag, clock in log.renamed_at.items() if clock > since.clock}
        edited = renamed | {tag for tag, clock in log.toggled_at.items() if clock > since.clock}
        written = self._written_since(tx, since)

        def rows_where(condition: str, last: int) -> list[int]:
            if newest is not None:
                condition = f"({condition}) AND changed <= {newest}"
            return items.page(tx, cursor.position, last, condition)

        rows = rows_where("1" if edited else written, self.state.last_row)
        if not rows:
            return 0, None

        def derive(rows: list[int]) -> Derived | None:
            if not view.version:
                return None
            if is_switched:
                return view.derive(contents.read(tx, rows))
            return derived.read(tx, rows, view.code_width)

        last, records, found = rows[-1], items.read(tx, rows), derive(rows)
        if edited and written != "1":
            owed = np.isin(rows, rows_where(written, last))
            owed |= [not renamed.isdisjoint(record.tags + record.rejected) for record in records]
            if found:
                marked = np.fromiter(map(edited.__contains__, view.given_names()), np.bool_)
                owed |= suggests_any(found, marked)
            records = [records[place] for place in np.flatnonzero(owed)]
            found = derive([record.row for record in records])
        return last, self._without_codes(as_stored(view, records, found))

    def _written_since(self, tx: Transaction, since: Mark) -> str:
        """An SQL condition for the items written, or given other suggestions, since the mark."""
        if since.generation == tx.state.generation:
            if tx.state.clock - since.clock <= _FEW_CHANGES:  # By the index, not by a scan.
                return f"row IN (SELECT row FROM items WHERE changed > {since.clock})"
            return f"changed > {since.clock}" if since.clock else "1"
        if since.generation == 0:
            return "1"
        changed_in = f"SELECT since FROM {derived.table(tx.state.generation)} WHERE row = items.row"
        return f"changed > {since.clock} OR ({changed_in}) > {since.generation}"

    def _stored_nothing(self) -> Stored:
        view = self.view
        with self.store.database.read() as tx:
            found = derived.read(tx, [], view.code_width) if view.version else None
        return self._without_codes(as_stored(view, [], found))

    def _without_codes(self, stored: Stored) -> Stored:
        return stored if self.codes else replace(stored, codes=None)
