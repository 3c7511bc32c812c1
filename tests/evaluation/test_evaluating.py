import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tagindex
from tagindex.collection import Collection
from tagindex.errors import InvalidInput, WrongState
from tagindex.evaluation import Evaluation, evaluate
from tagindex.items import Items
from tagindex.tagger import Tagger
from tagindex.vocabulary import Edits
from tests.planted import KINDS, planted


def precision_and_recall(hits, items):
    right = sum(hit.tag in tags for own, tags in zip(hits, items.tags, strict=True) for hit in own)
    return right / max(len(hits.tags), 1), right / sum(map(len, items.tags))


def assert_curves_are_what_queries_give(tagger, items):
    figures = evaluate(tagger, items).as_json()
    assert len(figures["thresholds"]) > 10 and len(figures["radii"]) > 3
    for point in figures["thresholds"] + figures["radii"]:
        if "radius" in point:
            hits = tagger.lookup(items.content, point["radius"])
        else:
            hits = tagger.predict(items.content, min_score=point["threshold"])
        expected = precision_and_recall(hits, items)
        assert (point["precision"], point["recall"]) == pytest.approx(expected, abs=1e-6), point


def test_the_curves_are_what_queries_give(tagger, held_out):
    assert_curves_are_what_queries_give(tagger, held_out)


def test_items_with_dozens_of_tags_are_judged_on_all_of_them():
    items = planted(count=300, tags=3)
    items = replace(
        items, tags=[[f"{t}.{n}" for t in own for n in range(15)] for own in items.tags]
    )
    tagger = tagindex.train(items.content, items.tags, bits=64)
    assert max(map(len, tagger.predict(items.content))) > 20
    assert_curves_are_what_queries_give(tagger, items)


def test_batches_give_the_same_figures_as_one(tagger, held_out):
    batches = (held_out.take(slice(start, start + 70)) for start in range(0, len(held_out), 70))
    whole, parts = evaluate(tagger, held_out).as_json(), evaluate(tagger, batches).as_json()
    del whole["radii"], parts["radii"]  # The first batch sets how far this curve goes.
    assert whole == parts


def test_the_baseline_answers_the_most_used_training_tag(tagger, train_items, held_out):
    [(popular, _)] = Counter(tag for tags in train_items.tags for tag in tags).most_common(1)
    figures = evaluate(tagger, held_out).as_json()
    share = np.mean([popular in tags for tags in held_out.tags])
    assert figures["prediction_baseline"]["precision@1"] == pytest.approx(share, abs=1e-6)
    assert figures["prediction"]["precision@1"] > share + 0.1


def test_completion_is_judged_on_the_hidden_half(tagger, train_items):
    first, second = (tag for tag, _ in Counter(sum(train_items.tags, [])).most_common(2))  # noqa: RUF017
    items = Items.of(range(40), train_items.content[:40], [[first, second], [first]] * 20)
    figures = evaluate(tagger, items).as_json()
    assert figures["completion"]["items"] == 20
    # Whichever of the two is known, the other is the most popular tag left.
    assert figures["completion_baseline"]["precision@1"] == 1
    assert figures["completion_baseline"]["precision@5"] == 0.2


def test_there_is_no_completion_without_an_item_of_two_tags(tagger, held_out):
    evaluation = evaluate(tagger, replace(held_out, tags=[tags[:1] for tags in held_out.tags]))
    assert evaluation.as_json()["completion"] is None
    assert "completion" not in evaluation.table()


def test_untagged_items_are_left_out_and_reported(tagger, held_out):
    untagged = Items.of("ab", ["word1", "word2"], [[], None])
    evaluation = evaluate(tagger, [untagged, held_out])
    assert evaluation.as_json() == evaluate(tagger, held_out).as_json() | {"untagged": 2}
    assert evaluation.warnings() == ["Items with no tags were left out: 2."]
    with pytest.raises(InvalidInput, match="no item has a tag"):
        evaluate(tagger, untagged)


def test_unknown_tags_and_empty_texts_count_as_missed(tagger):
    evaluation = evaluate(tagger, Items.of("ab", ["", ""], [["t1", "other"], ["other"]]))
    figures = json.loads(json.dumps(evaluation.as_json(), allow_nan=False))
    assert figures["prediction"]["recall@10"] == figures["prediction"]["items_answered"] == 0
    assert any("66.7% of the items' tags are unknown" in line for line in evaluation.warnings())
    assert "Never assigned" in evaluation.html()


@pytest.mark.parametrize("kind", KINDS)
def test_trained_on_items_are_noticed_by_content_and_not_by_id(kind):
    trained, fresh = planted(kind, 100, seed=1), planted(kind, 50, seed=2)  # Their ids clash.
    leaked = replace(trained.take(range(7)), ids=list("abcdefg"))
    tagger = tagindex.train(trained.content, trained.tags, bits=64)
    assert evaluate(tagger, fresh, trained=[trained]).as_json()["trained_on"] == 0
    evaluation = evaluate(tagger, [fresh, leaked], trained=trained)
    assert evaluation.warnings()[0].startswith("7 of the 57 test items were also trained on")


def test_old_names_count_and_blocked_tags_do_not(tagger, held_out):
    edits = Edits(aliases={"t1": "one", "t2": "one"}, blocked=frozenset({"t3"}))
    edited = Tagger(tagger.model, edits=edits)
    current = [sorted({edits.aliases.get(t, t) for t in own} - {"t3"}) for own in held_out.tags]
    figures = evaluate(edited, held_out).as_json()
    assert figures == evaluate(edited, replace(held_out, tags=current)).as_json()
    assert figures["unknown_tag_share"] == 0


def test_the_json_holds_no_item_and_gives_the_table_back(tagger, held_out):
    evaluation = evaluate(tagger, held_out)
    stored = json.dumps(evaluation.as_json())
    assert "item-" not in stored and "word" not in stored
    assert Evaluation.from_json(json.loads(stored)).table() == evaluation.table()


def test_a_collection_is_judged_like_its_tagger(tmp_path, train_items, held_out):
    with Collection(tmp_path / "collection", create=True) as collection:
        with pytest.raises(WrongState, match="no model"):
            evaluate(collection, held_out)
        collection.ingest(train_items)
        validation = Evaluation.from_json(collection.train().validation)
        collection.merge_tags("t1", "t2")
        collection.block_tag("t3")
        ours, its = (evaluate(one, held_out).as_json() for one in (collection, collection.tagger))
        for task in ("prediction", "completion"):
            assert ours[task] == pytest.approx(its[task], abs=0.01)  # Counts of merged tags differ.
        leaked = evaluate(collection, train_items, trained=collection.trained_items())
        assert leaked.as_json()["trained_on"] == leaked.as_json()["items"] > 590
        assert "item-" not in validation.html()
        assert "item-" in validation.with_stored_examples(collection).html()


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.text("ab ", max_size=5), st.lists(st.sampled_from(["t1", "t2", "t3", "?"]))),
        min_size=1,
        max_size=6,
    ),
    st.sets(st.sampled_from([f"t{tag}" for tag in range(16)])).map(frozenset),
    st.booleans(),
)
def test_odd_items_and_edits_still_give_a_report(tagger, rows, blocked, block_the_rest):
    blocked = frozenset(tagger.names) - blocked if block_the_rest else blocked
    texts = [text.replace("a", "word7") for text, _ in rows]
    items = Items.of(range(len(rows)), texts, [[*tags, "?"] for _, tags in rows])
    evaluation = evaluate(Tagger(tagger.model, edits=Edits(blocked=blocked)), items)
    figures = json.loads(json.dumps(evaluation.as_json(), allow_nan=False))
    assert figures["prediction"].pop("items") == len(rows)
    assert all(0 <= value <= 1 for value in figures["prediction"].values())
    assert "P@1" in evaluation.table() and "nan" not in evaluation.html()
