"""One contract, for every method and every kind of content."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import tagindex
from tagindex.codes import hamming
from tagindex.errors import InvalidInput, NotFound, WrongState
from tagindex.items import take
from tagindex.settings import METHODS
from tagindex.vocabulary import Edits
from tests.planted import KINDS, planted


@cache
def trained(method="ranking", kind="text", tags=8):
    items = planted(kind, count=40 * tags, tags=tags)
    return tagindex.train(items.content, items.tags, method=method, bits=64)


@pytest.fixture(params=[(method, kind) for method in METHODS for kind in KINDS], ids="-".join)
def case(request):
    return trained(*request.param), planted(request.param[1], count=60, seed=1)


def names(hits):
    return [[hit.tag for hit in row] for row in hits]


def test_new_items_get_their_planted_tags(case):
    tagger, new = case
    for hamming_only in (False, True):
        best = names(tagger.predict(new.content, top_k=1, hamming_only=hamming_only))
        assert np.mean([row[0] in own for row, own in zip(best, new.tags, strict=True)]) > 0.9
    assigned = names(tagger.predict(new.content))
    assert np.mean([set(a) == set(b) for a, b in zip(assigned, new.tags, strict=True)]) > 0.6


def test_completion_finds_the_hidden_tag_and_never_a_known_one(case):
    tagger, new = case
    new = new.take([row for row, tags in enumerate(new.tags) if len(tags) == 2])
    found = names(tagger.complete(new.content, [[a, "unknown"] for a, _ in new.tags], top_k=99))
    assert all(len(row) == 7 and a not in row for row, (a, _) in zip(found, new.tags, strict=True))
    assert np.mean([row[0] == b for row, (_, b) in zip(found, new.tags, strict=True)]) > 0.75


def test_answers_do_not_depend_on_the_batch(case):
    tagger, new = case
    together = tagger.predict(take(new.content, np.tile(np.arange(60), 20)), top_k=3)
    alone = [tagger.predict(take(new.content, [row]), top_k=3)[0] for row in range(60)]
    assert list(together) == alone * 20


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csr_matrix, sparse.coo_array])
@pytest.mark.parametrize("type_", [np.float32, np.float64])
def test_sparse_rows_of_any_form_are_checked_and_answered_alike(form, type_):
    tagger, new = trained(kind="sparse"), planted("sparse", count=20, seed=1)
    rows, expected = new.content[:, :60], tagger.predict(new.content)
    halves = np.repeat(rows.data / 2, 2), np.repeat(rows.indices, 2), 2 * rows.indptr
    assert tagger.predict(form(rows.astype(type_))) == expected
    assert tagger.predict(sparse.csr_array(halves, dtype=type_)) == expected
    rows.data[rows.indptr[3]] = np.nan
    with pytest.raises(InvalidInput, match="finite"):
        tagger.predict(form(rows.astype(type_)))


def test_hits_are_ordered_and_carry_the_distance_between_the_codes(case):
    tagger, new = case
    codes, hits = tagger.annotate(new.content, top_k=8)
    assert np.array_equal(codes, tagger.encode(new.content))
    for code, row in zip(codes, hits, strict=True):
        assert row == sorted(row, key=lambda h: (-h.score, h.distance, tagger.names.index(h.tag)))
        assert all(hit.distance == hamming(code, tagger.tag_codes(hit.tag)[0]) for hit in row)


@pytest.mark.parametrize("radius", [0, 9, 20, 64, 10**12])
def test_lookup_is_every_tag_within_the_radius(case, radius):
    tagger, new = case
    codes = tagger.encode(new.content)
    within = hamming(codes[:, None], tagger.model.tag_codes) <= radius
    hits = tagger.lookup(new.content, radius)
    assert list(map(set, names(hits))) == [set(np.array(tagger.names)[row]) for row in within]
    assert tagger.lookup_codes(codes, radius) == hits


def test_content_with_no_signal_gets_no_tags(case):
    tagger, _ = case
    blank = {
        "text": ["", "  ?! ", "entirely unheard vocabulary"],
        "dense": np.zeros((3, 60)),
        "sparse": sparse.csr_array(([0.0, 1.0], [3, 10**9], [0, 0, 1, 2]), shape=(3, 2 * 10**9)),
    }[tagger.model.kind]
    assert not tagger.has_signal(blank).any()
    assert not tagger.encode(blank).any()
    for hits in (
        tagger.predict(blank, top_k=3),
        tagger.predict(blank, min_score=0, hamming_only=True),
        tagger.lookup(blank, 64),
        tagger.complete(blank, [[], ["unknown"], []], top_k=3),
    ):
        assert list(hits) == [[], [], []]
    assert len(tagger.predict([])) == len(tagger.encode([])) == 0


def test_a_saved_tagger_gives_the_same_answers(case, tmp_path):
    tagger, new = case
    tagger.save(tmp_path / "model")
    loaded = tagindex.Tagger.load(tmp_path / "model")
    loaded.warm()
    assert loaded.predict(new.content, top_k=8) == tagger.predict(new.content, top_k=8)
    assert loaded.complete(new.content, new.tags) == tagger.complete(new.content, new.tags)


def test_saving_does_not_drop_edits_in_silence(tmp_path):
    edited = tagindex.Tagger(trained().model, edits=Edits(blocked=frozenset(["t0"])))
    with pytest.raises(WrongState, match="vocabulary edits"):
        edited.save(tmp_path / "model")


MANY = [f"t{tag}" for tag in range(120)]
some_tags = st.sets(st.sampled_from(MANY), max_size=110)


@given(
    allow=st.none() | some_tags,
    deny=some_tags,
    exclude=some_tags,
    blocked=some_tags,
    prefix=st.sampled_from([None, "t1", "t11", "x"]),
    top_k=st.integers(1, 130),
    hamming_only=st.booleans(),
)
def test_a_filter_applies_before_the_cut(
    allow, deny, exclude, blocked, prefix, top_k, hamming_only
):
    plain = trained(tags=120)
    tagger = tagindex.Tagger(plain.model, edits=Edits(blocked=frozenset(blocked)))
    content = planted(count=2, tags=120, seed=2).content
    hits = tagger.predict(
        content,
        exclude=[list(exclude), []],
        allow=allow,
        deny=deny,
        prefix=prefix,
        top_k=top_k,
        hamming_only=hamming_only,
    )
    allowed = {tag for tag in (MANY if allow is None else allow) if tag.startswith(prefix or "")}
    allowed -= deny | blocked
    everything = plain.predict(content, top_k=120, hamming_only=hamming_only)
    for row, left, unfiltered in zip(hits, (allowed - exclude, allowed), everything, strict=True):
        assert len({hit.tag for hit in row} & left) == len(row) == min(top_k, len(left))
        assert set(row) <= set(unfiltered)  # A filter changes no score.


def test_merged_tags_come_back_once_under_the_better_score():
    plain, content = trained(), planted(count=30, seed=3).content
    merged = tagindex.Tagger(plain.model, edits=Edits(aliases={"t0": "both", "t1": "both"}))
    for before, after in zip(*(t.predict(content, top_k=8) for t in (plain, merged)), strict=True):
        [both] = [hit for hit in after if hit.tag == "both"]
        assert len(after) == 7
        assert both.score == max(hit.score for hit in before if hit.tag in ("t0", "t1"))
    assert names(merged.predict(content[0], top_k=8, allow=["t1"])) == [["both"]]
    assert "both" not in names(merged.complete(content[0], [["t0"]], top_k=8))[0]
    assert len(merged.related("t0", 99)[0]) == 6


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda t: t.predict(np.ones(3)), InvalidInput, "3 dimensions: send 60"),
        (lambda t: t.predict("words"), InvalidInput, "trained on dense vectors"),
        (lambda t: t.predict(np.full((2, 60), np.nan)), InvalidInput, "item 0.*NaN"),
        (lambda t: t.predict(np.ones(60), top_k=0), InvalidInput, "top_k"),
        (lambda t: t.predict(np.ones(60), min_score=np.nan), InvalidInput, "min_score"),
        (lambda t: t.predict(np.ones(60), allow="t1"), InvalidInput, "list of tags"),
        (lambda t: t.predict(np.ones(60), topk=1), TypeError, "topk"),
        (lambda t: t.complete(np.ones(60), ["t1"]), InvalidInput, "one list of tags for each"),
        (lambda t: t.lookup(np.ones(60), -1), InvalidInput, "radius"),
        (lambda t: t.lookup_codes(np.zeros(3, np.uint8)), InvalidInput, "8 bytes"),
        (lambda t: t.related("nothing"), NotFound, "no tag 'nothing'"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(call, error, message):
    with pytest.raises(error, match=message):
        call(trained(kind="dense"))


@pytest.mark.parametrize("kind", ["dense", "sparse"])
@pytest.mark.parametrize("size", [3e38, -3e38, 1e-44])
def test_extreme_values_give_probabilities(kind, size):
    vectors = np.full((1, 60), size, np.float32)
    content = vectors if kind == "dense" else sparse.csr_array(vectors)
    scores = trained(kind=kind).predict(content, top_k=8).scores
    assert len(scores) == 8
    assert ((scores >= 0) & (scores <= 1)).all()
