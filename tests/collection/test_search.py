import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from tagindex import limits
from tagindex.collection import item_index
from tagindex.errors import InvalidInput, NotFound, TooLarge
from tagindex.items import Items
from tests.collection.helpers import SETTINGS, by_brute_force, one, text_of
from tests.planted import planted


@pytest.mark.parametrize("kind", ["flat", "hash", "multihash"])
def test_search_equals_brute_force_through_writes_and_rebuilds(trained, kind, monkeypatch):
    monkeypatch.setattr(item_index, "CHANGES_BEFORE_REBUILD", 150)
    trained.train(replace(SETTINGS, index=kind))
    random = np.random.default_rng(0)
    for step in range(10):
        expected = by_brute_force(trained, trained.tagger.tag_codes("t0"))
        assert trained.search(tag="t0").items == expected[:10]
        assert trained.search(tag="t0", top_k=10**9).items == expected
        for radius in (0, 3, expected[20][1], 64, 1000):
            near = [item for item in expected if item[1] <= radius]
            assert trained.search(tag="t0", radius=radius).items == near
            assert trained.search(tag="t0", radius=radius, top_k=5).items == near[:5]
        trained.delete([id_ for id_, _ in expected[:45]])  # More than a first look allows for.
        count = 200 if step == 5 else 40
        trained.ingest(planted(count=count, seed=step, first_id=random.integers(400)))


def test_search_by_id_finds_twins_but_not_the_item(trained):
    trained.ingest(Items.of("abc", [text_of(0, 1, 2)] * 3))
    assert trained.search(id="b", top_k=2).items == [("a", 0), ("c", 0)]
    assert trained.search(id="b", radius=0).items == [("a", 0), ("c", 0)]
    assert trained.search(id="c", top_k=1).items == [("a", 0)]


def test_content_with_no_signal_is_never_found(trained):
    trained.warm()
    result = trained.ingest(Items.of(["blank", "item-0"], ["", "?"]))
    assert list(result.suggested) == [[], []]
    for _ in range(2):
        assert not {"blank", "item-0"} & dict(trained.search(tag="t0", radius=64).items).keys()
        assert trained.search(id="blank").items == []
        trained.reindex()


def test_a_merged_tag_finds_the_items_of_both(trained):
    trained.merge_tags("t0", "t1")
    expected = by_brute_force(trained, trained.tagger.tag_codes("t1"))
    assert trained.search(tag="t0", top_k=80).items == expected[:80]


def test_searches_beside_writes_see_every_acknowledged_one(trained):
    stop = threading.Event()

    def search():
        while not stop.is_set():
            assert len(trained.search(tag="t1", top_k=20).items) == 20

    with ThreadPoolExecutor(2) as pool:
        searches = [pool.submit(search) for _ in range(2)]
        try:
            for number in range(20):
                trained.ingest(one(f"new-{number}", text_of(0)))
                trained.delete([f"new-{number - 1}"])
                found = dict(trained.search(tag="t0", radius=64).items)
                assert [id_ for id_ in found if id_.startswith("new")] == [f"new-{number}"]
                if number % 7 == 0:
                    trained.reindex()
        finally:
            stop.set()
    for running in searches:
        running.result()


def test_bad_searches(trained, monkeypatch):
    for options in ({}, {"tag": "t0", "id": "item-0"}, {"tag": "t0", "radius": -1}):
        with pytest.raises(InvalidInput):
            trained.search(**options)
    for options in ({"tag": "ghost"}, {"id": "ghost"}):
        with pytest.raises(NotFound, match="ghost"):
            trained.search(**options)
    monkeypatch.setattr(limits, "RESULT_HITS", 50)
    for options in ({"radius": 64}, {"top_k": 51}):
        with pytest.raises(TooLarge):
            trained.search(tag="t0", **options)
