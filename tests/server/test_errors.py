"""Bad calls get the right status and a useful message, and the server goes on."""

import json
from contextlib import closing

import grpc
import numpy as np
import pytest

from tagindex import limits
from tagindex.api import Encoded
from tagindex.client import Client, connection
from tagindex.collection import Collection
from tagindex.errors import TagindexError, TooLarge, Unavailable
from tagindex.items import Items
from tagindex.settings import Settings
from tests.planted import planted
from tests.server.running import Server

ONE = {"vector": [0.5] * 60}
BAD, MISSING = ("INVALID_ARGUMENT", 400), ("NOT_FOUND", 404)
STATE, LARGE = ("FAILED_PRECONDITION", 400), ("RESOURCE_EXHAUSTED", 413)


@pytest.mark.parametrize(
    ("name", "fields", "expected", "words"),
    [
        ("Predict", {"items": [{"vector": [1, 2]}]}, BAD, "60"),
        ("Predict", {"items": [ONE, {"vector": [1]}]}, BAD, "item 1"),
        ("Predict", {"items": [ONE, {"vector": [1e39] * 60}]}, BAD, "item 1: vector must hold"),
        ("Predict", {"items": [{"text": "words"}]}, BAD, "text"),
        ("Predict", {"items": [ONE | {"text": "both"}]}, BAD, "one of"),
        ("Predict", {"items": [ONE], "top_k": 0}, BAD, "top_k"),
        ("Predict", {"items": [ONE], "min_score": 2}, BAD, "min_score"),
        ("Predict", {"items": [{"sparse": {"indices": [1]}}]}, BAD, "one value for each"),
        ("Predict", {"items": [{}] * (limits.BATCH_ITEMS + 1)}, LARGE, "10,000"),
        ("Complete", {"ids": ["nobody"]}, MISSING, "nobody"),
        ("Complete", {"ids": ["item-1"], "items": [ONE]}, BAD, "only one"),
        ("LookupRadius", {"items": [ONE], "radius": -1}, BAD, "radius"),
        ("LookupRadius", {"codes": ["00" * 8], "version": 7}, STATE, "version 7"),
        ("LookupRadius", {"codes": ["00" * 8]}, BAD, "version"),
        ("LookupRadius", {"codes": ["00"], "version": 1}, BAD, "8 bytes"),
        ("LookupRadius", {"codes": ["zz"], "version": 1}, BAD, "hex"),
        ("Ingest", {"items": [ONE]}, BAD, "id is empty"),
        ("Ingest", {"items": [{"id": "item-1", "tags": ["a"]}]}, BAD, "call Feedback"),
        ("Search", {"tag": "nothing"}, MISSING, "nothing"),
        ("Search", {}, BAD, "tag"),
        ("Train", {"settings": {"bits": 12}}, BAD, "multiple of 8"),
        ("Activate", {"version": 9}, MISSING, "9"),
        ("Rollback", {}, STATE, "version"),
        ("GetJob", {"id": "none"}, MISSING, "none"),
    ],
)
def test_status_codes(served, name, fields, expected, words):
    server, _ = served("dense")
    with pytest.raises(grpc.RpcError) as failure:
        server.call(name, **fields)
    status, text = server.http(f"/v1/{name}", json.dumps(fields))
    error = json.loads(text)["error"]
    assert (failure.value.code().name, status) == expected
    assert (error["code"], error["message"]) == (expected[0], failure.value.details())
    assert words in error["message"]
    assert server.is_healthy()


@pytest.mark.parametrize(
    "call",
    [
        lambda api: api.predict(np.ones(3)),
        lambda api: api.predict(np.full((2, 60), np.nan)),
        lambda api: api.predict(np.ones(60), top_k=-1),
        lambda api: api.lookup(np.ones(60), -1),
        lambda api: api.lookup_codes(Encoded(4, np.zeros((1, 8), np.uint8))),
        lambda api: api.complete(np.ones(60), []),
        lambda api: api.get(["item-1", "nobody"]),
        lambda api: api.get(["item-1", None]),
        lambda api: api.search(id=5),
        lambda api: api.related_tags("nothing"),
        lambda api: list(api.export("not a cursor")),
    ],
)
def test_the_client_raises_the_librarys_errors(served, call):
    server, library = served("dense")
    with pytest.raises(TagindexError) as local:
        call(library)
    with pytest.raises(TagindexError) as remote:
        call(server.client)
    assert (type(remote.value), str(remote.value)) == (type(local.value), str(local.value))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("{", "not valid JSON"),
        ("[]", "must be a JSON object"),
        ('{"text": "x"}', "no field 'text'"),
        ('{"items": [{"tags": "a"}]}', "items[0].tags must be a list"),
        ('{"top_k": 1.5}', "top_k must be"),
        ('{"packed_items": {"vectors": "AAAA", "dimensions": 1}}', "3 bytes"),
    ],
)
def test_bad_json(served, body, words):
    status, text = served()[0].http("/v1/Predict", body)
    assert status == 400 and words in json.loads(text)["error"]["message"]


def test_bytes_that_are_no_message(served):
    with pytest.raises(grpc.RpcError) as failure:
        served()[0].channel.unary_unary("/tagindex.v1.TagService/Predict")(b"\xff\xff")
    assert failure.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_a_message_past_the_limit(served):
    server, _ = served()
    with pytest.raises(grpc.RpcError) as failure:
        server.call("Predict", items=[{"text": "x" * limits.MESSAGE_BYTES}])
    assert failure.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    with closing(server.connect()) as http:  # Refused before the body is sent.
        http.request("POST", "/v1/Predict", headers={"Content-Length": limits.MESSAGE_BYTES + 1})
        assert http.getresponse().status == 413


def test_an_answer_past_the_limit_is_refused_and_the_client_asks_for_less(tmp_path):
    with Collection(tmp_path / "c", create=True) as library:
        library.ingest(planted("text", 600, tags=120))
        library.train(Settings(bits=64))
        texts = ["word1 word2"] * 9_000
        expected = library.lookup(texts, 64)
    with Server(tmp_path / "c") as server:
        with pytest.raises(grpc.RpcError, match="over 1,000,000 tags") as failure:
            server.call("LookupRadius", packed_items={"texts": texts}, radius=64)
        assert failure.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        found = server.client.lookup(texts, 64)
        assert np.array_equal(found.offsets, expected.offsets) and found[-1] == expected[-1]
        with pytest.raises(TooLarge):
            server.client.add_tag("many", Items.of(range(10_001), ["word1"] * 10_001))


def test_only_safe_calls_are_repeated(copy_of, monkeypatch):
    with Server(copy_of()) as server:
        pass
    pauses = []
    monkeypatch.setattr(connection.time, "sleep", pauses.append)
    with Client(server.address) as client:
        with pytest.raises(Unavailable, match=server.address):
            client.rename_tag("t0", "zero")
        assert not pauses
        with pytest.raises(Unavailable):
            client.predict("word1")
        assert len(pauses) > 3
