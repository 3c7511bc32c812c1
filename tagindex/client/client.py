"""The calls of `TagApi`, answered by a server."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from os import PathLike
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from tagindex import api, limits
from tagindex.client import jobs
from tagindex.client.batches import ask_in_parts, split, split_items, tag_sizes
from tagindex.client.connection import Connection
from tagindex.client.requests import filter_fields, new_request, ranking_fields, tag_list
from tagindex.errors import InvalidInput
from tagindex.hits import Hits
from tagindex.items import ContentLike, Items, as_content, clean_ids, clean_tag_lists, row_count
from tagindex.options import Filter, Ranking
from tagindex.progress import Progress, silent
from tagindex.settings import Settings
from tagindex.v1.item_service_pb2 import IngestStreamRequest
from tagindex.wire import records
from tagindex.wire.hits import pack_codes, read_hits, unpack_codes, unpack_hits
from tagindex.wire.items import content_sizes, pack_content, pack_items, pack_tag_lists
from tagindex.wire.parts import join_hits
from tagindex.wire.spool import Spool


class Client:
    """Gives a `Collection`'s answers and errors, for batches of any size. Thread-safe.

    `tls` is True to trust the usual authorities, or the path of the PEM certificate to trust.
    `timeout` is the seconds that one message may take to be answered.
    """

    def __init__(
        self,
        address: str = "127.0.0.1:50051",
        *,
        token: str | None = None,
        tls: bool | str | PathLike = False,
        timeout: float | None = 60,
    ) -> None:
        self._connection = Connection(address, token, tls, timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def predict(self, content: ContentLike, **options: Unpack[Ranking]) -> Hits:
        return self._for_content("Predict", content, ranking_fields(**options))

    def complete(
        self, content: ContentLike, known: Sequence[Sequence[str]], **options: Unpack[Ranking]
    ) -> Hits:
        content, tag_lists = as_content(content), clean_tag_lists(known)
        if len(tag_lists) != (count := row_count(content)):
            raise InvalidInput(f"known must hold one list of tags for each of the {count} items")

        def fill(request: Any, rows: slice) -> None:
            pack_content(request.packed_items, content[rows])
            pack_tag_lists(request.packed_items.tags, tag_lists[rows])

        sizes = content_sizes(content) + tag_sizes(tag_lists)
        return self._hits("Complete", sizes, fill, ranking_fields(**options))

    def complete_stored(self, ids: Sequence[str], **options: Unpack[Ranking]) -> Hits:
        return self._for_ids("Complete", ids, ranking_fields(**options))

    def lookup(
        self, content: ContentLike, radius: int | None = None, **options: Unpack[Filter]
    ) -> Hits:
        fields = filter_fields(**options) | {"radius": radius}
        return self._for_content("LookupRadius", content, fields)

    def lookup_stored(
        self, ids: Sequence[str], radius: int | None = None, **options: Unpack[Filter]
    ) -> Hits:
        return self._for_ids("LookupRadius", ids, filter_fields(**options) | {"radius": radius})

    def lookup_codes(
        self, encoded: api.Encoded, radius: int | None = None, **options: Unpack[Filter]
    ) -> Hits:
        codes = np.atleast_2d(encoded.codes)
        return self._hits(
            "LookupRadius",
            np.full(len(codes), codes.shape[1]),
            lambda request, rows: pack_codes(request.packed_codes, codes[rows]),
            filter_fields(**options) | {"radius": radius, "version": encoded.version},
        )

    def encode(self, content: ContentLike) -> api.Encoded:
        content = as_content(content)

        def ask(rows: slice) -> api.Encoded:
            request = new_request("Encode", pack=True)
            pack_content(request.packed_items, content[rows])
            answer = self._connection.call("Encode", request)
            return api.Encoded(answer.version, unpack_codes(answer.packed_codes))

        return ask_in_parts(content_sizes(content), ask)

    def ingest(self, items: Items) -> api.Ingested:
        if len(split_items(items)) > 1:
            [ingested] = self.ingest_all([items])
            return ingested
        request = new_request("Ingest", pack=True)
        pack_items(request.packed_items, items)
        return _ingested(items.ids, [self._connection.call("Ingest", request)])

    def ingest_all(self, batches: Iterable[Items]) -> Iterator[api.Ingested]:
        # Spooled first: the batches are read in the caller's thread, and can be sent again.
        with closing(Spool(IngestStreamRequest)) as spool:
            part_counts = []
            for items in batches:
                parts = split_items(items) if len(items) else []
                part_counts.append(len(parts))
                for rows in parts:
                    request = IngestStreamRequest(pack=True)
                    pack_items(request.packed_items, items.take(rows))
                    spool.add(request)
            commit = [IngestStreamRequest(commit=True)]
            answers = self._connection.stream("IngestStream", lambda: chain(spool, commit))
        return _regrouped(answers, part_counts)

    def get(self, ids: Sequence[str]) -> tuple[Items, api.Stored]:
        ids = clean_ids(ids)
        return ask_in_parts(
            content_sizes(ids),
            lambda rows: records.unpack_stored_items(self._call("Get", ids=ids[rows], pack=True)),
        )

    def delete(self, ids: Sequence[str]) -> int:
        ids = clean_ids(ids)
        parts = split(content_sizes(ids), limits.RESULT_HITS)
        return sum(self._call("Delete", ids=ids[rows]).deleted for rows in parts)

    def search(
        self,
        *,
        tag: str | None = None,
        id: str | None = None,
        top_k: int | None = None,
        radius: int | None = None,
    ) -> api.Neighbours:
        answer = self._call("Search", tag=tag, id=id, top_k=top_k, radius=radius)
        found = [api.Neighbour(item.id, item.distance) for item in answer.items]
        return api.Neighbours(answer.version, found)

    def export(self, since: str | None = None, *, codes: bool = True) -> Iterator[api.ExportPage]:
        request = new_request("Export", since=since, omit_codes=not codes, pack=True)
        for page in self._connection.stream("Export", lambda: request):
            yield api.ExportPage(records.unpack_stored(page), page.deleted[:], page.cursor)

    def feedback(self, id: str, accept: Sequence[str] = (), reject: Sequence[str] = ()) -> None:
        self._call(
            "Feedback", id=id, accept=tag_list("accept", accept), reject=tag_list("reject", reject)
        )

    def list_tags(self) -> list[api.TagInfo]:
        pages = self._connection.stream("ListTags", lambda: new_request("ListTags"))
        return [records.read_tag(tag) for page in pages for tag in page.tags]

    def related_tags(self, tag: str, top_k: int = 10, **options: Unpack[Filter]) -> Hits:
        answer = self._call("RelatedTags", tag=tag, top_k=top_k, **filter_fields(**options))
        return read_hits(answer.version, answer.tags)

    def add_tag(self, tag: str, examples: Items) -> api.TagInfo:
        request = new_request("AddTag", tag=tag)
        pack_items(request.packed_items, examples)
        return records.read_tag(self._connection.call("AddTag", request).tag)

    def rename_tag(self, old: str, new: str) -> None:
        self._call("RenameTag", tag=old, new_name=new)

    def merge_tags(self, source: str, into: str) -> None:
        self._call("MergeTags", tag=source, into=into)

    def block_tag(self, tag: str) -> None:
        self._call("BlockTag", tag=tag)

    def unblock_tag(self, tag: str) -> None:
        self._call("UnblockTag", tag=tag)

    def train(
        self, settings: Settings | None = None, *, force: bool = False, progress: Progress = silent
    ) -> api.VersionInfo:
        given = records.settings_message(settings) if settings else None
        return self._job("Train", progress, settings=given, force=force)

    def reindex(
        self, version: int | None = None, *, progress: Progress = silent
    ) -> api.VersionInfo:
        return self._job("Reindex", progress, version=version)

    def rollback(self, *, progress: Progress = silent) -> api.VersionInfo:
        return self._job("Rollback", progress)

    def job(self, id: str = "") -> jobs.Job:
        """Where a job stands, whoever started it. The default is the latest."""
        return jobs.read_job(self._call("GetJob", id=id).job)

    def cancel_job(self, id: str = "") -> jobs.Job:
        """Stops a job, by default the latest, and waits until it has ended."""
        return jobs.read_job(jobs.cancel(self._connection, id))

    def versions(self) -> list[api.VersionInfo]:
        return list(map(records.read_version, self._call("ListVersions").versions))

    def describe(self) -> api.Description:
        return records.read_description(self._call("Describe"))

    def _call(self, name: str, **fields: Any) -> Any:
        return self._connection.call(name, new_request(name, **fields))

    def _job(self, name: str, progress: Progress, **fields: Any) -> api.VersionInfo:
        return jobs.outcome(self._connection, self._call(name, **fields).job, progress)

    def _for_content(self, name: str, content: ContentLike, fields: dict[str, Any]) -> Hits:
        content = as_content(content)
        return self._hits(
            name,
            content_sizes(content),
            lambda request, rows: pack_content(request.packed_items, content[rows]),
            fields,
        )

    def _for_ids(self, name: str, ids: Sequence[str], fields: dict[str, Any]) -> Hits:
        ids = clean_ids(ids)
        return self._hits(
            name,
            content_sizes(ids),
            lambda request, rows: request.MergeFrom(new_request(name, ids=ids[rows])),
            fields,
        )

    def _hits(
        self, name: str, sizes: NDArray, fill: Callable[[Any, slice], None], fields: dict[str, Any]
    ) -> Hits:
        def ask(rows: slice) -> Hits:
            request = new_request(name, pack=True, **fields)
            fill(request, rows)
            answer = self._connection.call(name, request)
            return unpack_hits(answer.version, answer.packed_results)

        return ask_in_parts(sizes, ask)


def _ingested(ids: list[str], answers: list[Any]) -> api.Ingested:
    parts = [unpack_hits(one.version, one.packed_results) for one in answers if one.version]
    return api.Ingested(ids, join_hits(parts) if parts else None)


def _regrouped(answers: Iterator[Any], part_counts: list[int]) -> Iterator[api.Ingested]:
    """One result for each of the caller's batches, however many messages it took."""
    for count in part_counts:
        parts = list(islice(answers, count))
        yield _ingested([id_ for part in parts for id_ in part.ids], parts)
