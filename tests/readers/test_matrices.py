import numpy as np
import pytest
from scipy import sparse

MATRIX = np.array([[1, 0, 2], [0, 0, 0], [0, 3, 4]])
TAGS = [["a", "b"], [], ["c"]]


@pytest.fixture(autouse=True)
def small_blocks(files, monkeypatch):
    monkeypatch.setattr("tagindex.readers.formats.arrays._BLOCK_NUMBERS", 3)
    files.write("tags.txt", "a,b\n\nc\n")


@pytest.mark.parametrize("dtype", ["<f2", ">f8", "i1"])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("name", "save"), [("a.npy", np.save), ("a.npz", np.savez_compressed)])
def test_dense(files, name, save, order, dtype):
    save(name, MATRIX.astype(dtype, order=order))
    items = files.items(name, tags_file="tags.txt")
    assert (items.content.tolist(), items.tags) == (MATRIX.tolist(), TAGS)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_sparse_with_a_matrix_of_tags(files, layout):
    sparse.save_npz("a.npz", sparse.csr_array(MATRIX).asformat(layout))
    sparse.save_npz("tags.npz", sparse.csr_array(np.array([[1, 1, 0], [0, 0, 0], [0, 0, 1]])))
    items = files.items("a.npz", tags_file="tags.npz", tag_names=files.write("names", "a\nb\nc"))
    assert (items.content[:, :3].toarray().tolist(), items.tags) == (MATRIX.tolist(), TAGS)


def test_a_bad_row_takes_its_tags_with_it(files):
    np.save("a.npy", np.where(MATRIX == 2, np.nan, MATRIX))
    assert files.refusal("a.npy").startswith("a.npy, row 1: ")
    assert files.items("a.npy", tags_file="tags.txt", skip_bad=True).tags == TAGS[1:]


@pytest.mark.parametrize(("tags", "reason"), [("a\nb\n", "fewer"), ("a\nb\nc\nd\n", "more rows")])
def test_the_tags_file_must_match(files, tags, reason):
    np.save("a.npy", MATRIX)
    assert reason in files.refusal("a.npy", tags_file=files.write("t.txt", tags))


def test_class_numbers_are_no_matrix_of_tags(files):
    np.save("a.npy", MATRIX)
    assert "only 0 and 1" in files.refusal("a.npy", tags_file="a.npy")


def test_what_is_not_a_matrix(files):
    np.save("objects.npy", np.array([[{}]]))
    assert "must hold numbers" in files.refusal("objects.npy")
    np.save("flat.npy", np.ones(3))
    assert "shape is (3,)" in files.refusal("flat.npy")
    np.savez("two.npz", X=MATRIX, Y=MATRIX)
    assert "X, Y" in files.refusal("two.npz")
    assert "cannot be read" in files.refusal("text.npz", "words")
