"""Runs a job's parts on Dask. A worker gets the model once, also if it joins late or restarts."""

import shutil
import tempfile
from collections.abc import Generator
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from distributed import Client, KilledWorker, Worker, WorkerPlugin, as_completed, get_worker
from distributed.comm import get_address_host_port

from tagindex.bulk.parts import Done, Part, Request, tag_part
from tagindex.errors import TagindexError
from tagindex.model import Model
from tagindex.tagger import Tagger
from tagindex.threads import set_threads

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 120


class Delivery(WorkerPlugin):
    """Carries the model as its saved files, which each worker checks and maps."""

    def __init__(self, tagger: Tagger, request: Request) -> None:
        self.version, self.edits, self.request = tagger.version, tagger.edits, request
        with tempfile.TemporaryDirectory() as folder:
            tagger.model.save(Path(folder, "model"))
            self.files = {path.name: path.read_bytes() for path in Path(folder, "model").iterdir()}

    def setup(self, worker: Worker) -> None:
        set_threads(1)  # Dask already runs one part on each of the worker's threads.
        self.folder = Path(tempfile.mkdtemp(dir=worker.local_directory))
        while self.files:
            name, data = self.files.popitem()
            (self.folder / name).write_bytes(data)
        self.tagger = Tagger(Model.load(self.folder), version=self.version, edits=self.edits)

    def teardown(self, worker: Worker) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def tag_parts(
    address: str, tagger: Tagger, request: Request, parts: list[Part]
) -> Generator[Done, None, None]:
    """Results as they come. Dask gives the parts of a worker that dies to the others."""
    name = f"tagindex-{uuid4()}"
    with _connected(address) as client:
        try:
            client.register_plugin(Delivery(tagger, request), name=name)
            futures = [client.submit(_tag, name, part, pure=False) for part in parts]
            for future in as_completed(futures, loop=client.loop):
                yield future.result()
        except KilledWorker as error:
            part = next(p for p, f in zip(parts, futures, strict=True) if f.key == error.task)
            raise TagindexError(
                f"every worker that took {part.source} died: see their logs"
            ) from error
        except CancelledError as error:
            raise TagindexError(
                f"lost the scheduler at {address}: run this again to resume"
            ) from error
        except ModuleNotFoundError as error:
            raise TagindexError(f"install tagindex on the workers too: {error}") from error
        finally:
            if client.status == "running":
                with suppress(OSError, ValueError):
                    client.unregister_worker_plugin(name)


def _connected(address: str) -> Client:
    try:
        get_address_host_port(address)  # A client with a malformed address hangs as it closes.
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TagindexError(f"no Dask scheduler answers at {address}: {error}") from error
    try:
        client.wait_for_workers(1, _WORKER_SECONDS)
    except TimeoutError as error:
        client.close()
        raise TagindexError(f"the Dask scheduler at {address} has no workers") from error
    return client


def _tag(name: str, part: Part) -> Done:
    delivery = get_worker().plugins[name]
    assert isinstance(delivery, Delivery)
    return tag_part(delivery.tagger, delivery.request, part)
