from tests.cli.helpers import held, type_in


def test_items_wait_for_other_items_and_for_a_batch(cli, tray, queue):
    reports = tray.create_queue("reports")
    first = cli("add", "invoices", "--batch", "march").out.strip()
    cli("add", "reports", "--after", first)
    cli("add", "reports", "--after-batch", "march", "--after-queue", "invoices")
    assert cli.json("explain", "reports")["ready"] is False
    assert "is not done" in cli("batch", "invoices", "march").out
    cli("batch", "invoices", "march", "--wait", "0.05", status=3)
    cli("succeed", *held(cli), "--result", "5")
    assert cli.json("batch", "invoices", "march", "--wait", "forever")["counts"]["success"] == 1
    assert [item["result"] for item in cli.json("inputs", 2)] == [5] == [i["result"] for i in cli.json("inputs", 3)]
    assert [(item.status, item.parent) for item in reports.scan()] == [("new", None), ("new", None)]


def test_a_success_adds_its_follow_ons(cli, tray, queue):
    reports, first = tray.create_queue("reports"), queue.add()
    cli("succeed", *held(cli), "--result", "5", "--then", '{"reports": [{"name": "next"}]}')
    assert [(item.status, item.parent) for item in reports.scan()] == [("new", first.id)]


def test_a_secret_is_never_a_word_of_the_command_and_only_the_holder_sees_it(cli, queue, monkeypatch):
    monkeypatch.setenv("WORKTRAY_KEY", cli("key").out.strip())
    assert "sesame" not in cli.refused("add", "invoices", "--secret", '{"pin": "sesame"}', status=2)
    type_in(monkeypatch, b'{"pin": "sesame"}')
    assert "sesame" not in cli("add", "invoices", "--secret", "-", "--json").out
    assert cli.json("take", "invoices")["secret"] == {"pin": "sesame"}
    assert "sesame" not in cli("show", 1).out + cli("list", "invoices", "--json").out
