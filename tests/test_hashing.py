import numpy as np
import pytest
from scipy import sparse

from tagindex.features import fit_featurizer
from tagindex.hashing import HashFunction
from tagindex.kernels import Rows


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.mark.parametrize("bits", [8, 72, 1024])
@pytest.mark.parametrize("dense", [False, True])
def test_the_code_is_the_sign_of_the_linear_map(bits, dense):
    random = np.random.default_rng(0)
    weights, intercept = random.normal(size=(50, bits)), random.normal(size=bits)
    rows = random.normal(size=(30, 50)) * (random.random((30, 50)) < 0.3) / 4
    features = rows.astype(np.float32) if dense else Rows.of(sparse.csr_array(rows))
    relaxed, codes, _ = HashFunction.of(weights, intercept, dense=dense)(features)
    assert np.allclose(relaxed, unit(rows @ weights + intercept), atol=0.01)
    assert np.array_equal(codes, np.packbits(relaxed > 0, axis=1))


def test_dense_products_are_exact_so_no_blas_can_flip_a_bit():
    random = np.random.default_rng(0)
    vectors = random.standard_cauchy((200, 3000)).astype(np.float32)
    features = fit_featurizer(vectors)(vectors)
    weights = HashFunction.of(features[:64].T, np.zeros(64), dense=True).weights  # The worst case.
    assert np.array_equal(features @ weights, features.astype(float) @ weights.astype(float))
