"""Eight shared bytes that tell readers, with no system call, that the view is as it was.

The writer clears them before it commits a change of view, and sets a new value afterwards. So
while a reader finds the value that it found before its last query, the answer still holds. If the
writer dies in between, they stay clear and readers ask SQLite every time.
"""

import mmap
import os
from contextlib import suppress
from pathlib import Path

_CLEAR = bytes(8)


class Pulse:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._mapped: mmap.mmap | bytes = _CLEAR

    def listen(self) -> None:
        with suppress(OSError, ValueError), self.path.open("rb") as file:
            self._mapped = mmap.mmap(file.fileno(), len(_CLEAR), access=mmap.ACCESS_READ)

    def value(self) -> bytes | None:
        value = self._mapped[:]
        return None if value == _CLEAR else value

    def clear(self) -> None:
        self._write(_CLEAR)

    def renew(self) -> None:
        with suppress(OSError):  # Readers are right without it, only slower.
            self._write(os.urandom(len(_CLEAR)))

    def _write(self, value: bytes) -> None:
        """Never truncates, which would crash the readers."""
        with os.fdopen(os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o644), "wb", 0) as file:
            file.write(value)
