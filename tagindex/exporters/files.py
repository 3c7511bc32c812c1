"""Exports to JSON Lines, CSV, Parquet and `_bulk` files."""

import csv
import gzip
import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import orjson

from tagindex.api import ExportPage, TagApi
from tagindex.errors import InvalidInput
from tagindex.exporters import FIELD_PREFIX, FILE_FORMATS, json_lines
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
    saved, rows = ExportState(state, f"{format} files", codes), 0
    cursor: str | None

    def pages() -> Iterator[ExportPage]:
        nonlocal cursor, rows
        for page in api.export(cursor, codes=codes):
            yield page
            cursor, rows = page.cursor, rows + len(page.items.ids) + len(page.deleted)
            progress("exporting", rows, 0)

    with saved.claimed() as cursor:
        with _opened(output) as file:
            _write(file, format, pages(), prefix)
            file.flush()
        assert cursor is not None  # Every export has a page.
        saved.save(cursor)
    return rows


@contextmanager
def _opened(output: Path | str | BinaryIO) -> Iterator[Any]:
    if not isinstance(output, Path | str):
        yield output
        return
    with whole_file(Path(output)) as file:
        is_packed = Path(output).suffix.lower() == ".gz"
        with (
            gzip.GzipFile("", "wb", 6, file, mtime=0) if is_packed else nullcontext(file) as stream
        ):
            yield stream


def _write(file: BinaryIO, format: str, pages: Iterable[ExportPage], prefix: str) -> None:
    if format == "parquet":
        from tagindex.exporters.parquet import write_parquet  # Arrow is slow to import.

        write_parquet(file, pages)
    elif format == "csv":
        _write_csv(file, pages)
    elif format == "bulk":
        file.writelines(bulk_body(page_updates(page), prefix) for page in pages)
    else:
        file.writelines(json_lines(page_records(page)) for page in pages)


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
