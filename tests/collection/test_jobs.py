import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tagindex.collection import Collection, process
from tagindex.errors import Busy, Cancelled, Damaged, NotFound, TagindexError, WrongState
from tagindex.items import Items
from tests.collection.helpers import (
    SETTINGS,
    assert_codes_are_current,
    by_brute_force,
    exported,
    text_of,
)
from tests.planted import planted

STAGES = ["re-indexing", "storing codes", "loading", "switching"]


def run_script(tmp_path, source, **options):
    (tmp_path / "script.py").write_text(source)
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    command = [sys.executable, tmp_path / "script.py"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment, **options)


def report_pid_and_hang(progress):
    progress("pid", os.getpid(), 0)
    time.sleep(600)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return bool(state) and not state.strip().startswith(b"Z")


def test_a_script_with_no_main_guard_trains_once(folder, tmp_path):
    source = f"import tagindex\nprint(tagindex.Collection({str(folder)!r}).train().version)"
    assert run_script(tmp_path, source).communicate()[0] == "2\n"


def test_the_child_ends_when_its_parent_is_killed(tmp_path):
    source = """
from tagindex.collection.process import run_apart
from tests.collection.test_jobs import report_pid_and_hang
run_apart(report_pid_and_hang, progress=lambda stage, pid, _: pid and print(pid, flush=True))
"""
    with run_script(tmp_path, source) as parent:
        child = int(parent.stdout.readline())
        assert is_running(child)
        parent.kill()
    deadline = time.monotonic() + 30
    while is_running(child):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_killed_child_is_reported():
    def kill(stage, pid, total):
        if stage == "pid":
            os.kill(pid, signal.SIGKILL)

    with pytest.raises(TagindexError, match="was killed"):
        process.run_apart(report_pid_and_hang, progress=kill)


def test_a_second_job_is_refused_and_closing_cancels(folder):
    collection, stages = Collection(folder), []
    with ThreadPoolExecutor() as pool:
        job = pool.submit(collection.train, progress=lambda stage, *_: stages.append(stage))
        while not stages:
            time.sleep(0.01)
        with pytest.raises(Busy, match="another job"):
            collection.reindex()
        collection.close()
    assert isinstance(job.exception(), Cancelled)
    with Collection(folder) as reopened:
        assert [version.version for version in reopened.versions()] == [1]


@pytest.mark.parametrize("at", STAGES)
def test_a_cancelled_job_changes_nothing_and_can_be_run_again(trained, at):
    def cancel(stage, done, total):
        if stage == at:
            raise Cancelled

    before = exported(trained)
    with pytest.raises(Cancelled):
        trained.train(replace(SETTINGS, seed=1), progress=cancel)
    assert (trained.active_version, exported(trained)) == (1, before)
    assert not (trained.folder / ".tagindex-job").exists()
    assert trained.train().version == trained.active_version


@pytest.mark.parametrize("count", [5, 400])
def test_a_job_catches_up_on_writes_at_every_stage(trained, count):
    expected, done = set(planted().ids), []
    trained.warm()

    def write(stage, *_):
        if stage not in done:
            done.append(stage)
            batch = planted(count=count, seed=len(done), first_id=298 + len(done))
            trained.ingest(batch)
            gone = [f"item-{len(done)}", batch.ids[-1]]
            trained.delete(gone)
            expected.update(batch.ids)
            expected.difference_update(gone)

    trained.train(replace(SETTINGS, bits=128), progress=write)
    assert set(STAGES) <= set(done) and ("catching up" in done) == (count > 5)
    assert set(exported(trained)) == expected
    assert_codes_are_current(trained)
    nearest = by_brute_force(trained, trained.tagger.tag_codes("t0"))
    assert trained.search(tag="t0", radius=128).items == nearest


def test_rollback_keeps_later_writes_and_can_be_undone(trained):
    with pytest.raises(WrongState, match="none to return to"):
        trained.rollback()
    first = trained.predict(text_of(0), top_k=3)
    trained.train(replace(SETTINGS, bits=128))
    trained.ingest(planted(count=5, seed=1, first_id=300))
    trained.delete(["item-0"])
    trained.reindex()
    assert trained.rollback().version == 1
    assert trained.predict(text_of(0), top_k=3) == first
    assert list(exported(trained)) == planted(count=305).ids[1:]
    assert_codes_are_current(trained)
    assert trained.rollback().version == 2
    with pytest.raises(NotFound, match="no version 9"):
        trained.reindex(9)


def test_versions_describe_themselves(trained):
    made = trained.train()
    assert trained.versions()[1] == made == trained.describe().active
    assert (made.settings, made.items, made.tags, made.active) == (SETTINGS, 300, 8, True)
    assert made.validation["prediction"]["precision@1"] > 0.8
    assert not trained.versions()[0].active


def test_the_same_store_gives_the_same_model(trained):
    before = exported(trained)
    trained.train()
    assert exported(trained) == before


def test_pruning_spares_the_active_version_and_the_one_before(trained):
    trained.train()
    shuffle_tags(trained)
    for _ in range(6):
        assert trained.train().held_back
    assert [version.version for version in trained.versions()] == [1, 2, 4, 5, 6, 7, 8]
    trained.reindex(8)
    assert [version.version for version in trained.versions()] == [2, 4, 5, 6, 7, 8]
    with trained._store.database.read() as tx:
        assert len(tx.run("SELECT * FROM sqlite_master WHERE name GLOB 'derived_*'")) == 1


def test_each_damaged_file_is_refused_by_name(trained):
    trained.train()
    paths = sorted((trained.folder / "versions" / "1").iterdir())
    assert len(paths) > 3
    for path in paths:
        whole = path.read_bytes()
        flips = [bytearray(whole) for _ in range(3)]
        for flipped, place in zip(flips, (0, len(whole) // 2, -1), strict=True):
            flipped[place] ^= 1
        for damaged in (whole[:-1], b"", *flips):
            path.write_bytes(damaged)
            with pytest.raises(Damaged, match=f"versions/1/{path.name}"):
                trained.rollback()
        path.write_bytes(whole)
    assert trained.predict(text_of(0)).version == 2
    assert trained.rollback().version == 1


@pytest.mark.parametrize("name", ["version.json", "model.json"])
def test_a_damaged_active_version_can_be_replaced(folder, inline, name):
    (folder / "versions" / "1" / name).write_text("{")
    with Collection(folder) as collection:
        with pytest.raises(Damaged, match=name):
            collection.predict(text_of(0))
        collection.train()
        assert collection.predict(text_of(0)).version == 2


def shuffle_tags(collection):
    items, _ = collection.get(list(exported(collection)))
    order = np.random.default_rng(0).permutation(len(items))
    collection.ingest(Items(items.ids, items.content, items.take(order).tags))


def test_the_gate_holds_back_a_model_of_shuffled_tags(trained):
    shuffle_tags(trained)
    held = trained.train()
    assert not held.active and "P@1 fell" in held.held_back
    assert trained.active_version == 1 and trained.versions()[1] == held
    assert trained.train(force=True).active


def test_the_gate_holds_back_shuffled_tags_under_new_ids(trained):
    trained.delete(planted().ids)
    trained.ingest(planted(count=600, first_id=1000))
    shuffle_tags(trained)
    assert "most popular tag" in trained.train().held_back


def test_the_gate_passes_honest_retrains(empty):
    for count in (4, 20, 20, 40, 100, 100, 1000):
        empty.ingest(planted(count=count))
        assert empty.train(replace(SETTINGS, seed=len(empty.versions()))).active
    for tag in range(6):
        empty.block_tag(f"t{tag}")
    assert empty.train().active


def test_the_gate_passes_growth_by_harder_items(trained):
    """Each new text suits any of four tags, so no model can do as well as the first did."""
    random = np.random.default_rng(0)
    topics = random.integers(8, size=1500)
    texts = [f"topic{topic} about{topic} word{random.integers(40, 60)}" for topic in topics]
    tags = [[f"hard{topic}-{random.integers(4)}"] for topic in topics]
    trained.ingest(Items.of(range(1500), texts, tags))
    made = trained.train()
    assert made.validation["prediction"]["precision@1"] < 0.6
    assert made.active


def test_the_gate_on_real_data(empty, shared):
    from tagindex.readers import read_items

    items = Items.join(list(read_items(next((shared / "data" / "bibtex").glob("train.*")))))
    for count in (1500, 1500, len(items)):
        empty.ingest(items.take(slice(count)))
        assert empty.train(replace(SETTINGS, seed=len(empty.versions()))).active
    shuffle_tags(empty)
    assert empty.train().held_back


def test_a_full_disk_leaves_the_old_version_serving(folder, tmp_path):
    """A limit on the size of files stands in for the disk, here and in the job's process."""
    source = f"""
import resource, tagindex
from tagindex.errors import StorageFailed
from tests.planted import planted
collection = tagindex.Collection({str(folder)!r})
collection.warm()
collection.ingest(planted())
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, -1))
for call in (lambda: collection.ingest(planted(seed=1, first_id=200)), collection.train):
    try:
        call()
    except StorageFailed:
        print("refused", collection.describe().items, collection.search(tag="t0").version)
resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
print(collection.ingest(planted(count=1, first_id=300)).ids)
"""
    output = run_script(tmp_path, source).communicate()[0]
    assert output == "refused 300 1\nrefused 300 1\n['item-300']\n"
