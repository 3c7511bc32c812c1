"""Runs a job's heavy work in a child process, so that it cannot slow or crash the queries.

The child is a new interpreter that imports only this package, never the user's script. It ends
as soon as its connection to the parent closes, as it does when the parent is killed.
"""

import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from tagindex.errors import TagindexError
from tagindex.progress import Progress
from tagindex.threads import job_thread_count, set_threads

Result = TypeVar("Result")

_HEARTBEAT_SECONDS = 0.1
_CHILD = f"""
import os, sys
os.nice(10)  # Queries come first.
sys.path[:] = sys.argv[2:]
from {__name__} import work_for
work_for(sys.argv[1])
"""


def run_apart(work: Callable[..., Result], *arguments: Any, progress: Progress) -> Result:
    """`work(*arguments, progress)` in a child. If `progress` raises, the child is killed."""
    ours, theirs = Pipe()
    with theirs:
        child = subprocess.Popen(
            [sys.executable, "-c", _CHILD, str(theirs.fileno()), *map(str, sys.path)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            process_group=0,  # Ctrl-C reaches the parent alone, which ends the child.
        )
    try:
        with suppress(ConnectionError):
            ours.send((job_thread_count(), work, arguments))
        kind, value = "progress", ("starting", 0, 0)
        while kind == "progress":
            progress(*value)
            if ours.poll(_HEARTBEAT_SECONDS):
                kind, value = _receive(ours, child)
        if isinstance(value, BaseException):
            raise value
        return value  # type: ignore[return-value]
    finally:
        child.kill()
        child.wait()
        ours.close()


def work_for(descriptor: str) -> None:
    """The child's whole life."""
    parent = Connection(int(descriptor))
    sending = threading.Lock()
    last_stage, last_time = "", 0.0

    def end_with_parent() -> None:
        parent.poll(None)
        os._exit(1)

    def send(kind: str, value: Any) -> None:
        with sending, suppress(ConnectionError):
            parent.send((kind, value))

    def report(stage: str, done: int, total: int) -> None:
        nonlocal last_stage, last_time
        if stage != last_stage or time.monotonic() - last_time > _HEARTBEAT_SECONDS:
            last_stage, last_time = stage, time.monotonic()
            send("progress", (stage, int(done), int(total)))

    threads, work, arguments = parent.recv()
    threading.Thread(target=end_with_parent, daemon=True).start()
    set_threads(threads)
    try:
        send("result", work(*arguments, report))
    except TagindexError as error:
        send("result", error)
    except Exception as error:
        failure = TagindexError(f"the job failed, and the active version is unchanged: {error!r}")
        failure.add_note(traceback.format_exc())
        send("result", failure)


def _receive(connection: Connection, child: subprocess.Popen) -> tuple[str, Any]:
    try:
        return connection.recv()
    except (EOFError, ConnectionError):
        status = child.wait()
    cause = f"ended with status {status}"
    if status == -signal.SIGKILL:
        cause = "was killed, perhaps for lack of memory"
    raise TagindexError(f"the job's process {cause}; the active version is unchanged: run it again")
