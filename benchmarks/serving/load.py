"""Starting servers, and loading them with h2load."""

import json
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.frame import TAGINDEX, Run
from tagindex.collection import Collection
from tagindex.items import Content, row_count
from tagindex.v1.tag_service_pb2 import PredictRequest
from tagindex.wire.items import add_content, pack_content
from tagindex.wire.methods import METHODS
from tagindex_server import json_messages

TOP_K = 5


@dataclass(frozen=True)
class Served:
    pid: int
    log: Path
    grpc: str
    http: str

    def get(self, path: str) -> tuple[int, str]:
        with closing(HTTPConnection(self.http, timeout=30)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def calls(self) -> tuple[int, int]:
        """The calls that it has answered and refused. h2load counts both as successes."""
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = [
            s for family in families if family.name == "tagindex_calls" for s in family.samples
        ]
        good, bad = (
            int(sum(s.value for s in samples if s.labels["code"] == code))
            for code in ("OK", "RESOURCE_EXHAUSTED")
        )
        return good, bad


def events(log: Path, name: str) -> list[dict[str, Any]]:
    lines = [json.loads(line) for line in log.read_text().split("\n")[:-1] if line[:1] == "{"]
    return [line for line in lines if line["event"] == name]


def trained(run: Run, dataset: Any) -> Path:
    if not shutil.which("h2load"):
        sys.exit("this benchmark needs h2load, from the nghttp2-client package")
    folder = run.scratch / dataset.name
    with Collection(folder, create=True) as collection:
        collection.ingest(dataset.train.take(slice(3_000)) if run.quick else dataset.train)
        collection.train()
    return folder


@contextmanager
def serving(folder: Path, *flags: object) -> Iterator[Served]:
    log = folder.with_suffix(".log")
    line = [*TAGINDEX, "serve", folder, "--port", 0, "--http-port", 0, *flags]
    with log.open("wb") as errors, subprocess.Popen(list(map(str, line)), stderr=errors) as server:
        try:
            while not (found := events(log, "serving")):
                if server.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.1)
            yield Served(server.pid, log, found[0]["grpc"], found[0]["http"])
        finally:
            server.terminate()


@contextmanager
def empty_server(kind: str) -> Iterator[str]:
    line = [sys.executable, "-m", "benchmarks.serving.empty", kind]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            yield f"127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.kill()


class Load:
    """One Predict request, as h2load sends it again and again."""

    def __init__(self, file: Path, content: Content, *, packed: bool, http: bool = False) -> None:
        request = PredictRequest(top_k=TOP_K, pack=packed)
        if packed:
            pack_content(request.packed_items, content)
        else:
            add_content([request.items.add() for _ in range(row_count(content))], content)
        if http:
            file.write_bytes(json_messages.encode(request))
            self._flags = ["--h1", "-d", str(file)]
        else:
            body = request.SerializeToString()
            file.write_bytes(b"\0" + len(body).to_bytes(4) + body)
            headers = ["-H", "content-type: application/grpc", "-H", "te: trailers"]
            self._flags = [*headers, "-d", str(file)]

    def command(self, address: str, *flags: object) -> list[str]:
        url = f"http://{address}{METHODS['Predict'].path}"
        return ["h2load", *self._flags, *map(str, flags), url]

    def rate(self, address: str, calls: int, connections: int, streams: int = 1) -> float:
        """Calls a second, with that many connections, each with that many calls in flight."""
        line = self.command(address, "-n", calls, "-c", connections, "-m", streams)
        report = subprocess.check_output(line, text=True, timeout=300)
        rate = re.search(r"([\d.]+) req/s", report)
        assert rate and f"status codes: {calls} 2xx" in report, report
        return float(rate[1])

    def checked_rate(self, server: Served, calls: int, connections: int, streams: int = 1) -> float:
        before = server.calls()[0]
        address = server.http if "--h1" in self._flags else server.grpc
        rate = self.rate(address, calls, connections, streams)
        assert server.calls()[0] - before == calls, "some calls failed"
        return rate
