"""The log: one JSON object a line on standard error, never with a token or item content."""

import logging
import os
import queue
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import orjson

_logger = logging.getLogger("tagindex")


def log(event: str, level: int = logging.INFO, **fields: Any) -> None:
    _logger.log(level, event, extra={"fields": fields})


def log_crash(event: str, error: BaseException, **fields: Any) -> None:
    _logger.error(event, exc_info=error, extra={"fields": fields})


class _JsonLines(logging.Handler):
    """Drops lines when nobody reads them, where a plain handler would stall every call."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: queue.Queue[bytes] = queue.Queue(10_000)

    def emit(self, record: logging.LogRecord) -> None:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "event": str(record.msg).partition("\n")[0],
            "pid": record.process,
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            # Not the error's message, which may quote the request.
            frames = traceback.extract_tb(error.__traceback__)
            line["error"] = type(error).__name__
            line["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        with suppress(queue.Full):
            self.lines.put_nowait(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))

    def write_lines(self) -> None:
        with suppress(OSError):
            while line := self.lines.get():
                os.write(2, line)


@contextmanager
def json_log() -> Iterator[None]:
    handler = _JsonLines()
    writer = threading.Thread(target=handler.write_lines, name="log", daemon=True)
    writer.start()
    _logger.setLevel(logging.INFO)
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)
        with suppress(queue.Full):
            handler.lines.put_nowait(b"")
        writer.join(1)
