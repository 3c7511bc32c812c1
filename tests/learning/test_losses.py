"""The default method's gradients against the losses that they come from."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.special import expit, logsumexp

from tagindex.kernels import Rows
from tagindex.learning.ranking import draws
from tagindex.learning.ranking.classifier_layer import ClassifierLayer, update_classifiers
from tagindex.learning.ranking.code_layer import CodeLayer
from tagindex.learning.ranking.code_loss import ABSOLUTE, FIRST_HIT, to_errors
from tagindex.learning.ranking.steps import choose_steps, room_for_steps


@pytest.mark.parametrize("own", [1, 4])
def test_the_codes_errors_are_the_derivative_of_their_loss(own):
    logits, bar = np.random.default_rng(own).normal(-5, 2, 12), -4.0

    def loss(logits):
        each = own * logsumexp(logits) - logits[:own].sum()
        first = own * (logsumexp(logits) - logsumexp(logits[:own]))
        absolute = np.logaddexp(0, logits - bar).sum() - (logits[:own] - bar).sum()
        ranking = FIRST_HIT * first + (1 - FIRST_HIT) * each
        return ABSOLUTE * absolute + (1 - ABSOLUTE) * ranking

    errors = np.exp(logits).astype(np.float32)
    to_errors(errors, own, np.full(1, bar, np.float32))
    assert np.allclose(errors, approx_fprime(logits, loss), atol=1e-4)


def test_classifiers_learn_true_rates_from_the_few_tags_that_are_drawn():
    random, tags, count = np.random.default_rng(0), 320, 4000
    rates = np.tile([0.02, 0.2], tags // 2)
    truth = Rows.of(sparse.csr_array(random.random((count, tags)) < rates))
    words, sampler = CodeLayer.of(tags, 64, 4, random).words, draws.Sampler.of(tags, 64, 4, random)
    layer = ClassifierLayer.of(np.full(tags, 0.07), 8, False, random)
    for seed in range(8):
        projected = random.standard_normal((count, 64), np.float32)
        items, none = random.permutation(count), Rows.empty(count)
        drawn = draws.draw(sampler, words, projected, items, truth, none, seed)
        update_classifiers(layer, np.zeros((count, 8), np.float32), drawn, 1.0)
    learned = expit(layer.biases).reshape(-1, 2).mean(axis=0)
    assert np.allclose(learned, [0.02, 0.2], rtol=0.2)


def test_small_errors_are_mostly_skipped_and_right_on_average():
    errors = np.float32([0.9, -0.2, 0.1, -0.03, 0.01, 0])
    tags, steps = np.arange(6, dtype=np.int32), room_for_steps(np.array([0, 6]))
    taken = np.zeros((1000, 6))
    for row, dice in zip(taken, np.arange(1000) / 1000, strict=True):
        size = choose_steps(tags, errors, dice, steps)
        row[steps.tags[:size]] = steps.errors[:size]
    assert np.allclose(taken.mean(axis=0), errors, atol=1e-3)
    assert np.allclose((taken != 0).mean(axis=0), [1, 1, 0.5, 0.15, 0.05, 0], atol=5e-3)
