"""The same producer and consumer, under robocorp-tasks and under Robot Framework."""

import re

import pytest

COMMANDS = {
    "robocorp": ["-m", "robocorp.tasks", "run", "robocorp_tasks.py", "--task"],
    "rpaframework": ["-m", "robot", "--log", "NONE", "--report", "NONE", "--task"],
}
AMOUNTS = [5, 5, -1, 7]


@pytest.fixture(
    params=[(client, environment) for client in COMMANDS for environment in (client, "template")], ids="-".join
)
def task(request, robot):
    """Each library runs in its newest version, and in that of Robocorp's own template for work items."""
    client, environment = request.param
    suite = ["rpaframework_tasks.robot"] if client == "rpaframework" else []
    return lambda name, **options: robot(environment, *COMMANDS[client], name, *suite, **options)


def amounts(queue, **filters):
    return [item.payload["amount"] for item in queue.scan(**filters)]


@pytest.mark.on("sqlite", "postgres", "server")
def test_a_producer_feeds_a_consumer(task, queues):
    seeds, invoices = queues
    seed = seeds.add({"amounts": AMOUNTS})
    task("produce")
    assert seed.refresh().status == "success"
    task("consume", takes="invoices")
    assert [(item.status, item.payload.get("read"), item.error, item.files()) for item in invoices.scan()] == [
        ("success", "scan of 5", None, []),
        ("success", "scan of 5", None, []),
        ("failed_business", None, "AMOUNT: not positive", ["scan.txt"]),
        ("success", "scan of 7", None, []),
    ]
    assert {item.parent for item in invoices.scan()} == {seed.id}


@pytest.mark.on("server")
def test_a_producer_that_dies_and_then_fails_hands_each_output_on_once(task, queues, clock):
    seeds, invoices = queues
    seed = seeds.add({"amounts": AMOUNTS})
    task("produce", DIE_AT="7", status=9)
    assert amounts(invoices) == [5, 5, -1]
    assert invoices.take() is invoices.take(parked=True) is None
    clock.advance(61)
    second = seed.retry()
    task("produce", FAIL_AT="-1", status=1)
    assert (second.refresh().status, second.error) == ("failed_application", "the source is down")
    assert amounts(invoices, status="new") == [5, 5]
    third = second.retry()
    task("produce")
    assert third.refresh().status == "success"
    assert amounts(invoices) == amounts(invoices, status="new") == AMOUNTS


@pytest.mark.on("server")
def test_the_token_stays_out_of_robocorps_log(robot, tmp_path):
    robot("robocorp", *COMMANDS["robocorp"], "consume", takes="missing", status=1)
    log = (tmp_path / "robots/output/output.robolog").read_text(encoding="utf-8")
    assert "There is no queue" in log
    assert not re.search("wt_[0-9a-f]{8}", log)


@pytest.mark.on("sqlite")
def test_an_exception_that_robocorps_loop_does_not_see_is_stored_all_the_same(robot, queues):
    seed = queues[0].add()
    robot("robocorp", *COMMANDS["robocorp"], "crash", status=1)
    assert seed.refresh().status == "failed_application"
    assert seed.error.startswith("ConnectionError: the bank is down")


@pytest.mark.on("sqlite")
def test_an_input_that_a_loop_left_unfinished_is_abandoned_although_the_task_passes(task, queues):
    seed = queues[0].add({})
    task("ignore")
    assert seed.refresh().status == "abandoned"


@pytest.mark.on("sqlite")
def test_ctrl_c_abandons_the_input(task, queues):
    seed = queues[0].add({"amounts": AMOUNTS})
    task("produce", STOP_AT="7", status=None)
    assert seed.refresh().status == "abandoned"
