import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagindex import limits
from tagindex.api import Encoded
from tagindex.client.batches import ask_in_parts, split
from tagindex.errors import InvalidInput, InvalidItem, Unavailable
from tagindex.v1.tag_service_pb2 import CompleteRequest
from tagindex.wire.items import read_content, read_tags

FOUR_PARTS = np.full(4, limits.MESSAGE_BYTES)


@given(st.lists(st.integers(0, limits.TEXT_CHARACTERS), max_size=30), st.integers(1, 5))
def test_parts_cover_the_batch_and_fit_a_message(sizes, most):
    parts = split(np.array(sizes, np.int64), most)
    assert [size for rows in parts for size in sizes[rows]] == sizes
    assert all(4 * sum(sizes[rows]) < limits.MESSAGE_BYTES for rows in parts)
    assert all(len(sizes[rows]) <= most for rows in parts)


def answering(versions):
    return lambda rows: Encoded(version := next(versions), np.uint8([[version, rows.start]]))


def test_a_switch_midway_starts_the_batch_again():
    answer = ask_in_parts(FOUR_PARTS, answering(iter([1, 1, 2, 2, 2, 2, 2])))
    assert (answer.version, answer.codes.tolist()) == (2, [[2, 0], [2, 1], [2, 2], [2, 3]])
    with pytest.raises(Unavailable):
        ask_in_parts(FOUR_PARTS, answering(iter(range(99))))


def test_an_error_names_the_place_in_the_whole_batch():
    def ask(rows):
        if rows.start == 2:
            raise InvalidItem(0, "bad")
        return Encoded(1, np.uint8([[0]]))

    with pytest.raises(InvalidItem, match="item 2: bad"):
        ask_in_parts(FOUR_PARTS, ask)


def ints(*values):
    return np.array(values, "<i4").tobytes()


@pytest.mark.parametrize(
    "packed",
    [
        {"vectors": ints(1, 2, 3), "dimensions": 2},
        {"vectors": ints(1)},
        {"vectors": ints(1), "dimensions": 1, "texts": ["both"]},
        {"sparse_counts": ints(2**31 - 1), "sparse_indices": ints(1), "sparse_values": ints(1)},
        {"sparse_counts": ints(2, -1), "sparse_indices": ints(1), "sparse_values": ints(1)},
        {"sparse_counts": ints(1), "sparse_indices": ints(-1), "sparse_values": ints(1)},
        {"sparse_counts": ints(1), "sparse_indices": ints(1)},
        {"texts": ["a"], "tags": {"counts": ints(1, 0), "tags": ["t"]}},
        {"texts": ["a"], "tags": {"counts": ints(-2)}},
        {"texts": ["a"], "tags": {"counts": ints(2), "tags": ["t"]}},
    ],
)
def test_columns_that_disagree_are_refused(packed):
    request = CompleteRequest(packed_items=packed)
    with pytest.raises(InvalidInput):
        read_content(request)
        read_tags(request, 1)
