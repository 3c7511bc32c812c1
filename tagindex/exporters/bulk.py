"""The `_bulk` format of OpenSearch and Elasticsearch."""

from collections.abc import Iterable

from tagindex.exporters import json_lines
from tagindex.exporters.records import Update


def bulk_body(updates: Iterable[Update], prefix: str) -> bytes:
    """Plain `update` actions: `index` replaces a document, and an upsert revives a deleted one."""
    lines: list[object] = []
    for id_, suggested, code, version in updates:
        fields = {
            f"{prefix}suggested": suggested,
            f"{prefix}code": code and memoryview(code).cast("b").tolist(),  # Signed bytes.
            f"{prefix}version": version,
        }
        lines += [{"update": {"_id": id_}}, {"doc": fields}]
    return json_lines(lines)
