import json
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

from tagindex.cli.commands import build_parser
from tagindex.collection import Collection
from tagindex.items import Items
from tagindex.readers import ReadOptions
from tagindex.settings import Settings
from tests.cli.samples import NEW_TICKETS, TICKETS, write_items
from tests.planted import planted


def tags(row):
    return [hit["tag"] for hit in row["tags"]]


def contents(folder):
    """SQLite's own side files come and go with readers."""
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in paths}


def test_every_setting_and_read_option_has_a_flag():
    shown = build_parser().parse_command(["train", "DIR"]).parser.format_help()
    for field in (*fields(Settings), *fields(ReadOptions)):
        assert f"--{field.name.replace('_', '-')}" in shown


def test_train_reports_and_keeps_its_settings(cli):
    flags = ["--method", "hashtcp", "--bits", "32", "--no-rotation", "--report", "r.html"]
    done = cli("train", "c", *flags, TICKETS)
    [first] = done.rows
    assert (first["version"], first["active"], first["tags"]) == (1, True, 10)
    assert "precision@1" in first["validation"]["prediction"]
    assert "P@1" in done.err
    assert "<svg" in Path("r.html").read_text()
    [second] = cli("train", "c", "--seed", "3", "--force", "--json").rows
    assert second["settings"] == first["settings"] | {"seed": 3}
    assert not second["settings"]["rotation"]
    [third] = cli("train", "c", "--defaults", "--bits", "64", "--force").rows
    assert Settings(**third["settings"]) == Settings(bits=64)
    assert cli("rollback", "c").rows[0]["version"] == 2
    assert cli("reindex", "c", "--version", "3").rows[0]["version"] == 3
    assert [row["version"] for row in cli("versions", "c").rows if row["active"]] == [3]


def test_a_version_that_the_gate_holds_back_fails_the_command(cli, tmp_path):
    items = planted(count=2_000)
    assert cli("train", "c", write_items(tmp_path / "a.jsonl", items), "--bits", "64").status == 0
    shuffled = [items.tags[row] for row in np.random.default_rng(0).permutation(len(items))]
    file = write_items(tmp_path / "b.jsonl", Items(items.ids, items.content, shuffled))
    done = cli("train", "c", file, "--report", "r.html")
    assert "version 2 was kept but not activated" in done.error
    assert json.loads(done.out)["held_back"].rstrip(".") in done.error
    assert Path("r.html").exists()
    assert cli("info", "c").rows[0]["version"] == 1
    assert cli("train", "c", "--force").rows[0]["active"]


def test_a_report_with_nothing_to_show_is_explained(cli, tmp_path):
    file = write_items(tmp_path / "a.jsonl", planted(count=3))
    assert "too few items" in cli("train", "c", file, "--report", "r.html").err


def test_filters_apply_before_the_cut(cli, tickets):
    def best(*flags):
        return tags(cli("predict", tickets, "--text", "invoice card", "--top-k", 2, *flags).rows[0])

    Path("two.txt").write_bytes(b"\xef\xbb\xbfapi\r\n\r\nmobile\r\n")
    Path("none.txt").touch()
    assert best()[0] == "billing"
    assert "billing" not in best("--deny", "billing")
    assert set(best("--allow-file", "two.txt")) == {"api", "mobile"}
    assert set(best("--prefix", "e")) == {"email", "export"}
    assert best("--allow-file", "none.txt") == []
    assert "repeat the flag" in cli("predict", tickets, "--text", "a", "--allow", "api,email").err


def test_lookup_by_text_id_and_code_agree(cli, tickets):
    [item] = cli("get", tickets, "T-5").rows
    sources = [["--text", item["text"]], ["--id", "T-5"], ["--code", item["code"], "--version", 1]]
    found = [cli("lookup", tickets, *source, "--radius", 64).rows[0]["tags"] for source in sources]
    assert found[0] == found[1] == found[2]
    assert len(found[0]) == 10


def test_corrections_and_deletes(cli, tickets):
    assert cli("feedback", tickets, "T-5", "--accept", "new", "--reject", "api").status == 0
    [item] = cli("get", tickets, "T-5").rows
    assert ("new" in item["tags"], item["rejected"]) == (True, ["api"])
    assert "api" not in tags(cli("complete", tickets, "--id", "T-5", "--top-k", 20).rows[0])
    assert [row["tag"] for row in cli("tags", "list", tickets, "--state", "waiting").rows] == [
        "new"
    ]
    assert "Deleted 1 item; 1 id matched nothing" in cli("delete", tickets, "T-5", "--", "-x").err
    assert "T-5" in cli("get", tickets, "T-5").error


def test_evaluate_prints_a_table_unless_asked_for_json(cli, tickets):
    assert "P@1" in cli("evaluate", tickets, NEW_TICKETS).out
    [figures] = cli("evaluate", tickets, NEW_TICKETS, "--json").rows
    assert figures["prediction"]["precision@1"] > 0.8
    assert "trained" in cli("evaluate", tickets, TICKETS, "--json").err


def test_reading_changes_nothing_and_works_beside_a_writer(cli, tickets):
    before = contents(tickets)
    commands = [
        ["predict", tickets, NEW_TICKETS],
        ["search", tickets, "--tag", "api"],
        ["export", tickets],
        ["tags", "list", tickets],
        ["ingest", tickets, NEW_TICKETS, "--dry-run"],
    ]
    alone = [cli(*command).rows for command in commands]
    assert contents(tickets) == before
    with Collection(tickets):
        assert [cli(*command).rows for command in commands] == alone
        assert "writ" in cli("delete", tickets, "T-1").error


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train new/c missing.jsonl", "missing.jsonl"),
        ("train new/c bad.jsonl", "bad.jsonl, line 2"),
        ("train new/c untagged.jsonl", "tag"),
        ("train new/c bad.jsonl --bits 7", "multiple of 8"),
        ("train new/c untagged.jsonl --report nowhere/r.html", "cannot write"),
        ("train new/c --report untagged.jsonl", ".html"),
        ("train new/c", "new/c"),
        ("ingest new/c untagged.jsonl bad.jsonl", "bad.jsonl, line 2"),
        ("ingest empty bad.jsonl", "bad.jsonl, line 2"),
        ("ingest . bad.jsonl", "bad.jsonl, line 2"),
        ("ingest bad.jsonl untagged.jsonl", "bad.jsonl"),
        ("serve new/c --from bad.jsonl", "bad.jsonl, line 2"),
        ("serve new/c", "new/c"),
        ("predict new/c --text a", "new/c"),
        ("delete empty a", "empty"),
        ("export new/c --output a.csv", "new/c"),
        ("backup new/c copy", "new/c"),
    ],
)
def test_a_failed_command_creates_nothing(cli, tmp_path, words, cause):
    Path("bad.jsonl").write_text('{"id": "a", "text": "one"}\n{"id": "b", "text": \n')
    Path("untagged.jsonl").write_text('{"id": "a", "text": "one"}\n')
    Path("empty").mkdir()
    before = set(tmp_path.rglob("*"))
    assert cause in cli(*words.split()).error
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("predict tickets/items.sqlite tickets", "folder comes first"),
        ("predict tickets", "either FILE or --text"),
        ("predict tickets --text a --topk 3", "did you mean --top-k?"),
        ("predict tickets --text a --top-k 0", "1 or more"),
        ("predict tickets --text a --threads 0", "1 or more"),
        ("predict tickets --text \udcff", "UTF-8"),
        ("predict tickets --text a --allow-file none.txt", "none.txt: No such file"),
        ("lookup tickets --text a --radius -1", "radius"),
        ("lookup tickets --code 00", "--version"),
        ("lookup tickets --code xyz --version 1", "hex"),
        ("lookup tickets --code 0000000000000000 --version 9", "version"),
        ("complete tickets --id nobody", "nobody"),
        ("search tickets --tag a\x1b[2Jb", "a\\x1b[2Jb"),
        ("rollback tickets", "no other version"),
        ("job tickets", "no server"),
        ("export tickets --postgres postgresql://", "--into"),
        ("export tickets --postgresql postgresql://me:secret@here/db", "postgresql://***@here"),
        ("export tickets --output https://me:secret@here", "https://***@here"),
        ("tags", "COMMAND"),
    ],
)
def test_a_mistake_gets_one_line(cli, tickets, words, cause):
    done = cli(*words.split())
    assert cause in done.error
    assert (done.out, done.err.count("\n")) == ("", 1)


def test_the_examples_of_a_new_tag_need_no_tags(cli):
    cli("train", "c", TICKETS, "--bits", "64")
    Path("examples.jsonl").write_text('{"text": "The app crashes"}\n')
    done = cli("tags", "add", "c", "crash", "examples.jsonl")
    assert (done.rows[0]["state"], done.err) == ("active", "")
