"""L-BFGS, ridge regression and the neighbour graph, each against a slow and obvious twin."""

import numpy as np
import pytest
from scipy import optimize, sparse

from tagindex.learning.papers import neighbours, ridge
from tagindex.learning.papers.lbfgs import minimize
from tagindex.progress import silent


def test_lbfgs_reaches_the_bounded_minimum():
    random = np.random.default_rng(0)
    matrix, target = random.normal(size=(60, 40)), random.normal(0, 6, 60)
    best = optimize.lsq_linear(matrix, target, bounds=(-1, 1))
    assert 0 < np.count_nonzero(best.active_mask) < 40

    def loss(point):
        error = matrix @ point.ravel() - target
        return error @ error / 2, (error @ matrix).reshape(point.shape).astype(np.float32)

    point = np.zeros((5, 8), np.float32)
    gain = minimize(loss, point, np.ones((5, 1), np.float32), steps=60)
    assert np.allclose(point.ravel(), best.x, atol=1e-2)
    assert gain == pytest.approx(target @ target / 2 - best.cost, rel=1e-5)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("direct_features", [0, 100])
def test_ridge_equals_least_squares_with_a_free_intercept(monkeypatch, form, direct_features):
    monkeypatch.setattr(ridge, "MOST_DIRECT_FEATURES", direct_features)
    monkeypatch.setattr(ridge, "TOLERANCE", 1e-6)
    random = np.random.default_rng(0)
    features = (random.random((80, 20)) * (random.random((80, 20)) < 0.3)).astype(np.float32)
    targets = random.normal(0.5, 1, (80, 40)).astype(np.float32)
    targets[:, 0] = 1
    design = np.block([[features, np.ones((80, 1))], [np.sqrt(2) * np.eye(20), np.zeros((20, 1))]])
    expected = np.linalg.lstsq(design, np.vstack([targets, np.zeros((20, 40))]))[0]
    for guess in (None, np.ones((20, 40), np.float32)):
        weights, intercept = ridge.ridge(form(features), targets, 2, silent, guess)
        assert np.allclose(np.vstack([weights, intercept]), expected, atol=1e-4)


def grouped_rows(count):
    """Unit rows in groups of ten that share features. Row 0 is zero."""
    random = np.random.default_rng(0)
    rows = np.repeat(random.random((count // 10, 200)) < 0.05, 10, axis=0)
    rows = (rows * random.uniform(0.5, 1, rows.shape)).astype(np.float32)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    rows[0] = 0
    return rows


def exact_graph(rows, k):
    cosines = rows @ rows.T
    np.fill_diagonal(cosines, 0)
    cosines[cosines < np.sort(cosines)[:, [-k]]] = 0
    return np.maximum(cosines, cosines.T)


def found_graph(features, k):
    return neighbours.neighbour_graph(features, k, np.random.default_rng(0), silent).toarray()


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_the_graph_of_few_items_is_exact(form):
    rows = grouped_rows(200)
    assert np.allclose(found_graph(form(rows), 4), exact_graph(rows, 4), atol=1e-6)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_known_graph_is_extended_to_further_items(form):
    rows, random = grouped_rows(200), np.random.default_rng(0)
    known = neighbours.neighbour_graph(form(rows[:150]), 4, random, silent)
    graph = neighbours.neighbour_graph(form(rows), 4, random, silent, known)
    assert np.allclose(graph.toarray(), exact_graph(rows, 4), atol=1e-6)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_the_approximate_graph_holds_most_neighbours(monkeypatch, form):
    monkeypatch.setattr(neighbours, "LEAF_ITEMS", 128)
    monkeypatch.setattr(neighbours, "POSTINGS_IN_ALL", 0)
    monkeypatch.setattr(neighbours, "POSTINGS_EACH", 200)
    rows = grouped_rows(1_000)
    graph = found_graph(form(rows), 5)
    assert np.array_equal(graph, graph.T) and not graph.diagonal().any()
    assert np.allclose(graph[graph > 0], (rows @ rows.T)[graph > 0], atol=1e-6)
    assert (graph[exact_graph(rows, 5) > 0] > 0).mean() > 0.9
