import json
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tagindex.bulk import Request, tag_folder
from tagindex.cli import run
from tagindex.codes import hex_codes
from tagindex.collection import Collection
from tagindex.errors import Cancelled, InvalidInput
from tagindex.exporters.records import hit_records
from tagindex.readers import ReadOptions
from tagindex.settings import Settings
from tagindex.tagger import Tagger
from tests.planted import planted


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.mark.parametrize("ranking", [{}, {"top_k": 3, "deny": ["t2"]}])
def test_the_output_is_the_librarys_answer(tagger, partitioned, out, ranking):
    source, ids, texts = partitioned()
    report = tag_folder(tagger, source, out, Request(ranking))
    assert (report.files, report.items) == (3, 150)
    assert pq.read_table(out).to_pydict() == {
        "id": ids,
        "code": hex_codes(tagger.encode(texts)),
        "version": [3] * 150,
        "suggested": hit_records(tagger.predict(texts, **ranking)),
        "day": [0] * 50 + [1] * 50 + [2] * 50,
    }


def test_codes_only(tagger, partitioned, out):
    source, ids, texts = partitioned(parts=1)
    tag_folder(tagger, source / "day=0/part.parquet", out, Request(codes_only=True))
    expected = {"id": ids, "code": hex_codes(tagger.encode(texts)), "version": [3] * 50}
    assert pq.read_table(out).to_pydict() == expected


def test_a_stopped_job_resumes(tagger, partitioned, out):
    def stop(stage, done, total):
        if done == 2:
            raise Cancelled

    source, ids, _ = partitioned()
    with pytest.raises(Cancelled):
        tag_folder(tagger, source, out, progress=stop)
    assert not (out / "_SUCCESS").exists()
    report = tag_folder(tagger, source, out)
    assert (report.files_resumed, report.items) == (2, 150)
    assert pq.read_table(out)["id"].to_pylist() == ids and (out / "_SUCCESS").exists()


def test_a_changed_part_is_done_again_and_its_bad_rows_are_named(tagger, partitioned, out):
    source, _, _ = partitioned()
    tag_folder(tagger, source, out)
    pq.write_table(pa.table({"id": ["new", ""], "text": ["a", "b"]}), source / "day=1/part.parquet")
    with pytest.raises(InvalidInput, match=r"day=1/part\.parquet, row 2: id is empty"):
        tag_folder(tagger, source, out)
    assert not (out / "_SUCCESS").exists()
    for resumed in (2, 3):
        report = tag_folder(tagger, source, out, Request(reading=ReadOptions(skip_bad=True)))
        assert (report.files_resumed, report.items, report.rejected) == (resumed, 101, 1)
    assert pq.read_table(out / "day=1")["id"].to_pylist() == ["new"]


def test_a_folder_never_mixes_two_jobs(tagger, partitioned, out):
    source, _, _ = partitioned()
    tag_folder(tagger, source, out)
    newer = Tagger(tagger.model, version=4, edits=tagger.edits)
    unedited = Tagger(tagger.model, version=3)
    stricter = Tagger(replace(tagger.model, threshold=0.99), version=3, edits=tagger.edits)
    others = (newer, None), (unedited, None), (stricter, None), (tagger, Request({"top_k": 1}))
    for other, request in others:
        with pytest.raises(InvalidInput, match="another version"):
            tag_folder(other, source, out, request)
    (source / "day=2/part.parquet").unlink()
    with pytest.raises(InvalidInput, match="from no file of the input"):
        tag_folder(tagger, source, out)


def test_other_files_are_never_written_over(tagger, partitioned, tmp_path):
    source, _, _ = partitioned()
    for target in (source, source / "out", tmp_path):
        with pytest.raises(InvalidInput, match="write to a"):
            tag_folder(tagger, source, target)


def test_content_of_another_kind_names_its_file(tagger, tmp_path, out):
    pq.write_table(pa.table({"vector": [[1.0]]}), tmp_path / "a.parquet")
    with pytest.raises(InvalidInput, match=r"a\.parquet: the model was trained on"):
        tag_folder(tagger, tmp_path / "a.parquet", out)


def test_the_command(partitioned, tmp_path, out, capfd):
    source, _, texts = partitioned()
    with Collection(tmp_path / "dir", create=True) as collection:
        collection.ingest(planted())
        collection.train(Settings(bits=64))
        expected = hit_records(collection.predict(texts, top_k=2))
        assert run(["bulk", str(tmp_path / "dir"), str(source), str(out), "--top-k", "2"]) == 0
    assert json.loads(capfd.readouterr().out)["items"] == 150
    assert pq.read_table(out)["suggested"].to_pylist() == expected
