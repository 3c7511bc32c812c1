"""Lines of `tag,tag index:value ...`: LIBSVM, and the Extreme Classification format."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from tagindex import limits
from tagindex.errors import InvalidInput
from tagindex.items import sparse_rows
from tagindex.readers.rows import Chunk, Parsed, longest_line
from tagindex.readers.source import Source, unreadable

_HEADER = re.compile(rb"\s*(\d{1,30})\s+\d+\s+\d+\s*")
_TAGS = re.compile(rb"(?:[^\s,:]++(?:\s*+,\s*+[^\s,:]*+)*+(?!:))?")


def read_libsvm(source: Source) -> Iterator[Chunk]:
    for first, lines in source.lines():
        rows = {
            number: line.partition(b"#")[0] if len(line) <= limits.ROW_BYTES else line
            for number, line in enumerate(lines, first)
            if line.lstrip()[:1] not in (b"", b"#")
        }
        if first == 1 and _HEADER.fullmatch(lines[0]):
            raise source.fault("LIBSVM files have no header; pass --format xc", 1)
        yield Chunk(list(rows), list(rows.values()), _parse)


def read_xc(source: Source) -> Iterator[Chunk]:
    """LIBSVM under a header `items features tags`. Only the first number matters, as a check."""
    claimed, count, empty = None, 0, 0
    for first, lines in source.lines():
        numbers, rows = [], []
        for number, line in enumerate(lines, first):
            if claimed is None:
                claimed = _claimed_items(source, line, number) if line.strip() else None
            elif line and (count < claimed or line.strip()):  # A lone space is an empty item.
                numbers.append(number)
                rows.append(line)
                count += 1
            else:
                empty += 1
        yield Chunk(numbers, rows, _parse)
    if claimed is not None and count != claimed:
        reason = f"the header says {claimed:,} items, but the file has {count:,}"
        if not source.options.skip_bad and not count < claimed <= count + empty:
            raise source.fault(f"{reason}; if that is meant, mend it or pass --skip-bad", 1)
        source.notice("count", reason)


def _claimed_items(source: Source, line: bytes, number: int) -> int:
    if header := _HEADER.fullmatch(line):
        return int(header[1])
    reason = (
        "the Extreme Classification format starts with three numbers, `items features tags`; "
        "for another format, pass --format libsvm, fasttext, annif, tsv, csv or jsonl"
    )
    raise source.fault(unreadable(line) or reason, number)


def _parse(lines: list[bytes]) -> Parsed:
    crowded = longest_line(lines) > limits.SPARSE_VALUES
    if crowded and any(line.count(b":") > limits.SPARSE_VALUES for line in lines):
        raise InvalidInput(f"sparse has more than the limit of {limits.SPARSE_VALUES:,} values")
    lines = list(map(bytes.strip, lines))
    heads = [match[0] for match in map(_TAGS.match, lines) if match]
    content = _features([line[len(head) :] for line, head in zip(lines, heads, strict=True)])
    return Parsed(
        None, content, lambda: [head.decode().split(",", limits.TAGS_PER_ITEM) for head in heads]
    )


def _features(rows: list[bytes]) -> sparse.csr_array:
    try:
        words = pc.ascii_split_whitespace(
            pa.array(rows, pa.binary()).view(pa.string()), max_splits=limits.SPARSE_VALUES + 1
        ).flatten()
        pairs = pc.split_pattern(words.filter(pc.binary_length(words).cast(pa.bool_())), ":")
        halves = pairs.flatten()
        if not np.array_equal(pairs.offsets.to_numpy(), np.arange(0, 2 * len(pairs) + 1, 2)):
            raise ValueError
        even = np.arange(0, len(halves), 2)
        indices = halves.take(even).cast(pa.int64()).to_numpy()
        values = halves.take(even + 1).cast(pa.float32()).to_numpy()
    except ValueError:
        pair = re.compile(rb"\d{1,18}:[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
        words = (word for word in rows[0].split(None, 10_000) if not pair.fullmatch(word))
        shown = next(words, b"")[:40].decode(errors="replace")
        raise InvalidInput(f"expected index:value after the tags, not {shown!r}") from None
    offsets = np.cumsum([0, *(row.count(b":") for row in rows)])
    return sparse_rows(offsets, indices.copy(), values.copy())
