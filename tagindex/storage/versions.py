"""The numbered version folders, and the file that tells replicas what to serve.

Nothing under `versions/` holds an item's id or content.
"""

import shutil
from base64 import b64decode, b64encode
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import orjson
import xxhash

from tagindex.api import VersionInfo
from tagindex.archive import sync
from tagindex.errors import Damaged, NotFound
from tagindex.model import Model
from tagindex.settings import Settings
from tagindex.storage.tags import Added, EditLog

FORMAT = 1
VERSIONS = "versions"
RECORD = "version.json"
ACTIVE = "active.json"
NEWEST_KEPT = 5


@dataclass(frozen=True)
class VersionRecord:
    """What a version folder holds beside its model."""

    info: VersionInfo
    clock: int  # The store's clock and last row when training began.
    last_row: int
    aliases: dict[str, str]  # The edits of that time, for a folder that is copied by itself.
    blocked: list[str]

    @classmethod
    def read(cls, folder: Path) -> Self:
        body = _unseal(folder / RECORD)
        info = body.pop("info")
        return cls(VersionInfo(**info | {"settings": Settings(**info["settings"])}), **body)

    def save(self, folder: Path) -> None:
        _seal(folder / RECORD, self)


class Published(NamedTuple):
    """The active version and the edits in force."""

    version: int
    log: EditLog
    added: dict[str, Added]


class Versions:
    def __init__(self, root: Path) -> None:
        self.root = root

    def numbers(self) -> list[int]:
        return sorted(int(path.name) for path in self.root.glob("*") if path.name.isdecimal())

    def folder(self, version: int) -> Path:
        folder = self.root / str(version)
        if not folder.is_dir():
            raise NotFound(f"there is no version {version}: list the versions to see those kept")
        return folder

    def record(self, version: int) -> VersionRecord:
        return VersionRecord.read(self.folder(version))

    def load(self, version: int) -> Model:
        """Checks every file of the version."""
        self.record(version)
        return Model.load(self.folder(version))

    def infos(self, active: int | None) -> list[VersionInfo]:
        """Those whose record can be read, from the oldest to the newest."""
        infos = []
        for version in self.numbers():
            with suppress(Damaged, NotFound):
                infos.append(replace(self.record(version).info, active=version == active))
        return infos

    def keep(self, draft: Path, version: int) -> None:
        """Moves a finished folder into place, durably."""
        self.root.mkdir(exist_ok=True)
        draft.rename(self.root / str(version))
        sync(self.root)
        sync(self.root.parent)

    def prune(self, protected: Collection[int | None], trash: Path) -> None:
        """Keeps the newest few and the protected. Each of the others goes in one step."""
        for version in self.numbers()[:-NEWEST_KEPT]:
            if version not in protected:
                shutil.rmtree(self.folder(version).rename(trash / str(version)))

    def publish(self, published: Published) -> None:
        version, log, added = published
        fits = [(tag, examples, b64encode(fit).decode()) for tag, (examples, fit) in added.items()]
        body = {"version": version, "aliases": log.aliases, "blocked": log.blocked, "added": fits}
        with suppress(Damaged):
            if orjson.dumps(_unseal(self.root / ACTIVE)) == orjson.dumps(body):
                return
        _seal(self.root / ACTIVE, body)

    def published(self) -> Published:
        body = _unseal(self.root / ACTIVE)
        added = {tag: Added(examples, b64decode(fit)) for tag, examples, fit in body["added"]}
        return Published(body["version"], EditLog(body["aliases"], body["blocked"]), added)


def _seal(path: Path, body: Any) -> None:
    """Replaces a JSON file, with a format and a checksum, whole and durably."""
    body = orjson.loads(orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY))
    draft = path.with_name(f".{path.name}")
    draft.write_bytes(_sealed(body))
    sync(draft)
    draft.replace(path)
    sync(path.parent)


def _unseal(path: Path) -> Any:
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        data = path.read_bytes()
        sealed = orjson.loads(data)
        if sealed["format"] > FORMAT:
            raise Damaged(
                f"{path} is in version format {sealed['format']}, and this tagindex reads up to "
                f"format {FORMAT}: upgrade tagindex"
            )
        if data == _sealed(sealed["body"]):
            return sealed["body"]
    raise Damaged(f"{path} is missing, truncated or altered: restore it, or train again")


def _sealed(body: Any) -> bytes:
    checksum = xxhash.xxh3_128_hexdigest(orjson.dumps(body))
    return orjson.dumps({"format": FORMAT, "checksum": checksum, "body": body})
