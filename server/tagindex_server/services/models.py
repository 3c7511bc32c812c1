"""ModelService."""

from functools import partial

from tagindex.collection import Collection
from tagindex.v1 import model_service_pb2 as pb
from tagindex.wire.records import description_message, read_settings, version_message
from tagindex_server.services.jobs import Jobs

_LONGEST_WAIT = 60


class ModelService:
    def __init__(self, collection: Collection, jobs: Jobs) -> None:
        self._collection, self._jobs = collection, jobs

    def train(self, request: pb.TrainRequest) -> pb.TrainResponse:
        settings = read_settings(request.settings) if request.HasField("settings") else None
        work = partial(self._collection.train, settings, force=request.force)
        return pb.TrainResponse(job=self._jobs.start("train", work))

    def reindex(self, request: pb.ReindexRequest) -> pb.ReindexResponse:
        version = request.version if request.HasField("version") else None
        work = partial(self._collection.reindex, version)
        return pb.ReindexResponse(job=self._jobs.start("reindex", work))

    def activate(self, request: pb.ActivateRequest) -> pb.ActivateResponse:
        work = partial(self._collection.reindex, request.version)
        return pb.ActivateResponse(job=self._jobs.start("activate", work))

    def rollback(self, request: pb.RollbackRequest) -> pb.RollbackResponse:
        return pb.RollbackResponse(job=self._jobs.start("rollback", self._collection.rollback))

    def get_job(self, request: pb.GetJobRequest) -> pb.GetJobResponse:
        job = self._jobs.find(request.id)
        job.wait(min(request.wait_seconds, _LONGEST_WAIT))
        return pb.GetJobResponse(job=job.message())

    def cancel_job(self, request: pb.CancelJobRequest) -> pb.CancelJobResponse:
        job = self._jobs.find(request.id)
        job.cancelled = True
        return pb.CancelJobResponse(job=job.message())

    def list_versions(self, request: pb.ListVersionsRequest) -> pb.ListVersionsResponse:
        return pb.ListVersionsResponse(versions=map(version_message, self._collection.versions()))

    def describe(self, request: pb.DescribeRequest) -> pb.DescribeResponse:
        return description_message(self._collection.describe())
