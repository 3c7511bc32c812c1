import ast
import json

import pyarrow.parquet as pq

from tests.documents import blocks, run_blocks
from tests.engines import installed


def counts(printed):
    return [tuple(json.loads(line).values()) for line in printed.splitlines()]


def test_the_guide_goes_the_whole_way(opensearch, postgres, tmp_path, monkeypatch):
    installed("curl")
    monkeypatch.setenv("OPENSEARCH", opensearch.url)
    monkeypatch.setenv("DATABASE", postgres.url)
    printed = run_blocks(blocks("docs/engines.md"), tmp_path)
    _, _, first, facets, expansion, nearest, changes, retrained, _ = printed

    assert counts(first) == [(174, 0, 0)] * 2
    assert {"billing", "login", "shipping"} < set(facets.split())
    by_words, expanded = json.loads(expansion)
    assert 0 < by_words < expanded < 100
    tickets = map(json.loads, (tmp_path / "examples/tickets.jsonl").read_text().splitlines())
    about_login = {ticket["id"] for ticket in tickets if "login" in ticket["tags"]}
    assert len({id_ for id_, _ in ast.literal_eval(nearest)} & about_login) == 3
    assert counts(changes) == [(22, 1, 0)] * 2
    assert counts(retrained) == [(195, 0, 0)] * 2
    deleted = pq.read_table(tmp_path / "changes.parquet", columns=["id", "deleted"])
    assert deleted.to_pylist() == [{"id": "T-2", "deleted": True}]
