"""JSON Lines, and JSON files that hold an array of items."""

import codecs
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import orjson

from tagindex import limits
from tagindex.errors import InvalidInput
from tagindex.readers.cells import RoundedNumber, as_ids, content_of
from tagindex.readers.columns import Columns, check_flags, find_columns, report_columns
from tagindex.readers.rows import Chunk, Parsed, line_chunks, longest_line
from tagindex.readers.source import LONG_ROW, Source, Unclear, unreadable

_TOO_DEEP = f"the JSON is nested deeper than the limit of {limits.NESTING:,} levels"
_TOO_MANY = f"the row has more than the limit of {limits.ROW_VALUES:,} values"
_BETWEEN = re.compile(r"[\s,]*")
_TABLE = re.compile(rb'\{\s*("\w+":\s*\{\s*"0":|"columns":|"(items|data)":\s*\[\s*\{)')
_REMEMBERED_FIELDS = 1_000


def read_jsonl(source: Source) -> Iterator[Chunk]:
    records = _Records(source)
    yield from line_chunks(source, records.parse)
    records.finish()


def read_json(source: Source) -> Iterator[Chunk]:
    records = _Records(source)
    for numbers, texts in _values(source):
        if len(texts) == 1 and not records.fields and _TABLE.match(texts[0]):
            advice = 'save an array of items, as pandas does with orient="records"'
            raise source.fault(f"one object holds the whole table; {advice}", numbers[0])
        yield Chunk(numbers, texts, records.parse)
    records.finish()


class _Records:
    """Parses JSON objects. Each may have its own fields, in its own order."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.fields: dict[str, None] = {}
        self.columns_of = lru_cache(256)(self._find_columns)

    def parse(self, lines: list[bytes]) -> Parsed:
        if longest_line(lines) > limits.ROW_VALUES and any(map(_crowded, lines)):
            raise InvalidInput(_TOO_MANY)
        try:
            return self._parsed(list(map(orjson.loads, lines)))
        except (orjson.JSONDecodeError, RoundedNumber):
            return self._parsed(list(map(_load_as_python_does, lines)))

    def finish(self) -> None:
        if self.fields:
            check_flags(list(self.fields), self.source)

    def _parsed(self, records: list[Any]) -> Parsed:
        if set(map(type, records)) != {dict}:
            advice = "; for an array of items, pass --format json" * isinstance(records[0], list)
            raise InvalidInput(f"an item must be a JSON object{advice}")
        shapes = list(map(tuple, records))
        layouts = {shape: self.columns_of(shape) for shape in dict.fromkeys(shapes)}
        kinds = {columns.kind for columns in layouts.values()}
        if len(kinds) > 1:
            raise InvalidInput("the rows hold different kinds of content")

        def column(fields: list[str | None]) -> list[Any]:
            """The values of one role, given its field in each layout."""
            if len(set(fields)) == 1:
                return [record.get(fields[0]) for record in records]
            field_of = dict(zip(layouts, fields, strict=True))
            return list(map(dict.get, records, map(field_of.get, shapes)))

        found = layouts.values()
        content = [
            column([own.content[part] if part < len(own.content) else None for own in found])
            for part in range(max(len(own.content) for own in found))
        ]
        ids = as_ids(column([own.id for own in found])) if any(own.id for own in found) else None
        tags = [own.tags for own in found]
        return Parsed(ids, content_of(kinds.pop(), content), lambda: column(tags))

    def _find_columns(self, names: tuple[str, ...]) -> Columns:
        "".join(names).encode()  # Half of a surrogate pair could not be shown in the summary.
        try:
            columns = find_columns(names, self.source)
        except Unclear as error:  # After rows that were clear, it is only this row that is bad.
            raise InvalidInput(str(error)) if self.fields else error from None
        if not self.fields:
            report_columns(names, columns, self.source)
        self.fields |= dict.fromkeys(
            names if len(self.fields) < _REMEMBERED_FIELDS else columns.used
        )
        return columns


def _crowded(row: bytes) -> bool:
    """Whether the row has so many values that parsing it could take gigabytes."""
    return sum(map(row.count, b",[{")) > limits.ROW_VALUES


def _load_as_python_does(line: bytes) -> Any:
    """Slower than orjson, but it reads what `json.dumps` writes: NaN, and long whole numbers."""
    try:
        return json.loads(line.decode().removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        advice = "; for JSON over several lines, pass --format json" * (line.strip() in b"[{")
        raise InvalidInput(f"not valid JSON: {error.msg} (column {error.colno}){advice}") from None
    except RecursionError:
        raise InvalidInput(_TOO_DEEP) from None
    except ValueError as error:
        raise InvalidInput(f"not valid JSON: {error}") from None


def _values(source: Source) -> Iterator[tuple[list[int], list[bytes]]]:
    """The line and the text of each element of an array, or of each of a series of objects."""
    skip = json.JSONDecoder(parse_float=len, parse_int=len).raw_decode
    pieces = codecs.iterdecode(source.blocks(), "utf-8", "surrogateescape")
    text, line, in_array, ended = "", 1, False, False
    while not ended:
        size = len(text)  # Of a value that has not ended yet. It is read on to twice that.
        if size > limits.ROW_VALUES and _crowded(text.encode(errors="replace")):
            raise source.fault(_TOO_MANY, line)
        while not ended and len(text) <= min(2 * size, size + limits.ROW_VALUES, limits.ROW_BYTES):
            piece = next(pieces, None)
            text, ended = text + (piece or ""), piece is None
        numbers, values, done = [], [], 0
        while (start := _BETWEEN.match(text, done).end()) < len(text):  # type: ignore[union-attr]
            line += text.count("\n", done, start)
            done = start
            if text[start] == "[]"[in_array]:
                in_array, done = not in_array, start + 1
                continue
            try:
                done = skip(text, start)[1]
            except RecursionError:
                raise source.fault(_TOO_DEEP, line) from None
            except json.JSONDecodeError as error:
                cut_short = error.pos > len(text) - 10 or error.msg.startswith("Unterminated")
                if cut_short and not ended:
                    break
                raw = text[start : error.pos + 100].partition("\n")[0]
                reason = unreadable(raw.encode(errors="surrogateescape"))
                line += text.count("\n", start, error.pos)
                raise source.fault(reason or f"not valid JSON: {error.msg}", line) from None
            numbers.append(line)
            values.append(text[start:done].encode(errors="surrogateescape"))
            line += text.count("\n", start, done)
        line += text.count("\n", done, start)
        text = text[start:]
        yield numbers, values
        if len(text) > limits.ROW_BYTES:
            raise source.fault(LONG_ROW, line)
    if in_array:
        raise source.fault("the array has no closing ']', so the file seems cut short", line)
