import csv
import io
import unicodedata

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

ROWS = [
    ("007", "Crème brûlée, the easy way", ["café", "dessert"]),
    ("12", 'He said "yes"; twice\nand left', ["NA", "null"]),
    ("13", "Tax law", ["tax law", "2024"]),
    ("14", "No tags", []),
]


def table(rows=ROWS, header=("id", "text", "tags"), join="|".join, **dialect):
    text = io.StringIO()
    writer = csv.writer(text, **{"lineterminator": "\n", **dialect})
    writer.writerows([header, *((id_, body, join(tags)) for id_, body, tags in rows)])
    return text.getvalue()


SAVED = {
    "clean": table(),
    "byte-order mark": "\ufeff" + table(quoting=csv.QUOTE_ALL),
    "CRLF": table().replace("\n", "\r\n"),
    "CR": table().replace("\n", "\r"),
    "no last line end": table().rstrip("\n"),
    "semicolons": table(delimiter=";"),
    "tabs": table(delimiter="\t"),
    "Excel's sep line": "sep=;\n" + table(delimiter=";"),
    "blank rows": "\n" + table().replace("13,", "\n,,\n , ,\n13,") + ",,\n\n",
    "title": 'Export of "items", March\n\n' + table(),
    "title that is a column's name": "Summary,,\n,,\n" + table(),
    "names in another case": table(header=("ID", " Text ", "TAGS")),
    "other usual names": table(header=("Doc ID", "Body", "Labels")),
    "files joined": table(ROWS[:2]) + table(ROWS[2:]),
    "empty last columns": table(lineterminator=",,\n"),
    "spaces around tags": table(join=lambda tags: f" {' | '.join(tags)} "),
    "repeated tag": table(join=lambda tags: "|".join(tags + tags)),
    "decomposed tags": table(join=lambda tags: unicodedata.normalize("NFD", ",".join(tags))),
}


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
@pytest.mark.parametrize("way", SAVED)
def test_each_way_of_saving_gives_the_same_items(files, name, way):
    assert files.rows(name, SAVED[way]) == ROWS


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(texts=st.lists(st.text('a é,;"\n'), min_size=1), delimiter=st.sampled_from(",;\t"))
def test_any_text_survives_quoting(files, monkeypatch, texts, delimiter):
    monkeypatch.setattr("tagindex.readers.source.BLOCK_BYTES", 20)
    rows = [(str(number), text, ["a"]) for number, text in enumerate(texts)]
    assert files.rows("a.csv", table(rows, delimiter=delimiter, lineterminator="\r\n")) == rows


def test_a_row_that_holds_column_names_is_no_header(files):
    assert files.items("a.csv", "sku,text,topic\n1,a,x|summary|tags\n").content == ["a"]


def test_spaces_after_the_delimiter(files):
    assert files.rows("a.csv", 'id, text, tags\n1 , "a, b", x\n') == [("1", "a, b", ["x"])]


def test_tsv_with_no_quoting_keeps_its_quotes(files):
    texts = ['"Hello" world', '"open', "middle", 'a nail of 5"']
    data = "id\ttext\ttags\n" + "".join(f"{n}\t{text}\t\\N\n" for n, text in enumerate(texts))
    assert files.rows("a.tsv", data) == [(str(n), text, []) for n, text in enumerate(texts)]


def test_the_index_column_of_pandas_is_no_id(files):
    first = files.items("a.csv", ",text,tags\n0,a,x\n")
    assert first.ids == files.items("b.csv", ",text,tags\n5,a,x\n").ids


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("9,a, b,x", "the header has 3 cells, but this row has 4; a cell with ',' in it needs"),
        ("9,a", "this row has 2"),
        ('9,"a" b,x', "a quote is not closed"),
        ('9,"never closed,x', "a quote is not closed"),
        (",a,x", "id is empty"),
        ("1.23457E+17,a,x", "rounded by a spreadsheet"),
    ],
)
def test_a_bad_row_is_named_and_costs_no_other(files, row, reason):
    files.write("a.csv", table().replace("13,", f"{row}\n13,"))
    message = files.refusal("a.csv")
    assert message.startswith("a.csv, line 5: ") and reason in message
    assert files.rows("a.csv", skip_bad=True) == ROWS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_needs_its_flag(files, encoding):
    assert "--encoding" in files.refusal("a.csv", table().encode(encoding))
    assert files.rows("a.csv", encoding=encoding) == ROWS


def test_the_wrong_encoding_flag_is_named(files):
    assert "--encoding" in files.refusal("a.csv", table(), encoding="ascii")


def test_a_file_with_no_header(files):
    message = files.refusal("a.tsv", "some words\t<http://example.org/1>\n")
    assert "--text-column" in message and "--format annif" in message


def test_ids_that_look_like_floats_are_kept_and_reported(files):
    assert files.items("a.csv", "id,text\n12.0,a\n").ids == ["12.0"]
    assert "look like floats" in files.notices


@pytest.mark.parametrize(
    "cell", ["[1, 0.5]", "{1,0.5}", "[1.  0.5]", "1 .5", "[np.float32(1.0), np.float32(0.5)]"]
)
def test_a_vector_in_a_cell(files, cell):
    assert files.items("a.csv", f'id,embedding\n1,"{cell}"\n').content.tolist() == [[1, 0.5]]


@pytest.mark.parametrize(("cell", "reason"), [("[1. ... 2.]", "cut short"), ("0,1 0,2", "list of")])
def test_a_damaged_vector_in_a_cell(files, cell, reason):
    assert reason in files.refusal("a.csv", f'id,vector\n1,"{cell}"\n')
