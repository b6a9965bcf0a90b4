import json

import pytest

from tests.files.making import items_of, payloads_of
from worktray.files.importing import BadRows
from worktray.model.errors import InvalidInput

ROWS = [{"z": 10**30, "a": {"deep": [1.5, None]}}, {"other": "é\u2028"}, {}]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_and_key_order_are_kept(save, encoding):
    lines = "\r\n\r\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS)
    for path in save(json.dumps(ROWS, indent=2), "a.json", encoding), save(lines, "a.jsonl", encoding):
        assert json.dumps(payloads_of(path)) == json.dumps(ROWS)


def test_a_list_longer_than_the_buffer_is_read_whole(save):
    rows = [{"n": number, "note": "]," * (90_000 if number == 70 else number % 50)} for number in range(4000)]
    assert payloads_of(save(json.dumps(rows), "a.json")) == rows


def test_robocorp_work_items_give_their_payloads(save):
    wrapped = [{"payload": {"Reference": 7, "Tags": ["eu", "vip"]}, "files": {}}, {"payload": [1, 2]}]
    first, second = items_of(save(json.dumps(wrapped), "work-items.json"))
    assert (first.name, first.tags, second.payload) == ("7", ["eu", "vip"], "[1,2]")


def test_a_work_item_is_never_imported_without_its_files(save):
    wrapped = [{"payload": {}, "files": {}}, {"payload": {}, "files": {"orders.xlsx": "in/orders.xlsx"}}]
    with pytest.raises(BadRows, match=r"Row 2: it has 'files'.*`add`"):
        items_of(save(json.dumps(wrapped), "work-items.json"))


def test_a_column_called_payload_among_others_is_ordinary(save):
    assert payloads_of(save('[{"payload": 1, "id": 2}]', "a.json")) == [{"payload": 1, "id": 2}]


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ('{"a": NaN}', "NaN"),
        ('{"a": 1e999}', "infinity"),
        ('{"a": "\\u0000"}', "NUL"),
        ('{"a": "\\ud800"}', "surrogate"),
        ('{"a": 1, "b": 2, "a": 3}', "'a' is there twice"),
        ('{"a": }', "not valid JSON"),
        ("7", "not an object"),
        pytest.param('{"a": ' + "[" * 101 + "]" * 101 + "}", "nested", id="deep"),
        pytest.param("[" * 100_000, "nested", id="very deep"),
    ],
)
def test_a_bad_entry_is_named(save, entry, reason):
    for path in save(f'[{{"a": 1}}, {entry}]', "a.json"), save(f'{{"a": 1}}\n{entry}\n', "a.jsonl"):
        with pytest.raises(BadRows, match=f"Row 2: .*{reason}"):
            items_of(path)


@pytest.mark.parametrize("text", ['{"items": []}', '[{"a": 1}', '[{"a": 1},]', '[{"a": 1}] [{"a": 2}]'])
def test_anything_but_one_whole_list_is_refused(save, text):
    with pytest.raises(InvalidInput, match=r"JSON|one list"):
        items_of(save(text, "a.json"))
