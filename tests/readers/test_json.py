import json

import pytest

RECORDS = [
    {"id": "007", "text": "Crème\u2028brûlée ]", "tags": ["café", "NA"]},
    {"id": "12", "text": "", "tags": []},
    {"id": "13", "text": "b", "other": {"x": [1.5, True]}},
]
ROWS = [(record["id"], record["text"], record.get("tags")) for record in RECORDS]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.jsonl", LINES),
        ("a.jsonl", "\ufeff" + LINES.replace("\n", "\r\n \r\n")),
        ("a.ndjson", LINES.replace('"tags": []', '"Tags": ""').replace('"12"', "12.0")),
        ("a.json", LINES),
        ("a.json", json.dumps(RECORDS)),
        ("a.json", "\ufeff" + json.dumps(RECORDS, indent=2, ensure_ascii=False)),
    ],
)
def test_each_way_of_saving_gives_the_same_items(files, any_block_size, name, data):
    assert files.rows(name, data) == ROWS


def test_what_python_and_mongodb_write(files):
    data = (
        f'{{"id": {10**25 + 1}, "text": NaN, "tags": NaN}}\n{{"_id": {{"$oid": "ab"}}, "text": 7}}'
    )
    assert files.rows("a.jsonl", data) == [(str(10**25 + 1), "", None), ("ab", "7", None)]


def test_vectors(files):
    assert files.items("a.jsonl", '{"vector": [1, 0.5]}').content.tolist() == [[1, 0.5]]
    rows = files.items("a.jsonl", '{"sparse": {"indices": [2000000000, 3], "values": [1, 2]}}')
    assert rows.content.indices.tolist() == [3, 2_000_000_000]
    assert rows.content.data.tolist() == [2, 1]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ('{"id": 2, "vector": [1, 2]', "not valid JSON"),
        ("[1, 2]", "must be a JSON object"),
        ('{"id": 2}', "no text, vector or sparse"),
        ('{"vector": [1, 2]}', "the id is missing"),
        ('{"id": 1.2345e19, "vector": [1, 2]}', "lost digits"),
        ('{"id": 2, "text": "a", "vector": [1, 2]}', "could be the content"),
        ('{"id": 2, "vector": [1, 2], "\\ud800": 1}', "surrogate"),
        ('{"id": 2, "text": "a"}', "earlier rows is dense"),
        ('{"id": 2, "vector": [1]}', "has 1 numbers, but earlier ones have 2"),
        ('{"id": 2, "vector": [1, NaN]}', "finite"),
        ('{"id": 2, "vector": [1, 1e99]}', "finite"),
        ('{"id": 2, "vector": [1, "2"]}', "list of 1 to"),
        ('{"id": 2, "vector": null}', "list of 1 to"),
        ('{"id": 2, "sparse": {"indices": [1.5], "values": [1]}}', "whole numbers"),
        ('{"id": 2, "sparse": {"indices": [1, 2], "values": [1]}}', "as many numbers"),
        ('{"id": "\xe9", "vector": [1, 2]}', "--encoding"),
    ],
)
def test_a_bad_row_is_named_and_costs_no_other(files, line, reason):
    data = f'{{"id": 1, "vector": [1, 2]}}\n\n{line}\n{{"id": 3, "vector": [1, 2]}}'
    message = files.refusal("a.jsonl", data.encode("latin-1"))
    assert message.startswith("a.jsonl, line 3: ") and reason in message
    assert files.items("a.jsonl", skip_bad=True).ids == ["1", "3"]


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        ('[\n{"text":\n"a"},\n{"text": []}\n]', "line 4: text must be a string"),
        ('[\n{"text": "a"},\n{"text":\noops}\n]', "line 4: not valid JSON"),
        ('[\n{"text": "a"},\n', "no closing ']'"),
        ('{"id":{"0":1},"text":{"0":"a"}}', 'orient="records"'),
    ],
)
def test_faults_in_an_array(files, any_block_size, data, reason):
    assert reason in files.refusal("a.json", data)


@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_named_jsonl_points_to_the_flag(files, indent):
    assert "--format json" in files.refusal("a.jsonl", json.dumps(RECORDS, indent=indent))
