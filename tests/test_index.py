import threading
from concurrent.futures import ThreadPoolExecutor

import faiss
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagindex import index as module
from tagindex.codes import hamming
from tagindex.errors import InvalidInput, TooLarge
from tagindex.index import COMPLETE_RADIUS, HammingIndex

KINDS = ["auto", "flat", "hash", "multihash"]


def clustered(random, count, bits, centres=3):
    """Codes a few flips from some centres, so that ties and duplicates abound."""
    around = random.integers(0, 2, (centres, bits), np.uint8)[random.integers(0, centres, count)]
    flips = random.random((count, bits)) < random.integers(0, 4, (count, 1)) / bits
    return np.packbits(around ^ flips, axis=1)


def brute_force(codes, query, allowed=None):
    """(distance, row) of every allowed row, in order."""
    pairs = enumerate(hamming(codes, query).tolist())
    return sorted((distance, row) for row, distance in pairs if allowed is None or allowed[row])


def ranges(offsets, rows, distances):
    pairs = list(zip(distances.tolist(), rows.tolist(), strict=True))
    return [pairs[offsets[query] : offsets[query + 1]] for query in range(len(offsets) - 1)]


def tops(rows, distances):
    return np.stack([distances, rows], axis=-1).tolist()


@st.composite
def cases(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    count = draw(st.sampled_from([0, 1, 2, 7, 65, 300]))
    codes = clustered(random, count + 3, draw(st.sampled_from([8, 16, 24, 32, 64, 72, 256, 1024])))
    queries = np.vstack([codes[count:], ~codes[-1:]])
    allowed = draw(st.sampled_from([None, random.random(count) < 0.5, np.zeros(count, bool)]))
    return codes[:count], queries, allowed


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=30)
@given(cases())
def test_every_radius_equals_brute_force(kind, case):
    codes, queries, allowed = case
    index = HammingIndex(codes, kind)
    everything = [brute_force(codes, query, allowed) for query in queries]
    for radius in range(8 * codes.shape[1] + 1):
        expected = [[pair for pair in pairs if pair[0] <= radius] for pairs in everything]
        assert ranges(*index.within(queries, radius, allowed)) == expected


@pytest.mark.parametrize("kind", KINDS)
@given(cases())
def test_top_k_equals_brute_force(kind, case):
    codes, queries, allowed = case
    index = HammingIndex(codes, kind)
    for k in (0, 1, 2, 10, 64, len(codes), len(codes) + 5):
        expected = [np.array(brute_force(codes, query, allowed)[:k]).tolist() for query in queries]
        assert tops(*index.nearest(queries, np.int64(k), allowed)) == expected


@pytest.mark.parametrize("size", [5_000, module.TABLE_CELLS + 1])
@pytest.mark.parametrize("centres", [3, 5_000])
def test_large_indexes_and_batches_equal_brute_force(size, centres):
    codes = clustered(np.random.default_rng(0), size, 64, centres)
    queries = codes[:70]
    table = np.array([hamming(codes, query) for query in queries])
    order = np.argsort(table, axis=1, kind="stable")
    index = HammingIndex(codes)
    assert np.array_equal(index.nearest(queries, 100)[0], order[:, :100])
    odd_rows = order[order % 2 == 1].reshape(len(queries), -1)
    assert np.array_equal(index.nearest(queries, 9, np.arange(size) % 2 == 1)[0], odd_rows[:, :9])
    offsets, rows, _ = index.within(queries, 2)
    for query, count in enumerate((table <= 2).sum(axis=1)):
        assert np.array_equal(rows[offsets[query] : offsets[query + 1]], order[query, :count])


@pytest.mark.parametrize(("kind", "tables"), [("hash", 2), ("multihash", 1)])
def test_the_hashed_path_and_the_fallback_are_both_taken(kind, tables):
    codes = clustered(np.random.default_rng(0), 200, 64)
    index = HammingIndex(codes, kind)
    hashed = faiss.cvar.indexBinaryHash_stats  # FAISS's own count of queries to hash indexes

    hashed.reset()
    index.within(codes[:5], COMPLETE_RADIUS)
    assert hashed.nq == 5 * tables
    offsets, _, distances = index.within(codes[:5], 64)
    assert (hashed.nq, offsets[-1]) == (5 * tables, 5 * 200)

    _, distances = index.nearest(np.vstack([codes[:1], ~codes[:1]]), 1)
    assert hashed.nq == 7 * tables
    assert distances[0, 0] == 0 and distances[1, 0] > COMPLETE_RADIUS


def test_auto_tunes_itself_once_small_radii_are_common(monkeypatch):
    monkeypatch.setattr(module, "SCANS_BEFORE_TUNING", 10)
    codes = np.random.default_rng(0).integers(0, 256, (module.FEWEST_CODES_TO_TUNE, 8), np.uint8)
    index = HammingIndex(codes)
    before = ranges(*index.within(codes[:9], 3))
    assert index.kind == "auto"
    index.within(codes[:1], 3)
    for thread in threading.enumerate():
        if thread.name == "tagindex-tune":
            thread.join()
    assert index.kind in KINDS[1:]
    assert ranges(*index.within(codes[:9], 3)) == before


@pytest.mark.parametrize("kind", KINDS)
def test_the_limit_counts_allowed_hits_of_the_whole_batch(kind):
    codes = np.zeros((10, 4), np.uint8)
    index, allowed = HammingIndex(codes, kind), np.arange(10) < 5
    assert index.within(codes[:2], 0, allowed, limit=10)[0].tolist() == [0, 5, 10]
    with pytest.raises(TooLarge, match="smaller radius"):
        index.within(codes[:2], 0, allowed, limit=9)


def test_a_code_of_another_length_is_refused():
    with pytest.raises(InvalidInput, match="32 bits, not 64"):
        HammingIndex(np.zeros((3, 4), np.uint8)).nearest(np.zeros((1, 8), np.uint8), 1)


@pytest.mark.parametrize("kind", KINDS)
def test_threads_share_an_index(kind):
    codes = clustered(np.random.default_rng(0), 2_000, 64, centres=50)
    codes.flags.writeable = False
    index = HammingIndex(codes, kind)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: tops(*index.nearest(codes[:50], 5)), range(8)))
    assert answers == [tops(*HammingIndex(codes, "flat").nearest(codes[:50], 5))] * 8
