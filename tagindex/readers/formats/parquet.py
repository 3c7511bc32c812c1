"""A Parquet file, or a folder of them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from tagindex import limits
from tagindex.errors import InvalidInput
from tagindex.items import Content, sparse_rows
from tagindex.readers.ahead import read_ahead
from tagindex.readers.cells import as_ids, content_of
from tagindex.readers.columns import Columns, check_flags, find_columns, report_columns
from tagindex.readers.rows import CHUNK_ROWS, Chunk, Parsed
from tagindex.readers.source import LONG_ROW, Source

_CHUNK_BYTES = 1 << 23


def parquet_files(folder: Path) -> list[Path]:
    """A folder's parts in order of name, without the `_SUCCESS` and `.crc` files of writers."""
    if (folder / "_delta_log").exists():
        raise InvalidInput(f"{folder}: a Delta table keeps deleted rows; export it as Parquet")
    visible = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and not any(part.startswith(("_", ".")) for part in path.relative_to(folder).parts)
    ]
    files = [path for path in visible if path.suffix.lower() in (".parquet", ".pq", ".parq")]
    files = files or [path for path in visible if not path.suffix]  # As Hive names them.
    if not files:
        raise InvalidInput(f"{folder}: the folder holds no Parquet files")
    return files


def read_parquet(source: Source) -> Iterator[Chunk]:
    folder = source.path != "-" and Path(source.path).is_dir()
    for path in parquet_files(Path(source.path)) if folder else [source.path]:
        part = replace(source, path=str(path))
        with part.open(seekable=True) as stream:
            try:
                yield from _chunks(part, stream)
            except MemoryError:
                raise part.fault("its rows unpack to more than the memory there is") from None
            except (pa.ArrowException, UnicodeError) as error:
                reason = str(error).strip().partition("\n")[0]
                raise part.fault(f"cannot be read as Parquet: {reason}") from None


def _chunks(source: Source, stream: IO[bytes]) -> Iterator[Chunk]:
    file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
    stored = file.schema_arrow.names
    ranges = _pandas_ranges(file.schema_arrow)
    names = stored + list(ranges)
    try:
        columns = find_columns(names, source)
    except InvalidInput as error:
        raise source.fault(str(error)) from None
    check_flags(names, source)
    report_columns(names, columns, source)
    if source.ignore_tags and columns.id:
        columns = replace(columns, tags=None)
    used = [name for name in stored if name in columns.used]
    size = _rows_per_chunk(source, file.metadata, used)
    first = 1
    for batch in read_ahead(file.iter_batches(size, columns=used, use_threads=False)):
        numbers = range(first, first + len(batch))
        for name, (start, step) in ranges.items():
            batch = batch.append_column(name, pa.array(start + step * (np.array(numbers) - 1)))
        yield Chunk(numbers, batch, partial(_parse, columns), _show, "row", source.name)
        first += len(batch)


def _pandas_ranges(schema: pa.Schema) -> dict[str, tuple[int, int]]:
    """pandas stores an index of evenly spaced ids as only its start and its step."""
    indexes = (schema.pandas_metadata or {}).get("index_columns", [])
    return {
        index["name"]: (index["start"], index["step"])
        for index in indexes
        if isinstance(index, dict) and index.get("name") not in (None, *schema.names)
    }


def _rows_per_chunk(source: Source, metadata: pq.FileMetaData, used: list[str]) -> int:
    """Sized by the footer, which also gives away rows far past the limits before they unpack."""
    widest = 1
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        leaves = map(group.column, range(group.num_columns))
        size = sum(
            max(leaf.total_uncompressed_size, 4 * leaf.num_values)
            for leaf in leaves
            if any(f"{leaf.path_in_schema}.".startswith(f"{name}.") for name in used)
        )
        widest = max(widest, size // max(group.num_rows, 1))
    if widest > limits.ROW_BYTES:
        raise source.fault(LONG_ROW.replace("the row", "a row"))
    return min(max(_CHUNK_BYTES // widest, 1), CHUNK_ROWS)


def _parse(columns: Columns, batch: pa.RecordBatch) -> Parsed:
    ids = as_ids(_values(batch[columns.id])) if columns.id else None
    tags = partial(_values, batch[columns.tags]) if columns.tags else None
    return Parsed(ids, _content(columns, batch), tags)


def _content(columns: Columns, batch: pa.RecordBatch) -> Content:
    """Well-formed vectors go straight to NumPy. All else takes the way of JSON's values."""
    column = batch[columns.content[0]]
    if isinstance(column, pa.ExtensionArray):
        column = column.storage
    if columns.kind == "dense" and (lists := _number_lists(column)):
        lengths, numbers = lists
        if lengths.min() == lengths.max():
            return numbers.reshape(len(lengths), lengths[0])
    if columns.kind == "sparse" and pa.types.is_struct(column.type):
        fields = dict(zip(column.type.names, column.flatten(), strict=True))
        indices, values = (_number_lists(fields.get(name)) for name in ("indices", "values"))
        if indices and values and indices[1].dtype.kind in "iu" and all(indices[0] == values[0]):
            return sparse_rows(np.append(0, indices[0].cumsum()), indices[1], values[1])
    return content_of(columns.kind, [_values(batch[name]) for name in columns.content])


def _is_list(column: pa.Array | None) -> bool:
    return isinstance(column, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray)


def _flattened(column: pa.Array) -> tuple[NDArray, pa.Array]:
    """The offsets and the elements of a column of lists with no missing row."""
    if isinstance(column, pa.FixedSizeListArray):
        offsets = (column.offset + np.arange(len(column) + 1)) * column.type.list_size
    else:
        offsets = column.offsets.to_numpy()
    return offsets - offsets[0], column.values[offsets[0] : offsets[-1]]


def _number_lists(column: Any) -> tuple[NDArray, NDArray] | None:
    """The lengths of a column's lists, and their numbers in one array."""
    if not _is_list(column) or column.null_count:
        return None
    offsets, numbers = _flattened(column)
    if not (pa.types.is_floating(numbers.type) or pa.types.is_integer(numbers.type)):
        return None
    return np.diff(offsets), numbers.to_numpy(zero_copy_only=False)


def _values(column: pa.Array) -> list[Any]:
    if _is_list(column) and not column.null_count and not isinstance(column, pa.MapArray):
        offsets, elements = _flattened(column)
        values = _values(elements)
        return [values[start:stop] for start, stop in pairwise(offsets.tolist())]
    if pa.types.is_binary(column.type):  # Some writers leave strings unmarked.
        column = column.view(pa.string())
    return column.to_pylist()


def _show(row: pa.RecordBatch) -> bytes:
    try:
        return orjson.dumps(row.to_pylist()[0], default=str)
    except UnicodeError:
        return b""
