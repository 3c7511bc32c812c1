"""What every format hands over: chunks of raw rows, and a way to parse any run of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

from tagindex import limits
from tagindex.errors import InvalidInput
from tagindex.items import ContentLike
from tagindex.readers.source import LONG_ROW, Source

CHUNK_ROWS = 8_192


class Parsed(NamedTuple):
    """The columns of some rows, not yet checked."""

    ids: list[Any] | None  # None where the format or the file has none.
    content: ContentLike
    tags: Callable[[], list[Any]] | None  # A call, since queries need not pay for them.


@dataclass(frozen=True)
class Chunk:
    """`parse` takes a slice of `rows` and raises `InvalidInput` if any row in it is bad.

    It need not say which: the caller halves the slice until one row is left. So each format has
    one parser, which works on whole columns.
    """

    numbers: Sequence[int]  # Where each row starts in the file, from 1.
    rows: Any
    parse: Callable[[Any], Parsed]
    show: Callable[[Any], bytes] = b"".join  # A slice of one row, as the rejects file holds it.
    unit: str = "line"
    file: str | None = None  # Which file of a folder.


def line_chunks(source: Source, parse: Callable[[list[bytes]], Parsed]) -> Iterator[Chunk]:
    """The chunks of a format with one item on each line that is not blank."""
    for first, lines in source.lines():
        numbers: Sequence[int] = range(first, first + len(lines))
        if not all(filled := list(map(bytes.strip, lines))):
            numbers, lines = list(compress(numbers, filled)), list(compress(lines, filled))
        yield Chunk(numbers, lines, parse)


def longest_line(lines: list[bytes]) -> int:
    """Its length, which must be within the limit."""
    longest = max(map(len, lines))
    if longest > limits.ROW_BYTES:
        raise InvalidInput(LONG_ROW)
    return longest
