from tests.cli.helpers import held
from tests.support.progress import asking_approval


def test_a_script_asks_and_another_answers(cli, queue, clock):
    queue.add()
    item_id, *claim = held(cli)
    assert cli("ask", item_id, "reply", *claim, "--form", '{"type": "integer"}').out == "Item 1 is postponed.\n"
    assert "reply" in cli("questions").out
    assert "breaks the form" in cli.refused("answer", 1, "reply", "seven")
    assert cli.json("answer", 1, "reply", "7", "--note", "counted")["answers"]["reply"]["value"] == 7
    assert "counted" in cli("show", 1).out
    assert cli("questions").out == "No item waits for an answer.\n"

    item_id, *claim = held(cli)
    cli("ask", item_id, "more", *claim, "--timeout", "1h", "--default", "null")
    clock.advance(4000)
    assert queue.take().answers["more"].value is None


def test_an_approver_decides_on_what_it_saw(cli, queue, monkeypatch):
    queue.add()
    item_id, *claim = held(cli)
    cli("ask-approval", item_id, "amount", "Pay 120?", "--of", "finance", *claim)
    other = asking_approval(queue)
    token = cli("token", "create", "anna", "--role", "approver", "--group", "finance").out.strip()
    assert "finance" in cli("token", "list").out
    monkeypatch.setenv("WORKTRAY_TOKEN", token)

    assert "Pay 120?" in cli("show", 1).out
    seen = cli.json("questions", "--of", "finance")[0]["question"]["version"]
    queue.update_all({"payload": 1})
    assert "has changed since" in cli.refused("approve", 1, "--version", seen)
    assert cli("approve", 1, "--value", "3").out == "Approved item 1: Pay 120?\n"
    assert "was approved" in cli.refused("reject", 1, "--note", "no")
    assert cli.json("reject", other.number, "--note", "no")["error"] == "Rejected: no"
