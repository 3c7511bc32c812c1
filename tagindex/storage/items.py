"""The items' ids, tags and corrections, and the record of what changed when."""

import random
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import orjson

from tagindex.errors import NotFound
from tagindex.storage.schema import Transaction, as_json, replace_rows

PAGE_ROWS = 2048
_PAGE_BYTES = 16 << 20
_MOST_TAGS_IN_SQL = 16


class Record(NamedTuple):
    row: int
    size: int  # Of the content, in bytes.
    id: str
    tags: list[str]
    accepted: list[str]  # Those of the tags that outlast a new ingest.
    rejected: list[str]


def find(tx: Transaction, ids: Sequence[str]) -> dict[str, int]:
    """The rows of those ids that are stored."""
    source = "json_each(?) AS wanted CROSS JOIN items ON items.id = wanted.value"
    sql = f"SELECT json_group_object(items.id, row) FROM {source}"
    return orjson.loads(tx.run(sql, as_json(ids))[0][0])


def rows_of(tx: Transaction, ids: Sequence[str]) -> list[int]:
    rows = find(tx, ids)
    try:
        return [rows[id_] for id_ in ids]
    except KeyError as error:
        raise NotFound(f"there is no item with the id {error}: ingest it first") from None


def ids_of(tx: Transaction, rows: Sequence[int]) -> list[str]:
    return orjson.loads(tx.columns("items", rows, "json_group_array(t.id)")[0])


def read(tx: Transaction, rows: Sequence[int]) -> list[Record]:
    if not rows:
        return []
    aggregates = (
        "group_concat(size), group_concat(json_quote(t.id)), "
        "group_concat(tags), group_concat(accepted), group_concat(rejected)"
    )
    columns = [orjson.loads(f"[{column}]") for column in tx.columns("items", rows, aggregates)]
    return list(map(Record, rows, *columns))


def write(tx: Transaction, records: Sequence[Record]) -> None:
    rows = [
        (row, tick, size, id_, as_json(tags), _listed(accepted), _listed(rejected))
        for tick, (row, size, id_, tags, accepted, rejected) in zip(
            tx.state.tick(len(records)), records, strict=True
        )
    ]
    replace_rows(tx.connection, "items", rows)


def delete(tx: Transaction, records: Sequence[Record]) -> None:
    ticks = tx.state.tick(len(records))
    deletions = [(tick, item.row, item.id) for tick, item in zip(ticks, records, strict=True)]
    replace_rows(tx.connection, "deleted", deletions)
    for table in ("items", "contents"):
        tx.remove(table, [record.row for record in records])
    tx.state.count -= len(records)


def page(tx: Transaction, after: int, last: int, condition: str = "1", *values: Any) -> list[int]:
    """The next rows in (after, last] that meet an SQL condition: as many as suit one batch."""
    found = f"SELECT row, size FROM items NOT INDEXED WHERE row > ? AND row <= ? AND ({condition})"
    return _batch(tx, f"{found} ORDER BY row", after, last, *values)


def spread(tx: Transaction, count: int) -> list[int]:
    """Up to `count` rows from all over the store, the same each time: as many as suit one batch."""
    starts = random.Random(0).sample(range(tx.state.last_row), min(count, tx.state.last_row))
    following = "SELECT row FROM items WHERE row > value ORDER BY row LIMIT 1"
    source = f"json_each(?) CROSS JOIN items ON row = ({following})"
    return sorted(set(_batch(tx, f"SELECT row, size FROM {source}", as_json(starts))))


def changed(tx: Transaction, since: int) -> tuple[list[int], list[int], int]:
    """A batch of the rows written and the rows deleted after `since`, and the clock it reaches."""
    written = _batch(tx, "SELECT row, size FROM items WHERE changed > ? ORDER BY changed", since)
    last_write = tx.run("SELECT changed FROM items WHERE row = ?", written[-1]) if written else []
    more = last_write and tx.run("SELECT 1 FROM items WHERE changed > ? LIMIT 1", *last_write[0])
    until = last_write[0][0] if more else tx.state.clock
    sql = "SELECT json_group_array(row) FROM deleted WHERE changed > ? AND changed <= ?"
    return written, orjson.loads(tx.run(sql, since, until)[0][0]), until


def deleted_ids(tx: Transaction, since: int, until: int) -> list[tuple[int, str]]:
    """A page of the ids deleted in (since, until] and not stored again, each after its tick."""
    sql = """SELECT changed, id FROM deleted WHERE changed > ? AND changed <= ?
             AND NOT EXISTS (SELECT 1 FROM items WHERE items.id = deleted.id)
             ORDER BY changed LIMIT ?"""
    return tx.run(sql, since, until, PAGE_ROWS)


def maybe_tagged(tx: Transaction, tags: Collection[str]) -> Iterator[Record]:
    """Every item with one of these tags, and perhaps others, from the newest to the oldest."""
    needles = [as_json(tag) for tag in tags] if len(tags) <= _MOST_TAGS_IN_SQL else ['"']
    condition = " OR ".join(["instr(tags, ?)"] * len(needles))
    sql = f"SELECT row FROM items WHERE row <= ? AND row > ? AND ({condition}) ORDER BY row DESC"
    for last in range(tx.state.last_row, 0, -PAGE_ROWS):
        yield from read(tx, [row for (row,) in tx.run(sql, last, last - PAGE_ROWS, *needles)])


def _batch(tx: Transaction, rows_and_sizes: str, *values: Any) -> list[int]:
    sql = f"SELECT json_group_array(row), json_group_array(size) FROM ({rows_and_sizes} LIMIT ?)"
    rows, sizes = map(orjson.loads, tx.run(sql, *values, PAGE_ROWS)[0])
    return rows[: bisect_right(list(accumulate(sizes)), _PAGE_BYTES) + 1]


def _listed(tags: list[str]) -> str:
    return as_json(tags) if tags else "[]"
