import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

from tagindex.learning import calibration
from tagindex.scoring.selection import Scored


@pytest.fixture(scope="module")
def planted_hits():
    """Five hits an item, each right with the probability that its distance gives."""
    random = np.random.default_rng(0)
    distances = np.sort(random.integers(33, size=(8000, 5), dtype=np.int32))
    chances = expit((12 - distances) / 3).astype(np.float32)
    truth = sparse.csr_array(random.random(chances.shape) < chances, dtype=np.float32)
    tags = np.tile(np.arange(5, dtype=np.int32), 8000)
    return Scored(np.arange(8001) * 5, tags, chances.ravel(), distances.ravel()), truth


def test_scores_by_distance_recover_the_true_curve(planted_hits):
    scores = calibration.distance_scores(*planted_hits, bits=64)
    assert np.allclose(scores, expit((12 - np.arange(65)) / 3), atol=0.03)
    assert (np.diff(scores) <= 0).all()


def test_the_radius_and_the_threshold_give_the_best_f1(planted_hits):
    hits, truth = planted_hits
    right = truth.toarray().ravel()

    def f1(kept):
        return 2 * right[kept].sum() / (kept.sum() + right.sum())

    best = max(f1(hits.distances <= radius) for radius in range(33))
    assert f1(hits.distances <= calibration.best_radius(hits, truth, 64)) == best
    assert f1(hits.scores >= calibration.best_threshold(hits, truth, None)) > best - 0.005


@pytest.mark.parametrize("precision", [0.6, 0.9])
def test_the_threshold_for_a_precision_reaches_it_and_little_more(planted_hits, precision):
    hits, truth = planted_hits
    kept = hits.scores >= calibration.best_threshold(hits, truth, precision) - 1e-6
    assert precision <= truth.toarray().ravel()[kept].mean() < precision + 0.04


def test_a_split_hides_some_of_every_items_tags(planted_hits):
    truth = planted_hits[1]
    known, hidden = calibration.split_tags(truth, np.random.default_rng(0))
    sizes = np.diff(truth.indptr)
    assert np.array_equal((known + hidden).toarray(), truth.toarray())
    assert np.array_equal(np.diff(hidden.indptr) > 0, sizes > 0)
    assert np.array_equal(np.diff(known.indptr) > 0, sizes > 1)
