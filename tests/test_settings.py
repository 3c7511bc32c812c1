import math

import numpy as np
import pytest

import tagindex
from tagindex.errors import InvalidInput
from tagindex.settings import Settings
from tests.planted import planted


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("method", "lsh"),
        ("index", "ivf"),
        ("bits", 12),
        ("bits", 2048),
        ("precision", 1),
        ("seed", -1),
        ("seed", 2**64),
        ("rounds", 2.5),
        ("neighbours", 0),
        ("ridge", 0),
        ("balance", math.nan),
        ("item_similarity", math.inf),
    ],
)
def test_a_bad_setting_is_refused_by_name(name, value):
    with pytest.raises(InvalidInput, match=f"^{name} must be"):
        Settings(**{name: value})


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("method", ["hashtcp", "bcefit"])
@pytest.mark.parametrize("weight", [1e-6, 1e6])
@pytest.mark.parametrize(
    "name", ["present_weight", "absent_weight", "item_similarity", "balance", "ridge", "bandwidth"]
)
def test_the_most_extreme_weights_give_a_finite_model(method, name, weight):
    items = planted(count=60)
    tagger = tagindex.train(items.content, items.tags, method=method, bits=16, **{name: weight})
    assert np.isfinite(tagger.model.hash_function.intercept).all()


def test_numpy_numbers_can_be_saved(tmp_path):
    items = planted(count=60)
    given = {"bits": np.int64(16), "precision": np.float32(0.5), "ridge": np.float64(3)}
    tagindex.train(items.content, items.tags, **given).save(tmp_path / "model")
    loaded = tagindex.Tagger.load(tmp_path / "model").model.settings
    assert loaded == Settings(bits=16, precision=0.5, ridge=3)
