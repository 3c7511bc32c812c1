"""CSV and TSV. The header is the first row that names a column of content."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from tagindex.errors import InvalidInput
from tagindex.readers.cells import content_of
from tagindex.readers.columns import (
    Columns,
    NoContent,
    check_flags,
    find_columns,
    report_columns,
)
from tagindex.readers.formats.quoting import Dialect, Lines, Row, split_rows
from tagindex.readers.rows import Chunk, Parsed
from tagindex.readers.source import Source, Unclear, unreadable

_HEADER_LINES = 50  # How far down a header may stand.
_ROUNDED_ID = re.compile(r"^\d(?:[.,]\d+)?[Ee]\+\d\d$", re.MULTILINE)


class _Header(NamedTuple):
    cells: list[str]
    columns: Columns
    dialect: Dialect


def read_csv(source: Source, delimiters: str = ",;\t|") -> Iterator[Chunk]:
    header, body = _find_header(source, delimiters)
    if header:
        for numbers, rows in split_rows(body, header.dialect, header.cells):
            yield Chunk(numbers, rows, partial(_parse, source, header), _show)


def read_tsv(source: Source) -> Iterator[Chunk]:
    return read_csv(source, "\t,;|")


def _find_header(source: Source, delimiters: str) -> tuple[_Header | None, Lines]:
    """The header, split by whichever delimiter shows its names, and the lines below it."""
    runs = source.lines()
    first, lines = next(runs, (1, []))
    header, start, refusal, widest = None, 0, ("", 0), 0
    for index, line in enumerate(lines[:_HEADER_LINES]):
        if header and len(header.columns.used) > 1:
            break
        for delimiter in header.dialect.delimiter if header and header.cells[1:] else delimiters:
            cells = _header_cells(line, delimiter)
            try:
                columns = find_columns([cell.strip() for cell in cells], source)
            except NoContent as error:
                if len(cells) > widest and (widest < 2 or refusal[1] == first + index):
                    refusal, widest = (str(error), first + index), len(cells)
                continue
            except Unclear as error:
                if not header:
                    raise source.fault(str(error), first + index) from None
                continue
            # A lone "Summary" is a title if a header of several known columns follows.
            if not header or (len(columns.used) > len(header.columns.used)):
                padded = f"{delimiter} ".encode() in line
                header, start = _Header(cells, columns, Dialect(delimiter, padded)), index + 1
                break
    if not header:
        if reason := unreadable(b"\n".join(lines[:_HEADER_LINES])):
            raise source.fault(reason)
        if widest:
            advice = "; a file with no header row needs one, or --format annif"
            raise source.fault(refusal[0] + advice, refusal[1])
        return None, runs
    names = [cell.strip() for cell in header.cells]
    if reason := unreadable(lines[start - 1]):
        raise source.fault(reason, first + start - 1)
    if any(line.strip(b' ,;\t"') for line in lines[: start - 1]):
        source.notice("title", f"skipped what stands above the header on line {first + start - 1}")
    check_flags(names, source)
    report_columns(names, header.columns, source)
    source.understood |= {"header_line": first + start - 1, "delimiter": header.dialect.delimiter}
    return header, chain([(first + start, lines[start:])], runs)


def _header_cells(line: bytes, delimiter: str) -> list[str]:
    text = line[: 1 << 16].decode(errors="replace")
    cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    # Names match without their punctuation, so ";;text" must not pass for one name.
    return [] if len(cells) == 1 and re.search(r"[,;\t|\0]", cells[0].strip()) else cells


def _parse(source: Source, header: _Header, rows: list[Row]) -> Parsed:
    table = [cells for cells, _ in rows]
    if set(map(len, table)) != {len(header.cells)} or str in map(type, table):
        table = [_fitted(cells, header) for cells in table]
    names, columns = [cell.strip() for cell in header.cells], header.columns

    def column(name: str) -> list[str]:
        return list(map(itemgetter(names.index(name)), table))

    ids = _ids(source, column(columns.id)) if columns.id else None
    content = content_of(columns.kind, [column(name) for name in columns.content])
    return Parsed(ids, content, partial(column, columns.tags) if columns.tags else None)


def _fitted(cells: list[str] | str, header: _Header) -> list[str]:
    """A row as wide as the header. Empty cells at the end of either do not count."""
    if isinstance(cells, str):
        raise InvalidInput(cells)
    width = len(header.cells)
    if "".join(cells[width:]).strip() or "".join(header.cells[len(cells) :]).strip():
        advice = f"; a cell with {header.dialect.delimiter!r} in it needs quotes" * (
            len(cells) > width
        )
        raise InvalidInput(f"the header has {width} cells, but this row has {len(cells)}{advice}")
    return cells


def _ids(source: Source, cells: list[str]) -> list[str]:
    ids = list(map(str.strip, cells))
    if rounded := _ROUNDED_ID.search("\n".join(ids)):
        advice = "export it again with the ids as text"
        raise InvalidInput(f"the id {rounded[0]} was rounded by a spreadsheet; {advice}")
    if ids[0].endswith(".0") and ids[0][:-2].isdigit():
        source.notice(
            "floats", f"ids such as {ids[0]!r} look like floats; they are kept as written"
        )
    return ids


def _show(rows: list[Row]) -> bytes:
    return b"\n".join(rows[0][1])
