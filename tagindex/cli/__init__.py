"""The `tagindex` command. Each module imports what is heavy only once its command runs."""

import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from types import FrameType
from typing import NoReturn

from tagindex.cli.commands import build_parser
from tagindex.cli.terminal import say, warn
from tagindex.errors import TagindexError

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def main() -> NoReturn:
    # Arrow's own allocator reserves a gigabyte of address space, which `ulimit -v` counts.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if isinstance(sys.stdout, io.TextIOWrapper):  # A table may hold what the locale cannot.
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, _interrupt)
    # Imports and batches make many objects and few cycles, and the last collection is wasted.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def run(words: Sequence[str]) -> int:
    """Runs one command and returns its exit status. A failure is one line on standard error."""
    log, warnings = logging.getLogger("tagindex.exporters"), _Warnings(logging.WARNING)
    log.addHandler(warnings)
    try:
        args = build_parser().parse_command(words)
        if getattr(args, "threads", None) is not None:
            from tagindex.threads import set_threads

            set_threads(args.threads)
        args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        _discard_output()
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt as stop:
        say("tagindex: interrupted")
        return 128 + (stop.args[0] if stop.args else signal.SIGINT)
    except (TagindexError, OSError, MemoryError) as error:
        say(f"tagindex: error: {_reason(error)}")
        return 1
    finally:
        log.removeHandler(warnings)
    return 0


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())


def _reason(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


def _interrupt(number: int, frame: FrameType | None) -> NoReturn:
    """SIGTERM cleans up as Ctrl-C does."""
    raise KeyboardInterrupt(number)


def _discard_output() -> None:
    """Keeps Python from writing to the closed pipe again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
