from dataclasses import replace

import numpy as np
import pytest

import tagindex
from tests.planted import planted

TAGS = 16


def noisy(count, seed):
    """Planted items with further tags of falling frequency that the text does not give away."""
    items = planted("text", count, TAGS, seed, first_id=seed * count)
    random = np.random.default_rng(seed)
    extra = [[f"t{tag}" for tag in random.geometric(0.3, 2) if tag < TAGS] for _ in range(count)]
    tags = [sorted({*own, *more}) for own, more in zip(items.tags, extra, strict=True)]
    return replace(items, tags=tags)


@pytest.fixture(scope="package")
def train_items():
    return noisy(600, seed=1)


@pytest.fixture(scope="package")
def held_out():
    return noisy(300, seed=2)


@pytest.fixture(scope="package")
def tagger(train_items):
    return tagindex.train(train_items.content, train_items.tags, bits=64)
