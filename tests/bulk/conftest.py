import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tagindex.learning import train
from tagindex.tagger import Tagger
from tagindex.vocabulary import Edits
from tests.planted import planted


@pytest.fixture(scope="session")
def tagger():
    items = planted()
    edits = Edits({"t0": "renamed"}, frozenset({"t1"}))
    return Tagger(train(items.content, items.tags, bits=64).model, version=3, edits=edits)


@pytest.fixture
def partitioned(tmp_path):
    """Writes a folder of parts, and returns it with all of its ids and texts in order."""

    def write(parts=3, rows=50):
        texts = planted(count=50, seed=1).content * (rows // 50)
        ids = [f"{part}-{row}" for part in range(parts) for row in range(rows)]
        for part in range(parts):
            path = tmp_path / f"in/day={part}/part.parquet"
            path.parent.mkdir(parents=True)
            pq.write_table(pa.table({"id": ids[part * rows :][:rows], "text": texts}), path)
        return tmp_path / "in", ids, texts * parts

    return write
