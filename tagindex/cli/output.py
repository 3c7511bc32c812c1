"""Results on standard output: JSON Lines on a pipe, a table on a terminal."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import orjson

from tagindex.cli.terminal import Table, printable_json
from tagindex.exporters import json_lines

if TYPE_CHECKING:
    from tagindex.cli.result_lines import ResultLines
    from tagindex.hits import Hits

Record = Mapping[str, Any]

_FEW_HITS = 5_000  # Below this, loading the compiled writer costs more than it saves.


class Output:
    def __init__(self, args: Namespace) -> None:
        self.is_table = args.table or (sys.stdout.isatty() and not args.json)
        self._table = Table()
        self._result_lines: ResultLines | None = None

    def records(
        self, records: Iterable[Record], rows: Callable[[Record], list[Record]] = lambda r: [r]
    ) -> None:
        """`rows` gives a record's rows in the table."""
        if self.is_table:
            self._table.write([row for record in records for row in rows(record)])
        elif sys.stdout.isatty():
            for record in records:
                print(printable_json(orjson.dumps(record).decode()))
        else:
            _write(json_lines(records))

    def details(self, record: Record) -> None:
        """One record, which the table shows with a row for each field."""
        self.records([record], _field_rows)

    def results(self, ids: Sequence[str], hits: "Hits") -> None:
        """One record for each item, with its tags."""
        if self._result_lines is None:
            if self.is_table or sys.stdout.isatty() or len(ids) + len(hits.tags) < _FEW_HITS:
                from tagindex.exporters.records import result_records

                return self.records(result_records(ids, hits), _result_rows)
            from tagindex.cli.result_lines import ResultLines

            self._result_lines = ResultLines()
        _write(self._result_lines(ids, hits))


def stored_rows(record: Record) -> list[Record]:
    suggested = [f"{hit['tag']} {hit['score']:.2f}" for hit in record["suggested"] or []]
    shown = {name: record[name] for name in ("id", "version", "tags")}
    return [shown | {"suggested": suggested, "code": short_code(record["code"])}]


def short_code(code: str | None) -> str | None:
    return f"{code[:16]}..." if code and len(code) > 16 else code


def _field_rows(record: Record) -> list[Record]:
    rows: list[Record] = []
    for name, value in record.items():
        for position, part in enumerate(value if value and isinstance(value, list) else [value]):
            if isinstance(part, dict):
                part = [f"{key}={inner!r}" for key, inner in part.items()]
            rows.append({"field": "" if position else name, "value": part})
    return rows


def _result_rows(record: Record) -> list[Record]:
    first, *others = record["tags"] or [{"tag": None, "score": "", "distance": ""}]
    item = {"id": record["id"], "version": record["version"]}
    return [item | first, *({"id": "", "version": ""} | hit for hit in others)]


def _write(lines: bytes | memoryview) -> None:
    sys.stdout.buffer.write(lines)
    sys.stdout.buffer.flush()
