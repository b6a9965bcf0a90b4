from datetime import UTC, datetime, timedelta
from uuid import UUID

import pytest

from tests.support.items import drain, names
from worktray import InvalidInput
from worktray.protocol.operations.items import AddMany

FIELDS = {
    "payload": {"amount": 120},
    "type": "invoice",
    "priority": "high",
    "stage": "check",
    "tags": ["eu", "vip"],
    "deadline": datetime(2040, 1, 1, tzinfo=UTC),
    "remarks": "Call first.",
    "batch": "March",
}


def test_a_bare_item_is_new_and_normal(tray, queue):
    item = queue.add()
    assert (item.queue, item.status, item.priority, item.attempt, item.tags) == ("invoices", "new", "normal", 1, [])
    empty = "payload name type stage result error remarks deadline not_before retry_of retried_as batch worker"
    assert {getattr(item, field) for field in [*empty.split(), "started_at", "finished_at"]} == {None}
    assert tray.item(item.id) == tray.item(UUID(item.id)) == tray.item(item.number) == item


def test_every_field_is_stored_by_add_and_by_add_many(queue):
    added = queue.add(**FIELDS)
    queue.add_many([FIELDS, {}])
    first, second, bare = queue.scan()
    for item in (added, first, second):
        assert {field: getattr(item, field) for field in FIELDS} == FIELDS
    assert (bare.priority, bare.tags, bare.payload, bare.deadline) == ("normal", [], None, None)


def test_a_number_is_never_reused(queue):
    last = queue.add()
    last.delete()
    assert queue.add().number > last.number


def test_an_item_is_postponed_until_its_time(queue, clock):
    later = queue.add(name="later", not_before=timedelta(hours=1))
    queue.add(name="past", not_before=timedelta(hours=-1))
    assert (later.status, drain(queue)) == ("postponed", ["past"])
    clock.advance(3601)
    assert later.refresh().status == "new"
    assert drain(queue) == ["later"]


def test_a_draft_is_not_taken_until_it_is_released(queue):
    draft = queue.add(name="INV-1", draft=True).update(payload=120, not_before=timedelta(hours=-1))
    assert (draft.status, draft.draft, drain(queue), drain(queue, parked=True)) == ("postponed", True, [], [])
    assert not draft.release().draft
    assert queue.take().payload == 120


@pytest.mark.parametrize("is_draft", [True, False])
def test_a_time_that_was_set_on_a_draft_or_a_held_item_outlasts_its_release(queue, clock, is_draft):
    item = queue.add(name="INV-1", draft=is_draft)
    (item if is_draft else queue.take()).update(not_before=timedelta(hours=1)).release()
    assert drain(queue) == []
    clock.advance(3601)
    assert drain(queue) == ["INV-1"]


def test_equal_made_names_are_all_added_again(queue):
    rows = [{"name": "row-1", "name_is_made": True}] * 3
    for _ in range(2):
        assert queue._link.call(AddMany.parse({"queue": "invoices", "items": rows, "again": True})).added == 3
    assert len(set(names(queue.scan()))) == 6


def test_add_many_skips_duplicates_and_names_them(queue):
    queue.add("first", name="A")
    outcome = queue.add_many({"name": name, "payload": place} for place, name in enumerate(["A", "B", None, "B", None]))
    assert (outcome.added, outcome.duplicates) == (3, ["A", "B"])
    assert [item.payload for item in queue.scan()] == ["first", 1, 2, 4]
    assert queue.add_many([]).added == 0


def test_add_many_adds_all_or_nothing(queue):
    good = [{"name": number} for number in range(12_000)]
    with pytest.raises(InvalidInput, match=r"index 12000.*priority"):
        queue.add_many([*good, {"priority": "urgent"}])

    def source_that_breaks():
        yield from good
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        queue.add_many(source_that_breaks())
    assert queue.count() == 0
    outcome = queue.add_many([*good, good[0]])
    assert (outcome.added, outcome.duplicates) == (12_000, ["0"])
    assert names(queue.scan()) == [str(number) for number in range(12_000)]
