from functools import partial

import numpy as np
import pytest
from scipy import sparse

import tagindex
from tagindex.kernels import Rows
from tagindex.learning.ranking.committee import Member, joined
from tagindex.learning.ranking.input_layer import InputLayer
from tests.planted import planted


def test_the_joined_network_gives_the_mean_of_its_members_logits():
    random = np.random.default_rng(0)
    x = (random.random((30, 20)) < 0.2).astype(np.float32)
    layer = partial(InputLayer, 20, spread=0.5, dropout=0)
    members = [Member.of(layer, random.uniform(0.1, 0.9, 7), own) for own in random.spawn(3)]
    logits = []
    for member in members:
        classifiers = member.classifiers
        classifiers.weights[:] = random.normal(0, 0.2, classifiers.weights.shape)
        units = member.hidden.forward(x, np.arange(len(x)))[1]
        logits.append(units.clip(0) @ classifiers.weights.T + classifiers.biases)

    hidden, (weights, numbers) = joined(members, np.ones(7), dense=False)
    units = hidden.apply(Rows.of(sparse.csr_array(x)))[0]
    together = units.clip(0) @ weights.T * numbers[:, 0] + numbers[:, 1]
    assert np.allclose(together, np.mean(logits, axis=0), atol=0.06)


@pytest.mark.parametrize(
    ("kind", "tags", "units"), [("sparse", 30, 1024), ("dense", 8, 1024), ("dense", 30, 256)]
)
def test_only_items_with_few_values_pay_for_several_members(kind, tags, units):
    items = planted(kind, tags=tags)
    assert len(tagindex.train(items.content, items.tags).model.hidden_layer.intercept) == units
