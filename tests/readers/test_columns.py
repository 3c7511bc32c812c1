import pytest


def test_title_and_body_are_joined_in_a_fixed_order(files):
    assert files.items("a.csv", "Body,Title\nb,t\n,only\n").content == ["t\nb", "only"]


def test_text_wins_and_the_unread_title_is_reported(files):
    assert files.items("a.csv", "id,title,text\n1,t,b\n").content == ["b"]
    assert "not 'title'" in files.notices
    assert files.items("a.csv", text_column=("title", "TEXT")).content == ["t\nb"]


def test_flags_name_any_column(files):
    flags = {"id_column": "sku", "text_column": "Nimi", "tags_column": "aiheet"}
    assert files.rows("a.csv", "SKU;nimi;Aiheet\n1;a;x\n", **flags) == [("1", "a", ["x"])]


@pytest.mark.parametrize(
    ("name", "data"), [("a.csv", "id,text\n1,a\n"), ("a.jsonl", '{"id": 1, "text": "a"}')]
)
@pytest.mark.parametrize(
    "flags",
    [
        {"id_column": "nope"},
        {"tags_column": "nope"},
        {"text_column": ("text", "nope")},
        {"vector_column": "nope"},
    ],
)
def test_a_flag_that_names_no_column_is_refused(files, name, data, flags):
    message = files.refusal(name, data, **flags)
    assert "'nope'" in message and "'text'" in message


def test_two_kinds_of_content_need_a_flag(files):
    files.write("a.jsonl", '{"text": "a", "embedding": [1]}')
    assert "--vector-column" in files.refusal("a.jsonl", skip_bad=True)
    assert files.items("a.jsonl", vector_column="embedding").content.tolist() == [[1]]


def test_two_columns_of_tags_need_a_flag_except_in_a_query(files):
    assert "--tags-column" in files.refusal("a.csv", "text,category,keywords\na,x,y\n")
    assert files.items("a.csv", ignore_tags=True).content == ["a"]


def test_the_plainest_name_wins(files):
    assert files.rows("a.csv", "_id,id,text,label,tags\n1,2,a,x,y\n") == [("2", "a", ["y"])]


def test_missing_ids_and_tags_are_reported(files):
    assert files.items("a.csv", "sku,text\n1,a\n").tags == [None]
    assert "--id-column" in files.notices and "--tags-column" in files.notices
