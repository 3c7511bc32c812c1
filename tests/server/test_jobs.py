"""Training and switching versions while serving."""

import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tagindex.client import Client, connection
from tagindex.collection import Collection
from tagindex.errors import Busy, Damaged, WrongState
from tagindex.items import Items
from tagindex.settings import Settings
from tests.planted import planted
from tests.server.running import Server, command, eventually


def test_one_job_at_a_time_cancelled_gated_or_failed(copy_of):
    with Server(copy_of()) as server:
        client = server.client
        started = server.post("Train")["job"]
        assert started["state"] == "JOB_STATE_RUNNING"
        with pytest.raises(Busy, match=started["id"]):
            client.reindex()
        assert client.cancel_job().state == "cancelled"

        def interrupt(*_):
            raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            client.train(progress=interrupt)
        assert client.job().state == "cancelled" and client.job().id != started["id"]
        assert [info.version for info in client.versions()] == [1]

        client.ingest(Items(planted().ids, planted().content, planted(seed=9).tags))
        held = client.train(Settings(bits=64))
        assert held.held_back and client.job().state == "held_back"
        assert client.predict("word1").version == 1
        job = server.post("Activate", version=held.version)["job"]
        job = server.post("GetJob", id=job["id"], wait_seconds=60)["job"]
        assert job["state"] == "JOB_STATE_SUCCEEDED"

        file = max((server.folder / "versions/1").iterdir(), key=lambda file: file.stat().st_size)
        damaged = file.read_bytes()[:-1]
        file.unlink()
        file.write_bytes(damaged)
        with pytest.raises(Damaged, match=file.name):
            client.rollback()
        assert client.predict("word1").version == held.version

        second = command("serve", server.folder, "--port", 0)
        assert second.returncode and "a server owns" in second.stderr


def test_a_replica_follows_versions_and_edits(copy_of, tmp_path):
    with Collection(copy_of()) as source:
        shutil.copytree(source.folder / "versions", tmp_path / "replica")
        with Server(tmp_path / "replica") as server:
            client = server.client
            assert client.describe().read_only and server.is_healthy()
            for write in (lambda: client.ingest_all([planted()]), client.train):
                with pytest.raises(WrongState, match="read-only"):
                    write()
            source.train(Settings(bits=32), force=True)
            source.rename_tag("t0", "zero")
            new = shutil.ignore_patterns("1")
            shutil.copytree(
                source.folder / "versions", server.folder, ignore=new, dirs_exist_ok=True
            )
            expected = source.predict("word1", top_k=8)
            eventually(lambda: client.predict("word1", top_k=8) == expected)


def test_ten_retrains_and_a_rollback_under_load(copy_of, monkeypatch):
    monkeypatch.setattr(connection, "_PAUSES", ())  # No retry may hide a failed call.
    first, queries = planted(), planted(count=20, seed=5).content
    acknowledged = dict(zip(first.ids, zip(first.content, first.tags, strict=True), strict=True))
    predictions, assignments, done = [], [], threading.Event()

    def query(client):
        while not done.wait(0.02):
            predictions.append(client.predict(queries, top_k=3))
            assert client.search(tag="t1").items

    def write(client):
        chance = random.Random(0)
        while not done.wait(0.02):
            batch = planted(count=3, seed=chance.randrange(10**6), first_id=chance.randrange(400))
            assignments.append((batch.content, client.ingest(batch).suggested))
            acknowledged.update(
                zip(batch.ids, zip(batch.content, batch.tags, strict=True), strict=True)
            )
            doomed = chance.choice(list(acknowledged))
            assert client.delete([doomed]) == 1
            del acknowledged[doomed]

    with (
        Server(copy_of(), "--workers", 2) as server,
        Collection(server.folder, mode="read") as reader,
        ThreadPoolExecutor() as pool,
    ):
        taggers = {1: reader.tagger}
        loads = [pool.submit(load, Client(server.address)) for load in (query, query, write)]
        try:
            for seed in range(1, 11):
                version = server.client.train(Settings(bits=64, seed=seed), force=True).version
                taggers[version] = reader.tagger
            assert server.client.rollback().version == 10
        finally:
            done.set()
        for load in loads:
            load.result()
        pages = [page.items for page in server.client.export()]
        ids = [id_ for page in pages for id_ in page.ids]
        items, _ = server.client.get(ids)

    assert len({hits.version for hits in predictions}) >= 10
    expected = {version: tagger.predict(queries, top_k=3) for version, tagger in taggers.items()}
    assert all(hits == expected[hits.version] for hits in predictions)
    assert all(hits == taggers[hits.version].predict(content) for content, hits in assignments)
    assert dict(zip(ids, zip(items.content, items.tags, strict=True), strict=True)) == acknowledged
    codes = np.concatenate([page.codes for page in pages])
    assert np.array_equal(codes, taggers[10].encode(items.content))
