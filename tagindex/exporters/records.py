"""Results and exported items as plain records, the shape that JSON shows."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from tagindex.api import ExportPage, Stored
from tagindex.codes import hex_codes
from tagindex.hits import Hits, shown_scores

Record = dict[str, Any]


class Update(NamedTuple):
    """What an engine is to hold for a document. All but the id are None for a deleted item."""

    id: str
    suggested: list[str] | None = None
    code: bytes | None = None
    version: int | None = None


def hit_records(hits: Hits) -> list[list[Record]]:
    """Each item's `{"tag", "score", "distance"}` records."""
    scores = shown_scores(hits.scores).tolist()
    columns = zip(_names(hits), scores, hits.distances.tolist(), strict=True)
    return _by_item([{"tag": t, "score": s, "distance": d} for t, s, d in columns], hits)


def suggested_names(hits: Hits) -> list[list[str]]:
    return _by_item(_names(hits), hits)


def result_records(ids: Sequence[str], hits: Hits) -> list[Record]:
    """The answer of `predict`, `complete`, `lookup` and `ingest`."""
    rows = zip(ids, hit_records(hits), strict=True)
    return [{"id": id_, "version": hits.version, "tags": tags} for id_, tags in rows]


def stored_records(items: Stored) -> list[Record]:
    nothing = [None] * len(items.ids)
    version = None if items.suggested is None else items.suggested.version
    suggested = nothing if items.suggested is None else hit_records(items.suggested)
    codes = nothing if items.codes is None else hex_codes(items.codes)
    return [
        {"id": id_, "tags": tags, "suggested": hits, "code": code, "version": version}
        for id_, tags, hits, code in zip(items.ids, items.tags, suggested, codes, strict=True)
    ]


def page_records(page: ExportPage) -> list[Record]:
    return stored_records(page.items) + [{"id": id_, "deleted": True} for id_ in page.deleted]


def page_updates(page: ExportPage) -> list[Update]:
    """The page as updates for an engine. Without codes, an update removes the code it finds."""
    items = page.items
    if items.suggested is None:
        return [Update(id_) for id_ in (*items.ids, *page.deleted)]
    codes = [None] * len(items.ids) if items.codes is None else [bytes(c) for c in items.codes]
    rows = zip(items.ids, suggested_names(items.suggested), codes, strict=True)
    return [Update(*row, items.suggested.version) for row in rows] + list(map(Update, page.deleted))


def _names(hits: Hits) -> list[str]:
    return [hits.names[tag] for tag in hits.tags.tolist()]


def _by_item(column: list[Any], hits: Hits) -> list[list[Any]]:
    return [column[start:stop] for start, stop in pairwise(hits.offsets.tolist())]
