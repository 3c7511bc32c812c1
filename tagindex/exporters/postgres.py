"""A PostgreSQL table as the target of a push. pgvector measures distances between its codes."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import orjson

from tagindex.errors import InvalidInput
from tagindex.exporters import FIELD_PREFIX
from tagindex.exporters.engine import EngineError, EngineUnavailable, Outcome, official_client
from tagindex.exporters.records import Update

_COLUMNS = """
    SELECT attname, format_type(atttypid, -1), atttypmod FROM pg_attribute
    WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
"""


class PostgresTable:
    """`url` is a libpq URL. The password may also come from PGPASSWORD or `~/.pgpass`."""

    def __init__(
        self, url: str, table: str, *, id_column: str = "id", prefix: str = FIELD_PREFIX
    ) -> None:
        self._psycopg = official_client("psycopg", "postgres")
        self._options = {"connect_timeout": 10, "client_encoding": "utf8"} | self._parse(url)
        if password := os.environ.get("TAGINDEX_ENGINE_PASSWORD"):
            self._options.setdefault("password", password)
        host, port, database = (self._options.get(key, "") for key in ("host", "port", "dbname"))
        self.name = f"postgresql://{host}{port and ':'}{port}/{database} {table} ({prefix}*)"
        self._table = self._quoted(*table.split(".", 1))
        self._id_column, self._prefix = id_column, prefix
        self._suggested, self._code, self._version = (
            self._quoted(prefix + name) for name in ("suggested", "code", "version")
        )
        self._types: dict[str, str] = {}  # Of the table's columns, read by `check`.
        self._connection: Any = None

    def schema(self, bits: int | None) -> str:
        columns = [f"{self._suggested} text[]", f"{self._version} bigint"]
        if bits:
            columns.append(f"{self._code} bit({bits})")
        additions = ",".join(f"\n  ADD COLUMN IF NOT EXISTS {column}" for column in columns)
        extension = "CREATE EXTENSION IF NOT EXISTS vector;\n" if bits else ""
        return f"{extension}ALTER TABLE {self._table}{additions};"

    def check(self, bits: int | None) -> None:
        with self._connected() as connection:
            columns = connection.execute(_COLUMNS, [self._table]).fetchall()
        if not columns:
            raise EngineError(f"{self.name}: there is no such table")
        self._types = {name: type_ for name, type_, _ in columns}
        if self._id_column not in self._types:
            raise EngineError(f"{self.name} has no column {self._id_column}; pass --id-column")
        for name in ("suggested", "version", "code") if bits else ("suggested", "version"):
            if self._prefix + name not in self._types:
                raise EngineError(
                    f"{self.name} has no column {self._prefix}{name}; "
                    "--print-schema prints the DDL to run"
                )
        length = {name: length for name, _, length in columns}.get(f"{self._prefix}code")
        if bits and length not in (bits, -1):
            raise EngineError(
                f"{self.name} holds codes of {length} bits, and this version's have {bits}; run: "
                f"ALTER TABLE {self._table} ALTER {self._code} TYPE bit({bits}) USING NULL"
            )

    def remove_codes_except(self, version: int) -> None:
        if f"{self._prefix}code" in self._types:
            with self._connected() as connection:
                connection.execute(
                    f"UPDATE {self._table} SET {self._code} = NULL WHERE {self._code} IS NOT NULL"
                    f" AND ({self._version} < $1 OR {self._version} > $1)",  # Can use an index.
                    [version],
                )

    def update(self, updates: Sequence[Update]) -> Outcome:
        rows = [
            {"id": id_, "suggested": names, "code": code and f"x{code.hex()}", "version": version}
            for id_, names, code, version in updates
        ]
        changes = f"{self._suggested} = sent.suggested, {self._version} = sent.version"
        if f"{self._prefix}code" in self._types:
            changes += f", {self._code} = sent.code"
        id_column = f"document.{self._quoted(self._id_column)}"
        with self._connected() as connection:
            found = connection.execute(
                f"UPDATE {self._table} AS document SET {changes} FROM json_to_recordset($1)"
                " AS sent(id text, suggested text[], code varbit, version bigint)"
                # The cast lets the column's index be used; the text keeps `007` from matching 7.
                f" WHERE {id_column} = {self._typed_id(connection)}"
                f" AND {id_column}::text = sent.id RETURNING sent.id",
                [orjson.dumps(rows).decode()],
            ).fetchall()
        return Outcome(missing={update.id for update in updates} - {id_ for (id_,) in found})

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _typed_id(self, connection: Any) -> str:
        """The sent id in the id column's type. From version 16, null if it has no such form."""
        type_ = self._types[self._id_column]
        if connection.info.server_version < 160_000:
            return f"sent.id::{type_}"
        name = self._psycopg.sql.quote(type_)
        return f"CASE WHEN pg_input_is_valid(sent.id, {name}) THEN sent.id::{type_} END"

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        try:
            if self._connection is None:
                self._connection = self._psycopg.connect(
                    autocommit=True, cursor_factory=self._psycopg.RawCursor, **self._options
                )
            yield self._connection
        except self._psycopg.Error as error:
            self.close()
            lasting = not isinstance(error, self._psycopg.OperationalError)
            reason = str(error).partition("\n")[0]
            raise (EngineError if lasting else EngineUnavailable)(
                f"{self.name}: {reason}"
            ) from None

    def _parse(self, url: str) -> dict[str, Any]:
        """No message quotes the URL, nor a host or port that holds part of a password."""
        try:
            options = self._psycopg.conninfo.conninfo_to_dict(url)
            if not any("@" in options.get(key, "") for key in ("host", "port", "dbname")):
                return options
        except self._psycopg.Error:
            pass
        raise InvalidInput(
            "the database's URL must be postgresql://[USER[:PASSWORD]@]HOST[:PORT]/DATABASE, "
            "with any / ? % or @ in the password percent-encoded"
        )

    def _quoted(self, *name: str) -> str:
        return self._psycopg.sql.Identifier(*name).as_string()
