"""A real scheduler and two worker processes, all on loopback."""

import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tagindex.bulk import Request, tag_folder
from tagindex.errors import InvalidInput, TagindexError

distributed = pytest.importorskip("distributed", reason="needs the dask extra")
psutil = pytest.importorskip("psutil", reason="needs the dask extra")


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", processes=True, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_the_output_equals_the_local_runs(client, tagger, partitioned, tmp_path):
    source, _, _ = partitioned(parts=8)
    request, address = Request({"top_k": 3}), client.scheduler.address
    report = tag_folder(tagger, source, tmp_path / "dask", request, scheduler=address)
    assert report == tag_folder(tagger, source, tmp_path / "local", request)
    assert contents(tmp_path / "dask") == contents(tmp_path / "local")


def test_each_worker_gets_the_model_once_and_then_drops_it(client, tagger, partitioned, tmp_path):
    def models(dask_worker):
        plugins = dask_worker.plugins.items()
        return [str(plugin.folder) for name, plugin in plugins if name.startswith("tagindex")]

    def look(stage, done, total):
        if done:
            seen.append(client.run(models))

    source, seen = partitioned(parts=8)[0], []
    tag_folder(tagger, source, tmp_path / "out", scheduler=client.scheduler.address, progress=look)
    assert seen == [seen[0]] * 8 and list(map(len, seen[0].values())) == [1, 1]
    assert list(client.run(models).values()) == [[], []]


def test_a_bad_row_is_named(client, tagger, tmp_path):
    pq.write_table(pa.table({"id": [""], "text": ["a"]}), source := tmp_path / "a.parquet")
    with pytest.raises(InvalidInput, match=r"a\.parquet, row 1: id is empty"):
        tag_folder(tagger, source, tmp_path / "out", scheduler=client.scheduler.address)


def test_a_worker_killed_midway_loses_and_repeats_nothing(client, tagger, partitioned, tmp_path):
    source, ids, _ = partitioned(parts=8, rows=20_000)
    out = tmp_path / "dask"
    worker = psutil.Process(min(client.run(os.getpid).values()))

    def is_writing():
        return any(file.path.endswith(".part") for file in worker.open_files())

    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(tag_folder, tagger, source, out, scheduler=client.scheduler.address)
        while not (any(out.rglob("part.parquet")) and is_writing()):
            assert not job.done()
            time.sleep(0.002)
        worker.kill()
        assert job.result().items == len(ids)
    assert pq.read_table(out)["id"].to_pylist() == ids
    tag_folder(tagger, source, tmp_path / "local")
    assert contents(out) == contents(tmp_path / "local")


def test_no_scheduler(tagger, partitioned, tmp_path, monkeypatch):
    monkeypatch.setattr("tagindex.bulk.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(TagindexError, match="no Dask scheduler answers"):
            tag_folder(tagger, partitioned()[0], tmp_path / "out", scheduler=address)
