"""Real OpenSearch and PostgreSQL servers on loopback, found on PATH."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest

PASSWORD = "s3cret-pw"
# Both engines refuse to run as root.
UNPRIVILEGED = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


class Server:
    def __init__(self, url, command, answers, stop_signal, folder, **options):
        self.url, self.command, self.answers = url, command, answers
        self.stop_signal, self.log = stop_signal, folder / "server.log"
        self.options = {"cwd": folder, **options, **UNPRIVILEGED}

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, **self.options)
        deadline = time.monotonic() + 300
        while not self.answers():
            assert self.process.poll() is None, self.log.read_text()[-3000:]
            assert time.monotonic() < deadline, self.log.read_text()[-3000:]
            time.sleep(0.2)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait(120)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, *error):
        self.stop()


def installed(program):
    path = shutil.which(program)
    if path is None:
        pytest.skip(f"needs {program} on PATH")
    return Path(path)


@contextmanager
def engine_folder():
    """Not under pytest's folder, which only its owner can enter."""
    with tempfile.TemporaryDirectory(prefix="tagindex-engine-") as folder:
        yield Path(folder)


def hand_over(folder):
    if UNPRIVILEGED:
        for path in [folder, *folder.rglob("*")]:
            shutil.chown(path, "nobody")


@contextmanager
def running_opensearch():
    pytest.importorskip("opensearchpy")
    program, port = installed("opensearch"), free_port()
    url = f"http://127.0.0.1:{port}"

    def answers():
        health = f"{url}/_cluster/health?wait_for_status=yellow&wait_for_no_initializing_shards"
        try:
            urllib.request.urlopen(health, timeout=5).close()
        except OSError:
            return False
        return True

    with engine_folder() as folder:
        # A copy of the install, since OpenSearch writes into it.
        unwanted = shutil.ignore_patterns("data")
        home = shutil.copytree(program.resolve().parents[1], folder / "home", ignore=unwanted)
        (home / "config/opensearch.yml").write_text(
            f"network.host: 127.0.0.1\nhttp.port: {port}\ntransport.port: {free_port()}\n"
            "discovery.type: single-node\n"
            "cluster.routing.allocation.disk.threshold_enabled: false\n"
        )
        hand_over(folder)
        env = os.environ | {
            "OPENSEARCH_JAVA_OPTS": "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1",
            "OPENSEARCH_PATH_CONF": str(home / "config"),
            "OPENSEARCH_TMPDIR": str(folder),
        }
        if (java := program.parents[1] / "lib" / "jvm").is_dir():  # Where conda puts it.
            env["OPENSEARCH_JAVA_HOME"] = str(java)
        with Server(
            url, [home / "bin/opensearch"], answers, signal.SIGTERM, folder, env=env
        ) as server:
            yield server


@contextmanager
def running_postgres():
    psycopg = pytest.importorskip("psycopg")
    initdb, port = installed("initdb").resolve(), free_port()
    url = f"postgresql://tester:{PASSWORD}@127.0.0.1:{port}/postgres"

    def answers():
        try:
            psycopg.connect(url).close()
        except psycopg.OperationalError:
            return False
        return True

    with engine_folder() as folder:
        (folder / "password").write_text(PASSWORD)
        hand_over(folder)
        create = [initdb, "-U", "tester", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8"]
        create += ["--no-locale", "--no-sync", "data"]
        subprocess.run(create, cwd=folder, check=True, capture_output=True, **UNPRIVILEGED)
        command = [initdb.with_name("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(port)]
        with Server(url, [*command, "-k", ""], answers, signal.SIGINT, folder) as server:
            with psycopg.connect(url) as connection:
                query = "SELECT FROM pg_available_extensions WHERE name = 'vector'"
                if not connection.execute(query).rowcount:
                    pytest.skip("needs PostgreSQL with pgvector")
            yield server
