"""Proficy's message queue activities: every restriction, property and outcome."""

import threading
import time
import uuid
from dataclasses import dataclass
from datetime import timedelta

import pytest

from worktray import InvalidInput, MailboxNotFound, WorkflowNotRunning, WrongMessageType


@dataclass
class Order:
    number: int


def outcome(got):
    return got.message, got.message_received, got.timed_out


def test_a_message_goes_to_the_queue_of_the_instance_that_is_named_by_default_the_own(start, robot):
    other = start()
    for each in (robot, other):
        each.create_message_queue("in")
    robot.send_message_to_queue("in", {"to": "other"}, workflow_instance_id=other.workflow_instance_id)
    robot.send_message_to_queue("in", "")
    got = other.receive_message_from_queue("in")
    assert (*outcome(got), got.sender_id) == ({"to": "other"}, True, False, robot.workflow_instance_id)
    assert outcome(robot.receive_message_from_queue("in", time_out=30)) == ("", True, False)


def test_by_default_receiving_waits_until_a_message_comes(robot):
    robot.create_message_queue("in")
    for options in [{}, {"time_out": "0"}]:
        sending = threading.Timer(0.1, lambda: robot.send_message_to_queue("in", "late"))
        sending.start()
        assert outcome(robot.receive_message_from_queue("in", **options)) == ("late", True, False)
        sending.join()


def test_it_times_out_when_no_message_comes(robot):
    robot.create_message_queue("in")
    began = time.monotonic()
    assert outcome(robot.receive_message_from_queue("in", time_out=0.1)) == (None, False, True)
    assert time.monotonic() - began >= 0.09


def test_a_message_that_lay_longer_than_the_time_out_is_no_longer_valid_but_is_handed_over(robot, clock):
    robot.create_message_queue("in")
    for message in "abc":
        robot.send_message_to_queue("in", message)
    clock.advance(30)
    assert outcome(robot.receive_message_from_queue("in", time_out=29)) == ("a", False, True)
    assert outcome(robot.receive_message_from_queue("in", time_out=timedelta(minutes=1))) == ("b", True, False)
    assert outcome(robot.receive_message_from_queue("in")) == ("c", True, False)


def test_the_message_type_is_that_of_the_send(robot):
    robot.create_message_queue("in")
    robot.send_message_to_queue("in", {"number": 7}, message_type="Order")
    with pytest.raises(WrongMessageType, match="receive it as 'Order'"):
        robot.receive_message_from_queue("in", message_type="Invoice")
    ignored = robot.receive_message_from_queue("in", message_type=dict, error_handling_level="Ignore")
    assert outcome(ignored) == (None, False, False)
    assert "'Order'" in ignored.error_text
    assert robot.receive_message_from_queue("in", message_type=Order).message == Order(7)


def test_a_queue_name_cannot_be_null_empty_the_empty_guid_or_an_id_of_the_instance(start):
    task, step = uuid.uuid4(), uuid.uuid4()
    robot = start(task_instance_id=task, task_step_instance_id=str(step))
    blocks = [robot.create_message_queue, robot.receive_message_from_queue, robot.delete_message_queue]
    for name in [None, "", "  ", uuid.UUID(int=0), robot.workflow_instance_id, str(task), step]:
        for block in [*blocks, lambda name: robot.send_message_to_queue(name, 1)]:
            with pytest.raises(InvalidInput, match=r"^queue_name: "):
                block(name)


def test_a_queue_name_is_trimmed_text_or_a_guid(alone):
    guid = uuid.uuid4()
    for made, sent_to, read in [("  in", "in  ", "in"), (guid, str(guid).upper(), guid.hex)]:
        alone.create_message_queue(made)
        alone.send_message_to_queue(sent_to, 1)
        assert alone.receive_message_from_queue(read).message == 1


def test_a_queue_must_exist_and_its_instance_must_run_before_a_send(start, robot, tray):
    other = start()
    id = other.workflow_instance_id
    with pytest.raises(MailboxNotFound):
        robot.send_message_to_queue("in", 1, workflow_instance_id=id)
    for name in ["in", "deleted"]:
        other.create_message_queue(name)
    other.delete_message_queue("deleted")
    with pytest.raises(MailboxNotFound):
        robot.send_message_to_queue("deleted", 1, workflow_instance_id=id)
    other.close()
    with pytest.raises(WorkflowNotRunning):
        robot.send_message_to_queue("in", 1, workflow_instance_id=id)
    assert ([info.id for info in tray.workflows(running=False)], tray.messages(id)) == ([id], [])


def test_bad_input_names_the_parameter(alone):
    alone.create_message_queue("in")
    for parameter, value in [("workflow_instance_id", ""), ("message_type", 5), ("message", float("nan"))]:
        with pytest.raises(InvalidInput, match=f"^{parameter}: "):
            alone.send_message_to_queue("in", **{"message": 1, parameter: value})
    with pytest.raises(InvalidInput, match=r"^time_out: "):
        alone.receive_message_from_queue("in", time_out=-1)
    assert alone.tray.messages(alone.workflow_instance_id) == []


@pytest.mark.parametrize(
    ("message", "name"),
    [("text", "String"), (7, "System.Int32"), (1.5, "Double"), (True, "boolean"), ({"a": 1}, "Object")],
)
def test_the_type_names_of_dot_net_match_pythons(robot, message, name):
    robot.create_message_queue("inbox")
    robot.send_message_to_queue("inbox", message)
    robot.send_message_to_queue("inbox", message, message_type=name if name != "Object" else "Dictionary")
    with pytest.raises(WrongMessageType):
        robot.receive_message_from_queue("inbox", message_type="Guid")
    assert robot.receive_message_from_queue("inbox", message_type=name).message == message
    assert robot.receive_message_from_queue("inbox", message_type=type(message)).message == message
