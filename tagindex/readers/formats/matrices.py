"""NumPy and SciPy matrices, one item a row, with their tags in a second file."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np
import orjson
from scipy import sparse

from tagindex.readers.formats.arrays import matrix_blocks
from tagindex.readers.rows import Chunk, Parsed
from tagindex.readers.source import Source, unreadable


@dataclass(frozen=True)
class _Rows:
    matrix: Any
    tags: list[Any] | None

    def __getitem__(self, rows: slice) -> "_Rows":
        return _Rows(self.matrix[rows], self.tags and self.tags[rows])


def read_npy(source: Source) -> Iterator[Chunk]:
    tags_file = replace(source, path=source.options.tags_file or "")
    tags = _tag_rows(tags_file) if tags_file.path else None
    count = 0
    for block in matrix_blocks(source, source.understood["format"]):
        size = block.shape[0]
        own = list(islice(tags, size)) if tags else None
        if own is not None and len(own) < size:
            advice = "each row needs its line, a blank one if it has no tags"
            raise tags_file.fault(
                f"has {count + len(own):,} rows, fewer than {source.name}; {advice}"
            )
        yield Chunk(range(count + 1, count + size + 1), _Rows(block, own), _parse, _show, "row")
        count += size
    if tags and any(tags):
        raise tags_file.fault(f"has more rows than the {count:,} of {source.name}")


read_npz = read_npy


def _tag_rows(file: Source) -> Iterator[Any]:
    """For each row, a cell of tags or a list of tag numbers."""
    if file.ending in (".npy", ".npz"):
        return chain.from_iterable(
            _tag_numbers(file, block) for block in matrix_blocks(file, file.ending[1:])
        )
    return _tag_lines(file)


def _tag_lines(file: Source) -> Iterator[str]:
    for first, lines in file.lines():
        for number, line in enumerate(lines, first):
            if reason := unreadable(line):
                raise file.fault(reason, number)
            yield line.decode()


def _tag_numbers(file: Source, block: Any) -> list[list[str]]:
    marks = sparse.csr_array(block if sparse.issparse(block) else block.astype(np.float32))
    marks.eliminate_zeros()
    if (marks.data != 1).any():
        raise file.fault("a matrix of tags must hold only 0 and 1, with a column for each tag")
    numbers = marks.indices.astype(str).tolist()
    return [numbers[start:stop] for start, stop in pairwise(marks.indptr.tolist())]


def _parse(rows: _Rows) -> Parsed:
    return Parsed(None, rows.matrix, rows.tags.copy if rows.tags else None)


def _show(row: _Rows) -> bytes:
    record = {"tags": row.tags and row.tags[0]}
    if sparse.issparse(row.matrix):
        record["sparse"] = {
            "indices": row.matrix.indices.tolist(),
            "values": row.matrix.data.tolist(),
        }
    else:
        record["vector"] = row.matrix[0].tolist()
    return orjson.dumps(record)
