import numpy as np
import pytest
from scipy import sparse

import tagindex
from tagindex import threads
from tagindex.errors import Cancelled, InvalidInput
from tagindex.items import Items, take
from tagindex.learning import fit_tag, learn, survey
from tagindex.settings import METHODS, Settings
from tagindex.vocabulary import Edits
from tests.planted import KINDS, planted

SMALL = Settings(bits=64)


def precision_at_1(tagger, items, **options):
    hits = tagger.predict(items.content, top_k=1, **options)
    return np.mean(
        [bool(row) and row[0].tag in own for row, own in zip(hits, items.tags, strict=True)]
    )


def saved(model, folder):
    model.save(folder)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("kind", KINDS)
def test_one_seed_gives_one_model_whatever_the_threads_and_the_order(kind, tmp_path, monkeypatch):
    items = planted(kind, count=10_500, tags=40)
    by_tag = items.take(sorted(range(len(items)), key=items.tags.__getitem__))
    batches = [by_tag.take(rows) for rows in threads.blocks(len(items), 999)]
    files = []
    for count, source, seed in ((1, [items], 0), (2, batches, 0), (2, batches, 1)):
        monkeypatch.setattr(threads, "_count", count)
        model = learn(source.copy, Settings(bits=32, seed=seed))
        files.append(saved(model, tmp_path / str(len(files))))
    assert files[0] == files[1]
    assert files[1]["tag_codes.npy"] != files[2]["tag_codes.npy"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", KINDS)
def test_items_too_many_to_hold_are_streamed(kind, method, monkeypatch, tmp_path):
    monkeypatch.setattr(survey, "SHARD_BYTES", 60_000)
    items, passes, sizes = planted(kind, count=1200), [], []

    def source():
        passes.append(1)
        yield from (items.take(rows) for rows in threads.blocks(len(items), 100))
        if len(passes) > 1:  # Written while training ran.
            yield Items.of(["late"], take(items.content, [0]), [["unheard of"]])

    model = learn(
        source, Settings(method, 64), progress=lambda *step: sizes.append(step), scratch=tmp_path
    )
    assert len(passes) == 2
    assert max(done for stage, done, _ in sizes if stage == "featurizing") > 1100
    assert precision_at_1(tagindex.Tagger(model), planted(kind, seed=1)) > 0.95
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("count", "tags"), [(20, 2), (20, 4)])
def test_a_handful_of_items_is_enough(kind, count, tags):
    items = planted(kind, count=count, tags=tags)
    tagger = tagindex.train(items.content, items.tags)
    assert precision_at_1(tagger, planted(kind, tags=tags, seed=1)) > 0.85
    assert all(tagger.predict(items.content))


@pytest.mark.parametrize("method", METHODS)
def test_items_too_few_to_validate_on_still_train(method):
    tagger = tagindex.train(["red apple", "blue sky"], [["fruit"], ["weather"]], method=method)
    assert [row[0].tag for row in tagger.predict(["apple", "sky"], top_k=1)] == ["fruit", "weather"]


@pytest.mark.parametrize("bits", [8, 40, 264, 1024])
def test_any_code_length(bits):
    items = planted()
    tagger = tagindex.train(items.content, items.tags, bits=bits)
    assert tagger.encode("word1").shape == (1, bits // 8)
    assert precision_at_1(tagger, planted(seed=1), hamming_only=True) > 0.8


@pytest.mark.parametrize("kind", ["dense", "sparse"])
def test_unscaled_and_signed_features(kind):
    random = np.random.default_rng(0)
    scales = 10.0 ** random.integers(-6, 7, 60) * random.choice([-1, 1], 60)

    def rescaled(items):
        content = items.content
        content = (
            (content + 50) * scales
            if kind == "dense"
            else sparse.csr_array(content[:, :60] * scales)
        )
        return Items.of(items.ids, content, items.tags)

    model = learn(lambda: [rescaled(planted(kind))], SMALL)
    assert precision_at_1(tagindex.Tagger(model), rescaled(planted(kind, seed=1))) > 0.95


def test_magnitude_alone_can_decide_a_tag():
    sizes = np.random.default_rng(0).uniform(1, 9, (300, 1))
    tagger = tagindex.train(sizes, [["large" if size > 5 else "small"] for size in sizes[:, 0]])
    assert [row[0].tag for row in tagger.predict([[2], [8]])] == ["small", "large"]


def test_the_validation_slice_is_unseen_at_first_and_learned_in_the_end():
    items = planted(count=200)
    own_word = [f"{text} only{row} only{row}" for row, text in enumerate(items.content)]
    items = Items.of(items.ids, own_word, [[f"once{row}"] for row in range(200)])
    seen = []
    model = learn(lambda: [items], on_validation=lambda *both: seen.extend(both))
    draft, held = seen
    assert len(held) == 40
    assert precision_at_1(draft, held, hamming_only=True) < 0.1
    assert precision_at_1(tagindex.Tagger(model), held, hamming_only=True) > 0.8


def test_untagged_items_are_no_evidence_against_a_tag(tmp_path):
    items, more = planted(), planted(seed=1, first_id=1000)
    untagged = Items.of(more.ids, more.content, [[], None] * 150)
    alone, mixed = learn(lambda: [items], SMALL), learn(lambda: [untagged, items], SMALL)
    assert saved(alone, tmp_path / "alone") == saved(mixed, tmp_path / "mixed")


@pytest.mark.parametrize("kind", KINDS)
def test_rejections_count_against_a_tag(kind):
    items, more = planted(kind), planted(kind, count=600, seed=1, first_id=1000)
    more = more.take(
        [row for row, tags in enumerate(more.tags) if sorted(tags) == ["t0", "t1"]] * 5
    )
    ids = [f"rejecting-{row}" for row in range(len(more))]
    rejecting = Items(ids, more.content, [[]] * len(more), [["t0"]] * len(more))

    def score(*batches):
        tagger = tagindex.Tagger(learn(lambda: batches, SMALL))
        return tagger.predict(more.content, top_k=1, allow=["t0"]).scores.mean()

    assert score(items, rejecting) < score(items) - 0.2


@pytest.mark.parametrize(
    ("content", "tags", "message"),
    [([], [], "no item has a tag"), (["a"], [[]], "no item has a tag"), ([""], [["a"]], "empty")],
)
def test_nothing_to_learn_is_an_error(content, tags, message):
    with pytest.raises(InvalidInput, match=message):
        tagindex.train(content, tags)


def test_progress_can_cancel():
    def cancel(stage, done, total):
        if stage == "learning codes":
            raise Cancelled

    with pytest.raises(Cancelled):
        learn(lambda: [planted()], SMALL, progress=cancel)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_tag_is_added_from_a_few_examples(kind, method):
    items, new = planted(kind, count=400), planted(kind, seed=1)
    model = learn(lambda: [items], Settings(method, 64))
    has_tag = np.array(["t3" in tags for tags in items.tags])
    examples, others = (take(items.content, np.flatnonzero(rows)) for rows in (has_tag, ~has_tag))
    added = {"new": fit_tag(model, take(examples, slice(10)), others)}
    hits = tagindex.Tagger(model, edits=Edits(added=added)).predict(new.content, top_k=3)
    scores = np.array(
        [max([hit.score for hit in row if hit.tag == "new"], default=0) for row in hits]
    )
    wanted = np.array(["t3" in tags for tags in new.tags])
    assert (scores[wanted] > 0).mean() > 0.9
    assert scores[wanted].mean() > 3 * scores[~wanted].mean()
