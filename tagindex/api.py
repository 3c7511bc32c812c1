"""The calls that a local `Collection` and a remote `Client` both answer, and their results."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Unpack

from tagindex.codes import Codes
from tagindex.hits import Hits
from tagindex.items import ContentLike, Items, Kind
from tagindex.options import Filter, Ranking
from tagindex.progress import Progress, silent
from tagindex.settings import Settings


class Encoded(NamedTuple):
    version: int
    codes: Codes


class Ingested(NamedTuple):
    ids: list[str]
    suggested: Hits | None  # None without a model.


class Neighbour(NamedTuple):
    id: str
    distance: int


class Neighbours(NamedTuple):
    version: int
    items: list[Neighbour]


class TagInfo(NamedTuple):
    tag: str
    count: int  # type: ignore[assignment]
    code: bytes | None  # None while the tag waits for examples.
    state: str  # "active", "blocked" or "waiting".
    aliases: tuple[str, ...] = ()  # Former names, which still work on input.


@dataclass(frozen=True)
class Stored:
    """A page of stored items with what the active version derived for them."""

    ids: list[str]
    tags: list[list[str]]
    suggested: Hits | None  # This and `codes` are None without a model.
    codes: Codes | None


@dataclass(frozen=True)
class ExportPage:
    """Part of an export. Exporting again with `since=cursor` gives all that is still owed."""

    items: Stored
    deleted: list[str]
    cursor: str


@dataclass(frozen=True)
class VersionInfo:
    version: int
    active: bool
    created: str  # ISO 8601, UTC.
    settings: Settings
    items: int
    tags: int
    threshold: float
    radius: int
    validation: dict[str, Any]  # The figures of `tagindex.evaluation`, as JSON.
    held_back: str | None = None  # Why the quality gate did not activate it.


@dataclass(frozen=True)
class Description:
    kind: Kind | None
    dimensions: int | None
    items: int
    read_only: bool
    active: VersionInfo | None


class TagApi(Protocol):
    """Each call is documented on `Collection`."""

    def predict(self, content: ContentLike, **options: Unpack[Ranking]) -> Hits: ...
    def complete(
        self, content: ContentLike, known: Sequence[Sequence[str]], **options: Unpack[Ranking]
    ) -> Hits: ...
    def complete_stored(self, ids: Sequence[str], **options: Unpack[Ranking]) -> Hits: ...
    def lookup(
        self, content: ContentLike, radius: int | None = None, **options: Unpack[Filter]
    ) -> Hits: ...
    def lookup_stored(
        self, ids: Sequence[str], radius: int | None = None, **options: Unpack[Filter]
    ) -> Hits: ...
    def lookup_codes(
        self, encoded: Encoded, radius: int | None = None, **options: Unpack[Filter]
    ) -> Hits: ...
    def encode(self, content: ContentLike) -> Encoded: ...

    def ingest(self, items: Items) -> Ingested: ...
    def ingest_all(self, batches: Iterable[Items]) -> Iterator[Ingested]: ...
    def get(self, ids: Sequence[str]) -> tuple[Items, Stored]: ...
    def delete(self, ids: Sequence[str]) -> int: ...
    def search(
        self,
        *,
        tag: str | None = None,
        id: str | None = None,
        top_k: int | None = None,
        radius: int | None = None,
    ) -> Neighbours: ...
    def export(self, since: str | None = None, *, codes: bool = True) -> Iterator[ExportPage]: ...
    def feedback(self, id: str, accept: Sequence[str] = (), reject: Sequence[str] = ()) -> None: ...

    def list_tags(self) -> list[TagInfo]: ...
    def related_tags(self, tag: str, top_k: int = 10, **options: Unpack[Filter]) -> Hits: ...
    def add_tag(self, tag: str, examples: Items) -> TagInfo: ...
    def rename_tag(self, old: str, new: str) -> None: ...
    def merge_tags(self, source: str, into: str) -> None: ...
    def block_tag(self, tag: str) -> None: ...
    def unblock_tag(self, tag: str) -> None: ...

    def train(
        self, settings: Settings | None = None, *, force: bool = False, progress: Progress = silent
    ) -> VersionInfo: ...
    def reindex(
        self, version: int | None = None, *, progress: Progress = silent
    ) -> VersionInfo: ...
    def rollback(self, *, progress: Progress = silent) -> VersionInfo: ...
    def versions(self) -> list[VersionInfo]: ...
    def describe(self) -> Description: ...
    def close(self) -> None: ...
