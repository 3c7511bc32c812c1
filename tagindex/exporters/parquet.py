"""Exported pages as Parquet, built from their columns."""

from collections.abc import Iterable
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from tagindex.api import ExportPage, Stored
from tagindex.codes import hex_codes
from tagindex.hits import Hits, shown_scores

_HIT = pa.struct({"tag": pa.string(), "score": pa.float64(), "distance": pa.int32()})
SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "tags": pa.list_(pa.string()),
        "suggested": pa.list_(_HIT),
        "code": pa.string(),
        "version": pa.int64(),
        "deleted": pa.bool_(),
    }
)
_GROUP_ROWS = 100_000


def write_parquet(file: BinaryIO, pages: Iterable[ExportPage]) -> None:
    with pq.ParquetWriter(file, SCHEMA, compression="zstd") as writer:
        group = SCHEMA.empty_table()
        for page in pages:
            deleted = _table({"id": page.deleted, "deleted": [True] * len(page.deleted)})
            group = pa.concat_tables([group, _stored_table(page.items), deleted])
            if len(group) >= _GROUP_ROWS:
                writer.write_table(group)
                group = SCHEMA.empty_table()
        writer.write_table(group)


def hits_column(hits: Hits) -> pa.ListArray:
    """One list of `{tag, score, distance}` for each item."""
    names = pa.array(hits.names, pa.string()).take(hits.tags)
    columns = [names, shown_scores(hits.scores), hits.distances]
    return pa.ListArray.from_arrays(
        pa.array(hits.offsets, pa.int32()), pa.StructArray.from_arrays(columns, fields=list(_HIT))
    )


def _stored_table(items: Stored) -> pa.Table:
    count = len(items.ids)
    columns = {"id": items.ids, "tags": items.tags, "deleted": pa.repeat(False, count)}
    if items.suggested is not None:
        columns["suggested"] = hits_column(items.suggested)
        columns["version"] = pa.repeat(items.suggested.version, count)
    if items.codes is not None:
        columns["code"] = hex_codes(items.codes)
    return _table(columns)


def _table(columns: dict[str, pa.Array]) -> pa.Table:
    """Columns that are not given are null."""
    nulls = {field.name: pa.nulls(len(columns["id"]), field.type) for field in SCHEMA}
    return pa.table(nulls | columns, SCHEMA)
