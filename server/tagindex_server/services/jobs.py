"""Jobs: the collection's long calls, each watched by a thread while a child process works."""

import logging
import secrets
import threading
import time
from collections.abc import Callable

from tagindex.api import VersionInfo
from tagindex.errors import (
    Busy,
    Cancelled,
    Damaged,
    NotFound,
    StorageFailed,
    TagindexError,
    Unavailable,
)
from tagindex.v1 import model_service_pb2 as pb
from tagindex.wire.records import version_message
from tagindex.wire.status import status_of
from tagindex_server.logs import log, log_crash
from tagindex_server.threads import check_still_wanted

Work = Callable[..., VersionInfo]  # Takes `progress`.

_REMEMBERED = 100


class Job:
    def __init__(self, kind: str) -> None:
        self.id, self.kind = secrets.token_hex(6), kind
        self.cancelled = False
        self.begun, self.ended = threading.Event(), threading.Event()
        self.progress: tuple[str, int, int] | None = None
        self.error: BaseException | None = None
        self._version: VersionInfo | None = None

    def run(self, work: Work) -> None:
        log("job started", job=self.id, kind=self.kind)
        try:
            self._version = work(progress=self._report)
        except BaseException as error:
            self.error = error
            if not isinstance(error, TagindexError):
                log_crash("crash", error, job=self.id)
        self.ended.set()
        self.begun.set()
        job = self.message()
        level = logging.INFO if job.state == pb.JOB_STATE_SUCCEEDED else logging.WARNING
        outcome = {"state": pb.JobState.Name(job.state), "version": job.version.version}
        if isinstance(self.error, Damaged | StorageFailed) or job.version.held_back:
            outcome["reason"] = job.message or job.version.held_back  # These quote no item.
        log("job ended", level, job=self.id, kind=self.kind, **outcome, error=job.error)

    def wait(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0 and not self.ended.wait(min(left, 0.1)):
            check_still_wanted()

    def message(self) -> pb.Job:
        stage, done, total = self.progress or ("", 0, 0)
        job = pb.Job(id=self.id, kind=self.kind, stage=stage, done=done, total=total)
        if not self.ended.is_set():
            job.state = pb.JOB_STATE_RUNNING
        elif self.error:
            cancelled = isinstance(self.error, Cancelled)
            job.state = pb.JOB_STATE_CANCELLED if cancelled else pb.JOB_STATE_FAILED
            _, job.message, job.error, _ = status_of(self.error)
        elif self._version:
            job.state = pb.JOB_STATE_SUCCEEDED if self._version.active else pb.JOB_STATE_HELD_BACK
            job.version.CopyFrom(version_message(self._version))
        return job

    def _report(self, stage: str, done: int, total: int) -> None:
        self.progress = stage, int(done), int(total)
        self.begun.set()
        if self.cancelled:
            raise Cancelled(f"the {self.kind} job was cancelled")


class Jobs:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._jobs: list[Job] = []
        self._stopping = False

    def start(self, kind: str, work: Work) -> pb.Job:
        """What the collection refuses before any progress fails the call, and leaves no job."""
        with self._lock:
            if self._stopping:
                raise Unavailable("the server is stopping")
            if self._jobs and not (last := self._jobs[-1]).ended.is_set():
                raise Busy(f"the {last.kind} job {last.id} is running: wait for it, or cancel it")
            job = Job(kind)
            self._jobs = [*self._jobs[1 - _REMEMBERED :], job]
        threading.Thread(target=job.run, args=[work], name="job").start()
        job.begun.wait()
        if job.error and job.progress is None:
            with self._lock:
                self._jobs = [other for other in self._jobs if other is not job]
            raise job.error
        return job.message()

    def find(self, id_: str) -> Job:
        for job in reversed(self._jobs):
            if id_ in ("", job.id):
                return job
        raise NotFound(f"there is no job {id_!r:.40}" if id_ else "this server has run no job")

    def stop(self) -> None:
        """Cancels the running job, waits for it, and takes no more."""
        with self._lock:
            self._stopping = True
        for job in self._jobs:
            job.cancelled = True
            job.ended.wait()
