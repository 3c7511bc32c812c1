import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tagindex.errors import Damaged, NotFound, StorageFailed
from tagindex.storage.database import STORE, Database


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path / "odd ?#% name", write=True, create=True)) as database:
        yield database


def count(tag):
    def change(tx):
        tx.run("INSERT INTO counts VALUES (?, 1)", tag)
        tx.state.count += 1
        if tag == "bad":
            raise KeyError(tag)
        return tx

    return change


def write_together(database, tags):
    """Holds the writer until all the changes wait for it."""
    inside, release = threading.Event(), threading.Event()
    with ThreadPoolExecutor(len(tags) + 1) as pool:
        pool.submit(database.write, lambda tx: (inside.set(), release.wait()))
        inside.wait()
        writes = [pool.submit(database.write, count(tag)) for tag in tags]
        while len(database._waiting) < len(tags):
            time.sleep(0.001)
        release.set()
    return writes


def test_waiting_writes_share_one_commit(database):
    assert len({write.result() for write in write_together(database, "abcd")}) == 1
    assert database.state().count == 4


def test_a_failed_write_takes_no_other_with_it(database):
    writes = write_together(database, ["a", "bad", "b"])
    assert [type(write.exception()) for write in writes] == [type(None), KeyError, type(None)]
    with database.read() as tx:
        assert (tx.run("SELECT tag FROM counts"), tx.state.count) == ([("a",), ("b",)], 2)


def test_a_reader_follows_the_view_even_if_the_writer_dies_after_its_commit(database, monkeypatch):
    with closing(Database(database.path.parent)) as reader:
        for is_dying in (False, False, True, True):
            if is_dying:
                monkeypatch.setattr(database._pulse, "renew", lambda: None)
            assert (reader.view_state() is reader.view_state()) == bool(reader._pulse.value())
            database.write(lambda tx: tx.state.restamp())
            assert reader.view_state().stamp == database.state().stamp


def test_a_folder_that_cannot_be_written_is_read_and_followed(database, monkeypatch):
    database.close()
    folder = database.path.parent
    monkeypatch.setattr("os.access", lambda *_: False)  # Permissions would not stop root.
    with closing(Database(folder)) as reader:
        assert reader.state().count == 0
        assert not list(folder.glob("*-wal"))
        for number in (1, 2):
            with closing(Database(folder, write=True)) as writer:
                writer.write(count(f"tag {number}"))
            assert reader.state().count == number


def test_a_reader_leaves_no_files_behind(database):
    database.close()
    folder = database.path.parent
    before = set(folder.iterdir())
    with closing(Database(folder)) as reader:
        assert reader.state().count == 0
    assert set(folder.iterdir()) == before


def test_a_snapshot_does_not_move(database):
    with database.read() as tx:
        database.write(count("a"))
        assert tx.run("SELECT tag FROM counts") == []


def test_a_full_database_refuses_the_write_and_goes_on(database):
    database.write(lambda tx: tx.run("PRAGMA max_page_count = 20"))
    with pytest.raises(StorageFailed, match="free space"):
        database.write(count("x" * 1_000_000))
    database.write(count("a"))
    assert database.state().count == 1


@pytest.mark.parametrize("write", [True, False])
def test_a_newer_or_damaged_store_is_refused_by_name(database, write):
    database.close()
    with closing(sqlite3.connect(database.path)) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(Damaged, match=f"{STORE} is in store format 2"):
        Database(database.path.parent, write=write)
    database.path.write_bytes(b"not a database" * 100)
    with pytest.raises(Damaged, match=f"{STORE} is damaged"):
        Database(database.path.parent, write=write)


def test_a_creation_that_was_cut_short_is_finished_by_the_next(tmp_path):
    (tmp_path / STORE).touch()
    with pytest.raises(NotFound):
        Database(tmp_path)
    with closing(Database(tmp_path, write=True, create=True)) as database:
        assert database.state().count == 0
