"""The codes and suggestions of one generation, in a table of its own.

A job stages the next generation in a private file, the writer copies that in, and the switch is
one change to the state.
"""

import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from tagindex.codes import Codes
from tagindex.storage.contents import split
from tagindex.storage.schema import Transaction, replace_rows
from tagindex.storage.tags import Added

HIT = np.dtype([("tag", "<i4"), ("score", "<f4"), ("distance", "<i2")])
STAGED = "staged"
STEP_ROWS = 65_536  # What one statement copies or drops, while other writes wait.
_READ_ROWS = 16_384  # What is decoded at once, while other threads wait.

# `digest` stands for the set of suggested names. `since` is the generation that last changed it.
_COLUMNS = "(row INTEGER PRIMARY KEY, since, digest, signal, code, hits)"


class Derived(NamedTuple):
    """For a batch of items, before edits and rejections. Item i has hits offsets[i:i + 2]."""

    codes: Codes
    signal: NDArray[np.bool_]
    digests: NDArray[np.int64]
    offsets: NDArray[np.int64]
    hits: NDArray

    def as_rows(self, rows: Iterable[int], generation: int) -> list[tuple]:
        count = len(self.codes)
        columns = (
            [generation] * count,
            self.digests.tolist(),
            self.signal.view(np.uint8).tolist(),
            split(self.codes, np.arange(count + 1)),
            split(self.hits, self.offsets),
        )
        return list(zip(rows, *columns, strict=True))


class Staged(NamedTuple):
    """A generation in a file. It lacks the changes after `clock`."""

    path: Path
    clock: int
    last_row: int
    added: dict[str, Added]


def table(generation: int) -> str:
    return f"derived_{generation}"


def write(tx: Transaction, generation: int, rows: Sequence[tuple]) -> None:
    replace_rows(tx.connection, table(generation), rows)


def read(tx: Transaction, rows: Sequence[int], width: int) -> Derived:
    """What the active generation holds. `width` is the bytes in a code."""
    aggregates = (
        "group_concat(hex(code), ''), group_concat(hex(hits), ''), "
        "json_group_array(signal), json_group_array(digest), json_group_array(length(hits))"
    )
    codes, hits, *numbers = tx.columns(table(tx.state.generation), rows, aggregates)
    signal, digests, sizes = map(orjson.loads, numbers)
    return Derived(
        _unhex(codes, np.uint8).reshape(-1, width),
        np.array(signal, np.bool_),
        np.array(digests, np.int64),
        np.cumsum([0, *sizes]) // HIT.itemsize,
        _unhex(hits, HIT),
    )


def searchable(tx: Transaction, generation: int, width: int) -> tuple[NDArray[np.int64], Codes]:
    """The rising rows and the codes of all items with signal."""
    ((count,),) = tx.run(f"SELECT count(*) FROM {table(generation)}")
    rows, codes = np.empty(count, np.int64), np.empty((count, width), np.uint8)
    sql = f"""SELECT json_group_array(row), group_concat(hex(code), '') FROM {table(generation)}
              WHERE row > ? AND row <= ? AND signal"""
    filled = 0
    for after in range(0, tx.state.last_row, _READ_ROWS):
        found, digits = tx.run(sql, after, after + _READ_ROWS)[0]
        found = orjson.loads(found)
        part = slice(filled, filled := filled + len(found))
        rows[part], codes[part] = found, _unhex(digits, np.uint8).reshape(-1, width)
    return rows[:filled], codes[:filled]


def stage(path: Path, batches: Iterable[tuple[list[int], Derived]]) -> None:
    """Writes a job's private file. It need not survive a crash."""
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript(
            "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
            f"CREATE TABLE derived {_COLUMNS}"
        )
        for rows, derived in batches:
            replace_rows(connection, "derived", derived.as_rows(rows, 0))


def create(tx: Transaction) -> int:
    """Makes the table of a new generation, and returns its number."""
    (generation,) = tx.state.tick()
    tx.run(f"CREATE TABLE {table(generation)} {_COLUMNS}")
    return generation


def copy_staged(tx: Transaction, generation: int, after: int) -> None:
    """Copies one step of rows from the attached file."""
    active = table(tx.state.generation or generation)  # The first finds nothing to compare with.
    sql = f"""REPLACE INTO {table(generation)}
              SELECT row, iif(old.digest = new.digest, old.since, ?),
                     new.digest, new.signal, new.code, new.hits
              FROM {STAGED}.derived AS new LEFT JOIN {active} AS old USING (row)
              WHERE row > ? AND row <= ?"""
    tx.run(sql, generation, after, after + STEP_ROWS)


def drop_unused(tx: Transaction) -> bool:
    """Takes one step in dropping every generation but the active one. True if more may be left."""
    tx.state.upcoming = None
    tx.run("DELETE FROM added WHERE generation != ?", tx.state.generation)
    sql = "SELECT name FROM sqlite_master WHERE name GLOB 'derived_*' AND name != ? LIMIT 1"
    unused = tx.run(sql, table(tx.state.generation))
    for (name,) in unused:
        tx.run(f"DELETE FROM {name} WHERE row < (SELECT min(row) FROM {name}) + ?", STEP_ROWS)
        if not tx.run(f"SELECT 1 FROM {name} LIMIT 1"):
            tx.run(f"DROP TABLE {name}")
    return bool(unused)


def _unhex(digits: str | None, dtype: np.dtype | type) -> NDArray:
    return np.frombuffer(bytearray.fromhex(digits or ""), dtype)
