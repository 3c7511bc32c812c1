"""Any mix of writes, edits and versions, against a plain model of the rules."""

import shutil
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import mkdtemp

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tagindex.collection import Collection
from tagindex.errors import InvalidInput, NotFound, WrongState
from tagindex.items import Items
from tests.collection.helpers import SETTINGS, Mirror, by_brute_force, names, text_of
from tests.planted import planted

IDS = st.sampled_from(["item-0", "item-1", "a", "b", "c"])
TAGS = st.sampled_from(["t0", "t1", "t2", "t3", "x", "y"])
TEXTS = st.sampled_from(["", text_of(0), text_of(0, 1), text_of(1, 2), text_of(2, 3)])


def refused(error, call, *arguments, **options):
    with pytest.raises(error):
        call(*arguments, **options)


@dataclass
class Item:
    """Unlike the store, the model rewrites every item at each edit."""

    text: str
    tags: set = field(default_factory=set)
    accepted: set = field(default_factory=set)
    rejected: set = field(default_factory=set)


class Rules(RuleBasedStateMachine):
    def __init__(self, template, parent):
        super().__init__()
        self.root = Path(mkdtemp(dir=parent))
        self.collection = Collection(shutil.copytree(template, self.root / "collection"))
        self.reader = Collection(self.collection.folder, "read")
        self.replica = Collection(self.copy_versions())
        self.mirrors = [Mirror(), Mirror(codes=False)]
        start = planted()
        self.items = {
            id_: Item(text, set(tags))
            for id_, text, tags in zip(start.ids, start.content, start.tags, strict=True)
        }
        self.aliases, self.blocked = {}, set()
        self.active, self.previous = 1, None
        self.added_at_switch = {}

    def teardown(self):
        self.collection.close()
        self.reader.close()

    def copy_versions(self):
        source = self.collection.folder / "versions"
        return shutil.copytree(source, self.root / "replica", dirs_exist_ok=True)

    def name(self, tag):
        while tag in self.aliases:
            tag = self.aliases[tag]
        return tag

    def exists(self, tag):
        known = {*self.collection.tagger.names, *self.blocked, *map(self.name, self.aliases)}
        return self.name(tag) in known.union(*(item.tags for item in self.items.values()))

    def redirect(self, old, new):
        self.aliases.pop(new, None)
        self.aliases[old] = new
        for item in self.items.values():
            for tags in (item.tags, item.accepted, item.rejected):
                if old in tags:
                    tags.remove(old)
                    tags.add(new)

    def switched(self, version):
        if version != self.active:
            self.previous, self.active = self.active, version
        self.added_at_switch = self.collection.tagger.edits.added

    @rule(rows=st.lists(st.tuples(IDS, TEXTS, st.none() | st.lists(TAGS, max_size=3)), min_size=1))
    def ingest(self, rows):
        self.collection.ingest(Items.of(*zip(*rows, strict=True)))
        for id_, text, tags in rows:
            item = self.items.setdefault(id_, Item(text))
            item.text = text
            if tags is not None:
                item.tags = set(map(self.name, tags)) | item.accepted

    @rule(ids=st.lists(IDS, min_size=1, max_size=2))
    def delete(self, ids):
        assert self.collection.delete(ids) == sum(bool(self.items.pop(i, None)) for i in ids)

    @rule(id_=IDS, tag=TAGS, accept=st.booleans())
    def correct(self, id_, tag, accept):
        options = {"accept" if accept else "reject": [tag]}
        if id_ not in self.items:
            refused(NotFound, self.collection.feedback, id_, **options)
            return
        self.collection.feedback(id_, **options)
        item, name = self.items[id_], self.name(tag)
        for tags, has_it in (
            (item.tags, accept),
            (item.accepted, accept),
            (item.rejected, not accept),
        ):
            (tags.add if has_it else tags.discard)(name)

    @rule(old=TAGS, new=TAGS)
    def rename(self, old, new):
        name = self.name(old)
        if not self.exists(old):
            refused(NotFound, self.collection.rename_tag, old, new)
        elif self.name(new) != name and self.exists(new):
            refused(InvalidInput, self.collection.rename_tag, old, new)
        else:
            self.collection.rename_tag(old, new)
            if name != new:
                self.redirect(name, new)
                self.blocked = {new if tag == name else tag for tag in self.blocked}

    @rule(source=TAGS, into=TAGS)
    def merge(self, source, into):
        if not (self.exists(source) and self.exists(into)):
            refused(NotFound, self.collection.merge_tags, source, into)
            return
        self.collection.merge_tags(source, into)
        if (name := self.name(source)) != self.name(into):
            self.redirect(name, self.name(into))
            self.blocked.discard(name)

    @rule(tag=TAGS, block=st.booleans())
    def block(self, tag, block):
        call = self.collection.block_tag if block else self.collection.unblock_tag
        if not self.exists(tag):
            refused(NotFound, call, tag)
            return
        call(tag)
        (self.blocked.add if block else self.blocked.discard)(self.name(tag))

    @rule(seed=st.integers(0, 3))
    def retrain(self, seed):
        made = self.collection.train(replace(SETTINGS, seed=seed))
        assert made.active
        self.switched(made.version)

    @rule()
    def rollback(self):
        if self.previous is None:
            refused(WrongState, self.collection.rollback)
        else:
            assert self.collection.rollback().version == self.previous
            self.switched(self.previous)

    @rule()
    def reopen(self):
        self.collection.close()
        self.collection = Collection(self.collection.folder)

    @invariant()
    def the_store_is_the_model(self):
        counts = Counter(tag for item in self.items.values() for tag in item.tags)
        tagger, items = self.collection.tagger, list(self.items.values())
        assert tagger.version == self.active
        for collection in (self.collection, self.reader):
            found, stored = collection.get(list(self.items))
            assert collection.describe().items == len(items)
            assert found.content == [item.text for item in items]
            assert [sorted(tags) for tags in found.tags] == [sorted(item.tags) for item in items]
            assert (stored.codes == tagger.encode(found.content)).all()
            listed = collection.list_tags()
            assert {tag.tag: tag.count for tag in listed if tag.count} == counts
            assert {tag.tag for tag in listed if tag.state == "blocked"} == self.blocked
        for item, hits in zip(items, stored.suggested, strict=True):
            assert not set(names(hits)) & {*self.blocked, *item.rejected, *self.aliases}
        if tagger.edits.added == self.added_at_switch:  # Else a re-index would suggest more.
            rejected = [list(item.rejected) for item in items]
            assert stored.suggested == tagger.predict(found.content, exclude=rejected)
        readable = Counter(tag for item in items if item.text for tag in item.tags)
        assert {tag for tag, count in readable.items() if count >= 3} <= set(tagger.names)

    @invariant()
    def followers_agree(self):
        for mirror in self.mirrors:
            mirror.pull(self.reader)
            assert mirror.items.keys() == self.items.keys() and mirror.matches(self.collection)
        nearest = by_brute_force(self.collection, self.collection.tagger.tag_codes("t7"))
        assert self.reader.search(tag="t7", radius=64).items == nearest
        self.copy_versions()
        answer = self.collection.lookup(text_of(0, 1), 64)
        assert self.replica.lookup(text_of(0, 1), 64) == answer
        assert set(names(answer[0])) == set(self.collection.tagger.names) - self.blocked


def test_the_collection_follows_the_rules(template, tmp_path, inline):
    run_state_machine_as_test(
        lambda: Rules(template, tmp_path),
        settings=settings(max_examples=8, stateful_step_count=25),
    )


def test_merge_chains_and_renames_onto_names_in_use(template, tmp_path, inline):
    rules = Rules(template, tmp_path)
    for step, *arguments in [
        (rules.ingest, [("a", text_of(0, 1), ["t0", "t1", "x"]), ("b", "", ["t0", "x"])]),
        (rules.correct, "item-0", "t0", False),
        (rules.merge, "t0", "t1"),
        (rules.retrain, 1),
        (rules.block, "t0", True),
        (rules.merge, "t0", "t2"),
        (rules.rename, "t3", "t2"),
        (rules.rename, "x", "t0"),
        (rules.rollback,),
        (rules.merge, "t2", "x"),
        (rules.rename, "x", "t0"),
        (rules.reopen,),
        (rules.rollback,),
    ]:
        step(*arguments)
        rules.the_store_is_the_model()
        rules.followers_agree()
    assert rules.collection.get(["a"])[0].tags == [["t0"]]
    rules.teardown()
