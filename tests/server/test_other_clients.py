"""grpcurl, curl and Node get the library's answers."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tagindex.collection import Collection
from tagindex.items import Items
from tagindex.readers import read_items
from tests.planted import planted
from tests.server.running import Server, command, hit_rows, plain_items

HERE = Path(__file__).parent


def caller(tool, server):
    """A function that makes a call with that tool."""
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    modules = "require('@grpc/grpc-js'); require('@grpc/proto-loader')"
    if tool == "node" and subprocess.run([tool, "-e", modules], capture_output=True).returncode:
        pytest.skip("needs @grpc/grpc-js and @grpc/proto-loader on NODE_PATH")

    def call(rpc, **fields):
        arguments = {
            "grpcurl": ["-plaintext", "-d", "@", server.address, f"tagindex.v1.{rpc}"],
            "curl": ["-sSf", "-d", "@-", f"http://{server.http_address}/v1/{rpc.split('/')[1]}"],
            "node": [HERE / "node_client.js", HERE.parents[1] / "proto", server.address, rpc],
        }[tool]
        request = json.dumps(fields).encode()
        return json.loads(subprocess.check_output([tool, *arguments], input=request, timeout=60))

    return call


def check_main_calls(call, library, new):
    items, tag = plain_items(new), new.tags[0][0]
    for rpc, fields, expected in [
        ("Predict", {"top_k": 5}, library.predict(new.content, top_k=5)),
        ("Complete", {"top_k": 3}, library.complete(new.content, new.tags, top_k=3)),
        ("LookupRadius", {"radius": 20}, library.lookup(new.content, 20)),
    ]:
        answer = call(f"TagService/{rpc}", items=items, **fields)
        assert answer["version"] == expected.version and len(expected.tags)
        assert hit_rows(answer["results"]) == list(expected)
    assigned = call("ItemService/Ingest", items=items)["results"]
    assert hit_rows(assigned) == list(library.get(new.ids)[1].suggested)
    found = call("ItemService/Search", tag=tag)["items"]
    assert [(one["id"], one.get("distance", 0)) for one in found] == library.search(tag=tag).items


@pytest.mark.parametrize(
    ("tool", "kind"), [("grpcurl", "sparse"), ("curl", "dense"), ("node", "text")]
)
def test_main_calls(served, tool, kind):
    server, library = served(kind)
    check_main_calls(caller(tool, server), library, planted(kind, 5, seed=1, first_id=9000))


@pytest.mark.parametrize("name", ["debtags", "debtags_minilm"])
def test_real_data_from_training_to_a_restart(shared, tmp_path, name):
    train, test = (next((shared / "data" / name).glob(f"{part}.*")) for part in ("train", "test"))
    folder, held_out = tmp_path / name, Items.join(list(read_items(test)))
    assert command("train", folder, train, "--bits", 64).returncode == 0
    with Collection(folder, mode="read") as library:
        with Server(folder) as server:
            check_main_calls(caller("grpcurl", server), library, held_out.take(slice(0, 20)))
            client, content, known = server.client, held_out.content, held_out.tags
            expected = library.predict(content, top_k=5)
            assert client.predict(content, top_k=5) == expected
            assert client.complete(content, known) == library.complete(content, known)
            assert client.lookup(content) == library.lookup(content)
            assert client.ingest(held_out).suggested == library.predict(content)
            assert client.search(id=held_out.ids[-1]) == library.search(id=held_out.ids[-1])
            lines = command("predict", folder, test, "--top-k", 5).stdout.splitlines()
            assert hit_rows(map(json.loads, lines)) == list(expected)
        with Server(folder) as server:
            assert server.client.get(held_out.ids)[1].tags == held_out.tags
