"""A consistent copy of a collection that may be in use."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from tagindex.collection.store import Store
from tagindex.errors import Damaged, InvalidInput, NotFound
from tagindex.storage.database import STORE
from tagindex.storage.failures import storage_errors
from tagindex.storage.schema import State
from tagindex.storage.versions import VERSIONS, Versions, sync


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
    copies = Versions(draft / VERSIONS)
    with store.database.read() as tx, closing(sqlite3.connect(draft / STORE)) as copy:
        for version in {*store.versions.numbers(), tx.state.version or 0} - {0}:
            try:
                shutil.copytree(store.versions.folder(version), copies.root / str(version))
                copies.load(version)
            except (Damaged, NotFound, shutil.Error):
                if version == tx.state.version:
                    store.versions.load(version)  # Names the damaged file, if it is the source's.
                    raise
                shutil.rmtree(copies.root / str(version), ignore_errors=True)  # Damaged or pruned.
        with storage_errors(draft):
            tx.connection.backup(copy)
            # A restored copy has another history from here on, so old cursors must not fit it.
            replace(tx.state, identity=State().identity, upcoming=None).save(copy)
            copy.commit()
