"""A `Start`: its queues, its workflow instance, and what becomes of the items that it holds at its end."""

import uuid

import pytest

import worktray
from tests.support.needs import eventually
from worktray import InvalidInput, WrongStatus
from worktray.blocks import Start


def statuses(queue):
    return [item.status for item in queue.scan(all_attempts=True)]


def settings_of(tray, made):
    found = tray.queue(made.queue_guid).settings
    return found.unique_names, found.max_retries


def test_create_queue_has_unique_names_and_one_retry_by_default(start, tray):
    assert settings_of(tray, start("admin").create_queue("a")) == (True, 1)


def test_create_queue_changes_an_existing_queue_only_in_the_given_settings(start, robot, tray):
    admin = start("admin")
    assert settings_of(tray, admin.create_queue("b", is_work_item_name_unique=False, max_retries="0")) == (False, 0)
    assert settings_of(tray, robot.create_queue("b")) == (False, 0)
    assert settings_of(tray, admin.create_queue("b", max_retries=1)) == (False, 1)


@pytest.mark.on("sqlite")
def test_create_queue_names_its_own_parameter_in_an_error(start):
    admin = start("admin")
    with pytest.raises(InvalidInput, match=r"^is_work_item_name_unique: "):
        admin.create_queue("c", is_work_item_name_unique="maybe")


def test_create_queue_leaves_alone_a_queue_that_another_made_just_after_its_look(start, tray):
    admin = start("admin")

    def look_too_early(name):
        del admin.tray.queue
        tray.create_queue(name, max_retries=0)
        raise worktray.QueueNotFound(name)

    admin.tray.queue = look_too_early
    settings = tray.queue(admin.create_queue("a", is_work_item_name_unique=False).queue_guid).settings
    assert (settings.max_retries, settings.unique_names) == (0, False)


def test_the_instance_starts_only_when_it_is_needed_and_stops_at_the_end(robot, tray, queue):
    robot.add_task("invoices")
    robot.modify_task(robot.get_task_from_queue("invoices").task_guid, status="Success")
    assert tray.workflows() == []
    id = robot.workflow_instance_id
    assert [info.id for info in tray.workflows(running=True)] == [id] == [robot.workflow_instance_id]
    robot.close()
    assert tray.workflows(running=True) == []


def test_an_instance_with_a_name_or_an_id_runs_at_once_and_can_be_resumed(url, tray):
    id = str(uuid.uuid4())
    with Start(url, workflow_name="approver"), Start(url, workflow_instance_id=id) as first:
        assert {info.name for info in tray.workflows(running=True)} == {"approver", None}
        first.create_message_queue("in")
        first.send_message_to_queue("in", "kept")
        with pytest.raises(WrongStatus):
            Start(url, workflow_instance_id=id)
    with Start(url, workflow_instance_id=id) as resumed:
        assert resumed.receive_message_from_queue("in").message == "kept"


def test_items_that_are_held_at_the_end_are_abandoned_with_a_warning(robot, queue, caplog):
    queue.configure(max_retries=1).add_many([{}, {}, {}, {}])
    robot.modify_task(robot.get_task_from_queue("invoices").task_guid, status="Success")
    queue.find(id=robot.pick_work_item("invoices").work_item_id)[0].succeed(force=True, note="by hand")
    held = [robot.get_task_from_queue("invoices").task_guid, robot.pick_work_item("invoices").work_item_id]
    robot.close()
    assert statuses(queue) == ["success", "success", "abandoned", "abandoned"]
    assert all("without saying how" in item.error for item in queue.find(id=held))
    assert [id in record.message for id, record in zip(held, caplog.records, strict=True)] == [True, True]


@pytest.mark.parametrize("error", [RuntimeError("boom"), worktray.BusinessError("boom"), KeyboardInterrupt("boom")])
def test_an_error_passes_through_and_abandons_what_is_held_with_no_retry(alone, error):
    queue = alone.tray.queue("invoices")
    queue.add()
    robot = Start(alone.tray)
    robot.get_task_from_queue("invoices")
    with pytest.raises(type(error)), robot:
        raise error
    assert statuses(queue) == ["abandoned"]
    assert f"{type(error).__name__}: boom" in queue.find()[0].error


def test_an_item_whose_success_was_refused_is_never_done_again(alone):
    queue = alone.tray.queue("invoices").configure(retry_on=["abandoned"])
    queue.add_many([{}, {}])
    with Start(alone.tray, error_handling_level="Ignore") as robot:
        id = robot.pick_work_item("invoices").work_item_id
        assert robot.update_work_item(id, status="Success", response_content=float("nan")).error_text
        robot.release_work_item(id)
        assert robot.modify_task(robot.get_task_from_queue("invoices").task_guid, status="Success", tags=5).error_text
    assert statuses(queue) == ["abandoned", "abandoned"]
    assert all("The work was done" in item.error for item in queue.scan())


@pytest.mark.parametrize(
    ("block", "second_report"),
    [
        ("update_work_item", {"status": "Failed", "exception_type": "Application"}),
        ("update_work_item", {"status": "Pending"}),
        ("modify_task", {"status": "Failed (Application)"}),
        ("modify_task", {"status": "Abandoned"}),
        ("modify_task", {"status": "New"}),
        ("modify_task", {"postpone": "01.01.2040 10:00:00"}),
    ],
)
def test_a_robot_that_catches_the_refusal_of_its_success_cannot_have_the_work_repeated(alone, block, second_report):
    queue = alone.tray.queue("invoices").configure(retry_on=["failed_application", "abandoned"])
    queue.add()
    id = alone.pick_work_item("invoices").work_item_id
    with pytest.raises(InvalidInput):
        alone.update_work_item(id, status="Success", response_content=float("nan"))
    getattr(alone, block)(id, **second_report)
    (item,) = queue.scan(all_attempts=True)
    assert (item.status, "The work was done" in item.error) == ("abandoned", True)


def test_the_lease_of_a_start_is_that_of_its_items_and_its_instance(url, tray, queue):
    queue.add_many([{}, {}])
    robot = Start(url, lease=0.2, workflow_name="dies")
    robot.get_task_from_queue("invoices"), robot.pick_work_item("invoices")
    robot.tray.close()  # nothing is renewed any more, as when its process dies
    eventually(lambda: statuses(queue) == ["abandoned", "abandoned"] and tray.workflows(running=False), seconds=10)


def test_a_closed_start_refuses_its_blocks_and_leaves_a_given_tray_open(alone):
    with Start(alone.tray) as robot:
        robot.add_task("invoices")
    robot.close()
    for block in (robot.get_task_from_queue, robot.create_message_queue):
        with pytest.raises(InvalidInput, match="closed"):
            block("invoices")
    assert statuses(alone.tray.queue("invoices")) == ["new"]


def test_a_block_makes_one_call_once_its_queue_is_known(alone, monkeypatch):
    alone.add_task("invoices"), alone.create_message_queue("in")
    calls, backend = [], alone.tray._link.backend
    call = backend.call
    monkeypatch.setattr(backend, "call", lambda op, worker: calls.append(type(op).__name__) or call(op, worker))
    alone.modify_task(alone.get_task_from_queue("invoices").task_guid, status="Success")
    alone.create_json_work_item("invoices"), alone.get_work_items("invoices")
    alone.release_work_item(alone.pick_work_item("invoices").work_item_id)
    alone.send_message_to_queue("in", 1), alone.receive_message_from_queue("in")
    assert calls == ["Take", "Succeed", "Add", "Find", "Take", "Release", "Send", "Receive"]
