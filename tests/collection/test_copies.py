"""Replicas and backups."""

import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tagindex.collection import Collection
from tagindex.errors import Damaged, InvalidInput, WrongState
from tagindex.items import Items
from tests.collection.helpers import (
    SETTINGS,
    assert_codes_are_current,
    exported,
    names,
    one,
    text_of,
)
from tests.planted import planted

TEXTS = [text_of(0), text_of(1, 2), text_of(2, 6)]


def copy_versions(collection, target):
    return shutil.copytree(collection.folder / "versions", target, dirs_exist_ok=True)


def answers(collection):
    return collection.predict(TEXTS, top_k=20)


def wait_for_version(replica, version):
    deadline = time.monotonic() + 60
    while replica.active_version != version:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_replica_follows_versions_and_edits(trained, tmp_path):
    replica = Collection(copy_versions(trained, tmp_path / "replica"))
    for change in [
        lambda: None,
        lambda: trained.rename_tag("t0", "zero"),
        lambda: trained.block_tag("t1"),
        lambda: trained.add_tag("new", one("example", text_of(2, 6))),
        lambda: trained.train(replace(SETTINGS, bits=128)),
        trained.rollback,
    ]:
        change()
        copy_versions(trained, replica.folder)
        assert answers(replica) == answers(trained)
        assert replica.list_tags() == trained.list_tags()
        assert replica.versions() == trained.versions()


def test_a_replica_is_read_only_and_holds_no_items(trained, tmp_path):
    secret = Items.of(["secret-id"], ["word1 confidential sentence"], [["t0"]])
    trained.ingest(secret)
    trained.add_tag("new", secret)
    trained.train()
    replica = Collection(copy_versions(trained, tmp_path / "replica"), create=True)
    assert replica.read_only and replica.describe().read_only
    files = [path.read_bytes() for path in replica.folder.rglob("*") if path.is_file()]
    for trace in (b"secret-id", b"item-1", b"confidential", b"word1"):
        assert not any(trace in file for file in files)
    for call in (replica.train, replica.export, lambda: replica.ingest(secret)):
        with pytest.raises(WrongState, match="replica"):
            call()
    with pytest.raises(WrongState, match="replica"):
        replica.search(tag="t0")


def test_a_half_finished_copy_does_not_disturb_a_replica(trained, tmp_path):
    replica = Collection(copy_versions(trained, tmp_path / "replica"))
    before = answers(replica)
    trained.train(replace(SETTINGS, bits=128))
    source = trained.folder / "versions"
    *files, last = [source / "active.json", *source.glob("1/*"), *source.glob("2/*")]
    for path in files:
        copy = replica.folder / path.relative_to(source)
        copy.parent.mkdir(exist_ok=True)
        for data in (b"", path.read_bytes()):  # In place, as `cp` does it.
            copy.write_bytes(data)
            assert answers(replica) == before
    assert answers(Collection(replica.folder)) == before
    shutil.copy(last, replica.folder / "2")
    wait_for_version(replica, 2)
    assert answers(replica) == answers(trained)


def test_a_block_reaches_a_replica_that_waits_for_a_version(trained, tmp_path):
    replica = Collection(copy_versions(trained, tmp_path / "replica"))
    trained.train()
    trained.block_tag("t0")
    shutil.copy(trained.folder / "versions" / "active.json", replica.folder)
    assert answers(replica).version == 1
    assert "t0" not in names(answers(replica)[0])


def test_version_folders_can_be_copied_one_by_one(trained, tmp_path):
    versions = trained.folder / "versions"
    alone = Collection(shutil.copytree(versions / "1", tmp_path / "alone"))
    shutil.copytree(versions / "1", tmp_path / "several" / "1")
    several = Collection(tmp_path / "several")
    assert answers(alone) == answers(several) == answers(trained)
    trained.block_tag("t0")
    trained.train()
    shutil.copytree(versions / "2", several.folder / "2")
    shutil.copytree(versions / "2", alone.folder, dirs_exist_ok=True)
    assert answers(alone) == answers(several) == answers(trained)


def test_a_replica_with_no_whole_version_names_the_file(trained, tmp_path):
    folder = copy_versions(trained, tmp_path / "replica")
    (folder / "1" / "model.json").write_text("")
    with pytest.raises(Damaged, match=r"replica/1/model\.json"):
        Collection(folder)


def test_a_backup_of_a_live_collection_is_consistent(trained, tmp_path):
    stop = threading.Event()

    def write():
        for number in range(1000):
            trained.ingest(planted(count=7, seed=number, first_id=300 + 7 * number))
            if number % 5 == 0:
                trained.reindex()
            if stop.is_set():
                return

    trained.train()
    trained.block_tag("t0")
    with ThreadPoolExecutor() as pool, Collection(trained.folder, "read") as reader:
        writing = pool.submit(write)
        try:
            for number in range(4):
                reader.backup(tmp_path / f"backup-{number}")
        finally:
            stop.set()
    writing.result()
    for number in range(4):
        with Collection(tmp_path / f"backup-{number}") as restored:
            assert len(exported(restored)) % 7 == 300 % 7
            assert_codes_are_current(restored)
            assert answers(Collection(restored.folder / "versions")) == answers(trained)
            assert restored.rollback().version == 1
            with pytest.raises(InvalidInput, match="cursor"):
                restored.export(next(trained.export()).cursor)


def test_a_backup_overwrites_nothing_and_copies_no_damage(trained, tmp_path):
    (tmp_path / "taken").write_text("precious")
    with pytest.raises(InvalidInput, match="exists already"):
        trained.backup(tmp_path / "taken")
    with pytest.raises(InvalidInput, match="inside"):
        trained.backup(trained.folder / "versions" / "9")
    (trained.folder / "versions" / "1" / "model.json").write_text("")
    with pytest.raises(Damaged, match=r"trained/versions/1/model\.json"):
        trained.backup(tmp_path / "backup")
    assert not list(tmp_path.glob("*backup*"))
