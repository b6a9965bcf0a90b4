"""Setting and reading assets, and who may."""

import pytest

import worktray
from tests.support.server import serve
from worktray import AssetNotFound, InvalidInput, NotAllowed
from worktray.engine.core.cipher import new_key

pytestmark = pytest.mark.usefixtures("key")

LOGIN = {"user": "robot1", "password": "tiger-lily-7"}


@pytest.fixture
def robot(tray, kind, url, connect):
    """A tray that may read secrets."""
    with connect(url, token=tray.tokens.create("robot", "robot") if kind == "server" else None, worker="r") as opened:
        yield opened


def test_a_robot_gets_the_present_value_and_nobody_else_sees_it(tray, queue, robot):
    tray.assets.set("erp", LOGIN, queues=["invoices"], description="The ERP's login")
    assert robot.assets.get("erp") == LOGIN
    changed = tray.assets.set("erp", {"password": "snap-dragon-8"}, merge=True)

    assert robot.assets.get("erp") == {"user": "robot1", "password": "snap-dragon-8"}
    assert tray.assets.list() == [changed]
    assert (changed.value, changed.fields, changed.queues) == (None, ["user", "password"], ["invoices"])
    assert changed.description == "The ERP's login"
    entries = list(tray.audit(action="asset set"))
    assert [entry.note for entry in entries] == ["erp", "erp"]
    assert not any(value in repr(entries) for value in ("robot1", "tiger", "dragon"))

    tray.assets.delete("erp")
    for call in (robot.assets.get, tray.assets.delete):
        with pytest.raises(AssetNotFound, match="no asset 'erp'"):
            call("erp")


def test_any_json_comes_back_as_it_was(tray, robot):
    for value in (None, False, 0, "", "Grüße/€", [1, {"a": 2.5}], "x" * 65_534):
        for secret in (True, False):
            tray.assets.set("a/b", value, secret=secret, queues="invoices")
            assert robot.assets.get("a/b") == value


def test_bad_input_changes_nothing(tray):
    tray.assets.set("erp", LOGIN, queues="invoices")
    tray.assets.set("pin", "0042", queues="invoices")
    before = tray.assets.list()
    for name, value, options, message in [
        ("new", LOGIN, {}, "must name the queues"),
        ("erp", LOGIN, {"queues": []}, "must name the queues"),
        ("erp", "x" * 65_535, {}, "limit is 64 KiB"),
        ("erp", {"more": "x" * 65_500}, {"merge": True}, "limit is 64 KiB"),
        ("erp", LOGIN, {"machine": "vm-2", "secret": False}, "other values of 'erp' are secret"),
        ("erp", {"user": "u"}, {"merge": True, "secret": False}, "would show its other fields"),
        ("erp", "text", {"merge": True}, "must be an object"),
        ("pin", {"a": 1}, {"merge": True}, "has no fields"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            tray.assets.set(name, value, **options)
    assert tray.assets.list() == before


def test_setting_the_same_value_again_is_no_change(tray):
    first, again = (tray.assets.set("erp", LOGIN, queues="invoices") for _ in range(2))
    assert (again, len(list(tray.audit(action="asset set")))) == (first, 1)


def test_a_machines_own_value_replaces_the_general_one(tray, robot, monkeypatch):
    tray.assets.set("sap", "for vm-2", queues="invoices", machine="vm-2")
    with pytest.raises(AssetNotFound, match="only for certain machines"):
        robot.assets.get("sap")
    tray.assets.set("sap", "general", queues=["invoices", "orders"])
    assert [each.queues for each in tray.assets.list()] == [["invoices", "orders"]] * 2

    for machine, value in (("vm-1", "general"), ("vm-2", "for vm-2")):
        monkeypatch.setenv("WORKTRAY_MACHINE", machine)
        assert robot.assets.get("sap") == value
    tray.assets.delete("sap", machine="vm-2")
    assert robot.assets.get("sap") == "general"


def test_reads_are_on_record_once_an_hour(tray, robot, clock):
    tray.assets.set("erp", LOGIN, queues="invoices")
    tray.assets.set("url", "https://erp.example.com", secret=False)
    counts = []
    for seconds in (0, 3500, 200):
        clock.advance(seconds)
        for name in ("erp", "erp", "url"):
            robot.assets.get(name)
        counts.append(len(list(tray.audit(action="asset read"))))
    assert counts == [1, 1, 2]


def test_a_missing_or_wrong_key_is_named_and_loses_nothing(tray, queue, robot, key, monkeypatch):
    tray.assets.set("erp", LOGIN, queues="invoices")
    for other, message in (("", "is not set"), ("nonsense", "not a list of keys"), (new_key(), "asset 'erp' was")):
        monkeypatch.setenv("WORKTRAY_KEY", other)
        with pytest.raises(InvalidInput, match=message):
            robot.assets.get("erp")
        queue.add()
        assert queue.take().fail("The ERP is down.").error == "The ERP is down."
    monkeypatch.setenv("WORKTRAY_KEY", key)
    assert robot.assets.get("erp") == LOGIN


@pytest.mark.on("sqlite", "postgres")
def test_each_role_against_each_asset(tray, queue, database_url):
    tray.assets.set("secret", LOGIN, queues="invoices")
    tray.assets.set("plain", 1, secret=False, queues="invoices")
    tray.assets.set("for all", 1, secret=False)

    def rights(*token, **groups):
        with worktray.connect(served.url, token=served.new_token(*token, **groups)) as theirs:
            calls = {name: (theirs.assets.get, name) for name in ("secret", "plain", "for all")}
            calls |= {"list": (theirs.assets.list,), "set": (theirs.assets.set, "secret", LOGIN)}
            return [name for name, call in calls.items() if is_allowed(*call)]

    with serve(database_url) as served:
        assert rights("approver", groups="finance") == rights("dispatcher") == []
        assert rights("viewer") == rights("operator") == rights("admin", "invoices") == ["plain", "for all"]
        assert rights("admin") == ["plain", "for all", "list", "set"]
        assert rights("robot") == rights("robot", ["orders", "invoices"]) == ["secret", "plain", "for all"]
        assert rights("robot", "orders") == ["for all"]
        queue.delete()
        tray.create_queue("invoices")
        assert rights("robot") == rights("robot", "invoices") == ["for all"]


def is_allowed(call, *arguments):
    try:
        call(*arguments)
    except NotAllowed:
        return False
    return True


def test_the_tray_hides_a_queues_assets_whoever_quotes_them(tray):
    tray.assets.set("erp", LOGIN, queues="invoices")
    tray.assets.set("erp", {"password": "snap-dragon-8"}, merge=True)
    queue, other = tray.create_queue("invoices"), tray.create_queue("orders")
    for each in (queue, queue, other):
        each.add()

    text = "robot1 tried tiger-lily-7, then snap-dragon-8"
    item = queue.take()
    assert item.remember("login", lambda: text) == text
    assert tray.item(item.id).steps == {"login": "robot1 tried [secret], then [secret]"}
    queue.alert("robot_failing", "vm-1", text)
    assert item.fail(text).error == tray.alerts()[0].text == "[secret] tried [secret], then [secret]"
    assert tray.item(queue.take().succeed(text).id).result == "robot1 tried [secret], then [secret]"
    assert other.take().fail(text).error == text


def test_a_result_is_checked_against_the_present_assets(tray, queue):
    def pay(item):
        tray.assets.set("erp", item.payload, queues="invoices")
        return {"sent": f"{item.payload}!"}

    queue.add_many({"payload": password} for password in ("tiger-lily-7", 'quo"te\\slash', "grüne-Wiese-€", "short"))
    queue.process(pay)
    assert [item.result["sent"] for item in queue.scan()] == ["[secret]!"] * 3 + ["short!"]
