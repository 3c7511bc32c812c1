"""CSV and TSV. The header is the first row that names a column of content."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from tagindex import limits
from tagindex.errors import InvalidInput
from tagindex.readers.cells import content_of
from tagindex.readers.columns import (
    Columns,
    NoContent,
    check_flags,
    find_columns,
    report_columns,
)
from tagindex.readers.rows import Chunk, Parsed
from tagindex.readers.source import LONG_ROW, Source, Unclear, unreadable

_HEADER_LINES = 50  # How far down a header may stand.
_MOST_CELLS = 1_000_000
_ROUNDED_ID = re.compile(r"^\d(?:[.,]\d+)?[Ee]\+\d\d$", re.MULTILINE)

Lines = Iterator[tuple[int, list[bytes]]]


class _Header(NamedTuple):
    cells: list[str]
    columns: Columns
    delimiter: str
    padded: bool  # A space follows each delimiter.


class _Row(NamedTuple):
    cells: list[str] | str  # Or why the row could not be split.
    lines: list[bytes]


def read_csv(source: Source, delimiters: str = ",;\t|") -> Iterator[Chunk]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_CHARACTERS + 1))
    header, body = _find_header(source, delimiters)
    if header:
        for numbers, rows in _rows(body, header):
            yield Chunk(numbers, rows, partial(_parse, source, header), _show)


def read_tsv(source: Source) -> Iterator[Chunk]:
    return read_csv(source, "\t,;|")


def _find_header(source: Source, delimiters: str) -> tuple[_Header | None, Lines]:
    """The header, split by whichever delimiter shows its names, and the lines below it."""
    runs = source.lines()
    first, lines = next(runs, (1, []))
    header, start, refusal, widest = None, 0, ("", 0), 0
    for index, line in enumerate(lines[:_HEADER_LINES]):
        if header and len(header.cells) > 1:
            break
        for delimiter in delimiters:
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
                header, start = _Header(cells, columns, delimiter, padded), index + 1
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
    check_flags(names, source)
    report_columns(names, header.columns, source)
    source.understood |= {"header_line": first + start - 1, "delimiter": header.delimiter}
    return header, chain([(first + start, lines[start:])], runs)


def _header_cells(line: bytes, delimiter: str) -> list[str]:
    text = line[: 1 << 20].decode(errors="replace")
    cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    # Names match without their punctuation, so ";;text" must not pass for one name.
    return [] if len(cells) == 1 and re.search(r"[,;\t|\0]", cells[0].strip()) else cells


def _rows(runs: Lines, header: _Header) -> Iterator[tuple[list[int], list[_Row]]]:
    """Rows with something in them. After a broken row, reading goes on with its second line."""
    first, held = 0, list[bytes]()  # A row that the last run left inside quotes.
    for number, run in chain(runs, [(0, [])]):
        first, lines, last = first if held else number, held + run, number == 0
        texts = [_decoded(line, header.delimiter) for line in lines]
        numbers, rows, held, start = [], [], [], 0
        while start < len(lines):
            base = start
            reader = csv.reader(
                map(texts.__getitem__, range(base, len(texts))),
                delimiter=header.delimiter,
                skipinitialspace=header.padded,
                strict=True,
            )
            try:
                for cells in reader:
                    stop = base + reader.line_num
                    if any(map(str.strip, cells)) and cells != header.cells:
                        numbers.append(first + start)
                        rows.append(_Row(cells, lines[start:stop]))
                    start = stop
            except csv.Error as error:
                open_quote = "end of data" in str(error)
                if open_quote and not last and sum(map(len, lines[start:])) <= limits.ROW_BYTES:
                    first, held = first + start, lines[start:]
                    break
                numbers.append(first + start)
                rows.append(_Row(_unsplit(texts[start], header, str(error)), [lines[start]]))
                start += 1
        yield numbers, rows


def _decoded(line: bytes, delimiter: str) -> str:
    if len(line) > _MOST_CELLS and (
        len(line) > limits.ROW_BYTES or line.count(delimiter.encode()) > limits.TEXT_CHARACTERS
    ):
        return '"" '  # Broken quoting, so that the row is refused without being split.
    return line.decode("utf-8", "surrogateescape") + "\n"


def _unsplit(line: str, header: _Header, error: str) -> list[str] | str:
    """Why a row has no cells. But databases write TSV with no quoting, so there it is text."""
    if "field limit" in error:
        limit = f"the limit of {limits.TEXT_CHARACTERS:,} characters"
        return f"a cell is longer than {limit}, or its quote is never closed"
    if line == '"" ':
        return LONG_ROW
    if header.delimiter == "\t" and line.count("\t") == len(header.cells) - 1:
        return line.removesuffix("\n").split("\t")
    return 'a quote is not closed, or one inside a quoted cell is not doubled ("")'


def _parse(source: Source, header: _Header, rows: list[_Row]) -> Parsed:
    table = [row.cells for row in rows]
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
        advice = f"; a cell with {header.delimiter!r} in it needs quotes" * (len(cells) > width)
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


def _show(rows: list[_Row]) -> bytes:
    return b"\n".join(rows[0].lines)
