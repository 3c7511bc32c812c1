"""Health, workers, metrics, overload, deadlines and stopping."""

import asyncio
import json
import os
import queue
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import grpc
import numpy as np
import pytest
import uvloop
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tagindex.api import Encoded
from tagindex.client import Client
from tagindex.errors import Cancelled, WrongState
from tagindex.items import Items
from tagindex.owner import connect_to_owner
from tagindex.settings import Settings
from tagindex.v1.item_service_pb2 import IngestStreamRequest
from tagindex_server.services.queries import in_steps
from tagindex_server.threads import in_thread
from tests.planted import planted
from tests.server.running import Server, command, eventually


def open_stream(server):
    """A call that stays in flight until its queue gives it a message that commits."""
    requests = queue.Queue()
    return requests, server.stub("IngestStream")(iter(requests.get, None))


def is_listening(address):
    host, port = address.split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


def test_from_an_empty_folder_to_serving(tmp_path):
    with Server(tmp_path) as server:
        assert not server.is_healthy() and server.http("/health")[0] == 503
        with pytest.raises(WrongState, match="train"):
            server.client.predict("word1")
        assert server.client.ingest(planted()).suggested is None
        assert server.client.get(["item-1"])[1].codes is None
        stages = []
        server.client.train(Settings(bits=64), progress=lambda stage, *_: stages.append(stage))
        eventually(server.is_healthy)
        assert stages and server.http("/health")[0] == 200
        assert server.metric("tagindex_job_progress", kind="train", state="succeeded") == 1


def test_workers(copy_of):
    with Server(copy_of(), "--workers", 2) as server, ExitStack() as stack:
        # Each connection lands on one worker, so many of them reach both.
        clients = [stack.enter_context(Client(server.address)) for _ in range(16)]
        for number, client in enumerate(clients):
            client.rename_tag(f"name{number - 1}" if number else "t0", f"name{number}")
            list(client.ingest_all([Items.of([number], ["word1 word2"])]))
            other = clients[number - 1]
            assert other.predict(["word1 word2", ""], top_k=1)[0][0].tag == f"name{number}"
            assert other.get([str(number)])[0].content == ["word1 word2"]
            assert not other.describe().read_only
        clients[0].train(Settings(bits=32), force=True)
        assert {client.encode("word1").version for client in clients} == {2}
        assert {client.job().state for client in clients} == {"succeeded"}

        [worker] = server.events("worker ready")
        os.kill(worker["pid"], signal.SIGKILL)
        assert all(client.encode("word1").version == 2 for client in clients)
        eventually(lambda: len(server.events("worker ready")) == 2)
        for _ in range(8):  # Whichever worker is scraped, the counts are those of all.
            assert server.metric("tagindex_calls_total", method="RenameTag", code="OK") == 16
        assert server.metric("tagindex_call_seconds_count", method="Predict") == 16
        assert server.metric("tagindex_answers_total") == 32
        assert server.metric("tagindex_empty_answers_total") == 16
        assert server.metric("tagindex_worker_restarts_total") == 1
        assert server.metric("tagindex_active_version") == 2
        assert server.metric("tagindex_items") == 316

        for flag, address in (("--port", server.address), ("--http-port", server.http_address)):
            flags = "--workers", 2, "--port", 0, flag, address.split(":")[1]
            second = command("serve", copy_of(), *flags)
            assert second.returncode and "already in use" in second.stderr

        server.process.kill()
        eventually(lambda: not is_listening(server.address))
        assert connect_to_owner(server.folder) is None
    with Server(server.folder, "--port", server.address.split(":")[1]) as again:
        assert again.client.describe().items == 316


def test_overload_is_refused_and_health_answers(copy_of):
    with Server(copy_of(), "--max-calls", 2) as server, ThreadPoolExecutor() as pool:
        streams = [open_stream(server) for _ in range(2)]
        eventually(lambda: server.metric("tagindex_calls_in_flight") == 2)
        with pytest.raises(grpc.RpcError) as failure:
            server.call("Describe")
        assert failure.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        assert server.http("/v1/Describe", "{}")[0] == 429
        assert server.is_healthy()
        with closing(connect_to_owner(server.folder)) as owner:
            assert owner.describe().items == 300

        renaming = pool.submit(server.client.rename_tag, "t0", "zero")
        eventually(lambda: server.metric("tagindex_errors_total", method="RenameTag"))
        for requests, call in streams:
            call.cancel()
            requests.put(None)
        renaming.result()  # A refused call did nothing, so the client sent it again.


def test_sigterm_finishes_the_calls_in_flight(copy_of):
    with Server(copy_of()) as server, closing(server.connect()) as http:
        watch = health_pb2_grpc.HealthStub(server.channel).Watch(health_pb2.HealthCheckRequest())
        assert next(watch).status == health_pb2.HealthCheckResponse.SERVING
        requests, call = open_stream(server)
        body = json.dumps({"items": [{"id": "by http", "text": "word1"}]}).encode()
        http.request("POST", "/v1/Ingest", body[:9], {"Content-Length": len(body)})
        eventually(lambda: server.metric("tagindex_calls_in_flight") == 2)

        server.process.terminate()
        assert next(watch).status == health_pb2.HealthCheckResponse.NOT_SERVING
        assert server.http("/v1/Describe", "{}")[0] == 503
        requests.put(IngestStreamRequest(items=[{"id": "by grpc", "text": "word1"}], commit=True))
        requests.put(None)
        http.send(body[9:])
        assert len(list(call)) == 1 and http.getresponse().status == 200
        assert server.process.wait(60) == 0
    assert len(command("export", server.folder).stdout.splitlines()) == 302


def test_a_deadline_frees_the_call(served):
    server, _ = served()
    requests = queue.Queue()
    call = server.stub("IngestStream")(iter(requests.get, None), timeout=0.2)
    assert call.code() == grpc.StatusCode.DEADLINE_EXCEEDED
    requests.put(None)
    eventually(lambda: server.metric("tagindex_calls_in_flight") == 0)


def test_work_stops_between_steps_once_its_caller_has_gone():
    begun, gone, asked, outcome = threading.Event(), threading.Event(), [], queue.Queue()

    def ask(rows):
        asked.append(rows)
        begun.set()
        gone.wait()
        return Encoded(1, np.zeros((1, 1), np.uint8))

    def work():
        try:
            outcome.put(in_steps(5, ask, most=1))
        except Cancelled as error:
            outcome.put(error)

    async def call_and_leave(pool):
        call = asyncio.create_task(in_thread(pool, work))
        await asyncio.to_thread(begun.wait)
        call.cancel()
        await asyncio.wait([call])
        gone.set()

    with ThreadPoolExecutor() as pool:
        uvloop.run(call_and_leave(pool))
    assert isinstance(outcome.get(), Cancelled) and len(asked) == 1
