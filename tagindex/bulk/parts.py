"""The unit of bulk work: one Parquet file in, one out. Doing it twice does no harm."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from tagindex.codes import hex_codes
from tagindex.errors import InvalidInput
from tagindex.exporters.parquet import SCHEMA, hits_column
from tagindex.exporters.whole_file import whole_file
from tagindex.items import Items
from tagindex.options import Ranking
from tagindex.readers import ReadOptions, read_items
from tagindex.tagger import Tagger

_GROUP_ROWS = 100_000


@dataclass(frozen=True)
class Request:
    """What to compute for each item, and how to read it."""

    ranking: Ranking = field(default_factory=Ranking)
    codes_only: bool = False
    reading: ReadOptions = field(default_factory=ReadOptions)


class Part(NamedTuple):
    source: Path
    target: Path

    @property
    def rejects(self) -> Path:
        return self.target.with_name(f"_{self.target.name}.rejects.jsonl")

    def stamp(self) -> dict[bytes, bytes]:
        """Goes into the target, to tell later whether the source has changed since."""
        status = self.source.stat()
        return {b"tagindex.source": b"%d bytes, %d" % (status.st_size, status.st_mtime_ns)}


class Done(NamedTuple):
    items: int
    rejected: int
    resumed: bool  # An earlier attempt had finished it.
    notices: list[str]


def tag_part(tagger: Tagger, request: Request, part: Part) -> Done:
    """A target appears whole or not at all, so one with the right stamp is finished."""
    for path in (part.source, part.target.parent):
        if not path.exists():
            raise InvalidInput(f"cannot find {path}: every worker must see the same files")
    stamp = part.stamp()
    if part.target.exists() and pq.read_schema(part.target).metadata == stamp:
        rejected = part.rejects.read_bytes().count(b"\n") if part.rejects.exists() else 0
        return Done(pq.read_metadata(part.target).num_rows, rejected, True, [])
    part.rejects.unlink(missing_ok=True)
    options = replace(request.reading, format="parquet", rejects=str(part.rejects))
    reading = read_items(part.source, options, ignore_tags=True)
    names = ["id", "code", "version"] + ["suggested"] * (not request.codes_only)
    schema = pa.schema(map(SCHEMA.field, names), stamp)
    with (
        whole_file(part.target) as file,
        pq.ParquetWriter(file, schema, compression="zstd") as writer,
    ):
        group: list[pa.RecordBatch] = []
        for items in reading:
            try:
                tagger.model.check(items.content)
            except InvalidInput as error:
                raise InvalidInput(f"{part.source}: {error}") from None
            group.append(pa.record_batch(_columns(tagger, request, items), schema))
            if sum(map(len, group)) >= _GROUP_ROWS:
                writer.write_table(pa.Table.from_batches(group))
                group.clear()
        writer.write_table(pa.Table.from_batches(group, schema))
    summary = reading.summary
    return Done(summary.items, summary.rejected, False, summary.notices)


def _columns(tagger: Tagger, request: Request, items: Items) -> dict[str, pa.Array]:
    columns = {"id": items.ids, "version": pa.repeat(tagger.version, len(items))}
    if request.codes_only:
        return columns | {"code": hex_codes(tagger.encode(items.content))}
    codes, hits = tagger.annotate(items.content, **request.ranking)
    return columns | {"code": hex_codes(codes), "suggested": hits_column(hits)}
