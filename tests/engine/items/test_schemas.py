import json

import pytest

import worktray

INVOICE = {
    "type": "object",
    "required": ["lines"],
    "properties": {"due": {"format": "date"}, "lines": {"type": "array", "items": {"$ref": "#/$defs/line"}}},
    "$defs": {"line": {"properties": {"amount": {"type": "number"}}}},
}
GOOD, BAD = {"lines": [{"amount": 1}]}, {"lines": [{"amount": 1}, {"amount": "two"}]}


def test_no_way_in_stores_a_payload_that_breaks_the_schema(queue):
    queue.configure(payload_schema=INVOICE).add_many([{"payload": GOOD}] * 3)
    failed, held, waiting = queue.take().fail("timeout"), queue.take(), queue.find(status="new")[0]
    for way_in in (
        lambda: queue.add(BAD),
        lambda: queue.add_many([{"payload": GOOD}, {"payload": BAD}]),
        lambda: waiting.update(payload=BAD),
        lambda: queue.update_all({"payload": BAD}, status="new"),
        lambda: failed.retry(payload=BAD),
        lambda: held.postpone(payload=BAD),
        lambda: held.succeed(then={queue.name: [{"payload": BAD}]}),
    ):
        with pytest.raises(worktray.InvalidInput, match=r"payload\.lines\[1\]\.amount breaks the schema"):
            way_in()
    assert [item.payload for item in queue.scan(all_attempts=True)] == [GOOD] * 3
    assert queue.configure(payload_schema=None).add(BAD).payload == BAD


def test_an_import_names_the_row_and_the_column(queue, tmp_path):
    path = tmp_path / "march.csv"
    path.write_text("Vendor,Due\nAcme,2027-03-01\nGlobex,soon\n")
    queue.configure(payload_schema={"properties": {"Due": {"format": "date"}}})
    with pytest.raises(worktray.InvalidInput, match="Row 3: column 'Due'"):
        queue.import_file(path)
    assert queue.count() == 0


def test_a_result_that_breaks_the_schema_is_no_success(queue):
    queue.configure(result_schema={"type": "object", "required": ["receipt"]}, max_retries=1).add_many([{}] * 2)
    held = queue.take()
    for succeed in (held.succeed, lambda: held.succeed({}), lambda: queue.succeed_many([held], [{}])):
        with pytest.raises(worktray.InvalidInput, match="result breaks the schema"):
            succeed()
    assert held.update(result={"receipt": "R-1"}).succeed().status == "success"

    assert queue.process(lambda item: "paid").abandoned == 1  # the work is done, so it is not retried
    assert queue.find(status="abandoned")[0].succeed(force=True, note="it was paid").status == "success"


@pytest.mark.on("sqlite")
def test_an_unusable_schema_is_refused_and_no_reference_is_fetched(queue, tmp_path):
    other = tmp_path / "other.json"
    other.write_text(json.dumps({"type": "string"}))
    for schema, cause in (
        ({"$ref": other.as_uri()}, "never fetched"),
        ({"$ref": "#/$defs/missing"}, "does not exist"),
        ({"type": "txet"}, "txet"),
        ("text", "dictionary"),
    ):
        with pytest.raises(worktray.InvalidInput, match=f"payload_schema.*{cause}"):
            queue.configure(payload_schema=schema)
    assert queue.refresh().settings.payload_schema is None


@pytest.mark.on("sqlite")
def test_the_error_about_a_long_value_is_short_and_keeps_the_reason(queue):
    with pytest.raises(worktray.InvalidInput, match='is not of type "object"') as refusal:
        queue.configure(payload_schema=INVOICE).add("x" * 100_000)
    assert len(str(refusal.value)) < 400
