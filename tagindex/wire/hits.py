"""Hits, codes and filters as messages."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tagindex import options
from tagindex.codes import Codes
from tagindex.errors import InvalidInput, InvalidItem
from tagindex.hits import Hit, Hits
from tagindex.v1.types_pb2 import Filter, PackedCodes, PackedResults
from tagindex.wire.columns import FLOAT32, INT32, from_column, offsets_of, to_column


def add_results(response: Any, hits: Hits, ids: Sequence[str], pack: bool) -> None:
    """Fills in any response that has `version`, `results` and `packed_results`."""
    response.version = hits.version
    if pack:
        pack_hits(response.packed_results, hits)
        return
    if ids and len(ids) != len(hits):
        raise InvalidInput(f"there are {len(ids)} ids for {len(hits)} items")
    add = response.results.add
    for id_, row in zip(ids or [""] * len(hits), hits, strict=True):
        add_hits(add(id=id_).tags, row)


def add_hits(messages: Any, row: list[Hit]) -> None:
    add = messages.add
    for tag, score, distance in row:
        add(tag=tag, score=score, distance=distance)


def read_hits(version: int, messages: Sequence[Any]) -> Hits:
    """Plain hits as a batch of one."""
    return Hits(
        version,
        [hit.tag for hit in messages],
        np.array([0, len(messages)], np.int64),
        np.arange(len(messages), dtype=np.int32),
        np.array([hit.score for hit in messages], np.float32),
        np.array([hit.distance for hit in messages], np.int32),
    )


def pack_hits(packed: PackedResults, hits: Hits) -> None:
    """Sends each name that the hits use once."""
    places = np.zeros(len(hits.names), np.int32)
    places[hits.tags] = 1
    used = np.flatnonzero(places.astype(np.bool_))
    places[used] = np.arange(len(used))
    names = hits.names
    packed.names.extend([names[tag] for tag in used.tolist()])
    packed.counts = to_column(hits.offsets[1:] - hits.offsets[:-1], INT32)
    packed.tags = to_column(places[hits.tags], INT32)
    packed.scores = to_column(hits.scores, FLOAT32)
    packed.distances = to_column(hits.distances, INT32)


def unpack_hits(version: int, packed: PackedResults) -> Hits:
    tags = from_column(packed.tags, INT32, "tags")
    return Hits(
        version,
        packed.names[:],
        offsets_of(from_column(packed.counts, INT32, "counts"), len(tags), "counts"),
        tags,
        from_column(packed.scores, FLOAT32, "scores"),
        from_column(packed.distances, INT32, "distances"),
    )


def pack_codes(packed: PackedCodes, codes: Codes) -> None:
    packed.codes, packed.bits = codes.tobytes(), 8 * codes.shape[1]


def unpack_codes(packed: PackedCodes) -> Codes:
    if packed.bits % 8:
        raise InvalidInput(f"bits must be a multiple of 8, not {packed.bits}")
    width = packed.bits // 8
    return from_column(packed.codes, np.dtype(np.uint8), "codes", width).reshape(-1, width)


def read_hex_codes(codes: Sequence[str]) -> Codes:
    rows = []
    for position, code in enumerate(codes):
        try:
            rows.append(bytes.fromhex(code))
        except ValueError:
            raise InvalidItem(position, "a code must be pairs of hex digits") from None
        if len(rows[-1]) != len(rows[0]):
            raise InvalidItem(position, "codes must all have one length")
    return np.frombuffer(bytearray().join(rows), np.uint8).reshape(len(rows), len(rows[0]))


def read_filter(request: Any) -> options.Filter:
    if not request.HasField("filter"):
        return {}
    given: Filter = request.filter
    allow = given.allow[:] if given.allow or given.only_allowed else None
    return {"allow": allow, "deny": given.deny[:] or None, "prefix": given.prefix or None}


def read_ranking(request: Any) -> options.Ranking:
    ranking: Any = read_filter(request)
    if request.HasField("top_k"):
        ranking["top_k"] = request.top_k
    if request.HasField("min_score"):
        ranking["min_score"] = request.min_score
    if request.hamming_only:
        ranking["hamming_only"] = True
    return ranking
