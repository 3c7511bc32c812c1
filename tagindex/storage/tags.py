"""What the store knows of tags: the users' edits, the counts, and tags added after training."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple, Self

import orjson

from tagindex.storage.schema import Transaction, as_json


class Added(NamedTuple):
    examples: int  # How many items the tag had when it was fitted.
    fit: bytes


@dataclass
class EditLog:
    """Items keep the names that they were given, and these edits apply as they are read."""

    aliases: dict[str, str] = field(default_factory=dict)  # From every old name to the current.
    blocked: list[str] = field(default_factory=list)
    requested: list[str] = field(default_factory=list)  # Added by hand: one example is enough.
    # The clock when each name, old or current, last changed its meaning or its being blocked.
    renamed_at: dict[str, int] = field(default_factory=dict)
    toggled_at: dict[str, int] = field(default_factory=dict)

    @classmethod
    def read(cls, tx: Transaction) -> Self:
        found = tx.run("SELECT json FROM edits")
        return cls(**orjson.loads(found[0][0])) if found else cls()

    def save(self, tx: Transaction) -> None:
        tx.run("REPLACE INTO edits (rowid, json) VALUES (1, ?)", orjson.dumps(self))
        tx.state.restamp()

    def name(self, tag: str) -> str:
        return self.aliases.get(tag, tag)

    def names(self, tags: list[str]) -> list[str]:
        """The current names, each once."""
        if self.aliases.keys().isdisjoint(tags):
            return tags
        return list(dict.fromkeys(map(self.name, tags)))

    def spellings(self, names: Iterable[str]) -> set[str]:
        """These current names and all their old ones."""
        names = set(names)
        return names | {old for old, current in self.aliases.items() if current in names}

    def tally(self, tag_lists: Iterable[list[str]]) -> Counter[str]:
        return Counter(
            chain.from_iterable(map(self.names, tag_lists) if self.aliases else tag_lists)
        )


def counts(tx: Transaction, names: Iterable[str] | None = None) -> dict[str, int]:
    """How many items have each tag, or each of these, by current name. None is counted zero."""
    sql = "SELECT json_group_object(tag, count) FROM counts"
    if names is None:
        return orjson.loads(tx.run(sql)[0][0])
    sql += " WHERE tag IN (SELECT value FROM json_each(?))"
    return orjson.loads(tx.run(sql, as_json(list(names)))[0][0])


def recount(tx: Transaction, gained: Counter[str], lost: Counter[str]) -> None:
    changes = {name: gained[name] - lost[name] for name in gained.keys() | lost.keys()}
    sql = """INSERT INTO counts SELECT key, value FROM json_each(?) WHERE value != 0 ORDER BY key
             ON CONFLICT (tag) DO UPDATE SET count = count + excluded.count"""
    tx.run(sql, as_json(changes))
    if lost:
        sql = "DELETE FROM counts WHERE tag IN (SELECT value FROM json_each(?)) AND count = 0"
        tx.run(sql, as_json(list(lost)))


def added(tx: Transaction, generation: int) -> dict[str, Added]:
    """In the order of their first fitting, which stored suggestions rely on."""
    sql = "SELECT tag, examples, fit FROM added WHERE generation = ? ORDER BY rowid"
    return {tag: Added(examples, fit) for tag, examples, fit in tx.run(sql, generation)}


def add(tx: Transaction, generation: int, fits: Mapping[str, Added]) -> None:
    sql = """INSERT INTO added VALUES (?, ?, ?, ?) ON CONFLICT (generation, tag)
             DO UPDATE SET examples = excluded.examples, fit = excluded.fit"""
    tx.connection.executemany(sql, [(generation, tag, *fit) for tag, fit in fits.items()])
