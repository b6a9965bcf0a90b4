"""A token's expiry, use and person, and the calls that manage grants."""

from datetime import UTC, datetime, timedelta

import pytest

import worktray
from tests.support.needs import eventually
from tests.support.progress import asking_approval
from tests.support.server import serve
from worktray import Grant, InvalidInput, NotAllowed
from worktray.protocol.operations.questions import ListAwaited

DAY = 86_400


@pytest.fixture
def served(database_url):
    with serve(database_url) as running:
        yield running


def named(tray, name):
    return next(token for token in tray.tokens.list() if token.name == name)


@pytest.mark.on("sqlite", "postgres")
def test_a_token_ends_when_it_expires_unless_it_is_extended(tray, served, clock):
    token = tray.tokens.create("pay", "robot", expires="2d")
    assert named(tray, "pay").last_used_at is None
    with worktray.connect(served.url, token=token) as robot:
        clock.advance(DAY)
        assert robot.queues() == []
        clock.advance(DAY)
        with pytest.raises(NotAllowed, match="expired"):
            robot.queues()
        assert tray.tokens.update("pay", expires=None).expires is None
        assert robot.queues() == []
    used = eventually(lambda: named(tray, "pay").last_used_at)
    assert used >= named(tray, "pay").created_at


def test_an_update_changes_only_what_it_names_and_is_in_the_audit_trail(tray):
    tray.tokens.create("anna", "operator", queues="invoices", groups="finance", expires=timedelta(1))
    changed = tray.tokens.update("anna", queues=None, expires=datetime(2100, 1, 1, tzinfo=UTC))
    assert (changed.role, changed.queues, changed.groups, changed.expires.year) == ("operator", None, ["finance"], 2100)
    (entry,) = tray.audit(action="token changed")
    assert (entry.note, entry.before["queues"], set(entry.after)) == ("anna", ["invoices"], {"queues", "expires"})


@pytest.mark.on("sqlite")
@pytest.mark.parametrize(
    ("name", "changes", "reason"),
    [
        ("pay", {"role": "operator"}, "keeps its role"),
        ("pay", {"groups": "finance"}, "must not approve"),
        ("pay", {"queues": []}, "at least one"),
        ("pay", {"expires": "2001-01-01"}, "has passed"),
        ("pay", {"expires": "soon"}, "neither a time nor a duration"),
        ("pya", {"expires": "1d"}, "no token"),
    ],
)
def test_an_unsound_update_changes_nothing(tray, name, changes, reason):
    tray.tokens.create("pay", "robot")
    before = tray.tokens.list()
    with pytest.raises(InvalidInput, match=reason):
        tray.tokens.update(name, **changes)
    assert tray.tokens.list() == before


@pytest.mark.on("sqlite", "postgres")
def test_the_tokens_of_one_person_count_as_one_also_after_one_is_revoked(tray, queue, served):
    item = queue.add(1)
    tokens = [tray.tokens.create(name, "operator", groups="finance", person="anna@example.com") for name in "ab"]
    with worktray.connect(served.url, token=tokens[0]) as editor:
        editor.item(item.id).update(payload=2)
    tray.tokens.revoke("a")
    queue.take().ask_approval("amount", "Pay?", of="finance")
    with worktray.connect(served.url, token=tokens[1]) as approver, pytest.raises(NotAllowed, match="somebody else"):
        approver.item(item.id).approve()


def test_a_grant_is_set_replaced_and_deleted_and_loses_a_deleted_queue(tray, queue):
    tray.grants.set("/staff/AP", "viewer")
    tray.grants.set("Anna@Example.com", "admin")
    tray.grants.set("/staff/AP", "approver", queues=["invoices", "orders"], groups="finance")
    assert tray.grants.delete("anna@example.com").role == "admin"
    queue.delete()
    assert tray.grants.list() == [Grant("/staff/AP", "approver", ["orders"], ["finance"])]
    assert len(list(tray.audit(action="grant set"))) == 3
    with pytest.raises(InvalidInput, match="Give a robot a token"):
        tray.grants.set("robots", "robot")
    with pytest.raises(InvalidInput, match="no grant"):
        tray.grants.delete("/staff/ap")


@pytest.mark.on("sqlite")
def test_tokens_that_need_a_person_are_marked_once_there_is_a_grant(tray):
    for role in ("viewer", "robot", "operator", "admin"):
        tray.tokens.create(role, role)
    tray.tokens.create("hers", "admin", person="anna@example.com")
    assert not any(token.lacks_person for token in tray.tokens.list())
    tray.grants.set("staff", "viewer")
    assert {token.name for token in tray.tokens.list() if token.lacks_person} == {"operator", "admin"}


@pytest.mark.on("sqlite", "postgres")
def test_it_is_known_when_nobody_can_approve(tray, queue, clock):
    def has_approver():
        return tray._link.call(ListAwaited())[0].has_approver

    asking_approval(queue)
    assert has_approver()  # whoever opens the database
    tray.grants.set("AP", "approver", groups="finance", queues="orders")
    assert not has_approver()
    tray.tokens.create("anna", "approver", groups="finance", expires="1h")
    assert has_approver()
    clock.advance(3601)
    assert not has_approver()
    tray.grants.set("AP", "approver", groups="finance")
    assert has_approver()
