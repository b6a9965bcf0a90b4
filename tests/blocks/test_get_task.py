"""Sherpa's Get Task from Queue, property by property."""

import threading
import time
from datetime import timedelta

import pytest

from worktray import InvalidInput, ItemNotFound, QueueNotFound

STATUSES = ["New", "InProgress", "Success", "Failed (Application)", "Failed (Business)", "Postponed", "Abandoned"]


def read_names(robot, **filters):
    """All that match, by reading at one offset after another."""
    names = []
    while name := robot.get_task_from_queue("invoices", take_to_work=False, offset=len(names), **filters).name:
        names.append(name)
    return names


def take_names(robot, **filters):
    return list(iter(lambda: robot.get_task_from_queue("invoices", **filters).name, ""))


@pytest.fixture
def one_of_each(queue):
    """A task in each status, named for it."""
    queue.add(name="InProgress"), queue.take()
    queue.add(name="Success"), queue.take().succeed()
    queue.add(name="Failed (Application)"), queue.take().fail("down")
    queue.add(name="Failed (Business)"), queue.take().fail("wrong", business=True)
    queue.add(name="Abandoned"), queue.take().abandon("gone")
    queue.add(name="Postponed", not_before=timedelta(hours=1))
    queue.add(name="New")


def test_by_default_it_takes_a_task_to_work_and_gives_its_guid_name_parameters_and_object(robot, queue):
    item = queue.add({"amount": 120}, name="INV-1", priority="low", tags=["eu"], remarks="soon", deadline="2030-01-01")
    got = robot.get_task_from_queue("invoices")
    assert (got.task_guid, got.name, got.parameters, got.error_text) == (item.id, "INV-1", {"amount": 120}, "")
    task = got.task_object
    assert (task.guid, task.queue, task.name, task.parameters) == (item.id, "invoices", "INV-1", {"amount": 120})
    assert (task.status, task.priority, task.tags, task.comment) == ("InProgress", "Low", ["eu"], "soon")
    assert (task.created_at, task.deadline, task.attempt) == (item.created_at, item.deadline, 1)
    assert (item.refresh().status, item.worker) == ("in_progress", "robot-2")


def test_the_queue_is_a_name_or_a_guid_and_parameters_are_text_a_table_or_a_dictionary(robot, queue):
    for address, parameters in [("invoices", '{"is": "text"}'), (queue.id, [{"a": 1}]), (queue.id.upper(), {"a": 1})]:
        queue.add(parameters)
        assert robot.get_task_from_queue(address).parameters == parameters
    with pytest.raises(QueueNotFound, match="Did you mean 'invoices'"):
        robot.get_task_from_queue("invoice")


def test_take_to_work_finds_only_a_new_task_whatever_the_filter_holds(robot, queue, one_of_each):
    assert take_names(robot, task_status=STATUSES[1:]) == []
    assert take_names(robot, task_status="Failed (Application)") == []
    assert take_names(robot, task_status=STATUSES) == ["New"]


def test_without_take_to_work_a_task_of_any_status_is_read_and_left_as_it_is(robot, queue, one_of_each):
    before = [item.to_dict() for item in queue.scan()]
    for status in STATUSES:
        task = robot.get_task_from_queue("invoices", task_status=status.upper(), take_to_work=False).task_object
        assert (task.name, task.status) == (status, status)
    assert sorted(read_names(robot)) == sorted(STATUSES)
    assert read_names(robot, task_status="New; success") == read_names(robot, task_status=["Success", "New"])
    assert read_names(robot, task_status="New, Success") == ["Success", "New"]
    assert [item.to_dict() for item in queue.scan()] == before


def test_an_automatic_retry_is_a_separate_new_task_and_the_failure_can_still_be_read(robot, queue):
    queue.configure(max_retries=1).add("pay", name="INV-1")
    first = robot.get_task_from_queue("invoices")
    robot.modify_task(first.task_guid, status="Failed (Application)", comment="SAP is down")
    failed = robot.get_task_from_queue("invoices", task_status="Failed (Application)", take_to_work=False)
    assert (failed.task_guid, failed.task_object.error) == (first.task_guid, "SAP is down")
    retry = robot.get_task_from_queue("invoices", task_status="New")
    assert retry.task_guid != first.task_guid
    assert (retry.name, retry.parameters, retry.task_object.attempt) == ("INV-1", "pay", 2)


@pytest.mark.parametrize("names", [read_names, take_names])
def test_a_task_is_found_by_its_guid_in_any_letter_case(robot, queue, names):
    _, wanted = (queue.add(name=name) for name in ("guid-a", "guid-b"))
    assert names(robot, task_guid=wanted.id.upper()) == ["guid-b"]


@pytest.mark.parametrize("names", [read_names, take_names])
def test_a_task_is_found_by_its_name_or_by_wildcards(robot, queue, names):
    queue.add_many({"name": name} for name in ("INV-1", "INV-22", "PO-1", "PO-10"))
    assert names(robot, task_name="PO-1") == ["PO-1"]
    assert names(robot, task_name="INV-?") == ["INV-1"]
    assert names(robot, task_name="*-2*") == ["INV-22"]


@pytest.mark.parametrize("names", [read_names, take_names])
def test_a_tag_filter_needs_and_rules_out_tags(robot, queue, names):
    queue.add_many({"name": tags, "tags": tags} for tags in ("Tag1", "Tag1;Tag2", "Tag2", "Tag1;Tag3"))
    assert names(robot, tag_filter="+Tag1;-Tag2") == ["Tag1", "Tag1;Tag3"]
    assert names(robot, tag_filter="+Tag2;+Tag1") == ["Tag1;Tag2"]


@pytest.mark.parametrize("names", [read_names, take_names])
def test_the_priority_filter_counts_critical_as_high(robot, queue, names):
    queue.add_many({"name": f"p-{each}", "priority": each} for each in ("low", "normal", "high", "critical"))
    assert names(robot, task_name="p-*", task_priority="LOW") == ["p-low"]
    assert names(robot, task_name="p-*", task_priority="Normal") == ["p-normal"]
    assert names(robot, task_name="p-*", task_priority="High") == ["p-critical", "p-high"]


def test_a_critical_item_is_a_high_task(alone):
    alone.tray.queue("invoices").add(priority="critical")
    assert alone.get_task_from_queue("invoices").task_object.priority == "High"


def test_offset_counts_from_the_beginning_of_the_queue(robot, queue):
    queue.add_many([{"name": "second"}, {"name": "third"}, {"name": "first", "priority": "high"}])
    assert robot.get_task_from_queue("invoices", offset=3).task_object == ""
    assert robot.get_task_from_queue("invoices", offset="1").name == "second"
    assert take_names(robot) == ["first", "third"]


def test_created_later_includes_its_own_moment_and_reads_day_first_text(robot, queue, clock):
    queue.add(name="old")
    clock.advance(100)
    created = queue.add(name="young").created_at
    assert read_names(robot, created_later=created) == ["young"]
    assert read_names(robot, created_later=created + timedelta(milliseconds=1)) == []
    assert take_names(robot, created_later=created.astimezone().strftime("%d.%m.%Y %H:%M:%S")) == ["young"]


@pytest.mark.parametrize(
    ("given", "parameters"), [([{"old": 0}, {"old": 1}], [{"new": 1}]), ({"old": 0}, {"new": 1})], ids=["table", "dict"]
)
def test_the_parameter_object_is_overwritten_only_when_asked(alone, given, parameters):
    given, before = given.copy(), given.copy()
    alone.add_task("invoices", parameters=parameters)
    got = alone.get_task_from_queue("invoices", take_to_work=False, parameter_object=given)
    assert (given, got.parameters) == (before, parameters)
    alone.get_task_from_queue("invoices", task_name="none", parameter_object=given, overwrite_parameter_object=True)
    assert given == before
    got = alone.get_task_from_queue("invoices", parameter_object=given, overwrite_parameter_object=True)
    assert got.parameters is given
    assert given == parameters


def test_parameters_of_another_kind_than_the_object_come_as_a_new_one(alone):
    for given, parameters in [([1], {"a": 1}), ({"a": 1}, "text"), (None, [1])]:
        before = repr(given)
        alone.add_task("invoices", parameters=parameters)
        got = alone.get_task_from_queue("invoices", parameter_object=given, overwrite_parameter_object=True)
        assert (repr(given), got.parameters) == (before, parameters)


@pytest.mark.parametrize("take_to_work", [True, False])
def test_no_task_is_an_empty_string_or_an_error(alone, take_to_work):
    got = alone.get_task_from_queue("invoices", take_to_work=take_to_work)
    assert (got.task_object, got.task_guid, got.name, got.parameters, got.error_text) == ("", "", "", None, "")
    with pytest.raises(ItemNotFound, match="Task not found"):
        alone.get_task_from_queue("invoices", take_to_work=take_to_work, error_on_no_tasks=True)


@pytest.mark.parametrize("take_to_work", [True, False])
def test_timeout_waits_for_a_matching_task(robot, queue, take_to_work):
    options = {"task_name": "wanted", "take_to_work": take_to_work}
    queue.add(name="other")
    began = time.monotonic()
    assert robot.get_task_from_queue("invoices", timeout=0.1, **options).task_object == ""
    assert time.monotonic() - began >= 0.09
    adding = threading.Timer(0.05, lambda: queue.add(name="wanted"))
    adding.start()
    assert robot.get_task_from_queue("invoices", timeout="20", **options).name == "wanted"
    adding.join()


def test_empty_text_is_a_filter_that_is_not_filled_in(alone):
    alone.add_task("invoices", name="INV-1")
    empty = dict.fromkeys(["task_name", "task_status", "task_priority", "tag_filter", "created_later", "offset"], "")
    assert alone.get_task_from_queue("invoices", timeout=" ", **empty).name == "INV-1"


@pytest.mark.parametrize("take_to_work", [True, False])
@pytest.mark.parametrize(
    ("parameter", "value", "allowed"),
    [
        ("task_guid", "", "must not be empty"),
        ("task_guid", "INV-1", "GUID"),
        ("task_status", "Done", ", ".join(STATUSES)),
        ("task_status", ";", ", ".join(STATUSES)),
        ("task_priority", "Urgent", "Low, Normal, High"),
        ("task_priority", 1, "Low, Normal, High"),
        ("offset", -1, "0 or more"),
        ("tag_filter", "+", "'+eu;-vip'"),
        ("created_later", "31.02.2027 10:00:00", "dd.MM.yyyy HH:mm:ss"),
        ("take_to_work", "maybe", "True, False"),
        ("overwrite_parameter_object", "maybe", "True, False"),
        ("error_on_no_tasks", 2, "True, False"),
        ("timeout", "soon", "Use seconds"),
    ],
)
def test_bad_input_names_the_parameter_and_what_is_allowed_and_takes_nothing(
    alone, take_to_work, parameter, value, allowed
):
    alone.add_task("invoices")
    with pytest.raises(InvalidInput, match=f"^{parameter}: ") as raised:
        alone.get_task_from_queue("invoices", **{"take_to_work": take_to_work, parameter: value})
    assert allowed in str(raised.value)
    assert alone.tray.queue("invoices").count(status="new") == 1
