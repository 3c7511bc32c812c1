"""Following a job that runs on the server."""

from contextlib import suppress
from typing import NamedTuple

from tagindex.api import VersionInfo
from tagindex.client.connection import Connection
from tagindex.errors import TagindexError, Unavailable
from tagindex.progress import Progress, silent
from tagindex.v1 import model_service_pb2 as models
from tagindex.wire.records import read_version
from tagindex.wire.status import error_named

_REPORT_SECONDS = 0.2


class Job(NamedTuple):
    id: str
    kind: str  # "train", "reindex", "activate" or "rollback".
    state: str  # "running", "succeeded", "held_back", "failed" or "cancelled".
    stage: str
    done: int
    total: int  # 0 if unknown.
    version: int | None  # What it made or activated.
    message: str  # Why it failed or was held back.


def read_job(job: models.Job) -> Job:
    state = models.JobState.Name(job.state).removeprefix("JOB_STATE_").lower()
    version, message = job.version.version or None, job.message or job.version.held_back
    return Job(job.id, job.kind, state, job.stage, job.done, job.total, version, message)


def await_end(connection: Connection, job: models.Job, progress: Progress) -> models.Job:
    request = models.GetJobRequest(id=job.id, wait_seconds=_REPORT_SECONDS)
    while job.state == models.JOB_STATE_RUNNING:
        progress(job.stage, job.done, job.total)
        job = connection.call("GetJob", request).job
    return job


def cancel(connection: Connection, id_: str) -> models.Job:
    job = connection.call("CancelJob", models.CancelJobRequest(id=id_)).job
    return await_end(connection, job, silent)


def outcome(connection: Connection, job: models.Job, progress: Progress) -> VersionInfo:
    """Waits for the job. Ctrl-C, or an error from `progress`, cancels it. A lost call does not."""
    try:
        job = await_end(connection, job, progress)
    except Unavailable:
        raise
    except BaseException:
        with suppress(TagindexError):
            cancel(connection, job.id)
        raise
    if job.error:
        raise error_named(job.error, job.message)
    return read_version(job.version)
