"""Hiding a secret is for what people read. It never changes what the item's own robot gets."""

import pytest

import worktray
from tests.server.calling import contents

IBAN = "XX00123456789"
pytestmark = pytest.mark.usefixtures("key")


@pytest.fixture
def anna(url, tray):
    with worktray.connect(url, token=tray.tokens.create("anna", "approver", groups="finance")) as anna:
        yield anna


def test_the_holder_has_its_steps_and_its_result_whole_after_every_call(tray, queue, anna, database_url):
    item = queue.add(secret={"iban": IBAN})
    held = queue.take()
    held.once("read", lambda: {"to": IBAN})
    held.update(result=[IBAN]).ask_approval("amount", "Pay?", of="finance")
    assert anna.item(item.id).approve().steps == {"read": {"to": "[secret]"}}

    held = queue.take()
    for name, call in {
        "take": lambda: held,
        "update": lambda: held.update(stage="paying"),
        "refresh": held.refresh,
        "attach": lambda: held.attach("a.pdf", content=b"1") and held,
        "another process": lambda: tray.item(item.id, claim=held.claim),
    }.items():
        got = call()
        assert (got.steps, got.result) == ({"read": {"to": IBAN}}, [IBAN]), name
    for other in (item.refresh(), tray.item(item.id, claim="c" * 32)):
        assert (other.steps, other.result) == ({"read": {"to": "[secret]"}}, ["[secret]"])
    assert IBAN not in repr(contents(database_url))


def test_a_pin_does_not_hide_an_amount(queue):
    item = queue.add(secret={"pin": "1200", "account": 12345678})
    queue.take().succeed({"amount": 1200, "text": "1200", "account": 12345678})
    assert item.refresh().result == {"amount": 1200, "text": "1200", "account": "[secret]"}


def test_a_schema_checks_the_result_that_an_earlier_call_gave(queue):
    queue.configure(result_schema={"type": "string", "pattern": "^XX"}).add(secret=IBAN)
    queue.take().update(result=IBAN).release()
    assert queue.take().succeed().refresh().result == "[secret]"

    queue.configure(result_schema={"maxLength": 8}).add(secret=IBAN)
    with pytest.raises(worktray.InvalidInput, match="breaks the schema"):
        queue.take().update(result=IBAN).succeed()


FORM = {
    "type": "object",
    "properties": {
        "to": {"type": "string", "pattern": "^[X][X]", "default": IBAN, "description": f"So far {IBAN}"},
        "from": {"enum": ["cash", IBAN]},
        "limit": {"type": "integer", "maximum": 1200},
    },
}


def ask_with_the_form(queue):
    queue.add(secret={"iban": IBAN, "pin": 1200})
    return queue.take().ask_approval("amount", "Pay?", of="finance", form=FORM)


def test_a_form_hides_the_secret_and_its_default_reaches_the_robot_whole(queue, anna, database_url):
    item = anna.item(ask_with_the_form(queue).id)
    assert item.question.form["properties"]["to"] == FORM["properties"]["to"] | {
        "default": "[secret]",
        "description": "So far [secret]",
    }
    as_shown = {"to": "[secret]", "from": "[secret]", "limit": 5}
    assert item.approve(as_shown).approvals["amount"].value == as_shown
    assert queue.take().approvals["amount"].value == {"to": IBAN, "from": IBAN, "limit": 5}
    assert IBAN not in repr(contents(database_url))


def test_an_answer_is_checked_against_the_real_form_and_the_refusal_quotes_no_secret(queue, anna):
    item = anna.item(ask_with_the_form(queue).id)
    for value in ({"from": "bank"}, {"limit": 1201}, {"to": "XX [secret]"}):
        with pytest.raises(worktray.InvalidInput, match=r"\[secret\]") as refusal:
            item.approve(value)
        assert IBAN not in str(refusal.value)
        assert "1200" not in str(refusal.value)
