"""The calls of a collection. Each is a few lines here, and the work is in the modules beside."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Literal, Self, Unpack

from tagindex import api
from tagindex.collection import backup, editing, export, ingest, new_tags, reading, replica
from tagindex.collection.editing import checked_tag
from tagindex.collection.jobs import Jobs
from tagindex.collection.store import Store
from tagindex.errors import InvalidInput, WrongState
from tagindex.hits import Hits
from tagindex.items import ContentLike, Items, clean_ids, clean_tag_lists
from tagindex.options import Filter, Ranking
from tagindex.progress import Progress, silent
from tagindex.settings import Settings
from tagindex.tagger import Tagger


class Collection:
    """A folder of items and model versions. Thread-safe.

    One process may open it to write, and any number to read. Every call sees every write that was
    acknowledged before it began, and answers from one version. A folder that holds versions but no
    items is a replica, which is read-only in either mode.
    """

    def __init__(
        self,
        folder: str | PathLike[str],
        mode: Literal["write", "read"] = "write",
        create: bool = False,
    ) -> None:
        if mode not in ("write", "read") or (create and mode == "read"):
            raise InvalidInput("mode must be 'write' or, if nothing is to be created, 'read'")
        self.folder = Path(folder).absolute()
        self._jobs: Jobs | None = None
        self._source: Store | replica.Replica
        if self.is_replica(self.folder):
            self._source = replica.Replica(self.folder)
        else:
            self._source = Store(self.folder, write=mode == "write", create=create)
            self._jobs = Jobs(self._source) if mode == "write" else None
        self.read_only = self._jobs is None
        self.created = isinstance(self._source, Store) and self._source.database.is_new

    @staticmethod
    def is_replica(folder: str | PathLike[str]) -> bool:
        return replica.is_replica(Path(folder))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Cancels a running job and frees the folder for another writer."""
        if self._jobs:
            self._jobs.close()
        if isinstance(self._source, Store):
            self._source.close()

    def discard(self) -> None:
        """Closes a collection that this object created, and removes its files but no others."""
        if not self.created:
            raise WrongState("only a collection that was just created can be discarded")
        self._job_runner.close()
        self._store.close(remove=True)
        self.created = False

    @property
    def active_version(self) -> int | None:
        return self._source.view().version

    @property
    def tagger(self) -> Tagger:
        """The active version under today's edits. It does not follow later changes."""
        return self._source.view().tagger()

    def warm(self) -> None:
        """Loads the model, the kernels and the item index, so that no query waits for them."""
        self._source.warm()

    # Tags for content.

    def predict(self, content: ContentLike, **options: Unpack[Ranking]) -> Hits:
        """Tags from content alone. Nothing is stored."""
        return self.tagger.predict(content, **options)

    def complete(
        self, content: ContentLike, known: Sequence[Sequence[str]], **options: Unpack[Ranking]
    ) -> Hits:
        """Missing tags, from content and each item's known tags."""
        return self.tagger.complete(content, known, **options)

    def complete_stored(self, ids: Sequence[str], **options: Unpack[Ranking]) -> Hits:
        """Missing tags of stored items, but none that was rejected for them."""
        view, found = reading.for_query(self._store, ids)
        known = [own or [] for own in found.tags]
        return view.tagger().complete(found.content, known, exclude=found.rejected, **options)

    def lookup(
        self, content: ContentLike, radius: int | None = None, **options: Unpack[Filter]
    ) -> Hits:
        """Every tag within `radius` bits, inclusive. The default radius is the model's."""
        return self.tagger.lookup(content, radius, **options)

    def lookup_stored(
        self, ids: Sequence[str], radius: int | None = None, **options: Unpack[Filter]
    ) -> Hits:
        """`lookup` for stored items, without the tags that were rejected for them."""
        view, found = reading.for_query(self._store, ids)
        return view.tagger().lookup(found.content, radius, exclude=found.rejected, **options)

    def lookup_codes(
        self, encoded: api.Encoded, radius: int | None = None, **options: Unpack[Filter]
    ) -> Hits:
        """`lookup` for raw codes, which must be those of the active version."""
        tagger = self.tagger
        if encoded.version != tagger.version:
            raise WrongState(
                f"the codes are of version {encoded.version}, and version {tagger.version} is "
                "active: encode the content again"
            )
        return tagger.lookup_codes(encoded.codes, radius, **options)

    def encode(self, content: ContentLike) -> api.Encoded:
        tagger = self.tagger
        return api.Encoded(tagger.version, tagger.encode(content))

    # Items.

    def ingest(self, items: Items) -> api.Ingested:
        """Adds or replaces items by id: all or none, durably, and searchable at once."""
        return ingest.ingest(self._writable, items)

    def ingest_all(self, batches: Iterable[Items]) -> Iterator[api.Ingested]:
        """Ingests a whole stream or none of it, then returns each batch's result."""
        return ingest.ingest_all(self._writable, batches)

    def get(self, ids: Sequence[str]) -> tuple[Items, api.Stored]:
        """Stored items, and what the active version derived for them."""
        return reading.get(self._store, ids)

    def delete(self, ids: Sequence[str]) -> int:
        """Removes items with their corrections. Returns how many of them there were."""
        return ingest.delete(self._writable, ids)

    def search(
        self,
        *,
        tag: str | None = None,
        id: str | None = None,
        top_k: int | None = None,
        radius: int | None = None,
    ) -> api.Neighbours:
        """The stored items nearest to a tag, or the others nearest to an item. Ten by default."""
        return reading.search(self._store, tag, id, top_k, radius)

    def export(self, since: str | None = None, *, codes: bool = True) -> Iterator[api.ExportPage]:
        """Every item, or what changed since a cursor, in one or more pages of one version."""
        return export.export(self._store, since, codes)

    def feedback(self, id: str, accept: Sequence[str] = (), reject: Sequence[str] = ()) -> None:
        """Makes accepted tags the item's own. Rejected ones are never suggested for it again."""
        ids = clean_ids([id])
        accepted, rejected = (names or [] for names in clean_tag_lists([accept, reject]))
        self._writable.write(partial(editing.correct, ids=ids, accept=accepted, reject=rejected))
        new_tags.adopt(self._store, accepted)

    def trained_items(self) -> Iterator[Items]:
        """The stored items that are as the active version learned them. A replica has none."""
        if isinstance(store := self._source, Store) and (view := store.view()).version:
            record = store.versions.record(view.version)
            for batch in reading.scan(store, view.log, record.last_row, record.clock):
                if tagged := [place for place, own in enumerate(batch.tags) if own]:
                    yield batch.take(tagged)

    # The vocabulary.

    def list_tags(self) -> list[api.TagInfo]:
        """Every tag with its count of stored items. A replica gives the counts of training."""
        return editing.list_tags(*self._source.tag_counts())

    def related_tags(self, tag: str, top_k: int = 10, **options: Unpack[Filter]) -> Hits:
        """The tags nearest to a tag, as a batch of one."""
        return self.tagger.related(tag, top_k, **options)

    def add_tag(self, tag: str, examples: Items) -> api.TagInfo:
        """Makes a new tag suggestible. The examples are stored as items that have it."""
        return editing.add_tag(self._writable, checked_tag(tag), examples)

    def rename_tag(self, old: str, new: str) -> None:
        """The old name still works on input. A name that is in use is refused."""
        self._writable.write(partial(editing.rename, old=checked_tag(old), new=checked_tag(new)))

    def merge_tags(self, source: str, into: str) -> None:
        """Makes `source` another name of `into`, for good."""
        store, source, into = self._writable, checked_tag(source), checked_tag(into)
        store.write(partial(editing.merge, source=source, into=into))
        new_tags.adopt(store, [into])

    def block_tag(self, tag: str) -> None:
        """The tag is never suggested. Items that have it keep it."""
        self._writable.write(partial(editing.set_blocked, tag=checked_tag(tag), blocked=True))

    def unblock_tag(self, tag: str) -> None:
        self._writable.write(partial(editing.set_blocked, tag=checked_tag(tag), blocked=False))

    # Versions. A job blocks while a child process works; raising from `progress` cancels it.

    def train(
        self, settings: Settings | None = None, *, force: bool = False, progress: Progress = silent
    ) -> api.VersionInfo:
        """Learns a version, re-indexes and activates it, unless the gate sets `held_back`.

        The settings default to those of the active version.
        """
        if settings is None:
            settings = active.settings if (active := self.describe().active) else Settings()
        return self._job_runner.train(settings, force, progress)

    def reindex(
        self, version: int | None = None, *, progress: Progress = silent
    ) -> api.VersionInfo:
        """Recomputes all codes and suggestions under a version, by default the active one."""
        return self._job_runner.reindex(version, progress)

    def rollback(self, *, progress: Progress = silent) -> api.VersionInfo:
        """Re-indexes under the version that was active before this one."""
        return self._job_runner.rollback(progress)

    def versions(self) -> list[api.VersionInfo]:
        """Those that are kept, from the oldest to the newest."""
        return self._source.infos()

    def describe(self) -> api.Description:
        return self._source.describe()

    def backup(self, target: str | PathLike[str]) -> None:
        """Copies the collection as of one moment to a new folder. It needs only read mode."""
        backup.back_up(self._store, Path(target).absolute())

    @property
    def _store(self) -> Store:
        if not isinstance(self._source, Store):
            raise WrongState("a replica is read-only and holds no items: ask the collection itself")
        return self._source

    @property
    def _writable(self) -> Store:
        store = self._store
        if self.read_only:
            raise WrongState("the collection was opened to read: open it with mode='write'")
        return store

    @property
    def _job_runner(self) -> Jobs:
        assert self._writable and self._jobs
        return self._jobs
