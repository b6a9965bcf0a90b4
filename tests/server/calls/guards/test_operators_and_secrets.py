"""Whoever is no robot cannot steer an approval by acting as one, or find out a secret from how it is hidden."""

import json
import logging
import shlex
from contextlib import suppress

import pytest

import worktray
from tests.server.calling import Http
from tests.support.databases import query
from tests.support.progress import asking_approval
from worktray.model import hiding

pytestmark = [pytest.mark.on("sqlite", "postgres"), pytest.mark.usefixtures("key")]

PASSWORD = "tiger-lily-42"
ALL_PINS = " ".join(f"{pin:04}" for pin in range(100))


def test_an_operator_neither_asks_for_an_approval_nor_runs_a_step_after_one(queue, connect_as):
    item = asking_approval(queue).approve()
    held = connect_as("operator").queue("invoices").take()
    for act in (
        lambda: held.ask_approval("amount", "Coffee?", of="canteen"),
        lambda: held.remember("read", lambda: 900_000),
        lambda: held.once("pay", lambda: "R-1"),
    ):
        with pytest.raises(worktray.NotAllowed, match="role robot"):
            act()
    assert (list(item.refresh().approvals), item.steps) == (["amount"], {})


def test_a_made_up_claim_does_not_spare_a_correction_its_consequences(served, queue, connect_as):
    item, held = queue.add(900_000), queue.take()
    held.remember("read", lambda: 900_000)
    held.postpone()
    api = Http(served.url, connect_as("operator").token)
    api("POST", f"/v1/items/{item.id}/release", {"payload": 120, "claim": "made-up"})
    assert (item.refresh().payload, item.steps) == (120, {})


def test_the_id_of_a_deleted_request_is_never_used_again(queue, database_url):
    item = asking_approval(queue)
    query(database_url, "UPDATE items SET created_at = created_at - 3600")
    item.delete()
    queue.add().delete()  # which tidies the ids that have lapsed
    with pytest.raises(worktray.ItemNotFound):
        queue.add(900_000, id=item.id)


def test_an_operator_takes_no_item_whose_steps_may_quote_an_asset(tray, queue, connect_as):
    tray.assets.set("bank", PASSWORD, queues="invoices")
    item = queue.add()
    with pytest.raises(worktray.NotAllowed, match="may quote secret assets"):
        connect_as("operator").queue("invoices").take()
    assert item.refresh().status == "new"


def test_a_note_does_not_tell_an_approver_the_pin(queue, connect_as):
    queue.add(secret="0042")
    item = queue.take().ask_approval("amount", "Pay?", of="finance")
    assert connect_as("approver", "finance").item(item.id).approve(note=ALL_PINS).approvals["amount"].note == ALL_PINS


@pytest.mark.parametrize(("role", "password"), [("operator", "[secret]"), ("dispatcher", PASSWORD)])
def test_a_remark_does_not_tell_a_short_asset(tray, queue, connect_as, role, password):
    tray.assets.set("bank", {"pin": "0042", "password": PASSWORD}, queues="invoices")
    draft = connect_as(role).queue("invoices").add(remarks=f"{ALL_PINS} {PASSWORD}", draft=True)
    assert draft.remarks == draft.update(remarks=f"{ALL_PINS} {PASSWORD}").remarks == f"{ALL_PINS} {password}"


def test_the_remarks_of_new_items_hide_assets_and_the_parents_secret(tray, queue):
    tray.assets.set("bank", PASSWORD, queues="invoices")
    queue.add(secret="4111", remarks=f"first {PASSWORD}")
    queue.take().succeed(then={"invoices": [{"remarks": f"next {PASSWORD} 4111"}]})
    assert sorted(item.remarks for item in queue.find()) == ["first [secret]", "next [secret] [secret]"]


def test_an_error_that_cuts_a_long_secret_short_shows_none_of_it(queue):
    token = "eyJ" + "k7" * 200
    queue.configure(result_schema={"type": "object"})
    queue.add_many([{"secret": token}] * 2)
    with pytest.raises(worktray.InvalidInput, match=r'"\[secret\]" is not of type'):
        queue.take().succeed(token)
    asked = queue.take().ask_approval("amount", "Pay?", of="finance", form={"const": token})
    with pytest.raises(worktray.InvalidInput, match=r'"\[secret\]" was expected'):
        asked.approve(value="other")


def test_a_forms_error_shows_a_dispatcher_no_asset(tray, queue, connect_as):
    tray.assets.set("bank", PASSWORD, queues="invoices")
    item = connect_as("dispatcher").queue("invoices").add()
    queue.take().ask("reply", form={"enum": [PASSWORD, "no"]})
    with pytest.raises(worktray.InvalidInput, match=r'not one of "\[secret\]"'):
        item.answer("reply", "yes")


def test_a_results_error_does_not_tell_an_operator_a_short_asset(tray, queue, connect_as):
    tray.assets.set("bank", {"pin": "4711"}, queues="invoices")
    item = queue.configure(result_schema={"type": "object"}).add()
    with pytest.raises(worktray.InvalidInput, match="4710 4711 4712"):
        connect_as("operator").item(item.id).succeed("4710 4711 4712", force=True)


def test_the_error_for_one_field_of_a_form_does_not_quote_the_hidden_choice_of_another(queue, connect_as):
    queue.add(secret=PASSWORD)
    form = {"properties": {"account": {"enum": [PASSWORD, "other"]}, "centre": {"enum": ["IT", "Sales"]}}}
    queue.take().ask_approval("amount", "Pay?", of="finance", form=form)
    (asked,) = connect_as("approver", groups=["finance"]).questions("finance")
    with pytest.raises(worktray.InvalidInput, match=r"value\.centre") as raised:
        asked.approve(value={"account": "[secret]", "centre": "HR"})
    assert "tiger" not in str(raised.value)


@pytest.mark.parametrize("role", ["viewer", "operator"])
def test_who_decides_does_not_find_a_pin_by_how_a_note_is_hidden(tray, queue, connect_as, role):
    tray.assets.set("bank", {"pin": "0017"}, queues="invoices")
    item = queue.add(secret={"pin": "0042"})
    queue.take().ask_approval("amount", "Pay?", of="finance")
    approved = connect_as(role, groups=["finance"]).item(item.id).approve(note=ALL_PINS)
    assert approved.approvals["amount"].note == ALL_PINS


@pytest.mark.parametrize("is_quoted", [False, True])
def test_a_queue_that_lost_its_asset_is_closed_to_operators_if_a_step_quotes_it(tray, queue, connect_as, is_quoted):
    tray.create_queue("orders")
    tray.assets.set("bank", PASSWORD, queues=["invoices", "orders"])
    item, held = queue.add(), queue.take()
    held.remember("login", lambda: PASSWORD if is_quoted else "ok")
    held.release()
    tray.assets.set("bank", PASSWORD, queues="orders")
    operators = connect_as("operator").queue("invoices")
    if is_quoted:
        with pytest.raises(worktray.NotAllowed, match="may quote secret assets"):
            operators.take()
    else:
        assert operators.take().id == item.id


def test_an_operator_with_a_robots_claim_gets_nothing_unhidden(served, tray, queue, connect_as):
    tray.assets.set("bank", PASSWORD, queues="invoices")
    queue.add(secret="4111")
    held, operator = queue.take(), connect_as("operator")
    held.once("login", lambda: PASSWORD)
    stolen = operator.item(held.id, claim=held.claim)
    assert (stolen.secret, stolen.steps, stolen.update(stage="x").steps) == (None, *[{"login": "[secret]"}] * 2)
    api, again = Http(served.url, operator.token), {"claim": held.claim, "result": 0}
    assert api("POST", f"/v1/items/{held.id}/steps/login/finish", again).json()["result"] == "[secret]"


def test_the_holder_gets_steps_that_quote_an_asset_whole(tray, queue):
    tray.assets.set("bank", PASSWORD, queues="invoices")
    item, first = queue.add(), queue.take()
    first.once("login", lambda: PASSWORD)
    first.release()
    held = queue.take()
    assert (
        held.steps == tray.item(held.id, claim=held.claim).steps == held.update(stage="x").steps == {"login": PASSWORD}
    )
    assert item.refresh().steps == {"login": "[secret]"}


@pytest.mark.parametrize(
    ("secret", "said", "shown"),
    [
        (["with t", "with u"], f"with {PASSWORD}", "with [secret]"),
        ({"year": "42"}, f"with {PASSWORD} in 42", "with [secret] in [secret]"),
        ("acme-Zr81-pQ77x", "acme and acme-Zr81-pQ77x", "[secret] and [secret]"),
    ],
    ids=["overlapping", "inside the asset", "around the asset"],
)
@pytest.mark.parametrize("robot_has_read_it", [False, True])
def test_one_secret_does_not_cut_another_into_pieces(tray, queue, secret, said, shown, robot_has_read_it):
    tray.assets.set("bank", {"user": "acme", "password": PASSWORD}, queues="invoices")
    if robot_has_read_it:
        tray.assets.get("bank")
    item = queue.add(secret=secret, remarks=said)

    def quote_both(held):
        logging.getLogger("robot").warning(said)
        held.fail(said)

    queue.process(quote_both)
    assert [item.refresh().remarks, item.error, item.read_log()[0].text] == [shown] * 3


def test_an_approval_with_no_version_is_not_taken_for_the_next_request(queue, connect_as):
    approver, manager = connect_as("approver", "finance"), connect_as("approver", "managers")
    seen = approver.item(asking_approval(queue).id).approve()
    queue.take().ask_approval("account", "Pay to a new account?", of="finance")
    with pytest.raises(worktray.WrongStatus, match="It has asked before"):
        seen.approve()
    seen.refresh().approve()
    queue.take().ask_approval("large", "Pay so much?", of="managers")
    assert list(manager.item(seen.id).approve(version=None).approvals) == ["amount", "account", "large"]


def test_a_value_that_only_the_robot_knows_does_not_cut_the_items_secret(queue):
    item, other = (queue.add(secret="acme-Zr81-pQ77x") for _ in range(2))

    def quote(held):
        logging.getLogger("robot").warning("starting")
        hiding.remember("acme")  # as when it reads another queue's asset
        logging.getLogger("robot").warning(held.secret)
        raise worktray.BusinessError(held.secret)

    queue.process(quote, limit=1)
    with suppress(worktray.BusinessError), queue.take() as held:
        quote(held)
    assert [item.refresh().error, item.read_log()[1].text, other.refresh().error] == ["[secret]"] * 3


def test_one_items_secret_does_not_cut_that_of_a_later_item(queue):
    hiding.remember("robot1")
    queue.add(secret="robot1, card 5")
    item = queue.add(secret="5500666677778888")

    def quote(held):
        raise worktray.BusinessError(f"robot1, card {held.secret}")

    queue.process(quote)
    assert item.refresh().error == "[secret], card [secret]"


def test_an_asset_is_hidden_with_its_accents_composed(tray, queue):
    tray.assets.set("bank", "tiger-cafe\u0301-lily", queues="invoices")
    assert queue.add(remarks="tiger-caf\u00e9-lily").remarks == "[secret]"


@pytest.mark.parametrize("pasted", [f"{PASSWORD} ", f"\t{PASSWORD}\xa0", "737 "])
def test_a_secret_is_hidden_without_the_white_space_around_it(queue, pasted):
    queue.add(secret=pasted)
    assert queue.take().fail(ValueError(f"Refused: {pasted.strip()}")).error == "ValueError: Refused: [secret]"


@pytest.mark.parametrize("is_answered_early", [False, True])
def test_whoever_asked_a_question_cannot_approve(queue, connect_as, clock, is_answered_early):
    item, eva = queue.add(), connect_as("operator", "finance")
    if is_answered_early:
        item.answer("iban", "XX99")
    eva.queue("invoices").take().ask("iban", default="XX99", timeout=60)
    clock.advance(100)
    queue.take().ask_approval("amount", "Pay?", of="finance")
    with pytest.raises(worktray.NotAllowed):
        eva.item(item.id).approve()


def test_each_line_of_a_secret_is_hidden_whatever_ends_it(queue):
    queue.add(secret="first-line\rsecond-line")
    assert queue.take().fail("Bad key: second-line").error == "Bad key: [secret]"


def test_a_refused_report_hides_a_secret_in_the_json_text_of_its_result(queue):
    item, held = queue.add(secret='Gr\u00fc"e-tiger-lily'), queue.take()
    item.release(force=True, note="taken away")
    with pytest.raises(worktray.NotHolder):
        held.succeed({"response": json.dumps({"password": held.secret})})
    assert ("[secret]" in item.history()[-1].note, "tiger" in item.history()[-1].note) == (True, False)


def test_a_step_that_is_marked_done_hides_a_secret_among_its_keys(tray, queue):
    item = queue.add(secret=PASSWORD)
    queue.process(lambda held: held.once("pay", lambda: 1 / 0))
    retry = item.refresh().retry(done={"pay": {PASSWORD: "R-77"}})
    on_record = repr([*retry.history(), *tray.audit()])
    assert ("R-77" in on_record, PASSWORD in on_record) == (True, False)


@pytest.mark.parametrize("secret", ['tiger"lily', "tiger'lily", "tiger'lily\"", "tiger\\lily-\u00fc"])
def test_a_secret_is_hidden_under_two_layers_of_quotes(queue, secret):
    queue.add(secret=secret)
    layers = [json.dumps, repr, shlex.quote]
    error = queue.take().fail(" ".join(outer(inner(secret)) for outer in layers for inner in layers)).error
    assert (error.count("[secret]"), "tiger" in error) == (9, False)


@pytest.mark.parametrize(
    "escaped",
    [
        r"""tiger&l\u00fcly\/4+'2""",
        "tiger\\u0026l\u00fcly/4+'2",
        r"tiger\u0026l\u00FCly/4\u002B\u00272",
        """tiger&l\u00fcly/4+'"'"'2""",
    ],
    ids=["PHP", "Go", ".NET", "shlex"],
)
def test_a_secret_is_hidden_as_other_languages_escape_it(queue, escaped):
    queue.add(secret="tiger&l\u00fcly/4+'2")
    assert queue.take().fail(f"Sent {escaped}").error == "Sent [secret]"


@pytest.mark.parametrize("escaped", ["Tiger!%20lily%2F~42", "Tiger!%20lily/~42", "Tiger!+lily%2f%7e42"])
def test_a_secret_is_hidden_whatever_a_urls_encoder_leaves_of_it(queue, escaped):
    queue.add(secret="Tiger! lily/~42")
    assert queue.take().fail(f"?pw={escaped}&x=1").error == "?pw=[secret]&x=1"
