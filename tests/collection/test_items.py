import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

from tagindex.collection import Collection
from tagindex.errors import Busy, InvalidInput, NotFound, WrongState
from tagindex.items import Items
from tests.collection.helpers import SETTINGS, assert_codes_are_current, exported, one, text_of
from tests.planted import KINDS, planted


def plain(content):
    if sparse.issparse(content):
        return [column.tolist() for column in (content.indptr, content.indices, content.data)]
    return np.asarray(content).tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_the_main_path_survives_reopening(empty, kind):
    items, new = planted(kind), planted(kind, 20, seed=1, first_id=300)
    assert empty.ingest(items).suggested is None
    assert empty.train(SETTINGS).active
    assert empty.ingest(new).suggested == empty.predict(new.content)
    empty.close()

    with Collection(empty.folder, "read") as reopened:
        found, stored = reopened.get(new.ids)
        assert (found.ids, found.tags) == (new.ids, new.tags)
        assert plain(found.content) == plain(new.content)
        assert stored.suggested == reopened.predict(new.content)
        best = [hits[0].tag for hits in reopened.predict(new.content, top_k=1)]
        assert sum(tag in own for tag, own in zip(best, new.tags, strict=True)) >= 18
        assert reopened.describe().items == 320
        assert_codes_are_current(reopened)


def test_a_deleted_or_replaced_text_is_in_no_file(empty):
    empty.ingest(Items.of(["gone", "new"], ["secret " * 20_000, "private " * 20_000]))
    empty.ingest(Items.of(["new"], ["public"]))
    empty.delete(["gone"])
    empty.close()
    stored = b"".join(path.read_bytes() for path in empty.folder.rglob("*") if path.is_file())
    assert (b"public" in stored, b"secret" in stored, b"private" in stored) == (True, False, False)


def test_odd_ids_tags_and_texts_come_back_unchanged(empty):
    odd = ['say "hi"', "two\nlines", "back\\slash", "007", "7", "null", "税😀", "a,b", "\x01x"]
    texts = [f"{text}\0" for text in odd[:-1]] + [""]
    empty.ingest(Items.of(odd, texts, [[name] for name in odd]))
    found, _ = empty.get(odd)
    assert (found.ids, found.content, found.tags) == (odd, texts, [[name] for name in odd])
    assert sorted(tag.tag for tag in empty.list_tags()) == sorted(odd)
    assert empty.delete(odd) == len(odd)


def test_replacing_keeps_tags_only_if_none_are_given(empty):
    empty.ingest(Items.of("abc", ["1", "2", "3"], [["x"], ["x"], ["x"]]))
    empty.ingest(Items.of("abcdd", list("45678"), [None, [], ["y"], ["z"], None]))
    found, _ = empty.get(list("abcd"))
    assert found.tags == [["x"], [], ["y"], ["z"]]
    assert found.content == ["4", "5", "6", "8"]
    assert [(tag.tag, tag.count) for tag in empty.list_tags()] == [("x", 1), ("y", 1), ("z", 1)]
    assert empty.describe().items == 4


def test_empty_batches_do_nothing(trained):
    before = exported(trained)
    assert trained.ingest(Items.of([], [])).ids == []
    assert list(trained.ingest_all([])) == []
    assert trained.delete([]) == 0
    assert trained.get([])[0].ids == []
    assert exported(trained) == before


def test_a_bad_row_late_in_a_stream_stores_nothing(trained):
    def stream():
        yield planted(count=50, seed=1, first_id=280)
        raise InvalidInput("line 51")

    before = exported(trained)
    with pytest.raises(InvalidInput, match="line 51"):
        trained.ingest_all(stream())
    assert exported(trained) == before


def test_a_stream_of_two_kinds_stores_nothing(empty):
    with pytest.raises(InvalidInput, match="holds text"):
        empty.ingest_all([planted("text"), planted("dense", first_id=300)])
    assert empty.describe().items == 0
    assert empty.list_tags() == []


def test_a_slow_stream_blocks_no_one_and_follows_a_switch(trained):
    first, second = planted(count=5, seed=1, first_id=300), planted(count=5, seed=2, first_id=305)

    def stream():
        yield first
        trained.delete(["item-0"])
        trained.train(type(SETTINGS)(bits=128), force=True)
        yield second

    results = list(trained.ingest_all(stream()))
    assert [r.suggested for r in results] == [trained.predict(b.content) for b in (first, second)]
    assert trained.describe().items == 309
    assert_codes_are_current(trained)


def test_a_stream_larger_than_the_spools_memory(empty):
    vectors = np.random.default_rng(0).random((5, 1000, 1024), np.float32)
    batches = (Items.of(range(1000 * n, 1000 * n + 1000), vectors[n]) for n in range(5))
    assert sum(len(result.ids) for result in empty.ingest_all(batches)) == 5000
    np.testing.assert_array_equal(empty.get(["4999", "0"])[0].content, vectors[[4, 0], [999, 0]])


def test_reads_do_not_wait_for_a_write(trained):
    inside, release = threading.Event(), threading.Event()
    with ThreadPoolExecutor(2) as pool:
        pool.submit(trained._store.write, lambda *_: (inside.set(), release.wait()))
        inside.wait()
        try:
            reads = pool.submit(
                lambda: (trained.predict("word1"), trained.search(tag="t0"), exported(trained))
            )
            assert len(reads.result(timeout=60)[2]) == 300
        finally:
            release.set()


def test_a_reader_sees_each_write_on_its_next_call(trained):
    with Collection(trained.folder, "read") as reader:
        reader.warm()
        trained.ingest(one("new", text_of(0, 1)))
        assert "new" in dict(reader.search(tag="t0", radius=64).items)
        trained.delete(["new"])
        assert "new" not in dict(reader.search(tag="t0", radius=64).items)
        trained.rename_tag("t0", "zero")
        assert reader.predict(text_of(0), top_k=1)[0][0].tag == "zero"
        trained.train()
        assert reader.search(tag="zero") == trained.search(tag="zero")
        assert reader.predict(text_of(0)).version == 2
        with pytest.raises(WrongState, match="opened to read"):
            reader.delete(["item-0"])


def test_one_writer_at_a_time(trained):
    with pytest.raises(Busy, match="another writer"):
        Collection(trained.folder)
    trained.close()
    Collection(trained.folder).close()
    with pytest.raises(WrongState, match="closed"):
        trained.predict("word1")


def test_a_users_own_files_are_left_alone(tmp_path, inline):
    (tmp_path / "notes.txt").write_text("mine")
    collection = Collection(tmp_path, create=True)
    collection.ingest(planted())
    collection.train(SETTINGS)
    with Collection(tmp_path, "read") as reader, pytest.raises(WrongState):
        reader.discard()
    collection.discard()
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
    (tmp_path / "versions" / "1").mkdir(parents=True)
    with pytest.raises(InvalidInput, match="choose another folder"):
        Collection(tmp_path, create=True)


def test_errors_say_what_to_do(empty, tmp_path):
    with pytest.raises(NotFound, match="not a collection"):
        Collection(tmp_path / "nowhere")
    assert not (tmp_path / "nowhere").exists()
    with pytest.raises(WrongState, match="ingest tagged items"):
        empty.train()
    empty.ingest(planted("dense"))
    for call in (
        lambda: empty.predict([1.0]),
        lambda: empty.search(tag="t0"),
        lambda: empty.complete_stored(["item-0"]),
        empty.reindex,
    ):
        with pytest.raises(WrongState, match="train one first"):
            call()
    with pytest.raises(InvalidInput, match="3 dimensions: send 60"):
        empty.ingest(Items.of(["a"], [[1, 2, 3]]))
    with pytest.raises(NotFound, match="'ghost'"):
        empty.get(["item-0", "ghost"])
    with pytest.raises(InvalidInput, match="not one string"):
        empty.delete("item-0")


def test_raw_codes_of_another_version_are_refused(trained):
    encoded = trained.encode(text_of(0))
    assert trained.lookup_codes(encoded, 64) == trained.lookup(text_of(0), 64)
    trained.train()
    with pytest.raises(WrongState, match="version 1, and version 2"):
        trained.lookup_codes(encoded)


def test_trained_items_are_those_that_the_model_saw(trained):
    trained.ingest(Items.of(["item-0", "late"], ["word3", "word4"], [["t0"], ["t0"]]))
    ids = [id_ for batch in trained.trained_items() for id_ in batch.ids]
    assert ids == planted().ids[1:]
