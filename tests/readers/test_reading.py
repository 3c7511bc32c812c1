import bz2
import gc
import gzip
import io
import json
import lzma
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagindex.readers import read_items
from tagindex.readers.repeats import Tally

CSV = b"id,text,tags\n1,a,x|y\n"


@pytest.mark.parametrize(("ending", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files(files, ending, module):
    name, data = f"a.CSV.{ending}", module.compress(CSV)
    assert files.rows(name, data) == [("1", "a", ["x", "y"])]
    assert "cannot be read" in files.refusal(name, data[:-5])


@pytest.mark.parametrize(("data", "format"), [(b'{"id": 1, "text": "a"}', None), (CSV, "csv")])
def test_standard_input(files, monkeypatch, data, format):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert files.items("-", format=format).ids == ["1"]


def test_names_that_lead_nowhere(files):
    assert files.refusal("a.csv") == "a.csv: no such file"
    assert "--format" in files.refusal("a.data", "")
    assert "CSV" in files.refusal("a.xlsx", "")


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.json", "a.txt", "a.ft"])
def test_an_empty_file_is_reported(files, name):
    assert len(files.items(name, "")) == 0
    assert "holds no items" in files.notices


def test_derived_ids_never_change(files):
    assert files.items("a.ft", "__label__a b\n").ids == ["e0789a3a19a9edbeee6b48c9f36bbc6d"]
    assert files.items("a.svm", "0 1:0.5\n").ids == ["c0ba38a8e376d44dc0e5aa3467697b72"]


def test_derived_ids_keep_true_repeats_and_ignore_the_saving(files, any_block_size):
    ids = files.items("a.csv", "text,tags\né b,x|y\né b,x|y\né b,x\n").ids
    assert len(set(ids)) == 3
    resaved = "__label__y __label__x e\u0301\xa0b\r\n" * 2 + "é b __label__x"
    assert files.items("a.ft", resaved).ids == ids
    assert files.items("a.ft", ignore_tags=True).ids == ids


@given(st.lists(st.lists(st.integers(-5, 20), min_size=1)))
def test_the_tally_counts_like_a_counter(batches):
    tally, seen = Tally(), Counter()
    for batch in batches:
        for key, before in zip(batch, tally.add(np.array(batch)), strict=True):
            assert before == seen[key]
            seen[key] += 1


def test_repeated_ids_are_reported_across_files(files):
    assert files.items([files.write("a.csv", CSV), files.write("b.csv", CSV)]).ids == ["1", "1"]
    assert "1 row with a repeated id, such as '1'" in files.notices


def test_skipped_rows_go_to_the_rejects_file(files, any_block_size):
    lines = [f'{{"id": {n}, "text": "a"}}' if n % 3 else f"bad {n}" for n in range(1, 11)]
    for _ in range(2):
        assert len(files.items("a.jsonl", "\n".join(lines), skip_bad=True)) == 7
    written = (files.folder / "a.jsonl.rejects.jsonl").read_text().splitlines()
    rejects = [(row["file"], row["line"], row["row"]) for row in map(json.loads, written)]
    assert rejects == [("a.jsonl", n, f"bad {n}") for n in (3, 6, 9)]
    assert "skipped 3 bad rows, written to a.jsonl.rejects.jsonl" in files.notices


def test_rejects_never_overwrite_the_input(files):
    assert "--rejects" in files.refusal("a.jsonl", "bad", skip_bad=True, rejects="a.jsonl")
    assert (files.folder / "a.jsonl").read_text() == "bad"


def test_skipping_every_row_is_a_failure(files):
    assert "every row is bad" in files.refusal("a.jsonl", "bad", skip_bad=True)
    assert gc.isenabled()


def test_a_dry_run_shows_what_was_understood(files):
    shown = read_items(files.write("a.csv", "Report\nid;body;tags;n\n1;a;x|y;0\n")).dry_run()
    shown = json.loads(json.dumps(shown.as_json()))
    assert shown["files"] == [
        {
            "file": "a.csv",
            "format": "csv",
            "header_line": 2,
            "delimiter": ";",
            "id_column": "id",
            "content_columns": ["body"],
            "tags_column": "tags",
            "unused_columns": ["n"],
            "tag_separator": "|",
            "items": 1,
        }
    ]
    assert shown["examples"] == [{"id": "1", "text": "a", "tags": ["x", "y"]}]
    assert (shown["kind"], shown["tagged_items"], shown["distinct_tags"]) == ("text", 1, 2)


def test_only_what_a_file_needs_is_imported(files):
    script = (
        "import sys; from tagindex.readers import read_items; assert 'numpy' not in sys.modules;"
        "list(read_items('a.csv')); assert 'pyarrow' not in sys.modules"
    )
    files.write("a.csv", CSV)
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("name", "format", "tags", "commonest"),
    [
        ("libsvm_yeast.txt", "libsvm", 13, ("11", 149)),
        ("fasttext_cooking.txt", "fasttext", 223, ("baking", 22)),
        ("annif_documents.tsv", "annif", 90, ("kaivaukset", 10)),
    ],
)
def test_published_samples(files, shared, name, format, tags, commonest):
    names = str(shared / "formats/annif_subjects.tsv") if format == "annif" else None
    files.items(shared / "formats" / name, format=format, tag_names=names)
    summary = files.summary
    assert (summary.items, summary.tagged, len(summary.tag_counts)) == (200, 200, tags)
    assert summary.tag_counts.most_common(1) == [commonest]
    assert summary.notices == []


def test_sparse_text_equals_scikit_learn(files, shared):
    from sklearn.datasets import load_svmlight_file

    path = shared / "formats/libsvm_yeast.txt"
    matrix, tags = load_svmlight_file(path, multilabel=True, zero_based=True, dtype=np.float32)
    items = files.items(path, format="libsvm")
    assert np.array_equal(items.content[:, : matrix.shape[1]].toarray(), matrix.toarray())
    assert [tuple(map(float, own)) for own in items.tags] == tags
