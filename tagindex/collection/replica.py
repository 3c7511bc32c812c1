"""Serves a copy of `versions/`, or of one folder in it, and follows what is copied in later."""

import logging
import shutil
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tagindex.api import Description, VersionInfo
from tagindex.collection.view import View
from tagindex.errors import Damaged, TagindexError
from tagindex.model import Model
from tagindex.storage.database import STORE
from tagindex.storage.tags import EditLog
from tagindex.storage.versions import ACTIVE, RECORD, VERSIONS, VersionRecord, Versions

log = logging.getLogger(__name__)


class Serving(NamedTuple):
    record: VersionRecord
    model: Model
    view: View


def is_replica(folder: Path) -> bool:
    root = _root(folder)
    marks = [root / ACTIVE, root / RECORD, *root.glob(f"[0-9]*/{RECORD}")]
    return not (folder / STORE).exists() and any(path.is_file() for path in marks)


class Replica:
    """Thread-safe. Until a copy is whole, it goes on with what it has."""

    def __init__(self, folder: Path) -> None:
        self._root = _root(folder)
        self._versions = Versions(self._root)
        self._watched = [self._root, self._root / ACTIVE, self._root / RECORD]
        self._lock = threading.Lock()
        self._serving: Serving | None = None
        self._signature: object = None
        self._retry_at: float | None = None
        self._problem: Exception | None = None
        self.serving()

    def view(self) -> View:
        return self.serving().view

    def serving(self) -> Serving:
        signature = [_stat(path) for path in self._watched]
        is_due = self._retry_at is not None and time.monotonic() >= self._retry_at
        if (signature != self._signature or is_due) and self._lock.acquire(blocking=False):
            try:
                self._follow()
                self._signature = signature
            finally:
                self._lock.release()
        if self._serving is None:
            raise Damaged(f"{self._root} holds no whole version: {self._problem}")
        return self._serving

    def warm(self) -> None:
        self.view().tagger().warm()

    def tag_counts(self) -> tuple[View, dict[str, int]]:
        """With no items to count, these are the counts of training."""
        view, counts = self.view(), Counter[str]()
        trained = [*view.model().counts.tolist(), *(fit.examples for fit in view.added.values())]
        for name, count in zip(view.vocabulary().names, trained, strict=True):
            counts[name] += count
        return view, counts

    def describe(self) -> Description:
        record, model, _ = self.serving()
        return Description(model.kind, model.dimensions, 0, True, replace(record.info, active=True))

    def infos(self) -> list[VersionInfo]:
        active = replace(self.serving().record.info, active=True)
        others = [info for info in self._versions.infos(None) if info.version != active.version]
        return sorted([*others, active], key=lambda info: info.version)

    def _follow(self) -> None:
        started = time.monotonic()
        try:
            self._take_up_wanted()
            self._retry_at = self._problem = None
        except (TagindexError, OSError) as problem:
            if self._problem is None:
                log.warning("waiting for a whole copy: %s", problem)
            self._problem = problem
            self._make_do()
            # Retries take a small share of the time, however large the model is.
            self._retry_at = time.monotonic() + 20 * (time.monotonic() - started)

    def _take_up_wanted(self) -> None:
        if (self._root / ACTIVE).exists():
            version, edits, added = self._versions.published()
            record, model = self._load(self._versions.folder(version))
            self._serve(record, model, View(version, lambda: model, edits, added))
        elif (self._root / RECORD).exists():
            self._serve_alone(self._root)
        elif folders := self._candidates():
            self._serve_alone(folders[0])
        else:
            raise Damaged(f"{self._root / ACTIVE} is missing")

    def _make_do(self) -> None:
        """Serves the newest whole version if there is none yet, under the latest edits."""
        for folder in [] if self._serving else self._candidates():
            with suppress(TagindexError, OSError):
                self._serve_alone(folder)
                break
        if self._serving:
            record, model, view = self._serving
            with suppress(TagindexError, OSError):
                if (edits := self._versions.published().log) != view.log:
                    self._serve(record, model, View(view.version, view.model, edits, view.added))

    def _candidates(self) -> list[Path]:
        """The folders of the versions that the gate did not hold back, the newest first."""
        held_back = {info.version for info in self._versions.infos(None) if info.held_back}
        numbers = [number for number in self._versions.numbers() if number not in held_back]
        return [self._root / str(number) for number in reversed(numbers)]

    def _serve_alone(self, folder: Path) -> None:
        record, model = self._load(folder)
        edits = EditLog(record.aliases, record.blocked)
        self._serve(record, model, View(record.info.version, lambda: model, edits, {}))

    def _serve(self, record: VersionRecord, model: Model, view: View) -> None:
        view.tagger()
        self._serving = Serving(record, model, view)

    def _load(self, folder: Path) -> tuple[VersionRecord, Model]:
        """Maps a private copy: `cp` rewrites files in place, which would crash a mapping."""
        record = VersionRecord.read(folder)
        if self._serving and self._serving.record == record:
            return record, self._serving.model
        with TemporaryDirectory(prefix="tagindex-") as private:
            for path in folder.iterdir():
                if path.is_file():
                    shutil.copyfile(path, Path(private, path.name))
            try:
                return record, Model.load(private)
            except Damaged as error:
                raise Damaged(str(error).replace(private, str(folder))) from None


def _root(folder: Path) -> Path:
    return folder / VERSIONS if (folder / VERSIONS).is_dir() else folder


def _stat(path: Path) -> object:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
