import pytest


def dense(items):
    return items.content[:, :4].toarray().tolist()


def test_extreme_classification(files, any_block_size):
    items = files.items("a.txt", "4 4 3\r\n0,2 1:.5  3:2e0 \r\n 0:1\r\n1\r\n \r\n\r\n")
    assert items.tags == [["0", "2"], [], ["1"], []]
    assert dense(items) == [[0, 0.5, 0, 2], [1, 0, 0, 0], [0] * 4, [0] * 4]


@pytest.mark.parametrize("claimed", [1, 3, 10**12])
def test_a_header_that_miscounts(files, claimed):
    assert "but the file has 2" in files.refusal("a.txt", f"{claimed} 4 3\n0 1:1\n1 1:1\n")
    assert len(files.items("a.txt", skip_bad=True)) == 2


def test_another_format_named_txt_points_to_the_flag(files):
    assert "--format libsvm, fasttext" in files.refusal("a.txt", "__label__a text\n")


def test_libsvm(files):
    items = files.items("a.svm", "# made up\n-1, 2\t1:+1 # one\n\n3:1\n")
    assert items.tags == [["-1", "2"], []]
    assert dense(items) == [[0, 1, 0, 0], [0, 0, 0, 1]]


@pytest.mark.parametrize("word", ["1:", ":1", "1:2:3", "7", "a:1", "1:0,5", "1.5:1"])
def test_a_bad_pair_is_shown(files, word):
    message = files.refusal("a.svm", f"0 1:1\n0 2:1 {word}\n")
    assert message == f"a.svm, line 2: expected index:value after the tags, not {word!r}"


def test_fasttext(files):
    items = files.items("a.ft", "__label__a __label__b c d\ne __label__a f\ng x__label__y\n")
    assert items.content == ["c d", "e f", "g x__label__y"]
    assert items.tags == [["a", "b"], ["a"], []]
    assert "--encoding" in files.refusal("a.ft", "__label__a b".encode("utf-16-le"))


def test_annif(files):
    names = files.write("subjects.tsv", "<http://x/1>\tone\t11.1\n")
    data = 'a\t<http://x/1> <http://x/2>\tmore\n"b ""c"""\t"<http://x/1>"\nd\t\n'
    items = files.items("a.tsv", data, format="annif", tag_names=names)
    assert items.content == ["a", 'b "c"', "d"]
    assert items.tags == [["one", "http://x/2"], ["one"], []]
    assert "'http://x/2'" in files.notices


def test_annif_needs_its_tab_except_in_a_query(files):
    assert "a tab" in files.refusal("a.tsv", "a;<http://x/1>\n", format="annif")
    assert len(files.items("a.tsv", format="annif", ignore_tags=True)) == 1
