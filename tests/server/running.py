"""A real `tagindex serve` on free loopback ports."""

import http.client
import json
import os
import ssl
import subprocess
import sys
import tempfile
import time
from functools import cached_property

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from tagindex.client import Client
from tagindex.wire.methods import METHODS

TAGINDEX = [sys.executable, "-m", "tagindex"]


def environment(**variables):
    return {name: value for name, value in os.environ.items() if "TOKEN" not in name} | variables


def command(*arguments):
    line = [*TAGINDEX, *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, env=environment(), timeout=300)


def eventually(check, seconds=120):
    end = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < end, "timed out"
        time.sleep(0.02)
    return result


class Server:
    def __init__(self, folder, *flags, trust=None, **variables):
        self.folder, self.trust = folder, trust
        self._log = tempfile.TemporaryFile("ab+")  # noqa: SIM115
        line = [*TAGINDEX, "serve", folder, "--port", 0, "--http-port", 0, *flags]
        self.process = subprocess.Popen(
            list(map(str, line)), stderr=self._log, env=environment(**variables)
        )
        try:
            eventually(lambda: self.events("serving") or self.process.poll() is not None, 300)
            assert self.events("serving"), self.log
        except BaseException:
            self.process.kill()
            raise
        [serving] = self.events("serving")
        self.address, self.http_address = serving["grpc"], serving["http"]

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for opened in ("client", "channel"):
            if opened in vars(self):
                getattr(self, opened).close()
        self.process.terminate()
        try:
            self.process.wait(60)
        finally:
            self.process.kill()
        assert not self.events("crash"), self.log

    @property
    def log(self):
        return os.pread(self._log.fileno(), 1 << 26, 0).decode()

    def events(self, name):
        lines = [json.loads(line) for line in self.log.split("\n")[:-1] if line.startswith("{")]
        return [line for line in lines if line["event"] == name]

    @cached_property
    def client(self):
        return Client(self.address)

    @cached_property
    def channel(self):
        if self.trust:
            credentials = grpc.ssl_channel_credentials(self.trust.read_bytes())
            return grpc.secure_channel(self.address, credentials)
        return grpc.insecure_channel(self.address)

    def stub(self, name):
        return METHODS[name].stub(self.channel)

    def call(self, name, **fields):
        return self.stub(name)(METHODS[name].request(**fields))

    def is_healthy(self):
        answer = health_pb2_grpc.HealthStub(self.channel).Check(health_pb2.HealthCheckRequest())
        return answer.status == answer.SERVING

    def connect(self):
        if self.trust:
            context = ssl.create_default_context(cafile=self.trust)
            return http.client.HTTPSConnection(self.http_address, context=context, timeout=60)
        return http.client.HTTPConnection(self.http_address, timeout=60)

    def http(self, path, body=None, **headers):
        """The status and text of a POST, or without a body of a GET."""
        connection = self.connect()
        try:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def post(self, name, **fields):
        status, text = self.http(f"/v1/{name}", json.dumps(fields))
        assert status == 200, text
        return json.loads(text)

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.http("/metrics")[1])
        samples = [sample for family in families for sample in family.samples]
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )


def plain_items(items):
    """Items as people write them in JSON."""

    def content(row):
        if isinstance(items.content, list):
            return {"text": items.content[row]}
        if hasattr(items.content, "indptr"):
            one = items.content[row : row + 1]
            return {"sparse": {"indices": one.indices.tolist(), "values": one.data.tolist()}}
        return {"vector": items.content[row].tolist()}

    return [
        {"id": id_, "tags": items.tags[row], **content(row)} for row, id_ in enumerate(items.ids)
    ]


def hit_rows(results, field="tags"):
    """JSON results as the library's lists of hits. Some clients leave out what is zero or empty."""
    return [
        [(hit["tag"], hit.get("score", 0), hit.get("distance", 0)) for hit in one.get(field, [])]
        for one in results
    ]
