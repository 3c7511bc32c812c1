"""Input past a limit is refused by name, in a process that may grow by only 1 GB."""

import gzip
import io
import json
import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tagindex import limits

CAPPED = """
import json, resource, sys
import tagindex.readers.formats.parquet
from tagindex.errors import InvalidInput
from tagindex.readers import read_items

cap = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 2**30
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for name in sys.argv[1:]:
    try:
        print(json.dumps(f"read {read_items(name).dry_run().items}"))
    except InvalidInput as error:
        print(json.dumps(str(error)))
"""


def packed(head, unit, megabytes, tail=""):
    """A small gzip file that unpacks to a large one."""
    middle = gzip.compress(unit.encode() * (2**20 // len(unit)))
    return gzip.compress(head.encode()) + middle * megabytes + gzip.compress(tail.encode())


def saved(write, *given, **named):
    file = io.BytesIO()
    write(file, *given, **named)
    return file.getvalue()


def npy_header(shape):
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    return saved(np.lib.format.write_array_header_1_0, header) + bytes(64)


def parquet(**columns):
    return saved(lambda file: pq.write_table(pa.table(columns), file, compression="zstd"))


def past_the_limits():
    """Each file's name, bytes, and what its refusal must hold."""
    row, values = f"{limits.ROW_BYTES:,}", f"{limits.ROW_VALUES:,}"
    text, tags = f"{limits.TEXT_CHARACTERS:,}", f"{limits.TAGS_PER_ITEM:,}"
    nest = "[" * 100 + "]" * 100 + ","
    huge = {"shape": [10**12, 4], "data": [1.0]}
    return [
        ("row.jsonl.gz", packed('{"text": "', "a", 3000), row),
        ("row.json.gz", packed('[{"text": "', "a", 3000), row),
        ("row.csv.gz", packed("text\n", "a", 3000), row),
        ("row.parquet", parquet(text=["a" * 40_000_000]), row),
        ("text.jsonl.gz", packed('{"text": "', "a", 4, '"}'), text),
        ("text.csv.gz", packed("text\n", "a", 4), text),
        ("text.parquet", parquet(text=["a" * 5_000_000]), text),
        ("lines.csv.gz", packed('text\n"', 'a\n","', 300), f"{limits.ROW_LINES:,}"),
        ("cells.csv.gz", packed("id,text\n", "ab,", 30), values),
        ("values.jsonl.gz", packed('{"text": "a", "x": [', nest, 30, "1]}"), values),
        ("values.json.gz", packed('[{"vector": [', "0,", 300), values),
        ("deep.jsonl.gz", packed('{"text": ', "[", 1), "nested"),
        ("deep.json.gz", packed('[{"text": ', "[", 1), "nested"),
        ("wide.jsonl.gz", packed('{"vector": [', "0,", 1, "1]}"), f"{limits.DIMENSIONS:,}"),
        ("wide.npy", npy_header((1, 10**12)), f"{limits.DIMENSIONS:,}"),
        ("tags.csv.gz", packed("text,tags\na,", "ab|", 3), tags),
        ("tags.ft.gz", packed("", "__label__a ", 30), tags),
        ("tag.csv", b"text,tags\na," + b"x" * 2000, f"{limits.TAG_CHARACTERS:,}"),
        ("id.csv", b"text,id\na," + b"x" * 3000, f"{limits.ID_CHARACTERS:,}"),
        ("pairs.svm.gz", packed("1 ", "1:1 ", 30), f"{limits.SPARSE_VALUES:,}"),
        ("index.svm", b"1 20000000000:1", f"{limits.SPARSE_WIDTH - 1:,}"),
        ("within.txt", b"1 2000000001 1000000000000\n1 2000000000:1", "read 1"),
        ("rows.txt", b"1000000000000 1 1\n0 0:1", "the file has 1"),
        ("rows.npy", npy_header((10**12, 4)), "shorter than"),
        ("header.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{}", "header"),
        ("csr.npz", saved(np.savez, format=b"csr", indptr=[0, 1], indices=[0], **huge), "claims"),
        ("coo.npz", saved(np.savez, format=b"coo", row=[0], col=[0], **huge), "tocsr"),
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_each_limit_is_named_within_the_memory_cap(files):
    cases = past_the_limits()
    names = [files.write(name, data) for name, data, _ in cases]
    environment = os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system"}
    answers = subprocess.check_output([sys.executable, "-c", CAPPED, *names], env=environment)
    for (name, _, expected), answer in zip(cases, answers.splitlines(), strict=True):
        assert expected in json.loads(answer), name


def test_input_at_the_limits_is_read(files):
    text = "é" * limits.TEXT_CHARACTERS
    tags = [str(number) for number in range(limits.TAGS_PER_ITEM - 1)]
    tags.append("t" * limits.TAG_CHARACTERS)
    nested = json.loads("[" * limits.NESTING + "]" * limits.NESTING)
    record = json.dumps({"id": "1", "text": text, "tags": tags, "other": nested})
    assert files.rows("a.jsonl", record) == files.rows("a.json", record) == [("1", text, tags)]
    assert files.rows("a.csv", f"id,text,tags\n1,{text},{'|'.join(tags)}") == [("1", text, tags)]


def test_reading_goes_on_after_a_line_past_the_limit(files, monkeypatch):
    monkeypatch.setattr("tagindex.readers.source.BLOCK_BYTES", 16)
    monkeypatch.setattr("tagindex.limits.ROW_BYTES", 40)
    data = f"a\n{'b' * 200}\nc\n\0\n"
    assert files.items("a.ft", data, skip_bad=True).content == ["a", "c"]
    rejects = (files.folder / "a.ft.rejects.jsonl").read_text().splitlines()
    assert [json.loads(line)["line"] for line in rejects] == [2, 4]
