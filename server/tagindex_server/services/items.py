"""ItemService."""

from collections.abc import Iterable, Iterator
from typing import Any

from tagindex import limits
from tagindex.api import Ingested, Stored
from tagindex.collection import Collection
from tagindex.errors import TooLarge
from tagindex.items import Items
from tagindex.v1 import item_service_pb2 as pb
from tagindex.wire.hits import add_results
from tagindex.wire.items import check_batch, content_sizes, read_items
from tagindex.wire.parts import counted_from
from tagindex.wire.records import add_stored
from tagindex_server.services.queries import in_steps
from tagindex_server.threads import check_still_wanted

_GET_STEP = 128


class ItemService:
    def __init__(self, collection: Collection) -> None:
        self._collection = collection

    def ingest(self, request: pb.IngestRequest) -> pb.IngestResponse:
        ingested = self._collection.ingest(read_items(request))
        return _assigned(pb.IngestResponse(), ingested, request.pack)

    def ingest_stream(
        self, requests: Iterable[pb.IngestStreamRequest]
    ) -> Iterator[pb.IngestStreamResponse]:
        packs = []

        def batches() -> Iterator[Items]:
            count = 0
            for request in requests:
                check_still_wanted()
                with counted_from(count):
                    items = read_items(request)
                if len(items):
                    count += len(items)
                    packs.append(request.pack)
                    yield items

        results = self._collection.ingest_all(batches())
        return (
            _assigned(pb.IngestStreamResponse(ids=ingested.ids if pack else ()), ingested, pack)
            for ingested, pack in zip(results, packs, strict=True)
        )

    def get(self, request: pb.GetRequest) -> pb.GetResponse:
        check_batch(len(request.ids))
        sizes: list[int] = []

        def check(parts: list[tuple[Items, Stored]]) -> None:
            sizes[len(parts) - 1 :] = [content_sizes(parts[-1][0].content).sum()]
            if sum(sizes) > limits.MESSAGE_BYTES:
                raise TooLarge("these items are too large for one answer: ask for fewer")

        items, stored = in_steps(
            len(request.ids), lambda rows: self._collection.get(request.ids[rows]), check, _GET_STEP
        )
        response = pb.GetResponse()
        add_stored(response, stored, request.pack, items)
        return response

    def delete(self, request: pb.DeleteRequest) -> pb.DeleteResponse:
        check_batch(len(request.ids), limits.RESULT_HITS)
        return pb.DeleteResponse(deleted=self._collection.delete(request.ids[:]))

    def search(self, request: pb.SearchRequest) -> pb.SearchResponse:
        found = self._collection.search(**{f.name: value for f, value in request.ListFields()})
        response = pb.SearchResponse(version=found.version)
        add = response.items.add
        for id_, distance in found.items:
            add(id=id_, distance=distance)
        return response

    def export(self, request: pb.ExportRequest) -> Iterator[pb.ExportResponse]:
        since = request.since if request.HasField("since") else None
        for page in self._collection.export(since, codes=not request.omit_codes):
            response = pb.ExportResponse(deleted=page.deleted, cursor=page.cursor)
            add_stored(response, page.items, request.pack)
            yield response

    def feedback(self, request: pb.FeedbackRequest) -> pb.FeedbackResponse:
        self._collection.feedback(request.id, request.accept[:], request.reject[:])
        return pb.FeedbackResponse()


def _assigned(response: Any, ingested: Ingested, pack: bool) -> Any:
    if ingested.suggested is not None:
        add_results(response, ingested.suggested, ingested.ids, pack)
    elif not pack:
        for id_ in ingested.ids:
            response.results.add(id=id_)
    return response
