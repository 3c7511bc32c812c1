"""The tuned objectives against the papers' formulas, written out densely in double precision."""

import numpy as np
import pytest
from scipy import sparse

from tagindex.learning.papers.objective import Objective
from tagindex.learning.papers.terms import Moments
from tagindex.settings import Settings

ITEMS, TAGS, BITS = 11, 6, 8
WEIGHTS = dict(  # noqa: C408
    present_weight=1.5, absent_weight=0.07, item_similarity=0.6, tag_similarity=0.9, balance=0.4
)


def s(left, right):
    return 1 / 2 + left @ right.T / (2 * BITS)


def transcription(y, z, t, cosines, settings):
    a, b = settings.present_weight, settings.absent_weight
    fit = (np.where(t == 1, a, b) * (t - s(y, z)) ** 2).sum()
    gamma = settings.balance * (b * t.size) ** 2 / (b * t.size + 3 * a * t.sum())
    imbalance = (y.mean(0) @ y.mean(0) + z.mean(0) @ z.mean(0)) / BITS
    if settings.method == "hashtcp":
        distances = (BITS - y @ y.T) / 2
        penalties = settings.item_similarity * np.average(distances / BITS, weights=cosines)
    else:
        squared = 2 - 2 * cosines
        sigma_squared = settings.bandwidth * squared[cosines > 0].mean()
        gaussian = np.where(cosines > 0, np.exp(-squared / sigma_squared), 0) + np.eye(len(y))
        errors = (s(y, y) - gaussian) ** 2
        penalties = settings.item_similarity * np.average(
            errors, weights=np.where(gaussian > 0, a, b)
        )
        unit = t / np.maximum(np.linalg.norm(t, axis=0), 1)
        penalties += settings.tag_similarity * ((s(z, z) - unit.T @ unit) ** 2).mean()
    return fit + gamma * imbalance + t.sum() * penalties


def finite_differences(function, point):
    nudges = 1e-5 * np.eye(point.size).reshape(-1, *point.shape)
    slopes = [(function(point + nudge) - function(point - nudge)) / 2e-5 for nudge in nudges]
    return np.reshape(slopes, point.shape)


@pytest.fixture(params=["hashtcp", "bcefit"])
def problem(request):
    random = np.random.default_rng(1)
    t = (random.random((ITEMS, TAGS)) < 0.35).astype(float)
    t[0] = t[:, 0] = 0  # An untagged item and an unused tag.
    cosines = np.triu(random.random((ITEMS, ITEMS)) * (random.random((ITEMS, ITEMS)) < 0.4), 1)
    cosines += cosines.T
    settings = Settings(method=request.param, bits=BITS, **WEIGHTS)
    objective = Objective(sparse.csr_array(t), sparse.csr_array(cosines), settings)
    y, z = random.uniform(-1, 1, (ITEMS, BITS)), random.uniform(-1, 1, (TAGS, BITS))
    return objective, y, z, lambda y, z: transcription(y, z, t, cosines, settings)


def check_step(loss, dense, point):
    """`loss` may leave out the terms that do not depend on `point`."""
    value, gradient = loss(point)
    assert value - loss(point / 3)[0] == pytest.approx(dense(point) - dense(point / 3))
    assert np.allclose(gradient, finite_differences(dense, point), atol=1e-7)
    assert np.allclose(gradient, finite_differences(lambda x: loss(x)[0], point), atol=1e-7)


def test_the_whole_objective(problem):
    objective, y, z, dense = problem
    assert objective.value(y, z) == pytest.approx(dense(y, z), rel=1e-10)


def test_the_step_in_tags(problem):
    objective, y, z, dense = problem
    check_step(objective.in_tags(y), lambda z: dense(y, z), z)


@pytest.mark.parametrize("block", [slice(0, ITEMS), slice(0, 4), slice(4, 9), slice(10, 11)])
def test_the_step_in_a_block_of_items(problem, block):
    objective, y, z, dense = problem

    def with_block(rows):
        return dense(np.vstack([y[: block.start], rows, y[block.stop :]]), z)

    rest = Moments.of(y) - Moments.of(y[block])
    check_step(objective.in_items(y, block, rest, z), with_block, y[block])
