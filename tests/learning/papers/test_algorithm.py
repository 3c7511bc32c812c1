from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from scipy import sparse

from tagindex.codes import hamming, pack
from tagindex.learning.papers import algorithm, fit
from tagindex.learning.papers.neighbours import neighbour_graph
from tagindex.learning.papers.objective import Objective
from tagindex.progress import silent
from tagindex.settings import Settings
from tests.planted import planted


@pytest.fixture(params=["hashtcp", "bcefit"])
def settings(request):
    return Settings(method=request.param, bits=32)


def matrices(kind="sparse", count=300, seed=0):
    items = planted(kind, count, seed=seed)
    rows = items.content if kind == "dense" else items.content[:, :60].toarray()
    rows = (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)
    tags = [[f"t{tag}" in own for tag in range(8)] for own in items.tags]
    form = np.array if kind == "dense" else sparse.csr_array
    return form(rows), sparse.csr_array(np.array(tags, np.float32))


def precision_at_1(learned, codes, tags):
    nearest = hamming(codes[:, None], pack(learned.tag_vectors)).argmin(axis=1)
    return tags.toarray()[np.arange(len(codes)), nearest].mean()


def predicted(learned, features):
    return pack(features @ learned.projection + learned.intercept)


@pytest.mark.parametrize("block_items", [64, 1_000])
def test_the_objective_never_rises_between_rounds(monkeypatch, settings, block_items):
    monkeypatch.setattr(algorithm, "BLOCK_UNKNOWNS", block_items * settings.bits)
    features, tags = matrices()
    random = np.random.default_rng(0)
    objective = Objective(tags, neighbour_graph(features, 5, random, silent), settings)
    y, z = algorithm.spectral_start(tags, settings.bits, random)
    values = [objective.value(y, z)]
    values += [objective.value(y, z) for _ in islice(algorithm.alternate(objective, y, z), 20)]
    assert len(values) > 4 and values[-1] < 0.7 * values[0]
    assert np.all(np.diff(values) <= 1e-6 * values[0])
    assert np.abs(y).max() <= 1 and np.abs(z).max() <= 1


@pytest.mark.parametrize("kind", ["dense", "sparse"])
@pytest.mark.parametrize("bits", [16, 24, 256])
def test_planted_tags_are_found(settings, kind, bits):
    features, tags = matrices(kind)
    learned = fit(features, tags, replace(settings, bits=bits))
    new_features, new_tags = matrices(kind, seed=1)
    assert precision_at_1(learned, learned.item_codes, tags) > 0.95
    assert precision_at_1(learned, predicted(learned, new_features), new_tags) > 0.95


def test_the_rotation_can_be_switched_off(settings):
    turned = fit(*matrices(), settings)
    plain = fit(*matrices(), replace(settings, rotation=False))
    assert np.array_equal(plain.tag_vectors, turned.relaxed[1])
    assert not np.array_equal(plain.tag_vectors, turned.tag_vectors)
    gram = plain.tag_vectors @ plain.tag_vectors.T
    assert np.allclose(turned.tag_vectors @ turned.tag_vectors.T, gram, atol=1e-3)


def test_a_warm_start_places_the_further_items(settings):
    features, tags = matrices()
    first = fit(features[:250], tags[:250], settings)
    second = fit(features, tags, settings, start=first)
    assert hamming(second.item_codes[:250], first.item_codes).mean() < 2
    assert precision_at_1(second, second.item_codes[250:], tags[250:]) > 0.95


def test_one_seed_gives_one_fit(settings):
    one, same, other = (fit(*matrices(), replace(settings, seed=seed)) for seed in (0, 0, 1))
    assert np.array_equal(one.projection, same.projection)
    assert not np.array_equal(one.projection, other.projection)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("bits", [8, 128])
@pytest.mark.parametrize(
    ("features", "tags"),
    [
        ([[1, 0], [0, 1]], [[1, 0], [0, 1]]),
        ([[1], [1]], [[1], [1]]),
        ([[0, 0], [0, 0], [0, 0]], [[1, 0, 0], [0, 0, 0], [0, 1, 0]]),
        ([[1, 0], [0, 1]], [[0], [0]]),
    ],
)
def test_the_smallest_inputs_give_finite_fits(settings, form, bits, features, tags):
    features, tags = np.array(features, np.float32), np.array(tags, np.float32)
    learned = fit(form(features), sparse.csr_array(tags), replace(settings, bits=bits))
    for array in (learned.projection, learned.intercept, learned.tag_vectors):
        assert array.dtype == np.float32 and np.isfinite(array).all()
