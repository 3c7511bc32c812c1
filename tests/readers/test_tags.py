import json

import pytest


def column(*cells):
    return "".join(json.dumps({"text": "a", "tags": cell}) + "\n" for cell in cells)


@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        ("a b|c", ["a b", "c"]),
        ("|a|c|", ["a", "c"]),
        ("a; c", ["a", "c"]),
        ("a, c,", ["a", "c"]),
        ("a\nc", ["a", "c"]),
        ('["a|b", "c,d", 1.10, 7, null]', ["a|b", "c,d", "1.10", "7"]),
        ("""['a', "it's", 'x\\'"y', None]""", ["a", "it's", "x'\"y"]),
        ("['a b' 'c'\n 'd']", ["a b", "c", "d"]),
        ("[1 22]", ["1", "22"]),
        ("[np.str_('a'), np.str_('b (c)')]", ["a", "b (c)"]),
        ("('a', 'b')", ["a", "b"]),
        ("{'a', 'b'}", ["a", "b"]),
        ('{a,"b, c","q\\"r",NULL,"NULL"}', ["a", "b, c", 'q"r', "NULL"]),
        ("[a b, 'c,d', NULL]", ["a b", "c,d"]),
        ("[wip]|[x]", ["[wip]", "[x]"]),
        ("(draft)", ["(draft)"]),
        ("<script>alert(1)</script>", ["<script>alert(1)</script>"]),
        *((word, [word]) for word in ["NA", "null", "None", "nan", "007"]),
        *((empty, []) for empty in ["", " ", "[]", "{}", "()", "set()", "\\N"]),
        (3, ["3"]),
        ([2.0, 2, "2", None], ["2"]),
    ],
)
def test_what_a_cell_holds(files, cell, tags):
    assert files.items("a.jsonl", column(cell)).tags == [tags]


@pytest.mark.parametrize(
    "cell", ['["a", "b"', "['a, 'b']", "['a' ... 'z']", [["a"]], [True], {"a": 1}]
)
def test_broken_tags_stop_a_load_but_not_a_query(files, cell):
    assert files.refusal("a.jsonl", column(["a"], cell)).startswith("a.jsonl, line 2: ")
    assert files.items("a.jsonl", ignore_tags=True).tags == [None, None]


@pytest.mark.parametrize(
    ("cells", "separator", "tags"),
    [
        (["a|b", "Smith, J"], "|", [["a", "b"], ["Smith, J"]]),
        (["a", "b;c,d"], ";", [["a"], ["b", "c,d"]]),
        (["a|b", "[draft]"], "|", [["a", "b"], ["[draft]"]]),
        (["<a>", "<a><b c>"], "><", [["a"], ["a", "b c"]]),
    ],
)
def test_an_unclear_separator_is_never_guessed(files, any_block_size, cells, separator, tags):
    message = files.refusal("a.jsonl", column(*cells), skip_bad=True)
    assert "line 2" in message and "--tag-separator" in message
    assert files.items("a.jsonl", tag_separator=separator).tags == tags


def test_spaces_as_separators_are_pointed_out(files):
    assert files.items("a.jsonl", column("a b", "c d")).tags == [["a b"], ["c d"]]
    assert "--tag-separator space" in files.notices
    assert files.items("a.jsonl", tag_separator="space").tags == [["a", "b"], ["c", "d"]]


def test_tags_that_differ_by_case_are_kept_apart_and_reported(files):
    assert files.items("a.jsonl", column(["Tax"], ["tax"])).tags == [["Tax"], ["tax"]]
    assert "'Tax' and 'tax'" in files.notices


def test_names_for_numbered_tags(files):
    names = files.write("names.txt", "\ufeffzero\r\none, two\r\n")
    assert files.items("a.svm", "1,0 1:1\n", tag_names=names).tags == [["one, two", "zero"]]
    assert "line 1: tag 2 has no name" in files.refusal("a.svm", "2 1:1\n", tag_names=names)
