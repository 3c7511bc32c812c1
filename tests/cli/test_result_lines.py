import json

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tagindex.cli.result_lines import ResultLines
from tagindex.exporters.records import result_records
from tagindex.hits import Hits

strings = st.text() | st.text('"\\,\n[]')
hit = st.tuples(st.integers(0, 2), st.floats(0, 1, width=32), st.integers(0, 1024))
lines = ResultLines()


@given(
    st.lists(st.tuples(strings, st.lists(hit, max_size=4)), max_size=5),
    st.lists(strings, min_size=3, max_size=3),
    st.integers(0, 2**40),
)
def test_the_lines_are_the_records(items, names, version):
    ids = [id_ for id_, _ in items]
    columns = np.array([hit for _, hits in items for hit in hits]).reshape(-1, 3).T
    offsets = np.cumsum([0, *(len(hits) for _, hits in items)])
    typed = (column.astype(kind) for column, kind in zip(columns, ("i4", "f4", "i4"), strict=True))
    hits = Hits(version, names, offsets, *typed)
    *written, rest = bytes(lines(ids, hits)).split(b"\n")
    assert (list(map(json.loads, written)), rest) == (result_records(ids, hits), b"")
