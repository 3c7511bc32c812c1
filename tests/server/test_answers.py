"""The client, and the plain form over HTTP, give what the library gives."""

import json
from contextlib import closing

import numpy as np
import pytest

from tagindex import limits
from tagindex.client import batches
from tagindex.collection import Collection
from tagindex.errors import InvalidInput, NotFound
from tagindex.items import Items
from tagindex.v1.tag_service_pb2 import PredictRequest
from tests.planted import KINDS, planted
from tests.server.running import Server, hit_rows, plain_items

IDS = ["item-7", "item-3", "item-7"]
RANKINGS = [
    {},
    {"top_k": 3},
    {"top_k": 10**12},
    {"min_score": 0.0},
    {"top_k": 2, "hamming_only": True},
    {"top_k": 5, "allow": {"t1", "t2"}, "deny": ["t2"]},
    {"top_k": 5, "allow": []},
    {"top_k": 5, "prefix": "t3"},
]


def comparable(value):
    if isinstance(value, np.ndarray):
        return value.tolist()
    if hasattr(value, "indptr"):
        return comparable([value.indptr, value.indices, value.data])
    if hasattr(value, "offsets"):
        return value.version, list(value)
    if hasattr(value, "__dataclass_fields__"):
        return type(value), comparable(list(vars(value).values()))
    if isinstance(value, list | tuple) or hasattr(value, "__next__"):
        return list(map(comparable, value))
    return value


def assert_same(served, call):
    server, library = served
    assert comparable(call(server.client)) == comparable(call(library))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("options", RANKINGS, ids=str)
def test_ranked_queries(served, kind, options):
    new = planted(kind, 30, seed=1)
    assert_same(served(kind), lambda api: api.predict(new.content, **options))
    assert_same(served(kind), lambda api: api.predict(new.content[:1], **options))
    assert_same(served(kind), lambda api: api.complete(new.content, new.tags, **options))
    assert_same(served(kind), lambda api: api.complete_stored(IDS, **options))


@pytest.mark.parametrize("kind", KINDS)
def test_the_other_reads(served, kind):
    content = planted(kind, 30, seed=1).content
    for radius in (None, 0, 20, 64):
        assert_same(served(kind), lambda api, r=radius: api.lookup(content, r, deny=["t0"]))
        assert_same(served(kind), lambda api, r=radius: api.lookup_stored(IDS, r))
        assert_same(served(kind), lambda api, r=radius: api.lookup_codes(api.encode(content), r))
    for call in [
        lambda api: api.encode(content),
        lambda api: api.get(IDS),
        lambda api: api.search(tag="t1"),
        lambda api: api.search(id="item-3", radius=12, top_k=50),
        lambda api: api.export(),
        lambda api: api.export(codes=False),
        lambda api: api.list_tags(),
        lambda api: api.related_tags("t1", 3),
        lambda api: api.versions(),
        lambda api: api.describe().active,
        lambda api: api.predict([]),
        lambda api: api.encode([]),
    ]:
        assert_same(served(kind), call)


@pytest.mark.parametrize("kind", KINDS)
def test_plain_json(served, kind):
    server, library = served(kind)
    new = planted(kind, 6, seed=1)
    items, encoded = plain_items(new), library.encode(new.content)
    codes = [code.tobytes().hex() for code in encoded.codes]

    answer = server.post("Predict", items=items, top_k=3)
    assert [result["id"] for result in answer["results"]] == new.ids
    assert hit_rows(answer["results"]) == list(library.predict(new.content, top_k=3))
    answer = server.post("Complete", items=items, topK=2)
    assert hit_rows(answer["results"]) == list(library.complete(new.content, new.tags, top_k=2))
    assert server.post("Encode", items=items) == {"version": 1, "codes": codes}
    answer = server.post("LookupRadius", codes=codes, version=1, radius=30)
    assert hit_rows(answer["results"]) == list(library.lookup_codes(encoded, 30))

    stored, derived = library.get(IDS)
    answer = server.post("Get", ids=IDS)["items"]
    assert hit_rows(answer, "suggested") == list(derived.suggested)
    again = plain_items(stored)
    field = {"dense": "vector"}.get(kind, kind)
    if kind == "dense":
        assert np.array_equal(np.float32([item[field] for item in answer]), stored.content)
    else:
        assert [item[field] for item in answer] == [item[field] for item in again]
    status, pages = server.http("/tagindex.v1.ItemService/Export", "{}")
    exported = [item for page in pages.splitlines() for item in json.loads(page)["items"]]
    assert (status, len(exported)) == (200, library.describe().items)


def test_a_batch_of_many_messages(served):
    texts = planted("text", 500, seed=2).content * 25
    assert len(texts) > limits.BATCH_ITEMS
    assert_same(served(), lambda api: api.predict(texts, top_k=2))
    assert_same(served(), lambda api: api.encode(texts))
    assert_same(served(), lambda api: api.get(IDS * 3_500))


def test_writes_do_what_the_library_does(copy_of, monkeypatch):
    monkeypatch.setattr(batches, "_PART_SIZE", 500)
    new, odd = planted("text", 40, seed=3, first_id=1000), 'a "b"\nç/标'
    with Server(copy_of()) as server, Collection(copy_of()) as library:
        cursors = {api: list(api.export())[-1].cursor for api in (server.client, library)}
        for call in [
            lambda api: api.ingest(new),
            lambda api: api.ingest(Items.of([odd, "item-1"], ["word1", ""], [[odd], None])),
            lambda api: api.ingest(Items.of(["item-2"], ["word1"], [[]])),
            lambda api: api.ingest_all([new.take(slice(0, 25)), new.take(slice(25, 40))]),
            lambda api: api.delete(["item-5", "never stored"]),
            lambda api: api.feedback("item-1", accept=["t5"], reject=["t6"]),
            lambda api: api.add_tag("fresh", planted("text", 5, seed=4, first_id=2000)),
            lambda api: api.rename_tag("t0", "zero"),
            lambda api: api.merge_tags("t1", "t2"),
            lambda api: api.block_tag("t3"),
            lambda api: api.list_tags(),
            lambda api: api.unblock_tag("t3"),
            lambda api: api.predict(new.content, top_k=9),
            lambda api: api.get([odd, "item-1", "item-2"]),
            lambda api: [(page.items, page.deleted) for page in api.export(cursors[api])],
        ]:
            assert_same((server, library), call)

        server.post("Ingest", items=[{"id": odd, "text": "word2"}])
        assert server.client.get([odd])[1].tags == [[odd]]
        server.post("Ingest", items=[{"id": odd, "text": "word2", "clear_tags": True}])
        assert server.client.get([odd])[1].tags == [[]]


def test_a_split_ingest_is_all_or_nothing(served, monkeypatch):
    monkeypatch.setattr(batches, "_PART_SIZE", 2_000)
    client = served("dense")[0].client
    good = planted("dense", 40, first_id=5000)
    spoiled = Items(good.ids, good.content.copy(), good.tags)
    spoiled.content[33, 0] = np.nan
    with pytest.raises(InvalidInput, match="item 33: vector must hold finite"):
        client.ingest(spoiled)

    def failing():
        yield good
        raise OSError("the file ended")

    with pytest.raises(OSError, match="the file ended"):
        client.ingest_all(failing())
    with pytest.raises(NotFound):
        client.get(good.ids[:1])


def test_a_stream_stores_nothing_until_it_commits(served):
    server, library = served()
    line = json.dumps({"items": [{"id": "streamed", "text": "word1"}]}) + "\n"
    status, text = server.http("/v1/IngestStream", line)
    assert status == 400 and "commit" in text
    with closing(server.connect()) as broken:
        broken.request("POST", "/v1/IngestStream", line, {"Content-Length": "9999"})
    with pytest.raises(NotFound):
        library.get(["streamed"])

    status, text = server.http("/v1/IngestStream", line + '\n{"commit": true}')
    assert hit_rows(json.loads(text)["results"]) == list(library.get(["streamed"])[1].suggested)
    assert server.client.delete(["streamed"]) == 1


def test_calls_that_arrive_together_each_get_their_own_answer(served):
    server, library = served("dense")
    new, predict = planted("dense", 300, seed=6), server.stub("Predict")
    items = plain_items(new)
    for spoiled in items[::50]:
        spoiled["vector"] = [1.0]
    cuts = [{}, {"top_k": 2}, {"top_k": 3}, {"top_k": 3, "hamming_only": True}] * 75
    for start in range(0, 300, 100):
        rows = range(start, start + 100)
        calls = [predict.future(PredictRequest(items=[items[r]], **cuts[r])) for r in rows]
        for row, call in zip(rows, calls, strict=True):
            if row % 50 == 0:
                assert call.code().name == "INVALID_ARGUMENT"
                continue
            [result] = call.result().results
            assert result.id == new.ids[row]
            hits = [(hit.tag, hit.score, hit.distance) for hit in result.tags]
            assert hits == library.predict(new.content[row], **cuts[row])[0]
