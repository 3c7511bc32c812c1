"""Remembers how far the exports to one target got, so that the next sends only what is owed."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import orjson

from tagindex.errors import Busy, InvalidInput
from tagindex.exporters.whole_file import whole_file


@dataclass(frozen=True)
class ExportState:
    """The cursor in the file at `path`. With no path, every export is a full one."""

    path: Path | None
    target: str
    codes: bool

    @contextmanager
    def claimed(self) -> Iterator[str | None]:
        """The saved cursor. Of two exports at once, the older values could arrive last."""
        if self.path is None:
            yield None
        else:
            with _only_user(self.path):
                yield self._cursor(self.path) if self.path.exists() else None

    def save(self, cursor: str) -> None:
        if self.path is not None:
            state = {"target": self.target, "codes": self.codes, "cursor": cursor}
            with whole_file(self.path) as file:
                file.write(orjson.dumps(state, option=orjson.OPT_APPEND_NEWLINE))

    def _cursor(self, path: Path) -> str:
        try:
            state = orjson.loads(path.read_bytes())
            target, codes, cursor = state["target"], state["codes"], str(state["cursor"])
        except (ValueError, KeyError, TypeError):
            raise InvalidInput(f"{path} is not the state file of an export") from None
        if (target, codes) != (self.target, self.codes):
            raise InvalidInput(
                f"{path} follows the export to {target} {'with' if codes else 'without'} "
                "codes; give each export its own state file"
            )
        return cursor


@contextmanager
def _only_user(path: Path) -> Iterator[None]:
    lock = path.parent / f".{path.name}.lock"
    try:
        file = lock.open("ab")
    except OSError as error:
        raise InvalidInput(f"cannot write {path}: {error.strerror}") from None
    with file:
        held = False
        with suppress(BlockingIOError, FileNotFoundError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            held = os.path.samestat(lock.stat(), os.fstat(file.fileno()))  # Not one just removed.
        if not held:
            raise Busy(f"another export is using {path}: wait for it to end")
        try:
            yield
        finally:
            lock.unlink()
