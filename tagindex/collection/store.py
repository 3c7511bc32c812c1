"""A collection's database and versions, with the view that goes with each state of them."""

import logging
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tagindex.api import Description, VersionInfo
from tagindex.collection.item_index import FollowingIndex
from tagindex.collection.view import Lazy, View
from tagindex.errors import Damaged, InvalidInput, NotFound, StorageFailed, TagindexError
from tagindex.model import Model
from tagindex.storage import tags
from tagindex.storage.database import STORE, Database, Result
from tagindex.storage.failures import storage_errors
from tagindex.storage.schema import Transaction
from tagindex.storage.versions import VERSIONS, Published, VersionRecord, Versions
from tagindex.tagger import Tagger

log = logging.getLogger(__name__)


class Generation(NamedTuple):
    """What stays in memory from one switch to the next."""

    number: int
    model: Lazy[Model]
    record: Lazy[VersionRecord]
    items: FollowingIndex


class _Seen(NamedTuple):
    stamp: str
    clock: int
    generation: Generation
    view: View


class Store:
    """Thread-safe. Every call sees the last commit, whichever process made it."""

    def __init__(self, folder: Path, *, write: bool = False, create: bool = False) -> None:
        self.folder = folder
        self.versions = Versions(folder / VERSIONS)
        if create and self.versions.root.exists() and not (folder / STORE).exists():
            raise InvalidInput(
                f"{folder} is not a collection, and has a {VERSIONS!r} of its own: "
                "choose another folder"
            )
        self.database = Database(folder, write=write, create=create)
        self._is_writer = write
        self._is_warm = False
        self._seen: _Seen | None = None
        self._uncommitted: _Seen | None = None
        self._upcoming: Generation | None = None
        self._published: str | None = None
        self._lock = threading.Lock()
        self._publishing = threading.Lock()
        if write:
            self._publish()

    def view(self) -> View:
        seen, state = self._seen, self.database.view_state()
        if seen and seen.stamp == state.stamp:
            if state.upcoming and not self._is_writer:
                self._get_ready(state.upcoming)
            return seen.view
        with self.read() as (_, view):
            return view

    @contextmanager
    def read(self) -> Iterator[tuple[Transaction, View]]:
        """A snapshot, and the view that matches it."""
        with self._read() as (tx, seen):
            yield tx, seen.view

    def read_with_index(self, query: Callable[..., Result]) -> Result:
        """`query(tx, view, index)`, with an item index that is exactly as of the snapshot."""
        while True:
            with self._read() as (tx, seen):
                if index := seen.generation.items.as_of(tx, seen.view.model()):
                    return query(tx, seen.view, index)

    def write(self, change: Callable[[Transaction, View], Result]) -> Result:
        """Runs `change` durably, as `Database.write` does."""

        def run(tx: Transaction) -> Result:
            result = change(tx, self.view_in(tx))
            after = self._uncommitted = self._see(tx, self._seen)
            if after.generation.model.value:
                after.view.tagger()  # Built now, so that no query waits for it.
            return result

        result = self.database.write(run)
        self._publish()
        return result

    def view_in(self, tx: Transaction) -> View:
        """The view of a write that is under way."""
        self._uncommitted = self._see(tx, self._seen)
        return self._uncommitted.view

    def warm(self) -> None:
        """Loads all that queries need. From now on, so does the preparation for a switch."""
        self._is_warm = True
        if (view := self.view()).version:
            view.tagger().warm()
            self.read_with_index(lambda _, view, index: index.warm())

    def upcoming(self, number: int, version: int) -> Generation:
        """The generation that a job is about to make active."""
        if not self._upcoming or self._upcoming.number != number:
            self._upcoming = self._generation(number, version)
        return self._upcoming

    def prepare(self, number: int, version: int, clock: int) -> None:
        """Loads as much of the upcoming generation as queries use of the active one."""
        generation = self.upcoming(number, version)
        model = generation.model()
        if self._is_warm:
            Tagger(model).warm()
        if self._is_warm or (self._seen and self._seen.generation.items.in_use):
            generation.items.build(model, clock)

    def tag_counts(self) -> tuple[View, dict[str, int]]:
        with self.read() as (tx, view):
            return view, tags.counts(tx)

    def infos(self) -> list[VersionInfo]:
        return self.versions.infos(self.database.state().version)

    def describe(self) -> Description:
        with self._read() as (tx, seen):
            state = tx.state
        active = None
        if state.version:
            with suppress(Damaged, NotFound):  # Training must stay possible; queries name the file.
                active = replace(seen.generation.record().info, active=True)
        return Description(state.kind, state.dimensions, state.count, not self._is_writer, active)

    def close(self, *, remove: bool = False) -> None:
        if remove:
            shutil.rmtree(self.versions.root, ignore_errors=True)
        self.database.close(remove=remove)
        self._seen = self._uncommitted = self._upcoming = None

    @contextmanager
    def _read(self) -> Iterator[tuple[Transaction, _Seen]]:
        before = self._seen  # Taken first, so it is never newer than the snapshot.
        with self.database.read() as tx:
            seen = self._see(tx, before)
            if seen is not before:
                with self._lock:
                    if not self._seen or self._seen.clock < seen.clock:
                        self._seen = seen
            if tx.state.upcoming and not self._is_writer:
                self._get_ready(tx.state.upcoming)
            yield tx, seen

    def _see(self, tx: Transaction, before: _Seen | None) -> _Seen:
        state = tx.state
        known = [seen for seen in (before, self._seen, self._uncommitted) if seen]
        for seen in known:
            if seen.stamp == state.stamp:
                return seen
        generations = [*(seen.generation for seen in known), self._upcoming]
        generation = next(
            (one for one in generations if one and one.number == state.generation), None
        ) or self._generation(state.generation, state.version or 0)
        added = tags.added(tx, state.generation)
        view = View(state.version, generation.model, tags.EditLog.read(tx), added)
        return _Seen(state.stamp, state.clock, generation, view)

    def _generation(self, number: int, version: int) -> Generation:
        versions = self.versions
        model = Lazy(lambda: versions.load(version))
        record = Lazy(lambda: versions.record(version))
        return Generation(number, model, record, FollowingIndex(self.database, number))

    def _get_ready(self, upcoming: list[int]) -> None:
        """In a reading process that answers queries, prepares for a switch in the background."""
        number, version, _ = upcoming
        with self._lock:
            is_begun = self._upcoming and self._upcoming.number == number
            if is_begun or not (self._seen and self._seen.generation.model.value):
                return
            self.upcoming(number, version)

        def prepare() -> None:
            with suppress(TagindexError):  # A call that needs it will meet the error itself.
                self.prepare(*upcoming)

        threading.Thread(target=prepare, name="tagindex-prepare").start()

    def _publish(self) -> None:
        """Brings the replicas' file up to date. After a failure the next write tries again."""
        state = self.database.state()
        if state.version is None or state.stamp == self._published:
            return
        try:
            with self._publishing, self.read() as (tx, view), storage_errors(self.versions.root):
                self.versions.publish(Published(view.version or 0, view.log, view.added))
                self._published = tx.state.stamp
        except StorageFailed as error:
            log.warning("replicas will lag behind: %s", error)
