"""A consistent copy of a collection that may be in use."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from tagindex.archive import sync
from tagindex.collection.store import Store
from tagindex.errors import Damaged, InvalidInput, NotFound
from tagindex.storage.database import STORE
from tagindex.storage.failures import storage_errors
from tagindex.storage.schema import State
from tagindex.storage.versions import VERSIONS, Versions


def back_up(store: Store, target: Path) -> None:
    """The copy appears whole and durable, or not at all."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InvalidInput(f"{target} exists already: back up to a new folder")
    if target.resolve().is_relative_to(store.folder.resolve()):
        raise InvalidInput(f"{target} is inside the collection: back up to a folder outside it")
    with storage_errors(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=target.parent, prefix=f".{target.name}.") as hidden:
            draft = Path(hidden, "collection")
            draft.mkdir(mode=store.folder.stat().st_mode)
            _copy(store, draft)
            Store(draft, write=True).close()  # Writes the replicas' file.
            for path in [*draft.rglob("*"), draft]:
                sync(path)
            draft.rename(target)
        sync(target.parent)


def _copy(store: Store, draft: Path) -> None:
    with store.database.read() as tx, storage_errors(draft.parent.parent):
        for version in {*store.versions.numbers(), tx.state.version or 0} - {0}:
            _copy_version(store.versions, Versions(draft / VERSIONS), version, tx.state.version)
        with closing(sqlite3.connect(draft / STORE)) as copy:
            tx.connection.backup(copy)
            # A restored copy has another history from here on, so old cursors must not fit it.
            replace(tx.state, identity=State().identity, upcoming=None).save(copy)
            copy.commit()


def _copy_version(source: Versions, copies: Versions, version: int, active: int | None) -> None:
    """Leaves out one that is damaged, or pruned meanwhile, unless it is the active one."""
    folder = copies.root / str(version)
    folder.mkdir(parents=True)
    try:
        for path in source.folder(version).iterdir():
            shutil.copy(path, folder)
        copies.load(version)
    except (Damaged, NotFound, FileNotFoundError):
        if version == active:
            source.load(version)  # Names the file, if the fault is the original's.
            raise
        shutil.rmtree(folder)
