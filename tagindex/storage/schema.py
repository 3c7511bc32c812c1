"""The tables of the store, and a transaction on them."""

import sqlite3
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Self

import orjson

from tagindex.items import Kind

FORMAT = 1

# An item keeps its `row` for life, and rows are never reused. Each change takes its own tick of
# the clock. Lists of tags are JSON, under the names that they were given by. Contents stand
# apart, so that a scan of ids and tags does not read them. See `derived` for codes.
TABLES = """
CREATE TABLE state (json);
CREATE TABLE items (row INTEGER PRIMARY KEY, changed, size, id UNIQUE, tags, accepted, rejected);
CREATE INDEX items_by_change ON items (changed);
CREATE TABLE contents (row INTEGER PRIMARY KEY, content);
CREATE TABLE deleted (changed INTEGER PRIMARY KEY, row, id);
CREATE TABLE counts (tag PRIMARY KEY, count) WITHOUT ROWID;
CREATE TABLE edits (json);
CREATE TABLE added (generation, tag, examples, fit, UNIQUE (generation, tag));
"""

_ROWS_PER_STATEMENT = 250


def _random_name() -> str:
    return uuid.uuid4().hex[:16]


@dataclass
class State:
    """The store's one row of facts. A generation is one re-index under one version."""

    identity: str = field(default_factory=_random_name)
    kind: Kind | None = None
    dimensions: int | None = None
    count: int = 0
    last_row: int = 0
    clock: int = 0
    version: int | None = None
    previous: int | None = None  # The version that a rollback returns to.
    generation: int = 0
    upcoming: list[int] | None = None  # The next generation, its version, and its scan's clock.
    stamp: str = ""  # Changes with the generation, the edits and the added tags.

    @classmethod
    def read(cls, connection: sqlite3.Connection) -> Self:
        return cls(**orjson.loads(connection.execute("SELECT json FROM state").fetchall()[0][0]))

    def save(self, connection: sqlite3.Connection) -> None:
        connection.execute("REPLACE INTO state (rowid, json) VALUES (1, ?)", [orjson.dumps(self)])

    def tick(self, count: int = 1) -> range:
        self.clock += count
        return range(self.clock - count + 1, self.clock + 1)

    def restamp(self) -> None:
        self.tick()
        self.stamp = _random_name()


class Transaction:
    """One consistent sight of the store. The writer saves `state` when it commits."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self.state = State.read(connection)

    def run(self, sql: str, *values: Any) -> list[Any]:
        return self.connection.execute(sql, values).fetchall()

    def columns(self, table: str, rows: Sequence[int], aggregates: str) -> Any:
        """Aggregates over some rows, in their order. Many results would each give up the GIL."""
        source = f"json_each(?) AS wanted CROSS JOIN {table} AS t ON t.row = wanted.value"
        return self.run(f"SELECT {aggregates} FROM {source}", as_json(rows))[0]

    def remove(self, table: str, rows: Sequence[int]) -> None:
        self.run(
            f"DELETE FROM {table} WHERE row IN (SELECT value FROM json_each(?))", as_json(rows)
        )


def replace_rows(connection: sqlite3.Connection, table: str, rows: Sequence[Sequence[Any]]) -> None:
    """Many rows to a statement, since `executemany` gives up the GIL for each one."""
    for start in range(0, len(rows), _ROWS_PER_STATEMENT):
        part = rows[start : start + _ROWS_PER_STATEMENT]
        marks = ",".join([f"({','.join('?' * len(part[0]))})"] * len(part))
        connection.execute(f"REPLACE INTO {table} VALUES {marks}", list(chain.from_iterable(part)))


def as_json(value: Any) -> str:
    return orjson.dumps(value).decode()
