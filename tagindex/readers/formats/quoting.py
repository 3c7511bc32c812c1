"""The lines of a CSV or TSV file as rows of cells, going on after a row with broken quotes."""

import csv
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from tagindex import limits
from tagindex.readers.rows import CHUNK_ROWS

Lines = Iterator[tuple[int, list[bytes]]]
# The cells, or why there are none, and the lines that they came from.
Row = tuple[list[str] | str, list[bytes]]

_TOO_MANY = '"" '  # Stands for a line too large to split. The csv module refuses it.


class Dialect(NamedTuple):
    delimiter: str
    padded: bool  # A space follows each delimiter.


def split_rows(
    runs: Lines, dialect: Dialect, header: list[str]
) -> Iterator[tuple[list[int], list[Row]]]:
    """Line numbers and rows, but no empty row and no repeat of the header."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_CHARACTERS + 1))
    tabs = len(header) - 1 if dialect.delimiter == "\t" else 0
    first, lines, texts = 0, list[bytes](), list[str]()  # What a run left inside quotes stays.
    for number, run in chain(runs, [(0, [])]):
        first, last = first if lines else number, number == 0
        lines, texts = lines + run, texts + _decoded(run, dialect)
        numbers: list[int] = []
        rows: list[Row] = []
        start = 0
        while start < len(lines):
            try:
                for cells, stop in _cells(texts, start, dialect):
                    if stop > start + 1 and _are_tsv_rows(texts[start:stop], tabs):
                        raise csv.Error("whole rows stand between two stray quotes")
                    if any(map(str.strip, cells)) and cells != header:
                        numbers.append(first + start)
                        rows.append((cells, lines[start:stop]))
                    start = stop
                    if len(rows) == CHUNK_ROWS:
                        break
            except csv.Error as error:
                if "end of data" in str(error) and not last and _may_go_on(lines, start):
                    break
                unquoted = _are_tsv_rows([texts[start]], tabs)  # As databases write TSV.
                found = texts[start][:-1].split("\t") if unquoted else _reason(texts[start], error)
                numbers.append(first + start)
                rows.append((found, [lines[start]]))
                start += 1
            if len(rows) >= CHUNK_ROWS:
                yield numbers, rows
                numbers, rows = [], []
        yield numbers, rows
        first, lines, texts = first + start, lines[start:], texts[start:]


def _cells(texts: list[str], start: int, dialect: Dialect) -> Iterator[tuple[list[str], int]]:
    """Each row's cells from line `start` on, with the line after it."""
    reader = csv.reader(
        map(texts.__getitem__, range(start, len(texts))),
        delimiter=dialect.delimiter,
        skipinitialspace=dialect.padded,
        strict=True,
    )
    return ((cells, start + reader.line_num) for cells in reader)


def _decoded(lines: list[bytes], dialect: Dialect) -> list[str]:
    texts = [line.decode("utf-8", "surrogateescape") + "\n" for line in lines]
    if max(map(len, lines), default=0) <= limits.ROW_VALUES:
        return texts
    return [
        _TOO_MANY
        if len(line) > limits.ROW_BYTES or text.count(dialect.delimiter) > limits.ROW_VALUES
        else text
        for line, text in zip(lines, texts, strict=True)
    ]


def _may_go_on(lines: list[bytes], start: int) -> bool:
    """Whether a row whose quote is still open is within the limits."""
    if len(lines) - start > limits.ROW_LINES:
        return False
    return sum(map(len, lines[start:])) <= limits.ROW_BYTES


def _are_tsv_rows(texts: list[str], tabs: int) -> bool:
    return tabs > 0 and all(text.count("\t") == tabs for text in texts)


def _reason(text: str, error: csv.Error) -> str:
    if text == _TOO_MANY:
        return f"the row has more than the limit of {limits.ROW_VALUES:,} values"
    if "field limit" in str(error):
        limit = f"the limit of {limits.TEXT_CHARACTERS:,} characters"
        return f"a cell is longer than {limit}, or its quote is never closed"
    if "end of data" in str(error):
        return (
            f"a quote is not closed in the file, or within the limit of {limits.ROW_LINES:,} lines"
        )
    return 'a quote is not closed, or one inside a quoted cell is not doubled ("")'
