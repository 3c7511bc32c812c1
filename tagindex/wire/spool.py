"""A stream of messages kept in a temporary file, so that its length costs no memory."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from tagindex.errors import StorageFailed


class Spool:
    def __init__(self, kind: Any, folder: Path | None = None) -> None:
        self._kind = kind
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115  Lives until `close`.
        self._sizes: list[int] = []

    def add(self, message: Any) -> None:
        try:
            self._sizes.append(self._file.write(message.SerializeToString()))
            self._file.flush()
        except OSError as error:
            raise StorageFailed(f"cannot write a temporary file: {error.strerror}") from error

    def __iter__(self) -> Iterator[Any]:
        start = 0
        for size in self._sizes:
            # By position, since gRPC may still be reading for an attempt that has failed.
            yield self._kind.FromString(os.pread(self._file.fileno(), size, start))
            start += size

    def close(self) -> None:
        with suppress(OSError):  # Closing tries again to write what a full disk refused.
            self._file.close()
