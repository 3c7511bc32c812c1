"""Exports to JSON Lines, CSV, Parquet and `_bulk` files."""

import csv
import gzip
import io
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import orjson

from tagindex.api import ExportPage, TagApi
from tagindex.errors import InvalidInput
from tagindex.exporters import FIELD_PREFIX, FILE_FORMATS
from tagindex.exporters.bulk import bulk_body
from tagindex.exporters.records import Record, page_records, page_updates
from tagindex.exporters.state import ExportState
from tagindex.exporters.whole_file import whole_file
from tagindex.progress import Progress, silent

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def export_file(
    api: TagApi,
    output: Path | str | BinaryIO,
    format: str | None = None,
    *,
    codes: bool = True,
    state: Path | None = None,
    prefix: str = FIELD_PREFIX,
    progress: Progress = silent,
) -> int:
    """Writes every stored item, or with `state` what changed, and returns the number of rows.

    A path is replaced whole, and its name gives the format unless `format` does.
    `prefix` starts the field names in a `_bulk` file.
    """
    path = Path(output) if isinstance(output, Path | str) else None
    format = format or (_format_of(path) if path else "jsonl")
    if format not in FILE_FORMATS:
        raise InvalidInput(f"format must be one of {', '.join(FILE_FORMATS)}, not {format!r}")
    if path and state and path.resolve() == state.resolve():
        raise InvalidInput(f"{path} cannot be both the output and the state file")
    saved = ExportState(state, f"{format} files", codes)
    cursor, rows = saved.load(), 0

    def pages() -> Iterator[ExportPage]:
        nonlocal cursor, rows
        for page in api.export(cursor, codes=codes):
            yield page
            cursor, rows = page.cursor, rows + len(page.items.ids) + len(page.deleted)
            progress("exporting", rows, 0)

    with ExitStack() as stack:
        file: Any = stack.enter_context(whole_file(path)) if path else output
        if path and path.suffix.lower() == ".gz":
            file = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
        if format == "parquet":
            from tagindex.exporters.parquet import write_parquet

            write_parquet(file, pages())
        elif format == "csv":
            _write_csv(file, pages())
        elif format == "bulk":
            file.writelines(bulk_body(page_updates(page), prefix) for page in pages())
        else:
            file.writelines(json_lines(page_records(page)) for page in pages())
        file.flush()
    if cursor is not None:
        saved.save(cursor)
    return rows


def json_lines(records: Iterable[Record]) -> bytes:
    return b"".join([orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in records])


def _format_of(path: Path) -> str:
    format = Path(path.name.lower().removesuffix(".gz")).suffix[1:]
    if format not in FILE_FORMATS:
        endings = ", ".join(f".{name}" for name in FILE_FORMATS)
        raise InvalidInput(f"{path} ends in none of {endings}; name its format with --format")
    return format


def _write_csv(file: BinaryIO, pages: Iterable[ExportPage]) -> None:
    # The byte-order mark tells spreadsheets that this is UTF-8.
    file.write("id,tags,suggested,scores,code,version,deleted\r\n".encode("utf-8-sig"))
    for page in pages:
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cells, page_records(page)))
        file.write(text.getvalue().encode())


def _cells(record: Record) -> list[Any]:
    """Lists are JSON, so that any tag survives and none starts a cell. Only an id can."""
    id_, hits = record["id"], record.get("suggested")
    if id_.startswith(("'", "\t", "\r", "\n")) or id_.lstrip().startswith(_FORMULA_STARTS):
        id_ = f"'{id_}"
    lists = (
        record.get("tags"),
        hits and [hit["tag"] for hit in hits],
        hits and [hit["score"] for hit in hits],
    )
    cells = [None if values is None else orjson.dumps(values).decode() for values in lists]
    deleted = "true" if "deleted" in record else "false"
    return [id_, *cells, record.get("code"), record.get("version"), deleted]
