import json

import pytest

from tests.cli.helpers import held


def test_a_shell_script_adds_takes_and_ends_an_item(cli, queue, clock):
    added = cli("add", "invoices", '{"n": 100000000000000000000}', "--name", "A", "--tags", "eu;x", "--tags", "y").out
    taken = json.loads(cli("--worker", "shell-1", "take", "invoices").out)
    assert (taken["id"], taken["payload"], taken["tags"]) == (added.strip(), {"n": 10**20}, ["eu", "x", "y"])
    clock.advance(3600)  # there is no lease to lapse
    assert "no claim" in cli.refused("succeed", 1)
    cli("update", 1, "--claim", taken["claim"], "--set", "stage=paying")
    for _ in range(2):
        assert cli("succeed", 1, "--claim", taken["claim"], "--result", "R-77").out == "Item 1 is success.\n"
    (item,) = queue.find()
    assert (item.result, item.stage, item.worker) == ("R-77", "paying", "shell-1")


@pytest.mark.on("sqlite")
def test_a_take_that_gets_nothing_exits_with_3(cli, queue):
    queue.take(id=queue.add().id)
    assert cli("take", "invoices", "--wait", "0.05", status=3).out == ""


@pytest.mark.on("sqlite")
def test_adding_a_name_twice_is_refused(cli, queue):
    queue.add(name="A")
    assert "already" in cli.refused("add", "invoices", "--name", "A")


def test_release_and_postpone_put_an_item_back(cli, queue):
    queue.add()
    assert cli.json("release", *held(cli))["status"] == "new"
    assert cli.json("postpone", *held(cli), "--set", "stage=approval")["stage"] == "approval"
    assert cli.json("postpone", *held(cli, "--parked"), "--not-before", "2h")["not_before"]
    assert cli.json("release", 1, "--force", "--note", "it is urgent")["status"] == "new"
    assert "it is urgent" in {event["note"] for event in cli.json("history", 1)}


def test_each_kind_of_failure_gives_its_status(cli, queue):
    queue.add()
    assert cli.json("fail", *held(cli), "--error", "down")["status"] == "failed_application"
    cli("retry", 1)
    assert cli.json("fail", *held(cli), "--error", "no vendor", "--business")["status"] == "failed_business"
    assert cli.json("retry", 2, "--set", 'payload={"vendor": 1}')["payload"] == {"vendor": 1}
    assert cli.json("abandon", *held(cli), "--error", "no answer")["status"] == "abandoned"
    assert cli("wait", 1, "--wait", "0", status=3).out == ""


def test_settle_gives_an_abandoned_last_attempt_its_outcome_once(cli, queue):
    queue.add()
    for _ in range(2):
        queue.take().fail("down").retry()
    queue.take().abandon("no answer")
    assert cli.json("settle", 3, "--as", "success", "--note", "it was paid")["status"] == "success"
    assert "Item 3 is success. Only a failed" in cli.refused("settle", 3, "--as", "failed_business")
    assert cli.json("wait", 1)["attempt"] == 3
    assert "it was paid" in {event["note"] for event in cli.json("history", 1)}
    assert "it was paid" in cli("show", 3).out
