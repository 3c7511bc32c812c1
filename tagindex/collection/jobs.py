"""Training, re-indexing and rollback: one at a time, and safe to cancel or kill at any moment."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp

from tagindex.api import VersionInfo
from tagindex.collection import building, process, switch
from tagindex.collection.store import Store
from tagindex.errors import Busy, Cancelled, StorageFailed, WrongState
from tagindex.progress import Progress
from tagindex.settings import Settings
from tagindex.storage import derived
from tagindex.storage.failures import storage_errors

SCRATCH = ".tagindex-job"


class Jobs:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._running = threading.Lock()
        self._is_closing = False
        shutil.rmtree(store.folder / SCRATCH, ignore_errors=True)  # What a crash left.
        if store.database.state().upcoming:
            with suppress(StorageFailed):
                store.database.write(derived.drop_unused)

    def train(self, settings: Settings, force: bool, progress: Progress) -> VersionInfo:
        store = self._store
        with self._job(progress) as (scratch, progress):
            state = store.database.state()
            version = 1 + max([state.version or 0, state.previous or 0, *store.versions.numbers()])
            staged = process.run_apart(
                building.train, store.folder, scratch, version, settings, force, progress=progress
            )
            with storage_errors(store.versions.root):
                store.versions.keep(scratch / building.DRAFT, version)
            if staged:
                switch.activate(store, version, staged, progress)
            return replace(store.versions.record(version).info, active=staged is not None)

    def reindex(self, version: int | None, progress: Progress) -> VersionInfo:
        with self._job(progress) as (scratch, progress):
            if version is None and (version := self._store.database.state().version) is None:
                raise WrongState("there is no model yet: train one first")
            return self._activate(version, scratch, progress)

    def rollback(self, progress: Progress) -> VersionInfo:
        with self._job(progress) as (scratch, progress):
            if (previous := self._store.database.state().previous) is None:
                raise WrongState("no other version has been active: there is none to return to")
            return self._activate(previous, scratch, progress)

    def close(self) -> None:
        """Cancels a running job, and waits for it to end."""
        self._is_closing = True
        with self._running:
            pass

    def _activate(self, version: int, scratch: Path, progress: Progress) -> VersionInfo:
        store = self._store
        info = store.versions.record(version).info
        staged = process.run_apart(
            building.reindex, store.folder, scratch, version, progress=progress
        )
        switch.activate(store, version, staged, progress)
        return replace(info, active=True)

    @contextmanager
    def _job(self, progress: Progress) -> Iterator[tuple[Path, Progress]]:
        """A scratch folder, and a `progress` that also cancels when the collection closes."""

        def report(stage: str, done: int, total: int) -> None:
            if self._is_closing:
                raise Cancelled("the collection was closed, so the job was cancelled")
            progress(stage, done, total)

        if not self._running.acquire(blocking=False):
            raise Busy("another job is running on this collection: wait for it, or cancel it")
        root = self._store.folder / SCRATCH
        try:
            self._drop_unused()
            with storage_errors(root):
                root.mkdir(exist_ok=True)
                scratch = Path(mkdtemp(dir=root))
            try:
                yield scratch, report
            finally:
                self._tidy(scratch)
        finally:
            shutil.rmtree(root, ignore_errors=True)
            self._running.release()

    def _tidy(self, scratch: Path) -> None:
        """What fails here is tried again by the next job."""
        with suppress(StorageFailed, OSError):
            state = self._store.database.state()
            self._store.versions.prune([state.version, state.previous], scratch)
            shutil.rmtree(scratch)
            self._drop_unused()

    def _drop_unused(self) -> None:
        while not self._is_closing and self._store.database.write(derived.drop_unused):
            pass
