"""TagService."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from tagindex import limits
from tagindex.api import Encoded
from tagindex.codes import hex_codes
from tagindex.collection import Collection
from tagindex.errors import InvalidInput
from tagindex.hits import Hits
from tagindex.items import row_count
from tagindex.threads import blocks
from tagindex.v1 import tag_service_pb2 as pb
from tagindex.wire import hits as wire
from tagindex.wire.items import (
    check_batch,
    plain_content,
    read_content,
    read_ids,
    read_items,
    read_tags,
)
from tagindex.wire.records import tag_message
from tagindex_server.metrics import Metrics
from tagindex_server.services.queries import USUAL_HITS, check_hits, in_steps

_PAGE_TAGS = 2_000
_SOURCES = ("items", "packed_items", "ids", "codes", "packed_codes")


class TagService:
    def __init__(self, collection: Collection, metrics: Metrics) -> None:
        self._collection, self._metrics = collection, metrics

    def predict(self, request: pb.PredictRequest) -> pb.PredictResponse:
        content, options = read_content(request), wire.read_ranking(request)
        hits = self._hits(
            row_count(content),
            lambda rows: self._collection.predict(content[rows], **options),
            options,
        )
        return _results(pb.PredictResponse(), hits, request)

    def predict_each(self, requests: list[pb.PredictRequest]) -> list[pb.PredictResponse]:
        """Answers small plain requests that ask for the same cut, with one call."""
        batches = [request.items[:] for request in requests]
        content = plain_content(list(chain.from_iterable(batches)))
        hits = self._collection.predict(content, **wire.read_ranking(requests[0]))
        self._metrics.count_answers(hits)
        responses, rows = [], iter(hits)
        for items in batches:
            responses.append(response := pb.PredictResponse(version=hits.version))
            for item in items:
                wire.add_hits(response.results.add(id=item.id).tags, next(rows))
        return responses

    def complete(self, request: pb.CompleteRequest) -> pb.CompleteResponse:
        collection, options = self._collection, wire.read_ranking(request)
        if _source(request) == "ids":
            ids = request.ids
            hits = self._hits(
                len(ids), lambda rows: collection.complete_stored(ids[rows], **options), options
            )
        else:
            content = read_content(request)
            known = [tags or [] for tags in read_tags(request, row_count(content))]
            hits = self._hits(
                len(known),
                lambda rows: collection.complete(content[rows], known[rows], **options),
                options,
            )
        return _results(pb.CompleteResponse(), hits, request, request.ids[:])

    def lookup_radius(self, request: pb.LookupRadiusRequest) -> pb.LookupRadiusResponse:
        radius = request.radius if request.HasField("radius") else None
        options, source = wire.read_filter(request), _source(request)
        batch: Any
        lookup: Callable[..., Hits]
        if source == "ids":
            batch, lookup = request.ids[:], self._collection.lookup_stored
        elif source in ("codes", "packed_codes"):
            batch = _codes(request)

            def lookup(codes: Any, radius: int | None, **options: Any) -> Hits:
                encoded = Encoded(request.version, codes)
                return self._collection.lookup_codes(encoded, radius, **options)
        else:
            batch, lookup = read_content(request), self._collection.lookup
        hits = self._hits(
            row_count(batch),
            lambda rows: lookup(batch[rows], radius, **options),
            {} if radius is None else {"radius": radius},
        )
        return _results(pb.LookupRadiusResponse(), hits, request, request.ids[:])

    def encode(self, request: pb.EncodeRequest) -> pb.EncodeResponse:
        content = read_content(request)
        encoded = in_steps(row_count(content), lambda rows: self._collection.encode(content[rows]))
        response = pb.EncodeResponse(version=encoded.version)
        if request.pack:
            wire.pack_codes(response.packed_codes, encoded.codes)
        else:
            response.codes.extend(hex_codes(encoded.codes))
        return response

    def related_tags(self, request: pb.RelatedTagsRequest) -> pb.RelatedTagsResponse:
        top_k = [request.top_k] if request.HasField("top_k") else []
        hits = self._collection.related_tags(request.tag, *top_k, **wire.read_filter(request))
        response = pb.RelatedTagsResponse(version=hits.version)
        wire.add_hits(response.tags, hits[0])
        return response

    def list_tags(self, request: pb.ListTagsRequest) -> Iterator[pb.ListTagsResponse]:
        tags = self._collection.list_tags()
        for rows in blocks(len(tags), _PAGE_TAGS):
            yield pb.ListTagsResponse(tags=map(tag_message, tags[rows]))

    def add_tag(self, request: pb.AddTagRequest) -> pb.AddTagResponse:
        info = self._collection.add_tag(request.tag, read_items(request))
        return pb.AddTagResponse(tag=tag_message(info))

    def rename_tag(self, request: pb.RenameTagRequest) -> pb.RenameTagResponse:
        self._collection.rename_tag(request.tag, request.new_name)
        return pb.RenameTagResponse()

    def merge_tags(self, request: pb.MergeTagsRequest) -> pb.MergeTagsResponse:
        self._collection.merge_tags(request.tag, request.into)
        return pb.MergeTagsResponse()

    def block_tag(self, request: pb.BlockTagRequest) -> pb.BlockTagResponse:
        self._collection.block_tag(request.tag)
        return pb.BlockTagResponse()

    def unblock_tag(self, request: pb.UnblockTagRequest) -> pb.UnblockTagResponse:
        self._collection.unblock_tag(request.tag)
        return pb.UnblockTagResponse()

    def _hits(self, count: int, ask: Callable[[slice], Hits], cut: Any) -> Hits:
        """Asks in steps so small that none can hold more hits than an answer may."""
        check_batch(count)
        each = cut.get("top_k", limits.RESULT_HITS if {"min_score", "radius"} & cut.keys() else 1)
        if each > USUAL_HITS:
            each = min(each, len(self._collection.tagger.names))
        most = max(limits.RESULT_HITS // max(each, USUAL_HITS), 1)
        hits = in_steps(count, ask, lambda parts: check_hits(sum(len(p.tags) for p in parts)), most)
        self._metrics.count_answers(hits)
        return hits


def _source(request: Any) -> str | None:
    """Which field holds the batch."""
    given = [field.name for field, _ in request.ListFields() if field.name in _SOURCES]
    if len(given) > 1:
        raise InvalidInput(f"give only one of {' and '.join(given)}")
    return given[0] if given else None


def _codes(request: pb.LookupRadiusRequest) -> Any:
    if not request.version:
        raise InvalidInput("raw codes need the version that made them: set version")
    if not request.codes:
        return wire.unpack_codes(request.packed_codes)
    check_batch(len(request.codes))
    return wire.read_hex_codes(request.codes)


def _results(response: Any, hits: Hits, request: Any, ids: list[str] | None = None) -> Any:
    pack = request.pack
    wire.add_results(response, hits, () if pack else ids or read_ids(request), pack)
    return response
