import numpy as np
import pytest

import tagindex
from tagindex.items import Items
from tagindex.readers import read_items


@pytest.mark.parametrize("method", ["hashtcp", "bcefit"])
@pytest.mark.parametrize(("name", "least"), [("bibtex", 50), ("corel5k", 26), ("delicious", 41)])
def test_precision_at_32_bits(shared, method, name, least):
    train, test = (
        Items.join(list(read_items(shared / "data" / name / f"{part}.txt.gz")))
        for part in ("train", "test")
    )
    tagger = tagindex.train(train.content, train.tags, method=method, bits=32)
    hits = tagger.predict(test.content, top_k=1, hamming_only=True)
    pairs = zip(hits, test.tags, strict=True)
    assert 100 * np.mean([bool(own) and own[0].tag in (tags or ()) for own, tags in pairs]) >= least
