import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import worktray
from tests.support.machines import check_in
from tests.support.needs import eventually
from tests.support.server import serve
from worktray import InvalidInput, MachineNotFound, NotAllowed, WrongStatus
from worktray.delivery import digest
from worktray.delivery.machine_watch import MachineWatch
from worktray.protocol.operations.machines import EndRobot, StartRobot, WaitForWork
from worktray.runner.connection import call
from worktray.storage import open_storage

on_databases = pytest.mark.on("sqlite", "postgres")


@pytest.fixture
def up(url, queue):
    """The connection of `worktray up`."""
    with worktray.connect(url) as connected:
        yield connected


@pytest.fixture
def watch(database_url, tray):
    with closing(open_storage(database_url, timeout=20)) as storage:
        yield MachineWatch(storage)


@pytest.fixture
def told(tray, queue):
    """What a subscriber of two queues has heard."""
    tray.create_queue("mail")
    events = tray.create_queue("events")
    tray.subscribe("chat", "queue:events", on="alert")
    return lambda: [item.payload for item in events.scan()]


def test_a_drain_is_done_once_it_is_obeyed_and_no_robot_runs_and_outlasts_a_stop(tray, up):
    check_in(up)
    machine = tray.machine("vm-1")
    assert (machine.state, machine.version, machine.drain().state) == ("running", "0.3.0", "draining")
    orders = check_in(up, obeyed={})
    assert (orders.drain, machine.refresh().state) == (True, "draining")
    check_in(up, obeyed=orders, robots=["v1"])
    assert machine.refresh().state == "draining"
    check_in(up, obeyed=orders)
    assert machine.drain().state == "drained"
    check_in(up, obeyed=orders, has_stopped=True)
    assert (machine.refresh().state, machine.notes) == ("stopped", ["It will come back drained."])
    with pytest.raises(WrongStatus, match="is stopped"):
        machine.restart()
    assert check_in(up, process="second").drain
    assert (machine.refresh().state, machine.resume().state) == ("drained", "running")
    entries = [(entry.action, entry.after) for entry in tray.audit() if "machine" in entry.action]
    assert sorted(entries) == [("machine drained", {"machine": "vm-1"}), ("machine resumed", {"machine": "vm-1"})]


def test_it_says_what_a_restart_would_change_and_when_its_name_is_used_twice(tray, up):
    check_in(up, robots=["v0", "v1", None], file_changed=True)
    machine = tray.machine("vm-1").restart()
    assert [robot.name for robot in machine.queues[0].outdated_robots] == ["vm-1/invoices-1"]
    assert [note.split()[1] for note in machine.notes] == ["restart", "file", "robots"]
    orders = check_in(up, process="second")
    assert machine.refresh().notes == []
    check_in(up, obeyed=orders)
    assert "Several processes" in machine.refresh().notes[0]


def test_a_silent_machine_is_one_alert_until_it_is_back_or_removed(tray, up, queue, clock, watch, told):
    check_in(up, queues=["invoices", "mail"])
    check_in(up, "vm-2", has_stopped=True)
    with pytest.raises(WrongStatus, match="Stop it"):
        tray.machine("vm-1").remove()
    clock.advance(110)
    watch.look()
    assert (tray.alerts(), told()) == ([], [])
    clock.advance(11)
    assert [machine.state for machine in tray.machines()] == ["silent", "stopped"]
    assert [(alert.kind, alert.subject) for alert in tray.alerts()] == [("machine_silent", "vm-1")]
    with pytest.raises(InvalidInput, match="or is removed"):
        queue.dismiss("machine_silent", "vm-1")
    watch.look()
    watch.look()
    check_in(up, queues=["invoices", "mail"])
    assert (tray.alerts(), [event["data"]["over"] for event in told()]) == ([], [False, True])
    went, came = (digest.write(told()[:count], "https://tray", 2000)[0] for count in (1, 2))
    assert (went.subject, came.subject) == ("worktray: 1 machine went silent", "worktray: 1 machine came back")
    assert ("vm-1 is silent" in went.text, "https://tray/machines" in went.text) == (True, True)
    clock.advance(121)
    tray.machine("vm-1").remove()
    assert tray.alerts() == []
    with pytest.raises(MachineNotFound, match="vm-2"):
        tray.machine("vm-1")


@on_databases
@pytest.mark.parametrize("outage_of", ["tray", "server"])
def test_an_outage_makes_only_those_silent_that_do_not_come_back(
    tray, up, clock, watch, told, database_url, monkeypatch, outage_of
):
    check_in(up, "gone-before")
    clock.advance(121)
    watch.look()
    check_in(up, "back")
    check_in(up, "gone")
    clock.advance(600)
    if outage_of == "server":
        with serve(database_url):
            pass
    else:
        monotonic = time.monotonic
        monkeypatch.setattr(time, "monotonic", lambda: monotonic() + 600)
    watch.look()
    assert [alert.subject for alert in tray.alerts()] == ["gone-before"]
    check_in(up, "back")
    clock.advance(61)
    watch.look()
    assert [event["data"]["subject"] for event in told()] == ["gone-before", "gone"]


def test_the_log_keeps_its_last_lines_once_each_and_hides_secret_assets(key, tray, up):
    tray.assets.set("erp", "hunter2-pw", queues=["invoices"])
    check_in(up, log=[str(n) for n in range(200)], logged=200)
    for _ in range(2):  # its answer was lost
        check_in(up, log=["login with hunter2-pw failed"], logged=201)
    check_in(up, process="second", log=["x" * 5000], logged=1)
    lines = tray.machine("vm-1").read_log()
    assert (len(lines), lines[0], lines[-2], len(lines[-1])) == (200, "2", "login with [secret] failed", 1000)


@pytest.mark.on("server")
def test_who_sees_and_orders_which_machines(url, tray, up):
    tray.create_queue("payroll")
    check_in(up, "own", ["invoices", "not-made-yet"])
    check_in(up, "shared", ["invoices", "payroll"])
    check_in(up, "only-serves", [])
    tokens = {role: tray.tokens.create(f"a-{role}", role, queues="invoices") for role in ("operator", "robot")}
    with worktray.connect(url, token=tokens["operator"]) as operator:
        assert [machine.drain().name for machine in operator.machines()] == ["own"]
        with pytest.raises(MachineNotFound):
            operator.machine("shared")
    with worktray.connect(url, token=tokens["robot"]) as robot:
        machine = robot.machine("own")
        for order in (machine.drain, machine.resume, machine.restart, machine.remove):
            with pytest.raises(NotAllowed, match="operator"):
                order()
        with pytest.raises(NotAllowed, match="another `machine`"):
            check_in(robot, "shared")
        with pytest.raises(NotAllowed, match="admin"):
            check_in(robot, "own", robots_token="a-robot")


def test_each_attempt_has_the_version_that_its_robot_ran_then(url, tray, queue):
    with worktray.connect(url, worker="vm-1/invoices-1") as robot:

        def fail(name, version):
            if version:
                call(robot, StartRobot(queue="invoices", code_version=version))
            robot.queue("invoices").take(id=queue.add(name=name).id).fail("no such field")
            call(robot, EndRobot(queue="invoices", worker=robot.worker))

        for name, version in zip("abcde", ["bad", "bad", "good", "bad", None], strict=True):
            fail(name, version)
    assert [item.code_version for item in queue.scan()] == ["bad", "bad", "good", "bad", None]
    assert [(each.code_version, each.ended) for each in tray.robots()] == [("bad", True)]
    assert [cause.code_version for cause in queue.failures().causes] == ["bad"]
    assert queue.retry_all("failed_application", code_version="bad") == 3
    assert sorted(item.name for item in queue.scan(status="new") if item.code_version is None) == ["a", "b", "d"]


def test_a_robot_that_holds_an_item_is_silent_when_its_machine_is_and_not_before(url, tray, up, queue, clock):
    queue.add()
    check_in(up)
    with worktray.connect(url, worker="vm-1/invoices-1") as robot:
        robot.queue("invoices").take(lease=None)
        clock.advance(301)
        check_in(up, robots=["v1"])
        assert not tray.robots()[0].silent
        clock.advance(121)
        assert tray.robots()[0].silent
        check_in(up, robots=["v1"], process="after a reboot")
        assert tray.robots()[0].silent


@pytest.mark.on("sqlite", "postgres")
def test_an_order_ends_only_its_own_machines_wait_though_they_share_a_line(tray, queue, database_url):
    with (
        serve(database_url) as served,
        ThreadPoolExecutor() as threads,
        worktray.connect(served.url, token=served.new_token("robot")) as up,
    ):
        waits = {}
        for name in ("first", "second"):
            check_in(tray, name)
            waits[name] = threads.submit(call, up, WaitForWork(machine=name, queues=["invoices"], wait=60))
            eventually(lambda: served.polls == len(waits))
        tray.machine("second").drain()
        assert (waits["second"].result(20).ordered, waits["first"].done()) == (["second"], False)
        queue.add()
        assert waits["first"].result(20).workloads[0].ready == 1
