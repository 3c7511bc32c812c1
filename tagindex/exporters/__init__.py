"""Takes tags and codes out of a collection: into files (`files`) or search engines (`push`)."""

from collections.abc import Iterable

import orjson

FILE_FORMATS = ("jsonl", "csv", "parquet", "bulk")
FIELD_PREFIX = "tagindex_"  # Of the fields that are written in an engine.


def json_lines(records: Iterable[object]) -> bytes:
    return b"".join([orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in records])
