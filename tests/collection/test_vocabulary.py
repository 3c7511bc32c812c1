import pytest

from tagindex import learning
from tagindex.collection import Collection, new_tags
from tagindex.errors import InvalidInput, NotFound, WrongState
from tagindex.items import Items
from tests.collection.helpers import SETTINGS, exported, names, one, text_of
from tests.planted import planted


def info(collection, name):
    return next(tag for tag in collection.list_tags() if tag.tag == name)


def every_suggestion(collection):
    text = text_of(0)
    answers = [
        collection.predict(text, top_k=100),
        collection.complete(text, [["t5"]], top_k=100),
        collection.lookup(text, 64),
        collection.lookup_codes(collection.encode(text), 64),
        collection.lookup_stored(["item-0"], 64),
        collection.related_tags("t5", 100),
        collection.ingest(one("probe", text)).suggested,
    ]
    stored = set().union(*(suggested for _, suggested, _ in exported(collection).values()))
    return [set(names(answer[0])) for answer in answers] + [stored]


def examples(count, first_id=1000, tags=None):
    texts = [f"{text_of(2, 6)} word{40 + number % 20}" for number in range(count)]
    return Items.of(range(first_id, first_id + count), texts, [tags] * count)


def test_edits_apply_everywhere_and_outlast_versions_and_restarts(trained):
    trained.rename_tag("t0", "zero")
    trained.block_tag("t1")
    trained.merge_tags("t2", "t3")
    for step in (lambda: None, trained.train, trained.rollback, trained.close):
        step()
        collection = Collection(trained.folder) if step == trained.close else trained
        for found in every_suggestion(collection):
            assert "zero" in found and not found & {"t0", "t1", "t2"}
        assert collection.search(tag="t0") == collection.search(tag="zero")
        with pytest.raises(WrongState, match="blocked"):
            collection.search(tag="t1")
        assert (info(collection, "t1").state, info(collection, "t3").aliases) == (
            "blocked",
            ("t2",),
        )
    collection.close()


def test_unblocking_restores_suggestions_made_while_blocked(trained):
    before = exported(trained)
    trained.block_tag("t0")
    trained.reindex()
    assert names(trained.ingest(one("new", text_of(0))).suggested[0]) == []
    trained.unblock_tag("t0")
    after = exported(trained)
    assert after.pop("new")[1] == {"t0"}
    assert after == before


def test_a_merge_counts_an_item_with_both_tags_once(trained):
    either = sum(bool({"t0", "t1"} & set(tags)) for tags in planted().tags)
    trained.merge_tags("t0", "t1")
    assert info(trained, "t1").count == either
    trained.ingest(one("new", "word1", ["t0", "t1"]))
    assert trained.get(["new"])[0].tags == [["t1"]]
    assert info(trained, "t1").count == either + 1


def test_renames_can_be_repeated_and_undone_but_never_merge(trained):
    before = exported(trained)
    trained.rename_tag("t0", "zero")
    trained.rename_tag("t0", "zero")
    for taken in ("zero", "t0", "t2"):
        with pytest.raises(InvalidInput, match="merge"):
            trained.rename_tag("t1", taken)
    trained.rename_tag("zero", "t0")
    assert exported(trained) == before
    with pytest.raises(InvalidInput, match="empty"):
        trained.rename_tag("t0", " ")
    for edit in (lambda: trained.block_tag("ghost"), lambda: trained.merge_tags("t0", "ghost")):
        with pytest.raises(NotFound, match="ghost"):
            edit()


def test_a_new_tag_waits_for_examples_then_is_suggested(trained):
    trained.ingest(examples(2, tags=["new"]))
    assert info(trained, "new")[1:4] == (2, None, "waiting")
    trained.feedback("item-0", accept=["unrelated"])
    trained.ingest(examples(1, first_id=2000, tags=["new"]))
    assert info(trained, "new").state == "active"
    assert info(trained, "unrelated").state == "waiting"
    assert "new" in names(trained.predict(text_of(2, 6), top_k=3)[0])


def test_a_new_tag_is_fitted_again_when_its_examples_double(trained):
    trained.ingest(examples(3, tags=["new"]))
    first = info(trained, "new").code
    trained.ingest(Items.of("ab", [text_of(7)] * 2, [["new"]] * 2))
    assert info(trained, "new").code == first
    trained.ingest(one("c", text_of(7), ["new"]))
    assert info(trained, "new").code != first


@pytest.mark.parametrize(
    ("limit", "later"), [("MOST_ADOPTED", "waiting"), ("MOST_ADOPTED_AT_ONCE", "active")]
)
def test_only_so_many_tags_are_adopted(trained, monkeypatch, limit, later):
    monkeypatch.setattr(new_tags, limit, 1)
    trained.ingest(Items.join([examples(3, tags=["a", "b"]), examples(1, 2000, tags=["b"])]))
    assert (info(trained, "a").state, info(trained, "b").state) == ("waiting", "active")
    assert trained.add_tag("c", examples(1, 3000)).state == "active"
    trained.reindex()
    assert info(trained, "a").state == later


def test_an_added_tag_follows_whichever_version_is_active(trained):
    trained.train(type(SETTINGS)(bits=128))
    assert trained.add_tag("new", examples(2))[:2] == ("new", 2)
    trained.ingest(examples(2, tags=[]))  # The nightly load does not know of the tag.
    for step, width in ((trained.rollback, 8), (trained.reindex, 8), (trained.rollback, 16)):
        step()
        assert len(info(trained, "new").code) == width
        assert "new" in names(trained.predict(text_of(2, 6), top_k=3)[0])
    trained.train()
    assert "new" in trained.tagger.model.tags


def test_a_tag_added_during_a_job_is_there_after_the_switch(trained):
    def add(stage, done, total):
        if stage == "switching":
            trained.add_tag("new", examples(1))

    trained.train(progress=add)
    assert info(trained, "new").state == "active"


def test_bad_examples_change_nothing(trained):
    before = exported(trained)
    for tag, items, message in [
        ("t0", examples(3), "knows 't0' already"),
        ("new", one("a", ""), "content that the model can read"),
        ("new", one("a", "unheard of"), "train again"),
        ("new", one("item-0", text_of(1, 2, 3)), "other content"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            trained.add_tag(tag, items)
    assert exported(trained) == before
    trained.add_tag("new", Items.of(["item-0"], planted().content[:1], [[]]))
    assert exported(trained)["item-0"][0] == [*before["item-0"][0], "new"]


def test_corrections_outlast_ingest_and_reach_training(trained, monkeypatch):
    item = one("a", text_of(0, 1), ["t4"])
    assert {"t0", "t1"} <= set(names(trained.ingest(item).suggested[0]))
    trained.feedback("a", accept=["t0"], reject=["t1"])
    trained.rename_tag("t1", "one")
    seen = {}

    def learn(source, *arguments, real=learning.learn, **options):
        for batch in source():
            seen.update(zip(batch.ids, zip(batch.tags, batch.rejected, strict=True), strict=True))
        return real(source, *arguments, **options)

    monkeypatch.setattr(learning, "learn", learn)
    for step in (lambda: None, trained.train):
        step()
        assert "one" not in names(trained.ingest(item).suggested[0])
        assert "one" not in names(trained.complete_stored(["a"], top_k=8)[0])
        assert "one" not in names(trained.lookup_stored(["a"], 64)[0])
        tags, suggested, _ = exported(trained)["a"]
        assert tags == ["t4", "t0"] and "one" not in suggested
    assert seen["a"] == (["t4", "t0"], ["one"])
    assert [seen[id_][0] for id_ in planted().ids] == [  # Never a suggestion among them.
        ["one" if tag == "t1" else tag for tag in tags] for tags in planted().tags
    ]


def test_bad_corrections(trained):
    with pytest.raises(NotFound):
        trained.feedback("ghost", accept=["t0"])
    with pytest.raises(InvalidInput, match="both"):
        trained.feedback("item-0", accept=["t0"], reject=["t0"])
    with pytest.raises(InvalidInput, match="list"):
        trained.feedback("item-0", accept="t0")
