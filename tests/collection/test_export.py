from dataclasses import replace

import pytest

from tagindex.errors import InvalidInput
from tagindex.storage import items
from tests.collection.helpers import SETTINGS, Mirror, exported, lines, one, text_of
from tests.planted import planted


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(items, "PAGE_ROWS", 64)


def differing(before, after):
    return {id_ for id_ in before.keys() | after.keys() if before.get(id_) != after.get(id_)}


def test_without_a_model_there_are_only_tags(empty):
    mirror = Mirror()
    assert mirror.pull(empty) == []
    empty.ingest(one("a", "text", ["x"]))
    assert mirror.pull(empty) == ["a"]
    assert mirror.items == {"a": (["x"], None, None)}


@pytest.mark.parametrize(
    "change",
    [
        lambda c: c.ingest(planted()),
        lambda c: c.ingest(planted(count=10, seed=1, first_id=295)),
        lambda c: c.delete([f"item-{number}" for number in range(100)]),
        lambda c: c.feedback("item-7", accept=["other"]),
        lambda c: c.rename_tag("t0", "zero"),
        lambda c: c.merge_tags("t0", "t1"),
        lambda c: c.block_tag("t0"),
    ],
    ids=["same", "ingest", "delete", "feedback", "rename", "merge", "block"],
)
def test_exactly_what_changed_is_sent(trained, change):
    mirror, before = Mirror(), exported(trained)
    mirror.pull(trained)
    change(trained)
    assert sorted(mirror.pull(trained)) == sorted(differing(before, exported(trained)))
    assert mirror.matches(trained)
    assert mirror.pull(trained) == []


def test_a_switch_sends_every_code_but_only_changed_suggestions(trained):
    with_codes, without = Mirror(), Mirror(codes=False)
    with_codes.pull(trained), without.pull(trained)
    before = dict(without.items)
    trained.ingest(planted(count=30, seed=1))
    trained.train(replace(SETTINGS, seed=1, precision=0.3))
    trained.delete(["item-299"])

    assert len(with_codes.pull(trained)) == 300
    sent = without.pull(trained)
    assert set(sent) == differing(before, without.items) | set(planted(count=30).ids)
    assert len(sent) < 300
    assert with_codes.matches(trained) and without.matches(trained)
    trained.reindex()
    assert without.pull(trained) == []
    without.codes = True
    assert len(without.pull(trained)) == 299


@pytest.mark.parametrize("codes", [True, False])
def test_an_export_resumes_from_any_page_whatever_happens_between(trained, codes):
    mirror = Mirror(codes)
    for change in [
        lambda: trained.delete(["item-1", "item-290"]),
        lambda: trained.ingest(one("item-2", text_of(3, 4, 5))),
        lambda: trained.block_tag("t1"),
        lambda: trained.train(replace(SETTINGS, seed=1, precision=0.3)),
        lambda: trained.delete(["item-3"]),
        lambda: trained.rename_tag("t2", "two"),
        lambda: trained.ingest(one("item-1", text_of(0))),
    ]:
        mirror.pull(trained, pages=1)
        change()
    mirror.pull(trained)
    assert mirror.matches(trained)


def test_a_resumed_export_loses_nothing_among_later_writes_and_edits(trained):
    mirror = Mirror()
    mirror.pull(trained)
    for number in [*range(130), 210]:
        trained.feedback(f"item-{number}", accept=["earlier"])
    mirror.pull(trained, pages=1)
    for number in range(64, 200):
        trained.feedback(f"item-{number}", accept=["later"])
    trained.block_tag("later")
    mirror.pull(trained)
    assert mirror.matches(trained)


def test_a_merge_sends_the_items_whose_rejection_now_hides_a_suggestion(trained):
    trained.ingest(one("a", text_of(0)))
    trained.feedback("a", reject=["t5"])
    mirror = Mirror()
    mirror.pull(trained)
    assert mirror.items["a"][1] == {"t0"}
    trained.merge_tags("t5", "t0")
    mirror.pull(trained)
    assert mirror.items["a"][1] == set()


def test_a_resumed_export_repeats_nothing(trained):
    mirror = Mirror()
    sent = mirror.pull(trained, pages=2)
    trained.ingest(one("item-299", text_of(0)))
    assert sent + mirror.pull(trained) == planted().ids


def test_an_export_keeps_to_its_version_across_a_switch(trained):
    before, pages = exported(trained), trained.export()
    first = next(pages)
    trained.train(replace(SETTINGS, bits=128))
    trained.delete(["item-299"])
    del before["item-299"]
    pages = [first, *pages]
    assert {page.items.suggested.version for page in pages} == {1}
    assert {id_: line for page in pages for id_, line in lines(page).items()} == before
    assert sum(len(page.items.ids) for page in trained.export(pages[-1].cursor)) == 299


def test_a_foreign_cursor_is_refused(trained, empty):
    for cursor in (next(empty.export()).cursor, "", "a-b", next(trained.export()).cursor + "0" * 9):
        with pytest.raises(InvalidInput, match="not a cursor of this collection"):
            trained.export(cursor)
