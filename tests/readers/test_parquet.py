import gzip
import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def parquet(metadata=None, **columns):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns, metadata=metadata), sink, row_group_size=2)
    return sink.getvalue().to_pybytes()


@pytest.mark.parametrize(
    "kind", [pa.list_(pa.float32(), 2), pa.list_(pa.float64()), pa.large_list(pa.int8())]
)
def test_vectors_of_any_list_type(files, kind):
    vectors = [[1, 2], [3, 4], [5, 6]]
    items = files.items("a.parquet", parquet(vector=pa.array(vectors, kind)))
    assert items.content.tolist() == vectors


@pytest.mark.parametrize("bad", [None, [1.0], [1.0, None], [1.0, float("nan")]])
def test_a_bad_vector_is_named_by_its_row(files, bad):
    files.write("a.parquet", parquet(id=[1, 2, 3], vector=[[1.0, 2.0], bad, [5.0, 6.0]]))
    assert files.refusal("a.parquet").startswith("a.parquet, row 2: ")
    assert files.items("a.parquet", skip_bad=True).content.tolist() == [[1, 2], [5, 6]]


def test_sparse_vectors(files):
    rows = [{"indices": [5, 1], "values": [1.0, 2.0]}, {"indices": [], "values": []}]
    content = files.items("a.parquet", parquet(sparse=rows)).content
    assert content[:, :6].toarray().tolist() == [[0, 2, 0, 0, 0, 1], [0] * 6]


@pytest.mark.parametrize("ids", [[1, 2], [1.0, 2.0], [Decimal(1), Decimal(2)], [b"1", b"2"]])
def test_ids_of_any_type(files, ids):
    data = gzip.compress(parquet(ID=ids, text=["a", None], tags=[["x", "x "], None]))
    assert files.rows("a.parquet.gz", data) == [("1", "a", ["x"]), ("2", "", None)]


def test_ids_that_pandas_keeps_as_a_range(files):
    index = {"kind": "range", "name": "id", "start": 10, "stop": 16, "step": 2}
    data = parquet({"pandas": json.dumps({"index_columns": [index]})}, text=["a", "b", "c"])
    assert files.items("a.parquet", data).ids == ["10", "12", "14"]


def test_a_partitioned_folder(files):
    for year in (2021, 2020):
        (files.folder / f"all/year={year}").mkdir(parents=True)
        files.write(f"all/year={year}/part-0.parquet", parquet(id=[year], text=["a"]))
    for name in ("_SUCCESS", ".part-0.parquet.crc", "LICENSE"):
        files.write(f"all/{name}", "")
    assert files.items("all").ids == ["2020", "2021"]
    files.write("all/z.parquet", parquet(id=[""], text=["a"]))
    assert files.refusal("all").startswith("all/z.parquet, row 1: ")
    (files.folder / "all/_delta_log").mkdir()
    assert "Delta" in files.refusal("all")


def test_a_damaged_file(files):
    renamed = parquet(text=["a"]).replace(b"text", b"t\xffxt")
    assert "cannot be read as Parquet" in files.refusal("a.parquet", renamed)
    assert "cannot be read as Parquet" in files.refusal("a.parquet", parquet(text=["a"])[:-9])
