import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tagindex.smallest import BEYOND, smallest


@given(
    st.integers(1, 4000),
    st.integers(1, 200),
    st.sampled_from([0, 2, 30, BEYOND]),
    st.integers(0, 99),
)
def test_it_equals_a_stable_sort(size, k, most, seed):
    table = np.random.default_rng(seed).integers(0, most + 1, (3, size), np.int32)
    table[2, ::-1].sort()  # The least values come last, where a fold may be cut short.
    columns, values = np.empty((2, 3, min(k, size)), np.int32)
    smallest(table, 0, columns, values)
    assert np.array_equal(columns, table.argsort(kind="stable")[:, :k])
    assert np.array_equal(values, np.sort(table)[:, :k])
