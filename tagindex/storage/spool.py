"""A queue of batches that outgrows memory into a private, nameless file."""

import pickle
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

from tagindex.storage.failures import storage_errors

_MOST_IN_MEMORY = 16 << 20


class Spool:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._start()

    def add(self, value: Any) -> None:
        with storage_errors(self._folder):
            pickle.dump(value, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        self._count += 1

    def clear(self) -> None:
        self._close()
        self._start()

    def __iter__(self) -> Iterator[Any]:
        self._file.seek(0)
        for _ in range(self._count):
            yield pickle.load(self._file)

    def _start(self) -> None:
        self._file = SpooledTemporaryFile(_MOST_IN_MEMORY, dir=str(self._folder))  # noqa: SIM115
        self._count = 0

    def _close(self) -> None:
        with suppress(OSError):  # On a full disk, closing fails to flush once more.
            self._file.close()

    __del__ = _close
