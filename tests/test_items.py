import numpy as np
import pytest
from scipy import sparse

from tagindex import limits
from tagindex.errors import InvalidInput
from tagindex.items import Items, as_content, kind_of, row_count


@pytest.mark.parametrize(
    ("given", "kind", "rows"),
    [
        ("one text", "text", 1),
        (np.array(["a", "b"]), "text", 2),
        ((text for text in "abc"), "text", 3),
        ([1, 2.5], "dense", 1),
        (np.ones((3, 2), np.int64).T, "dense", 2),
        (sparse.coo_matrix(np.eye(3)), "sparse", 3),
    ],
)
def test_content_is_taken_as_people_hold_it(given, kind, rows):
    content = as_content(given)
    assert (kind_of(content), row_count(content)) == (kind, rows)


def test_tags_and_ids_are_cleaned():
    items = Items.of([7, "007"], ["a", "b"], [[" cafe\u0301", "caf\u00e9", "", 3, "NA"], None])
    assert items.ids == ["7", "007"]
    assert items.tags == [["caf\u00e9", "3", "NA"], None]


def test_a_repeated_sparse_index_is_summed_without_changing_the_callers_matrix():
    given = sparse.csr_array(([1.0, 2.0, 4.0], [5, 1, 5], [0, 3]), shape=(1, 6))
    assert as_content(given).data.tolist() == [2, 5]
    assert given.indices.tolist() == [5, 1, 5]


@pytest.mark.parametrize(
    ("ids", "content", "tags", "message"),
    [
        ("ab", ["x", None], None, "item 1: text must be a string"),
        ("ab", ["x", "\ud800"], None, "item 1: text holds half"),
        ("ab", [[1, 2], [1]], None, "all of one length"),
        ("ab", [[1, 2], [1, 1e39]], None, "item 1: vector must hold finite"),
        ("ab", sparse.csr_array([[1], [np.inf]]), None, "item 1: sparse values"),
        ("a", ["x" * (limits.TEXT_CHARACTERS + 1)], None, "longer than the limit"),
        ("a", None, None, "texts or vectors"),
        (["a", ""], ["x", "y"], None, "item 1: id is empty"),
        ("a", ["x", "y"], None, "1 ids for 2 items"),
        ("a", ["x"], ["tag"], "tags must be a list"),
        ("a", ["x"], [[1.5]], "a tag must be a string"),
    ],
    ids=range(11),
)
def test_bad_input_names_the_item_and_the_field(ids, content, tags, message):
    with pytest.raises(InvalidInput, match=message):
        Items.of(ids, content, tags)
