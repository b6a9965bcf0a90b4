import pytest


def one_of_three_is_done_and_one_held(queue):
    queue.add_many([{"name": "A"}, {"name": "B"}, {"name": "C"}])
    queue.take().succeed()
    queue.take()


def test_stats_count_the_items_by_status(cli, queue):
    one_of_three_is_done_and_one_held(queue)
    assert cli("stats").out.split() == ["queue", "new", "in_progress", "success", "invoices", "1", "1", "1"]
    assert cli.json("stats")[0]["counts"] == cli.json("stats", "invoices")["counts"] == queue.stats().counts
    assert "oldest waiting" in cli("stats", "invoices").out


def test_robots_shows_who_holds_what(cli, queue):
    one_of_three_is_done_and_one_held(queue)
    assert cli("robots").out.split()[-3:] == ["1", "invoices", "B"]
    assert [robot["worker"] for robot in cli.json("robots", "--since", "-1h")] == ["robot-1"]


@pytest.mark.on("sqlite")
def test_forecast_prints_its_summary(cli, queue):
    one_of_three_is_done_and_one_held(queue)
    forecast = cli.json("forecast", "invoices")
    assert forecast["backlog"] == queue.forecast().backlog
    assert cli("forecast", "invoices").out == forecast["summary"] + "\n"


def test_batches_and_causes_lead_to_their_items(cli, queue):
    queue.add_many({"name": name, "batch": "today", "deadline": "2020-01-01"} for name in "ABC")
    queue.take().fail("HTTP 503")
    queue.take().fail("HTTP 409")
    assert cli("batches", "invoices").out.splitlines()[1].split()[:4] == ["today", "3", "1", "2"]
    (key,) = (line.split()[2] for line in cli("failures", "invoices").out.splitlines() if "HTTP 409" in line)
    assert [item["name"] for item in cli.json("list", "invoices", "--cause", key)] == ["B"]
    assert [item["name"] for item in cli.json("list", "invoices", "--at-risk", "--order", "-name")] == ["C"]


def test_sequences_show_whose_turn_it_is(cli, queue):
    for name in "AB":
        cli("add", "invoices", "--name", name, "--sequence", "17")
    assert cli("sequences", "invoices").out.splitlines()[1].split() == ["17", "1", "A", "new", "1"]
    assert cli.json("sequences", "invoices", "--status", "abandoned") == []
    assert [item["sequence"] for item in cli.json("list", "invoices", "--sequence", "17")] == ["17", "17"]
