"""Workflow instances: starting, finding, stopping and resuming them, and the names of their mailboxes."""

import os
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

import worktray
from tests.support.needs import eventually
from worktray import InvalidInput, MailboxNotFound, WorkflowNotRunning, WrongStatus

GUID = "6f9619ff-8b86-d011-b42d-00c04fc964ff"
SPELLINGS = [uuid.UUID(GUID), GUID.upper(), f" {{{GUID}}} ", GUID.replace("-", ""), f"urn:uuid:{GUID}"]


def test_an_instance_runs_while_its_block_lasts(tray):
    with tray.start_workflow("approve", task_id="t-1", step_id="s-1") as flow:
        flow.create_mailbox("in")
        flow.send("in", 1)
        (info,) = tray.workflows()
        assert (info.id, info.name, info.task_id, info.step_id) == (str(uuid.UUID(flow.id)), "approve", "t-1", "s-1")
        assert (info.running, info.worker, info.mailboxes) == (True, "robot-1", {"in": 1})
    assert not tray.workflows()[0].running
    for call in (flow.create_mailbox, flow.delete_mailbox, flow.receive, lambda name: flow.send(name, 2)):
        with pytest.raises(WorkflowNotRunning):
            call("in")
    assert [message.state for message in tray.messages(flow.id)] == ["unread"]


def test_an_instance_stops_when_its_block_raises_and_closing_again_is_harmless(url, tray):
    with worktray.connect(url) as own, pytest.raises(ZeroDivisionError), own.start_workflow() as flow:
        raise ZeroDivisionError
    flow.close()
    assert tray.workflows(running=True) == []


def test_instances_are_found_by_name_and_by_whether_they_run(tray):
    running, closed, other = tray.start_workflow("a"), tray.start_workflow("a"), tray.start_workflow("b")
    closed.close()

    def ids(**filters):
        return {info.id for info in tray.workflows(**filters)}

    assert ids(name="a") == {running.id, closed.id}
    assert ids(running=True) == {running.id, other.id}
    assert ids(name="a", running=False) == {closed.id}
    assert ids(name="c") == set()


def test_more_instances_than_a_page_are_all_listed():
    with worktray.connect(":memory:") as tray:
        started = {tray.start_workflow().id for _ in range(1001)}
        assert sorted(info.id for info in tray.workflows()) == sorted(started)


def test_resuming_keeps_the_name_the_ids_the_mailboxes_and_the_unread_messages(tray, other_tray):
    with tray.start_workflow("approve", id=GUID, task_id="t-1") as flow:
        flow.create_mailbox("in")
        flow.send("in", "read")
        flow.send("in", "unread")
        flow.receive("in")
    with other_tray.start_workflow(id=GUID.upper()) as resumed:
        assert (resumed.id, resumed.name, resumed.task_id) == (GUID, "approve", "t-1")
        assert resumed.receive("in").body == "unread"
        assert resumed.receive("in") is None


def test_one_process_runs_an_instance_at_a_time(url):
    def start(tray):
        try:
            return tray.start_workflow(id=GUID)
        except WrongStatus as error:
            return str(error)

    with worktray.connect(url, worker="robot-7") as tray, ThreadPoolExecutor(6) as threads:
        outcomes = list(threads.map(start, [tray] * 6))
    refusals = [outcome for outcome in outcomes if isinstance(outcome, str)]
    assert len(refusals) == 5
    assert all("is running on robot-7" in refusal for refusal in refusals)


def lapsed_instance(tray, clock):
    flow = tray.start_workflow()
    flow.create_mailbox("in")
    flow.send("in", "kept")
    clock.advance(61)
    return flow


def test_an_instance_whose_lease_lapsed_gets_no_messages(tray, other_tray, clock):
    flow = lapsed_instance(tray, clock)
    assert tray.workflows(running=True) == []
    with pytest.raises(WorkflowNotRunning):
        other_tray.send("in", "refused", to=flow.id)
    assert [message.body for message in tray.messages(flow.id)] == ["kept"]


def test_an_instance_whose_lease_lapsed_is_lost_to_whoever_resumes_it(tray, other_tray, clock):
    flow = lapsed_instance(tray, clock)
    resumed = other_tray.start_workflow(id=flow.id)
    with pytest.raises(WorkflowNotRunning, match="another process"):
        flow.receive("in")
    with pytest.raises(WorkflowNotRunning):
        flow.send("in", "from the old runner")
    flow.close()
    assert tray.workflows()[0].running
    assert [message.body for message in tray.messages(flow.id)] == [resumed.receive("in").body] == ["kept"]


def test_the_lease_is_renewed_in_the_background(tray, clock):
    tray.start_workflow(lease=0.3)
    clock.advance(100)
    assert eventually(lambda: tray.workflows(running=True))


def test_a_killed_instance_is_resumed_with_its_unread_messages_whole(tray, start_robot):
    robot = start_robot("""
        flow = worktray.connect(sys.argv[1]).start_workflow(lease=1)
        flow.create_mailbox("in")
        print(flow.id)
        print(flow.receive("in", wait=None).body["n"])
        sys.stdin.read()
    """)
    id = robot.stdout.readline().strip()
    bodies = [{"n": n, "text": "é" * 10_000} for n in range(4)]
    for body in bodies:
        tray.send("in", body, to=id)
    assert robot.stdout.readline() == "0\n"
    robot.kill()
    eventually(lambda: tray.workflows(running=False))
    with tray.start_workflow(id=id) as resumed:
        assert [resumed.receive("in").body for _ in range(3)] == bodies[1:]
        assert resumed.receive("in") is None


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.on("sqlite")
def test_a_forked_child_neither_uses_nor_closes_its_parents_instance(tray, start_robot):
    robot = start_robot("""
        import os
        with worktray.connect(sys.argv[1]).start_workflow() as flow:
            flow.create_mailbox("in")
            flow.send("in", "for the parent")
            if os.fork() == 0:
                try:
                    flow.receive("in")
                except worktray.WorkflowNotRunning:
                    print("refused")
                sys.exit()
            os.wait()
            print(flow.receive("in").body)
    """)
    assert robot.stdout.read() == "refused\nfor the parent\n"


def test_only_a_stopped_instance_is_deleted_and_its_messages_go_with_it(tray):
    with tray.start_workflow() as flow:
        flow.create_mailbox("in")
        flow.send("in", 1)
        with pytest.raises(WrongStatus):
            tray.delete_workflow(flow.id)
    tray.delete_workflow(flow.id)
    for call in (tray.messages, tray.delete_workflow):
        with pytest.raises(WorkflowNotRunning, match="There is no workflow instance"):
            call(flow.id)
    tray.start_workflow(id=flow.id)
    assert (tray.messages(flow.id), tray.workflows()[0].mailboxes) == ([], {})


def test_a_bad_start_leaves_no_instance(tray):
    for arguments in ({"id": "seven"}, {"id": uuid.UUID(int=0)}, {"lease": 0}, {"name": "n" * 513}):
        with pytest.raises(InvalidInput, match=f"^{next(iter(arguments))}: "):
            tray.start_workflow(**arguments)
    assert tray.workflows() == []


def test_forbidden_mailbox_names_are_refused_by_every_call(tray):
    flow = tray.start_workflow(task_id=GUID, step_id=" step-1 ")
    calls = [flow.create_mailbox, flow.delete_mailbox, flow.receive, lambda name: flow.send(name, 1)]
    calls.append(lambda name: tray.send(name, 1, to=flow.id))
    empty_guids = [uuid.UUID(int=0), "0" * 32, "{00000000-0000-0000-0000-000000000000}"]
    for name in [None, "", " \t", "n" * 513, *empty_guids, flow.id, flow.id.upper(), *SPELLINGS, "step-1 "]:
        for call in calls:
            with pytest.raises(InvalidInput, match=r"^mailbox: "):
                call(name)
    assert tray.workflows()[0].mailboxes == {}


def test_an_instance_cannot_be_resumed_with_a_mailbox_name_as_its_task_id(tray):
    with tray.start_workflow() as flow:
        flow.create_mailbox("in")
    with pytest.raises(InvalidInput, match="task id"):
        tray.start_workflow(id=flow.id, task_id="in")
    assert [(info.running, info.task_id) for info in tray.workflows()] == [(False, None)]


def test_a_name_is_trimmed_and_a_guid_is_one_name_in_all_its_spellings(tray):
    flow = tray.start_workflow()
    for name in ["  in ", "in", *SPELLINGS]:
        flow.create_mailbox(name)
        flow.send(name, 1)
    assert tray.workflows()[0].mailboxes == {GUID: len(SPELLINGS), "in": 2}
    with pytest.raises(MailboxNotFound, match="Did you mean 'in'"):
        flow.receive("IN")


def test_any_text_is_a_mailbox_name(tray):
    flow = tray.start_workflow()
    for name in ["a/b", "a%2Fb", "a/send", "..", ".", "x?y=1#z", "счёт 7", "it's", "a\nb"]:
        flow.create_mailbox(name)
        flow.send(name, name)
        assert [message.body for message in tray.messages(flow.id, name)] == [flow.receive(name).body] == [name]
        flow.delete_mailbox(name)


def test_a_mailbox_belongs_to_one_instance(tray):
    first, second = tray.start_workflow(), tray.start_workflow()
    first.create_mailbox("in")
    with pytest.raises(MailboxNotFound):
        first.send("in", 1, to=second.id)
    second.create_mailbox("in")
    first.send("in", "for the second", to=second.id)
    assert first.receive("in") is None
    first.delete_mailbox("in")
    assert second.receive("in").body == "for the second"
