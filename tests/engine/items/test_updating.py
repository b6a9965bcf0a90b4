from datetime import UTC, datetime, timedelta

import pytest

from tests.support.items import add_with_status, attempts
from worktray import InvalidInput, ItemNotFound, WrongStatus

CHANGES = {
    "payload": {"amount": 5},
    "result": [1],
    "stage": "paid",
    "remarks": "By phone.",
    "priority": "low",
    "tags": ["us"],
    "deadline": datetime(2040, 1, 1, tzinfo=UTC),
    "not_before": datetime(2020, 1, 1, tzinfo=UTC),
    "type": "credit note",
    "name": "CN-1",
}


def test_update_changes_the_given_fields_and_no_other(tray, queue):
    item = queue.add({"amount": 120}, name="INV-1", tags=["eu"], batch="March")
    for field, value in CHANGES.items():
        expected = item.to_dict() | {field: value}
        assert item.update(**{field: value}).to_dict() == tray.item(item.id).to_dict() == expected


def test_none_clears_a_field(queue):
    fields = [field for field in CHANGES if field != "priority"]
    item = queue.add().update(**CHANGES).update(**dict.fromkeys(fields))
    assert [field for field in fields if getattr(item, field)] == []


def test_the_status_is_no_field_to_update(queue):
    with pytest.raises(InvalidInput, match="'status'"):
        queue.add().update(status="success")


def test_a_checkpoint_leaves_the_item_held_and_outlasts_its_ending(queue):
    queue.add()
    item = queue.take().update(stage="paid", result={"receipt": "R-77"})
    assert item.status == "in_progress"
    assert (item.succeed().stage, item.result) == ("paid", {"receipt": "R-77"})


def test_not_before_postpones_a_waiting_item_and_brings_it_back(queue):
    item = queue.add()
    assert (item.update(not_before=timedelta(hours=1)).status, queue.take()) == ("postponed", None)
    assert (item.update(not_before=None).status, queue.take()) == ("new", item)


def test_a_correction_cannot_go_to_an_attempt_that_was_retried(queue):
    failed = add_with_status(queue.configure(max_retries=1), "failed_application", payload={"amount": 1200})
    with pytest.raises(WrongStatus, match=failed.retried_as):
        failed.update(payload={"amount": 120})


def test_deleting_an_item_deletes_all_its_attempts(queue):
    first = add_with_status(queue, "failed_business")
    first.retry().delete()
    assert attempts(queue) == []
    with pytest.raises(ItemNotFound):
        first.history()
