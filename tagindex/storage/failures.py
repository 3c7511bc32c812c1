"""Turns the failures of SQLite and of the file system into this package's errors."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tagindex.errors import Damaged, StorageFailed

_DAMAGE = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}
_REFUSALS = {
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
}


@contextmanager
def storage_errors(path: Path) -> Iterator[None]:
    """Names `path` in the error."""
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in _DAMAGE:
            raise Damaged(f"{path} is damaged ({error}): restore it from a backup") from error
        if code in _REFUSALS or isinstance(error, OSError):
            raise StorageFailed(
                f"could not use {path} ({error}): check the free space and the permissions. "
                "What was stored before is intact"
            ) from error
        raise
