import pytest

from tests.cli.helpers import held
from tests.support.progress import asking_approval, import_amount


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
    assert "the approval of finance" in cli("list", "invoices").out
    monkeypatch.setenv("WORKTRAY_TOKEN", token)

    assert "Pay 120?" in cli("show", 1).out
    seen = cli.json("questions", "--of", "finance")[0]["question"]["version"]
    queue.update_all({"payload": 1})
    assert cli("questions").out == "No item waits for an answer.\n"
    for item in (item_id, other.id):
        queue.take(id=item).ask_approval("amount", "Pay 1?", of="finance")
    assert "was withdrawn" in cli.refused("approve", 1, "--version", seen)
    assert "It now asks 'Pay 1?'" in cli.refused("approve", 1)
    assert cli("approve", 1, "--value", "3", "--version", seen + 1).out == "Approved item 1: Pay 1?\n"
    assert "was approved" in cli.refused("reject", 1, "--note", "no")
    assert cli.json("reject", other.number, "--note", "no")["error"] == "Rejected: no"


@pytest.mark.on("sqlite")
def test_the_list_warns_of_an_earlier_decision_and_of_a_file_with_other_values(cli, queue, tmp_path):
    import_amount(queue, tmp_path, 120)
    item = queue.take().ask_approval("amount", "Pay 120?", of="finance").approve(note="fine")
    queue.update_all({"payload": item.payload | {"Amount": "9"}})
    queue.take().ask_approval("amount", "Pay 9?", of="finance")
    import_amount(queue, tmp_path, 15)
    earlier, *rest = cli("questions").out.splitlines()[-3:]
    assert earlier.endswith("approved 'Pay 120?' earlier, with the note 'fine'.")
    assert rest == [
        "Item 1: since then, 'payload.Amount' has changed from '120' to '9'.",
        "Item 1: 'Amount' is '9' in the item, but '15' in 'rows.csv'.",
    ]
