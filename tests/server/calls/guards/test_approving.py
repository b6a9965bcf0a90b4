"""Through a server, only a member of the group who did not write the item can approve it. Nothing else can."""

from contextlib import suppress

import pytest

import worktray
from tests.server.calling import Http
from tests.server.uipath.orchestrator import Orchestrator
from tests.support.progress import asking, asking_approval
from worktray.blocks import Start

ROLES = ["approver", "viewer", "robot", "operator", "admin"]
pytestmark = pytest.mark.on("sqlite", "postgres")


def ways_round(served, tray, id):
    """Each is a function of the item, as this tray's token sees it, and of the robot's claim."""
    api, uipath = Http(served.url, tray.token), Orchestrator(served.url, tray.token)
    blocks, forged = Start(tray), {"amount": {"value": True, "by": "anna"}}

    def queue():
        return tray.queue("invoices")

    def ask_and_answer(item):
        item.release(force=True)
        queue().take(id=id).ask("amount").answer("amount", True)

    def ask_again(item):
        item.release(force=True)
        item.answer("amount", True)
        queue().take(id=id).ask_approval("amount", "Pay 1?", of="finance")

    def parked_take(item):
        item.postpone(force=True)
        queue().take(parked=True).release()

    refused = {
        "approve": lambda item: item.approve(),
        "release": lambda item: item.release(),
        "take": lambda item: queue().take(id=id),
        "parked take": lambda item: queue().take_many(5, parked=True),
        "retry": lambda item: item.retry(),
        "answer": lambda item: item.answer("amount", True),
        "due now": lambda item: item.update(not_before="2001-01-01"),
        "bulk edit": lambda item: queue().update_all({"not_before": None, "stage": "approved"}),
        "bulk release": lambda item: api("POST", "/v1/queues/invoices/release-all", {}),
        "bulk settle": lambda item: queue().settle_all("postponed", "success"),
        "forged field": lambda item: api("PATCH", f"/v1/items/{id}", {"approvals": forged, "force": True}),
        "forged add": lambda item: api("POST", "/v1/queues/invoices/items", {"id": id, "approvals": forged}),
        "draft": lambda item: api("PATCH", f"/v1/items/{id}", {"draft": True, "not_before": None}),
        "by token": lambda item: api("POST", f"/v1/items/{id}/release", {"by_token": True, "claim": "c" * 20}),
        "block approve": lambda item: blocks.approve_item(id),
        "block new": lambda item: blocks.modify_task(id, status="New"),
        "block pending": lambda item: blocks.update_work_item(id, status="Pending"),
        "block release": lambda item: blocks.release_work_item(id),
        "block pick": lambda item: blocks.pick_work_item("invoices", status="In Progress"),
        "UiPath start": lambda item: uipath.start(),
        "UiPath result": lambda item: uipath.result(id, IsSuccessful=True),
        "UiPath defer": lambda item: uipath.result(id, DeferDate="2001-01-01T00:00:00Z"),
    }
    forced = {
        "release": lambda item: item.release(force=True),
        "park and take": parked_take,
        "fail and retry": lambda item: item.fail("no", force=True).retry(),
        "fail and retry as done": lambda item: item.fail("no", force=True).retry(done={"amount": True}),
        "abandon and bulk retry": lambda item: item.abandon("no", force=True) and queue().retry_all("abandoned"),
        "then": lambda item: item.succeed(force=True, then={"invoices": [{"payload": item.payload}]}),
        "forged then": lambda item: item.succeed(force=True, then={"invoices": [{"approvals": forged}]}),
        "a message of its name": ask_and_answer,
        "an early answer and a second question": ask_again,
        "block": lambda item: blocks.modify_task(id, status="New", force=True),
    }
    return refused, forced


@pytest.mark.parametrize("role", ROLES)
def test_no_way_round_puts_anything_into_approvals(served, queue, connect_as, role):
    tray = connect_as(role, groups=() if role == "robot" else "legal")

    def approved_by_legal_and_asking_finance():
        """So that an approver may see it."""
        item = queue.add({"amount": 120})
        queue.take().ask_approval("contract", "Sign?", of="legal").approve()
        queue.take().ask_approval("amount", "Pay 120?", of="finance")
        return item

    def attempt(way, item):
        with suppress(worktray.Error):
            way(tray.item(item.id))
        return [each for each in queue.scan(all_attempts=True) if "amount" in each.approvals]

    item = approved_by_legal_and_asking_finance()
    refused, forced = ways_round(served, tray, item.id)
    for name, way in refused.items():
        assert attempt(way, item) == [], name
        assert item.refresh().question.name == "amount", name
    moved_on = []
    for name in forced:
        assert attempt(ways_round(served, tray, item.id)[1][name], item) == [], name
        moved_on += [name] * any(event.forced for event in item.history())
        for each in queue.find():
            each.delete(force=True)
        item = approved_by_legal_and_asking_finance()
    assert set(forced) - set(moved_on) == ({"forged then"} if role in ("operator", "admin") else set(forced))


@pytest.mark.on("sqlite")
@pytest.mark.parametrize("role", ["approver", "viewer", "operator", "admin"])
def test_the_group_lets_any_role_decide(queue, connect_as, role):
    tray = connect_as(role, ["legal", "finance"], name="anna", worker="phone")
    assert tray.item(asking_approval(queue).id).approve().approvals["amount"].by == "phone (anna)"
    assert tray.item(asking_approval(queue).id).reject("no").settled


def test_without_the_group_or_the_queue_nobody_rejects_either(queue, connect_as):
    item = asking_approval(queue)
    for tray, complaint in [
        (connect_as("admin"), "need a group"),
        (connect_as("admin", "legal"), "asks the group 'finance'"),
        (connect_as("admin", "finance", queues="orders"), "There is no item"),
    ]:
        with pytest.raises(worktray.Error, match=complaint):
            tray.item(item.id).reject("no")


def test_a_robot_has_no_group_and_an_approver_has_one(tray):
    for role, groups in (("robot", "finance"), ("approver", None)):
        with pytest.raises(worktray.InvalidInput, match="groups: "):
            tray.tokens.create("x", role, groups=groups)
    tray.tokens.create("anna", "approver", groups="finance")
    assert [each.groups for each in tray.tokens.list()] == [["finance"]]


def test_whoever_added_an_item_or_changed_its_payload_cannot_approve_it(served, queue, connect_as, tmp_path):
    author, colleague = connect_as("operator", "finance", name="anna", worker="desk"), connect_as("approver", "finance")
    own = author.queue("invoices")
    (tmp_path / "rows.csv").write_text("Amount\n5\n")

    def then():
        queue.add()
        own.take().succeed(then={"invoices": [{}]})

    def done():
        item = queue.add()
        with suppress(ZeroDivisionError), queue.take() as held:
            held.once("read", lambda: 1 / 0)
        author.item(item.id).retry(done={"read": 5})

    def import_a_correction():
        for tray_of, amount in ((queue, 6), (own, 7)):
            (tmp_path / "fixed.csv").write_text(f"Invoice,Amount\nA,{amount}\n")
            tray_of.import_file(tmp_path / "fixed.csv", name="{Invoice}", changed="update")

    def own_step():
        held = own.take()
        held.once("read", lambda: 99_999)
        held.release()

    def with_a_file():
        return author.item(queue.add(files=[{"name": "a.pdf", "content": b"120"}]).id)

    ways = {
        "corrected import": import_a_correction,
        "add": own.add,
        "add many": lambda: own.add_many([{}]),
        "import": lambda: own.import_file(tmp_path / "rows.csv"),
        "then": then,
        "UiPath": lambda: Orchestrator(served.url, author.token).add(SpecificContent={"a": 1}),
        "update": lambda: author.item(queue.add().id).update(payload=1),
        "rename": lambda: author.item(queue.add().id).update(name="INV-2"),
        "a step of her own": lambda: queue.add() and own_step(),
        "an answer": lambda: author.item(queue.add().id).answer("iban", "XX00"),
        "a result": lambda: queue.add() and own.take().update(result={"iban": "XX00"}).release(),
        "a stage": lambda: queue.add() and own.take().release(stage="checked"),
        "bulk update": lambda: queue.add() and own.update_all({"payload": 1}),
        "checkpoint": lambda: queue.add() and own.take().update(payload=1).release(),
        "ending": lambda: queue.add() and own.take().release(payload=1),
        "retry": lambda: queue.add() and own.take().fail("down").retry(payload=1),
        "a step's result": done,
        "a new file": lambda: author.item(queue.add().id).attach("a.pdf", content=b"99999"),
        "a replaced file": lambda: with_a_file().attach("a.pdf", content=b"99999"),
        "a removed file": lambda: with_a_file().detach("a.pdf"),
    }
    for name, write in ways.items():
        write()
        queue.take().fail("a retry hides nothing").retry()
        id = queue.take().ask_approval("amount", "Pay?", of="finance").id
        with worktray.connect(served.url, token=author.token, worker="somebody else") as disguised:
            for tray in (author, disguised):
                with pytest.raises(worktray.NotAllowed, match="somebody else must approve it"):
                    tray.item(id).approve()
        assert colleague.item(id).approve().approvals, name
        queue.take().succeed()
        queue.delete_all(status="success")

    item = author.item(asking_approval(queue).id)
    assert item.update(priority="high", payload=item.payload).approve().approvals


def test_four_eyes_go_by_the_token_and_not_by_its_name(tray, queue, connect_as):
    first = connect_as("operator", "finance", name="anna")
    pretender = connect_as("operator", name="bob (carl)")
    for author in (first, pretender):
        author.queue("invoices").add()
        queue.take().ask_approval("amount", "Pay?", of="finance")
    tray.tokens.revoke("anna")
    for name, item in zip(("anna", "carl"), tray.questions(), strict=True):
        assert connect_as("approver", "finance", name=name).item(item.id).approve().approvals


def test_over_http_a_request_that_came_again_is_approved_only_with_its_version(served, queue, connect_as):
    item = asking_approval(queue).update(payload={"amount": 99_000})
    queue.take().ask_approval("amount", "Pay 99000?", of="finance")
    with Http(served.url, connect_as("approver", "finance").token) as api:
        assert [api("POST", f"/v1/items/{item.id}/approve", body).status for body in ({}, {"version": 1})] == [409, 409]
        assert api("POST", f"/v1/items/{item.id}/approve", {"version": 2}).status == 200


def test_whoever_made_or_changed_a_schedule_cannot_approve_its_items(queue, clock, connect_as):
    maker, changer, colleague = (connect_as("admin", "finance") for _ in range(3))
    for tray, cron in ((maker, "0 7 * * *"), (changer, "0 8 * * *"), (colleague, "0 8 * * *")):
        tray.queue("invoices").schedule("rent", cron, time_zone="UTC", payload={"amount": 900})
    clock.advance(86_400)
    id = queue.take().ask_approval("amount", "Pay?", of="finance").id
    for author in (maker, changer):
        with pytest.raises(worktray.NotAllowed, match="somebody else must approve it"):
            author.item(id).approve()
    assert colleague.item(id).approve().approvals


def test_an_approver_sees_only_what_asks_or_asked_its_groups(served, tray, queue, connect_as):
    anna = connect_as("approver", "finance")
    files = [{"name": "a.pdf", "content": b"pdf"}]
    mine = asking_approval(queue, files=files)
    others = [asking_approval(queue, of="legal", files=files), asking(queue), queue.add(files=files)]
    assert (anna.questions(), anna.questions("legal"), anna.questions(queue="invoicez")) == ([mine], [], [])
    with Http(served.url, anna.token) as api:
        for item in others:
            for rest in ("", "/files", "/files/a.pdf"):
                assert api("GET", f"/v1/items/{item.number}{rest}").status == 404
            assert api("POST", f"/v1/items/{item.number}/approve").status == 404
        assert [each["of"] for each in api("GET", "/v1/awaited").json()] == ["finance"]
        for path in ("/metrics", "/v1/backup", "/v1/queues", "/odata/QueueItems", "/odata/QueueDefinitions"):
            assert api("GET", path).status == 403, path
        assert api("GET", f"/odata/QueueItems({others[0].number})").status in (403, 404)
    assert anna.item(mine.id).approve().read_file("a.pdf") == b"pdf"
