"""The library, the command line with and without a server, and gRPC give the same answers."""

import subprocess
import time

import pytest

from tagindex.collection import Collection
from tagindex.items import Items
from tagindex.readers import read_items
from tests.cli.samples import NEW_TICKETS, TICKETS, write_items
from tests.planted import planted
from tests.server.running import TAGINDEX, Server


def library_answers(api, items):
    answers = [
        api.predict(items.content),
        api.predict(items.content, top_k=5),
        api.predict(items.content, top_k=3, hamming_only=True),
        api.complete(items.content, items.tags, top_k=2),
        api.lookup(items.content),
    ]
    version, codes = api.encode(items.content)
    tag = items.tags[0][0]
    return [
        *(
            [
                {"id": id_, "version": version, "tags": [hit._asdict() for hit in own]}
                for id_, own in zip(items.ids, hits, strict=True)
            ]
            for hits in answers
        ),
        [
            {"id": id_, "version": version, "code": code.tobytes().hex()}
            for id_, code in zip(items.ids, codes, strict=True)
        ],
        [found._asdict() | {"version": version} for found in api.search(tag=tag).items],
        [hit._asdict() | {"version": version} for hit in api.related_tags(tag)[0]],
    ]


def cli_answers(cli, folder, file, items):
    tag = items.tags[0][0]
    commands = [
        ["predict", folder, file],
        ["predict", folder, "--top-k", 5, file],
        ["predict", folder, file, "--top-k", 3, "--hamming-only"],
        ["complete", folder, file, "--top-k", 2],
        ["lookup", folder, file],
        ["encode", folder, file],
        ["search", folder, "--tag", tag],
        ["tags", "related", folder, tag],
    ]
    return [cli(*command).rows for command in commands]


def check_faces_agree(cli, folder, file):
    def listings():
        commands = (["export"], ["versions"], ["info"], ["tags", "list"])
        return [cli(*command, folder).rows for command in commands]

    items = Items.join(list(read_items(file)))
    with Collection(folder, mode="read") as collection:
        expected = library_answers(collection, items)
    assert all(expected)
    assert cli_answers(cli, folder, file, items) == expected
    listed = listings()
    with Server(folder) as server:
        assert library_answers(server.client, items) == expected
        assert cli_answers(cli, folder, file, items) == expected
        assert listings() == listed
        assert cli("ingest", folder, file).rows == expected[0]
    assert cli("get", folder, items.ids[-1]).rows[0]["tags"] == items.tags[-1]


def test_on_the_sample(cli, tickets):
    check_faces_agree(cli, tickets, NEW_TICKETS)


@pytest.mark.parametrize("name", ["debtags", "debtags_minilm", "bibtex"])
def test_on_real_data(cli, shared, name, tmp_path):
    [test], [train] = ((shared / "data" / name).glob(f"{part}.*") for part in ("test", "train"))
    assert cli("train", "c", train, "--bits", 64).status == 0
    check_faces_agree(cli, tmp_path / "c", test)


def test_writes_and_jobs_go_through_the_server(cli, tmp_path):
    folder = tmp_path / "c"
    with Server(folder, "--from", TICKETS, "--bits", 64) as server:
        client = server.client
        assert cli("tags", "rename", folder, "billing", "money").status == 0
        assert cli("train", folder, NEW_TICKETS, "--force").rows[0]["settings"]["bits"] == 64
        hits = client.predict("invoice charged card")
        assert (hits.version, hits[0][0].tag, client.describe().items) == (2, "money", 196)
        late_fault = write_items(tmp_path / "late.jsonl", planted(count=20_000))
        late_fault.write_text(late_fault.read_text() + "\n{")
        assert "late.jsonl, line 20001" in cli("ingest", folder, late_fault).error
        assert client.describe().items == 196
        assert cli("backup", folder, "copy").status == 0
        assert cli("export", "copy").rows == cli("export", folder).rows

        with subprocess.Popen([*TAGINDEX, "train", folder], stderr=subprocess.PIPE) as training:
            while cli("job", folder).rows[0]["state"] != "running":
                assert training.poll() is None
                time.sleep(0.01)
            assert cli("job", folder, "--cancel").status == 0
            assert b"cancelled" in training.stderr.read()
        assert (training.returncode, client.describe().active.version) == (1, 2)
