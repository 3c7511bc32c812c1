import numpy as np
from scipy import sparse

from tagindex.features import fit_featurizer
from tagindex.items import as_content


def ones(sizes):
    """Rows of that many ones, each in columns of its own."""
    total = sum(sizes)
    return sparse.csr_array((np.ones(total), np.arange(total), np.cumsum([0, *sizes])))


def featurized(rows):
    featurizer = fit_featurizer(as_content(rows))
    return featurizer(as_content(rows)).matrix(featurizer.width).toarray()


def test_a_sparse_vectors_length_grows_slowly_with_its_terms_up_to_a_limit():
    lengths = np.linalg.norm(featurized(ones([0, 1, 16, 16, 16, 81, 2000])), axis=1)
    assert np.allclose(lengths, [0, 0.5, 1, 1, 1, 1.5, 2], atol=1e-4)


def test_zeros_that_are_written_out_change_nothing():
    clean = ones([1, 2, 2, 5])
    spelled_out = sparse.csr_array(clean.toarray() + 1)
    spelled_out.data -= 1
    assert np.array_equal(featurized(spelled_out), featurized(clean))
