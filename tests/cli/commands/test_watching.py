def test_reports_show_queues_and_robots(cli, queue):
    queue.add_many([{"name": "A"}, {"name": "B"}, {"name": "C"}])
    queue.take().succeed()
    queue.take()
    assert cli("stats").out.split() == ["queue", "new", "in_progress", "success", "invoices", "1", "1", "1"]
    assert cli.json("stats")[0]["counts"] == cli.json("stats", "invoices")["counts"] == queue.stats().counts
    assert "oldest waiting" in cli("stats", "invoices").out
    assert cli("robots").out.split()[-3:] == ["1", "invoices", "B"]
    assert [robot["worker"] for robot in cli.json("robots", "--since", "-1h")] == ["robot-1"]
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
