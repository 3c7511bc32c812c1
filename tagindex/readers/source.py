"""One input file: its bytes, its lines, and what was understood of it."""

import bz2
import codecs
import gzip
import lzma
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from tagindex import limits
from tagindex.errors import InvalidInput
from tagindex.readers.options import FORMATS, ReadOptions

BLOCK_BYTES = 1 << 21
LONG_ROW = f"the row is longer than the limit of {limits.ROW_BYTES:,} bytes"

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


class FileFault(InvalidInput):
    """A fault of a whole file, which skipping rows cannot mend."""


class Unclear(InvalidInput):
    """A row shows that the file can be read in two ways, so skipping it is no answer."""


@dataclass
class Source:
    path: str
    options: ReadOptions
    ignore_tags: bool = False
    understood: dict[str, Any] = field(default_factory=dict)  # What a dry run shows.
    notices: dict[str, str] = field(default_factory=dict)  # One for each topic.

    @property
    def name(self) -> str:
        return "standard input" if self.path == "-" else self.path

    @property
    def ending(self) -> str:
        """The end of the file's name, before that of its compression."""
        path = Path(self.path.lower())
        return Path(path.stem).suffix if path.suffix in _OPENERS else path.suffix

    def format(self) -> str:
        if self.path != "-" and not Path(self.path).exists():
            raise self.fault("no such file")
        if self.options.format or self.path == "-":
            return self.options.format or "jsonl"
        if Path(self.path).is_dir():
            return "parquet"
        for name, endings in FORMATS.items():
            if self.ending in endings:
                return name
        if self.ending in (".xlsx", ".xls", ".ods"):
            raise self.fault("workbooks are not read; save the sheet as CSV UTF-8")
        raise self.fault(f"its name gives no format; pass --format ({', '.join(FORMATS)})")

    def fault(self, reason: str, line: int | None = None) -> FileFault:
        return FileFault(f"{self.name}{f', line {line}' if line else ''}: {reason}")

    def notice(self, topic: str, text: str) -> None:
        self.notices.setdefault(topic, f"{self.name}: {text}")

    @contextmanager
    def open(self, *, seekable: bool = False) -> Iterator[IO[bytes]]:
        """The decompressed bytes. For `seekable`, a stream is first copied to a temporary file."""
        opener = _OPENERS.get(Path(self.path).suffix.lower(), open)
        try:
            with ExitStack() as stack:
                if self.path == "-":
                    stream: IO[bytes] = sys.stdin.buffer
                else:
                    stream = stack.enter_context(opener(self.path, "rb"))
                if seekable and (opener is not open or not stream.seekable()):
                    copy = stack.enter_context(tempfile.TemporaryFile())
                    shutil.copyfileobj(stream, copy)
                    copy.seek(0)
                    stream = copy
                yield stream
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            reason = getattr(error, "strerror", None) or str(error).strip()
            raise self.fault(f"cannot be read: {reason}") from error

    def blocks(self) -> Iterator[bytes]:
        """The file in pieces, as UTF-8 with no byte-order mark."""
        encoding = self.options.encoding
        with self.open() as stream:
            blocks: Iterator[bytes] = iter(lambda: stream.read(BLOCK_BYTES), b"")
            if encoding and codecs.lookup(encoding).name != "utf-8":
                blocks = map(str.encode, codecs.iterdecode(blocks, encoding))
            try:
                yield next(blocks, b"").removeprefix(codecs.BOM_UTF8)
                yield from blocks
            except UnicodeError as error:
                raise self.fault(f"is not {encoding} text ({error}); check --encoding") from None

    def lines(self) -> Iterator[tuple[int, list[bytes]]]:
        """Runs of lines without their ends, each with the number of its first line.

        A line past the limit is cut a little after it, and the rest is never held.
        """
        number, start, size, after_return, dropping = 1, list[bytes](), 0, False, False
        for block in self.blocks():
            split_end = after_return and block.startswith(b"\n")
            after_return = block.endswith(b"\r")
            block = block[split_end:]
            lines = block.splitlines() if b"\r" in block else block.split(b"\n")
            if b"\r" in block and block.endswith((b"\n", b"\r")):
                lines.append(b"")
            rest = lines.pop()
            if lines:
                lines[:1] = [] if dropping else [b"".join([*start, lines[0]])]
                start, size, dropping = [], 0, False
            if not dropping:
                start.append(rest)
                size += len(rest)
            if size > limits.ROW_BYTES:
                lines.append(b"".join(start))
                start, size, dropping = [], 0, True
            if lines:
                yield number, lines
                number += len(lines)
        if size:
            yield number, [b"".join(start)]


def unreadable(row: bytes) -> str | None:
    """Why a row's bytes are no text at all, if that is so. It explains any other fault in them."""
    if len(row) > limits.ROW_BYTES:
        return LONG_ROW
    try:
        row.decode()
    except UnicodeDecodeError as error:
        sign = f"byte 0x{row[error.start]:02x}"
    else:
        if row.count(0) * 4 <= len(row):
            return None
        sign = "NUL bytes"
    return f"not UTF-8 text ({sign}); pass the file's --encoding, such as cp1252 or utf-16"
