"""ServiceNow's work items: picking, updating and releasing them."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from worktray import InvalidInput, NotAllowed, NotHolder

LATER = datetime(2040, 5, 1, 10, tzinfo=UTC)


def picked(robot, **fields):
    made = robot.create_string_work_item("invoices", **fields)
    return robot.pick_work_item("invoices", work_item_id=made.work_item_id).work_item_id


def fail(queue, *names, business=True, **fields):
    for name in names:
        queue.take(id=queue.add(name=name, **fields).id).fail("wrong", business=business)


def pick_failed(robot, **filters):
    return robot.pick_work_item("invoices", status="Failed", **filters)


def test_picking_locks_the_next_pending_item_and_gives_its_fields(start, robot, queue):
    made = robot.create_string_work_item("invoices", name="A-1", request_content="pay", type="t", stage="s", sla=LATER)
    got = robot.pick_work_item("invoices")
    assert (got.found, got.work_item_id, got.name, got.request_content) == (True, made.work_item_id, "A-1", "pay")
    assert (got.priority, got.type, got.stage, got.sla) == ("High", "t", "s", LATER)
    assert (got.status, got.locked) == ("In Progress", True)
    for status in ["Pending", "In Progress"]:
        none = start().pick_work_item("invoices", status=status)
        assert (none.found, none.work_item_id, none.request_content, none.error_text) == (False, "", "", "")


def test_picking_has_filters_which_hold_no_wildcards(robot, queue):
    queue.add(name="first", type="tt")
    for field, value in {"name": "f*", "type": "t?", "stage": "pay", "priority": "Low"}.items():
        item = queue.add(**{field: value})
        assert robot.pick_work_item("invoices", **{field: value}).work_item_id == item.id
    item = queue.add()
    assert robot.pick_work_item("invoices", work_item_id=item.id).work_item_id == item.id


def test_a_success_stores_every_field(robot, tray, queue):
    id = picked(robot)
    fields = {"stage": "paid", "sla": LATER, "remarks": "fine", "response_content": "R-77"}
    assert robot.update_work_item(id, status="Success", **fields).released
    item = tray.item(id)
    assert (item.status, item.stage, item.deadline, item.remarks, item.result) == ("success", *fields.values())


def test_an_application_exception_is_retried_and_a_business_exception_is_not(robot, tray, queue):
    queue.configure(max_retries=1)
    for exception_type, is_retried in [("Business", False), ("application", True)]:
        id = picked(robot, name=exception_type)
        assert robot.update_work_item(id, status="Failed", exception_type=exception_type, remarks="why").released
        assert (tray.item(id).status, tray.item(id).error) == (f"failed_{exception_type.lower()}", "why")
        assert robot.pick_work_item("invoices").attempt == (2 if is_retried else 0)


def test_by_default_an_update_releases_the_item_as_pending_and_lock_keeps_it(start, robot, tray, queue):
    id, other = picked(robot), start()
    assert not robot.update_work_item(id, stage="half", release_mode="lock").released
    assert (tray.item(id).status, tray.item(id).stage) == ("in_progress", "half")
    assert not other.pick_work_item("invoices").found
    assert robot.update_work_item(id, stage="whole").released
    assert other.pick_work_item("invoices").stage == "whole"


def test_an_outcome_is_stored_at_once_also_under_lock(robot, tray, queue):
    id = picked(robot)
    assert not robot.update_work_item(id, status="Success", release_mode="Lock").released
    assert tray.item(id).status == "success"
    assert robot.release_work_item(id).released
    assert tray.item(id).status == "success"


def test_in_progress_with_release_parks_the_item_for_its_next_stage(start, robot, queue):
    id, second = picked(robot, stage="check"), start()
    assert robot.update_work_item(id, status="In Progress", stage="pay").released
    assert robot.release_work_item(id).released
    assert not second.pick_work_item("invoices").found
    assert not second.pick_work_item("invoices", status="In Progress", stage="check").found
    assert second.pick_work_item("invoices", status="In Progress", stage="pay").work_item_id == id
    assert second.update_work_item(id, status="Success").released


def test_releasing_gives_pending_unless_the_item_was_set_to_or_picked_as_in_progress(robot, queue):
    id = picked(robot)
    assert robot.release_work_item(id).released
    assert robot.pick_work_item("invoices").found

    robot.update_work_item(id, status="In Progress", release_mode="Lock")
    robot.update_work_item(id, remarks="still", release_mode="Lock")
    for _ in range(2):
        assert robot.release_work_item(id).released
        assert robot.pick_work_item("invoices", status="In Progress").found

    robot.update_work_item(id, status="Pending", release_mode="Lock")
    robot.release_work_item(id)
    assert robot.pick_work_item("invoices").found


def test_a_deferred_item_is_pending_and_is_picked_once_it_is_due(robot, queue, clock):
    at_once, on_release = picked(robot), picked(robot)
    robot.update_work_item(at_once, deferred_till=timedelta(seconds=30))
    robot.update_work_item(on_release, status="Pending", deferred_till=timedelta(seconds=30), release_mode="Lock")
    robot.release_work_item(on_release)
    assert robot.get_work_items("invoices").total_count == 2
    assert not robot.pick_work_item("invoices").found
    clock.advance(31)
    assert [robot.pick_work_item("invoices").work_item_id for _ in range(2)] == [at_once, on_release]


def test_another_robots_item_is_neither_released_nor_updated(start, robot, tray, queue):
    id, other = picked(robot), start("operator")
    assert not other.release_work_item(id).released
    for options in [{}, {"release_mode": "Lock"}, *({"status": s} for s in ["Success", "Pending", "In Progress"])]:
        with pytest.raises(NotHolder):
            other.update_work_item(id, stage="mine", **options)
    tray.item(id).release(force=True, note="stuck")
    other.pick_work_item("invoices")
    assert not robot.release_work_item(id).released
    assert (tray.item(id).status, tray.item(id).stage) == ("in_progress", None)


def test_an_unlocked_item_is_edited_without_picking_it(start, tray, queue):
    robot = start("operator")
    id = picked(robot)
    robot.update_work_item(id, status="In Progress")
    assert robot.update_work_item(id, status="In Progress", stage="later").released
    assert robot.get_work_items("invoices", status="In Progress").work_items[0].stage == "later"
    robot.update_work_item(id, status="Pending")
    assert tray.item(id).status == "new"
    robot.update_work_item(id, deferred_till=LATER)
    assert tray.item(id).not_before == LATER
    with pytest.raises(NotHolder):
        robot.update_work_item(id, status="Success")


def test_picking_failed_takes_a_retry_in_queue_order_but_never_of_an_abandoned_or_retried_item(start, tray, queue):
    queue.add(name="abandoned"), queue.take().abandon("gone")
    fail(queue, "retried")
    queue.find(name="retried")[0].retry()
    fail(queue, "application", business=False)
    fail(queue, "business", priority="high")
    robot = start("operator")
    assert not pick_failed(robot, stage="other").found
    got = [pick_failed(robot) for _ in range(3)]
    assert [(each.name, each.attempt) for each in got] == [("business", 2), ("application", 2), ("", 0)]
    robot.update_work_item(got[0].work_item_id, status="Success")
    assert tray.item(got[0].work_item_id).status == "success"


def test_one_start_picks_a_failed_item_once_however_often_it_fails_again(start, queue):
    fail(queue, *range(12))
    queue.configure(max_retries=2)
    robot, names = start("operator"), []
    while (got := pick_failed(robot)).found:
        names.append(got.name)
        robot.update_work_item(got.work_item_id, status="Failed", exception_type="Application")
        queue.take().fail("its automatic retry fails too")
    assert names == [str(number) for number in range(12)]
    fail(queue, "since")
    assert pick_failed(robot).name == "since"
    assert pick_failed(start("operator")).name == "0"


def test_picking_failed_from_a_stopped_queue_adds_no_retry(alone):
    queue = alone.tray.queue("invoices")
    fail(queue, "a", "b")
    queue.pause()
    assert not pick_failed(alone).found
    queue.resume().configure(max_in_progress=1)
    assert [pick_failed(alone).name, pick_failed(alone).name] == ["a", ""]
    assert queue.count(all_attempts=True) == 3


@pytest.mark.parametrize("gate", ["hours", "rate"])
def test_picking_failed_outside_the_hours_or_the_rate_adds_no_retry(alone, gate):
    queue = alone.tray.queue("invoices").configure(rate="2/d" if gate == "rate" else None)
    fail(queue, "a", "b")
    if gate == "hours":
        queue.configure(time_zone="UTC", hours=f"{datetime.now(UTC) + timedelta(days=3):%a} 07:00-08:00")
    assert not pick_failed(alone).found
    assert queue.count(all_attempts=True) == 2


def test_robots_that_race_for_failed_items_get_each_once(start, queue):
    fail(queue, *range(12))

    def pick_all(robot):
        return list(iter(lambda: pick_failed(robot).name, ""))

    with ThreadPoolExecutor() as threads:
        names = [name for each in threads.map(pick_all, [start("operator") for _ in range(3)]) for name in each]
    assert sorted(map(int, names)) == list(range(12))


@pytest.mark.on("server")
def test_picking_failed_needs_the_operator_role(robot, queue):
    fail(queue, "a")
    with pytest.raises(NotAllowed, match="operator"):
        pick_failed(robot)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"status": "Success"}, "status: .*Pending, In Progress, Failed"),
        ({"status": "Done"}, "status: .*Pending, In Progress"),
        ({"priority": "Urgent"}, "priority: .*Critical, High, Medium, Low"),
        ({"work_item_id": ""}, "work_item_id: .*empty"),
    ],
)
def test_a_bad_pick_locks_nothing(alone, options, error):
    alone.create_string_work_item("invoices")
    with pytest.raises(InvalidInput, match=f"^{error}"):
        alone.pick_work_item("invoices", **options)
    assert alone.get_work_items("invoices").total_count == 1


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"status": "Failed"}, "exception_type: .*Application, Business"),
        ({"status": "Failed", "exception_type": "System"}, "exception_type: .*Application, Business"),
        ({"exception_type": "Business"}, "exception_type: .*only with the status Failed"),
        ({"status": "Done"}, "status: .*Pending, In Progress, Success, Failed"),
        ({"status": "Success", "release_mode": "Keep"}, "release_mode: .*Release, Lock"),
        ({"status": "In Progress", "deferred_till": LATER}, "deferred_till: .*Pending"),
        ({"deferred_till": "31.02.2027 10:00:00"}, "deferred_till: .*dd.MM.yyyy"),
        ({"sla": 5}, "sla: .*dd.MM.yyyy"),
        ({"status": "Success", "response_content": float("inf")}, "response_content: .*JSON"),
    ],
)
def test_a_bad_update_changes_nothing_and_the_robot_keeps_the_item(alone, options, error):
    id = picked(alone)
    with pytest.raises(InvalidInput, match=f"^{error}"):
        alone.update_work_item(id, stage="changed", **options)
    alone.update_work_item(id, status="Success")
    assert (alone.tray.item(id).status, alone.tray.item(id).stage) == ("success", None)
