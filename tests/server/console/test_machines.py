import pytest

import worktray
from tests.support.machines import check_in
from worktray.protocol.operations.machines import EndRobot, StartRobot
from worktray.runner.connection import call

pytestmark = pytest.mark.on("sqlite")


@pytest.fixture
def robot(url, queue):
    with worktray.connect(url, worker="vm 1?/invoices-1") as connected:
        call(connected, StartRobot(queue="invoices", code_version="bad1234"))
        yield connected


def test_an_operator_reads_a_machines_log_and_gives_orders_and_a_viewer_only_reads(signed_in, tray, queue):
    check_in(tray, "vm 1?", log=["<b>SAP</b> refuses the login"], logged=1, file_changed=True)
    queue.alert("robot_failing", "vm 1?", "A robot cannot log in.")
    page = signed_in("operator").open("machines")
    assert "invoices: A robot cannot log in." in page.text
    page = page.follow("vm 1?")
    assert ("<b>SAP</b> refuses the login" in page.text, "Its file has changed" in page.text) == (True, True)
    page = page.follow("Drain").press("Drain").follow("Restart").press("Restart")
    assert ("Draining" in page.text, "Resume vm 1?" in page.actions) == (True, True)
    orders = check_in(tray, "vm 1?", has_stopped=True)
    assert (orders.drain, orders.restarts) == (True, 1)
    viewer = signed_in("viewer")
    assert not {"Resume vm 1?", "Remove vm 1?"} & viewer.open("machines").actions
    assert viewer.open("machines/vm%201%3F/resume").status == 403
    assert "No machine" in page.person.open("machines").follow("Remove").press("Remove").text


def test_a_silent_machine_and_its_robots_item_need_a_person_until_it_is_back(admin, tray, queue, robot, clock):
    queue.add(name="INV-1")
    check_in(tray, "vm 1?")
    robot.queue("invoices").take(lease=None)
    check_in(tray, "vm 1?", robots=["bad1234"])
    assert "Nothing needs a person" in admin.open("").text
    clock.advance(121)
    overview = admin.open("")
    assert ("1 machine went silent" in overview.text, "1 item held by a silent robot" in overview.text) == (True, True)
    assert "vm 1?/invoices-1 Silent INV-1 taken" in overview.follow("Look").text
    assert "Dismiss" not in admin.open("queues/invoices/alerts").actions
    check_in(tray, "vm 1?", robots=["bad1234"])
    assert "Nothing needs a person" in admin.open("").text


def test_a_cause_names_its_version_and_one_action_retries_what_that_failed(admin, queue, robot, fail):
    for error in ("no such field", "the page has changed"):
        robot.queue("invoices").take(id=queue.add().id).fail(error)
    other = fail("another robot's")
    call(robot, EndRobot(queue="invoices", worker=robot.worker))
    assert "vm 1?/invoices-1 Ended None bad1234" in admin.open("machines").text
    page = admin.open("queues/invoices")
    assert "began with bad1234" in page.text
    page.follow("Retry what this version failed").press("Retry 2 items")
    assert (queue.count(status="new"), other.refresh().retried_as) == (2, None)
