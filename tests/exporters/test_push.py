import json
import threading
import traceback
from base64 import b64encode
from contextlib import closing

import numpy as np
import pytest

from tagindex.codes import hamming
from tagindex.errors import TagindexError
from tagindex.exporters.engine import EngineError, EngineUnavailable
from tagindex.exporters.opensearch import SearchIndex
from tagindex.exporters.postgres import PostgresTable
from tagindex.exporters.push import Pushed, push
from tagindex.exporters.records import Update
from tagindex.items import Items
from tests.engines import PASSWORD, free_port
from tests.exporters.targets import Index, Table, adapter
from tests.planted import planted


def owed(collection):
    """What an engine should hold."""
    return {
        id_: (1, [hit.tag for hit in hits], code.tobytes().hex(), page.items.suggested.version)
        for page in collection.export()
        for id_, hits, code in zip(
            page.items.ids, page.items.suggested, page.items.codes, strict=True
        )
    }


@pytest.fixture(params=["opensearch", "postgres"])
def target(request, collection):
    kind = Index if request.param == "opensearch" else Table
    target = kind(request.getfixturevalue(request.param), list(owed(collection)))
    with closing(target.engine):
        yield target


def test_awkward_ids_and_tags_arrive_unchanged(collection, target):
    assert push(collection, target.engine) == Pushed(updated=2_500)
    assert target.documents() == owed(collection)
    assert any("two\nlines" in tags for _, tags, _, _ in target.documents().values())


def test_no_document_is_created_or_deleted(collection, target, tmp_path):
    state, long_id = tmp_path / "state", "x" * 600
    push(collection, target.engine, state=state)
    target.delete("item-20")
    target.delete("item-21")
    collection.ingest(Items.of(["item-20", long_id, "item-30"], ["word1"] * 3))
    collection.delete(["item-21", "item-22"])
    assert push(collection, target.engine, state=state) == Pushed(1, 1, 2, ["item-20", long_id])
    expected = owed(collection) | {"item-22": (1, None, None, None)}
    del expected["item-20"], expected[long_id]
    assert target.documents() == expected
    assert push(collection, target.engine, state=state) == Pushed()


def test_codes_of_two_versions_never_meet_and_a_push_resumes(collection, target, tmp_path):
    def look_and_stop(stage, done, total):
        assert {version for *_, code, version in target.documents().values() if code} == {1}
        if state.read_bytes() != before:
            raise KeyboardInterrupt

    state = tmp_path / "state"
    push(collection, target.engine, state=state)
    before = state.read_bytes()
    collection.rollback()
    with pytest.raises(KeyboardInterrupt):
        push(collection, target.engine, state=state, progress=look_and_stop)
    assert 0 < push(collection, target.engine, state=state).updated < 2_500
    assert target.documents() == owed(collection)


def test_a_push_that_is_overtaken_by_a_newer_one_goes_on_with_the_new_version(collection, target):
    def switch_and_push(stage, done, total):
        if collection.active_version == 2:
            collection.rollback()
            push(collection, target.engine)

    push(collection, target.engine, progress=switch_and_push)
    assert collection.active_version == 1
    assert target.documents() == owed(collection)


def test_a_push_without_codes_leaves_no_old_code(collection, target):
    push(collection, target.engine)
    collection.delete(["item-40"])
    collection.rollback()
    push(collection, target.engine, codes=False)
    assert {code for _, _, code, _ in target.documents().values()} == {None}
    assert target.documents()["item-41"][1::2] == owed(collection)["item-41"][1::2]


def test_a_push_outlasts_a_restart_of_the_engine(collection, target, caplog):
    restart = threading.Timer(1, target.server.start)

    def stop_once(stage, done, total):
        if restart.ident is None:
            target.server.stop()
            restart.start()

    try:
        assert push(collection, target.engine, progress=stop_once).updated == 2_500
    finally:
        restart.join()
    assert "retrying" in caplog.text
    assert PASSWORD not in caplog.text
    assert target.documents() == owed(collection)


def test_pgvector_measures_our_distances(collection, postgres):
    ids = list(owed(collection))
    table = Table(postgres, ids)
    with closing(table.engine):
        push(collection, table.engine)
    [query] = collection.encode(planted(count=1, seed=9).content).codes
    bits = "".join(map(str, np.unpackbits(query)))
    theirs = table.sql(f"SELECT id, tagindex_code <~> $1::bit(64) FROM {table.table}", bits)
    ours = hamming(collection.get(ids)[1].codes, query).tolist()
    assert dict(theirs) == dict(zip(ids, ours, strict=True))
    assert len(set(ours)) > 5


def test_integer_ids_match_exactly(postgres):
    table = Table(postgres, ["7", "8"], bits=None, id_type="bigint")
    with closing(table.engine) as engine:
        engine.check(None)
        outcome = engine.update([Update(id_, ["a"], None, 1) for id_ in ("007", "8", "eight")])
    assert outcome.missing == {"007", "eight"}
    assert table.sql(f"SELECT id FROM {table.table} WHERE tagindex_version = 1") == [(8,)]


def test_a_missing_schema_is_named_before_any_write(collection, postgres, opensearch):
    for engine, message in [
        (Table(postgres, ["007"], bits=None).engine, "no column tagindex_code; --print-schema"),
        (Table(postgres, ["007"], bits=32).engine, r"32 bits.*TYPE bit\(64\)"),
        (PostgresTable(postgres.url, "nothing"), "no such table"),
        (Index(opensearch, ["007"], bits=None).engine, "no field tagindex_code; --print-schema"),
        (SearchIndex("opensearch", opensearch.url, "nothing"), "no such index"),
    ]:
        with closing(engine), pytest.raises(EngineError, match=message):
            push(collection, engine)


@pytest.mark.parametrize("product", ["opensearch", "elasticsearch"])
def test_each_items_status_is_checked(collection, opensearch, product, tmp_path, monkeypatch):
    pytest.importorskip("elasticsearch")
    failures, sizes, logins = {"item-10": 429, "item-11": 400}, [], set()

    def fail_items(request, reply):
        logins.add(request.headers["Authorization"])
        if "_bulk" not in request.path:
            return reply
        body = json.loads(reply[1])
        sizes.append(len(body["items"]))
        for item in (item["update"] for item in body["items"]):
            if status := failures.pop(item["_id"], None):
                item |= {"status": status, "error": {"type": "trouble", "reason": "made up"}}
        return 200, json.dumps(body).encode()

    index, state = Index(opensearch, list(owed(collection))), tmp_path / "state"
    monkeypatch.setenv("TAGINDEX_ENGINE_PASSWORD", "p@ss")
    with adapter(opensearch.url, fail_items) as url:
        engine = SearchIndex(product, url.replace("//", "//me@"), index.name)
        with pytest.raises(EngineError, match="1 of 2,500 updates, first 'item-11': trouble"):
            push(collection, engine, state=state)
        assert sum(sizes) == 2_501  # Only the overloaded item was sent twice.
        assert not state.exists()
        assert push(collection, engine, state=state).updated == 2_500
        assert index.documents() == owed(collection)
        collection.rollback()
        push(collection, engine, state=state)
    assert index.documents() == owed(collection)
    assert logins == {f"Basic {b64encode(b'me:p@ss').decode()}"}


@pytest.mark.parametrize("password", ["hunter2", "a/hunter2", "a@hunter2", "%hunter2", "a#hunter2"])
@pytest.mark.parametrize("product", ["opensearch", "elasticsearch", "psycopg"])
def test_no_error_shows_the_password(collection, product, password):
    pytest.importorskip("opensearchpy" if product == "opensearch" else product)
    login = f"me:{password}@127.0.0.1:{free_port()}"
    with pytest.raises(TagindexError) as caught:
        if product == "psycopg":
            engine = PostgresTable(f"postgresql://{login}/shop", "documents")
        else:
            engine = SearchIndex(product, f"http://{login}", "documents")
        assert "127.0.0.1" in engine.name
        push(collection, engine)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_a_wrong_password_fails_at_once(collection, postgres):
    engine = PostgresTable(postgres.url.replace(PASSWORD, "wrong"), "documents")
    with pytest.raises(EngineUnavailable, match="password authentication failed"):
        push(collection, engine)
