import numpy as np
import pytest
from scipy import sparse

from tagindex.kernels import Rows
from tagindex.scoring.selection import Scored, select


@pytest.mark.parametrize("seed", range(30))
def test_selection_matches_sorting_and_filtering(seed):
    random = np.random.default_rng(seed)
    count, width, tag_count = 6, random.choice([0, 5, 40, 300]), 200
    tags = random.integers(tag_count, size=(count, width), dtype=np.int32)
    scores = random.integers(11, size=tags.shape).astype(np.float32) / 10
    distances = random.choice(np.array([0, 1, 1024], np.int32), tags.shape)
    answered, allowed = random.random(count) < 0.8, random.random(tag_count) < 0.9
    leaders = np.arange(tag_count, dtype=np.int32) // random.integers(1, 4)
    barred = random.random((count, tag_count)) < 0.1
    top_k, min_score = random.choice([1, 5, 200]), random.choice([0, 0.3])

    excluded = Rows.of(sparse.csr_array(barred))
    rules = answered, allowed, leaders, excluded.offsets, excluded.columns
    offsets, *columns = select(*Scored.of_grid(tags, scores, distances), rules, top_k, min_score)

    for item in range(count):
        expected = {}
        for score, distance, tag in sorted(
            zip(-scores[item], distances[item], tags[item], strict=True)
        ):
            passes = allowed[tag] and not barred[item, leaders[tag]] and -score > min_score - 0.01
            if answered[item] and passes:
                expected.setdefault(leaders[tag], (tag, -score, distance))
        found = zip(*(column[offsets[item] : offsets[item + 1]] for column in columns), strict=True)
        assert list(found) == list(expected.values())[:top_k]
