import csv
import gzip
import json

import numpy as np
import pyarrow.parquet as pq
import pytest

from tagindex.collection import Collection
from tagindex.errors import Busy, InvalidInput
from tagindex.exporters.files import export_file
from tagindex.items import Items
from tests.planted import planted


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def exported(collection, path, **options):
    export_file(collection, path, **options)
    if path.suffix == ".csv":
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))
    return pq.read_table(path).to_pylist() if path.suffix == ".parquet" else lines(path)


def test_json_lines_hold_what_the_library_answers(collection, tmp_path):
    rows = exported(collection, tmp_path / "all.jsonl")
    items, _ = collection.get([row["id"] for row in rows])
    answers = collection.predict(items.content), collection.encode(items.content).codes
    assert len(rows) == 2_500
    assert rows == [
        {
            "id": id_,
            "tags": tags,
            "suggested": [hit._asdict() for hit in hits],
            "code": code.tobytes().hex(),
            "version": 2,
        }
        for id_, tags, hits, code in zip(items.ids, items.tags, *answers, strict=True)
    ]


def test_every_format_holds_the_same(collection, tmp_path):
    rows = exported(collection, tmp_path / "all.jsonl")
    assert exported(collection, tmp_path / "a.parquet") == [r | {"deleted": False} for r in rows]
    export_file(collection, tmp_path / "a.jsonl.gz")
    packed = (tmp_path / "a.jsonl.gz").read_bytes()
    assert gzip.decompress(packed) == (tmp_path / "all.jsonl").read_bytes()
    sheet, bulk = (
        exported(collection, tmp_path / "a.csv"),
        exported(collection, tmp_path / "a.bulk"),
    )
    for row, cells, action, update in zip(rows, sheet, bulk[::2], bulk[1::2], strict=True):
        names = [hit["tag"] for hit in row["suggested"]]
        assert cells["id"].removeprefix("'") == row["id"]
        assert (json.loads(cells["tags"]), json.loads(cells["suggested"])) == (row["tags"], names)
        assert json.loads(cells["scores"]) == [hit["score"] for hit in row["suggested"]]
        assert (cells["code"], cells["version"]) == (row["code"], "2")
        assert action == {"update": {"_id": row["id"]}}
        signed = np.frombuffer(bytes.fromhex(row["code"]), np.int8).tolist()
        fields = {"tagindex_suggested": names, "tagindex_code": signed, "tagindex_version": 2}
        assert update == {"doc": fields}


def test_no_csv_cell_is_a_formula(tmp_path):
    risky = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1", "'quoted"]
    with Collection(tmp_path / "c", create=True) as collection:
        collection.ingest(Items.of(risky, ["text"] * len(risky), [[name] for name in risky]))
        sheet = exported(collection, tmp_path / "a.csv")
    assert [cells["id"] for cells in sheet] == [f"'{id_}" for id_ in risky]
    assert all(cells["tags"].startswith("[") for cells in sheet)


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_without_a_model_the_derived_fields_are_null(tmp_path, name):
    with Collection(tmp_path / "c", create=True) as collection:
        assert exported(collection, tmp_path / name) == []
        collection.ingest(planted(count=3))
        rows = exported(collection, tmp_path / name)
    assert [(row["suggested"], row["code"], row["version"]) for row in rows] == [(None,) * 3] * 3


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet", "a.csv"])
def test_a_state_file_gives_only_the_changes(collection, tmp_path, name):
    def changes():
        rows = exported(collection, tmp_path / name, state=tmp_path / "state")
        return {row["id"]: row.get("deleted") in (True, "true") for row in rows}

    assert len(changes()) == 2_500
    assert changes() == {}
    collection.ingest(planted(count=1, first_id=9_000))
    collection.delete(["item-50"])
    assert changes() == {"item-9000": False, "item-50": True}
    collection.rollback()
    assert len(changes()) == 2_500


def test_a_failed_export_leaves_the_old_file_and_the_state(collection, tmp_path):
    def fail(*step):
        raise KeyboardInterrupt

    folder = tmp_path / "out"
    folder.mkdir()
    (folder / "a.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        export_file(collection, folder / "a.csv", state=folder / "state", progress=fail)
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"a.csv": "old"}


def test_one_export_at_a_time_uses_a_state_file(collection, tmp_path):
    def export_again(*step):
        export_file(collection, tmp_path / "b.jsonl", state=tmp_path / "state")

    with pytest.raises(Busy, match="another export"):
        export_file(
            collection, tmp_path / "a.jsonl", state=tmp_path / "state", progress=export_again
        )
    assert [path.name for path in tmp_path.iterdir()] == ["collection"]


def test_mistakes_are_named(collection, tmp_path):
    state, output = tmp_path / "state", tmp_path / "a.jsonl"
    export_file(collection, output, state=state)
    for path, options, message in [
        (tmp_path / "a.xlsx", {}, "--format"),
        (tmp_path / "nowhere" / "a.csv", {}, "cannot write"),
        (output, {"state": state, "codes": False}, "its own state file"),
        (output, {"state": output}, "both the output and the state"),
        (tmp_path / "b.jsonl", {"state": output}, "not the state file"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            export_file(collection, path, **options)
