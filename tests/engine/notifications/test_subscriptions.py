import socket
import sys

import pytest

import worktray
from tests.server.calling import contents
from tests.support.progress import asking, asking_approval
from worktray.engine.notifications.addresses import refuse_link_local
from worktray.protocol.operations.subscriptions import new_signing_secret

HOOK = "https://hooks.example.org/marker-in-the-address"


def test_a_webhooks_secret_is_shown_once_and_lasts_until_its_address_changes(tray, key):
    secret = tray.subscribe("hook", HOOK).secret
    assert (secret.startswith("whsec_"), tray.subscriptions()[0].secret) == (True, None)
    assert tray.subscribe("hook", HOOK, on="failed").secret is None
    assert tray.subscribe("hook", HOOK, secret=secret).secret == secret
    assert tray.subscribe("hook", HOOK + "2").secret not in (None, secret)


def test_no_address_or_secret_is_stored_or_shown_in_clear(tray, key, database_url):
    made = tray.subscribe("hook", HOOK)
    tray.subscribe("mail", "mailtos://robot:marker-password@example.org")
    tray.subscribe("mail", "mailtos://robot:marker-changed@example.org")
    everything = repr([contents(database_url), made, tray.subscriptions(), list(tray.audit())])
    assert ("marker" in everything, made.secret in everything) == (False, False)
    assert [(each.kind, each.target) for each in tray.subscriptions()] == [
        ("webhook", "Webhook"),
        ("message", "E-Mail"),
    ]


FLOW = "workflows/0a1b2c/triggers/manual/paths/invoke?api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=marker"


@pytest.mark.on("sqlite")
@pytest.mark.parametrize(
    ("to", "service"),
    [
        (f"https://prod-1.westeurope.logic.azure.com:443/{FLOW}", "Power Automate"),
        (
            f"https://a.b.environment.api.powerplatform.com:443/powerautomate/automations/direct/{FLOW}",
            "Power Automate",
        ),
        ("https://hooks.slack.com/services/T000/B000/marker", "Slack"),
        ("https://discord.com/api/webhooks/1234/marker", "Discord"),
    ],
)
def test_a_chats_own_url_gets_messages_and_not_events(tray, key, to, service):
    made = tray.subscribe("chat", to)
    assert (made.kind, service in made.target) == ("message", True)


@pytest.mark.on("sqlite")
def test_a_flow_that_is_given_a_secret_gets_events(tray, key):
    assert tray.subscribe("flow", f"https://a.logic.azure.com/{FLOW}", secret=new_signing_secret()).kind == "webhook"


def test_an_edit_changes_only_what_is_given(tray, queue, key):
    secret = tray.subscribe("hook", HOOK, on="failed", queues="invoices").secret
    edited = tray.edit_subscription("hook", to=HOOK + "2")
    assert (edited.on, edited.queues, edited.secret) == (["failed"], ["invoices"], None)
    assert tray.edit_subscription("hook", on="asking").queues == ["invoices"]
    assert tray.edit_subscription("hook", queues=None).queues is None
    assert tray.edit_subscription("hook", secret=secret).on == ["asking"]
    assert len(list(tray.audit(action="edited subscription"))) == 3
    assert tray.edit_subscription("hook", new_secret=True).secret not in (None, secret)
    assert "marker" not in repr(list(tray.audit()))
    with pytest.raises(worktray.InvalidInput, match="Did you mean 'hook'"):
        tray.edit_subscription("hok", on="failed")


def test_giving_the_same_again_changes_nothing(tray, key):
    for _ in range(2):
        tray.subscribe("hook", HOOK, on=["success", "failed"])
    assert len(list(tray.audit(action="subscribed"))) == 1


@pytest.mark.parametrize(
    ("to", "options", "says"),
    [
        ("http://marker.example.org/", {}, "plain http is only for this machine"),
        ("https://", {}, "no usable host"),
        ("https://marker.example.org:port/", {}, "no usable host"),
        ("https://169.254.0.1/marker", {}, "link-local"),
        ("json://169.254.0.1/marker", {}, "link-local"),
        ("mailto://example.org?smtp=169.254.0.1&from=marker@example.org", {}, "link-local"),
        ("https://hooks.slack.com/services/marker", {}, "not the whole URL"),
        ("marker@example.org", {}, "Use queue:NAME"),
        ("slack://marker", {}, "unsupported or incomplete"),
        ("queue:invoice", {}, "Did you mean 'invoices'"),
        (HOOK, {"on": "failure"}, "on: 'failure' is not one of failed"),
        (HOOK, {"on": []}, "name at least one"),
        (HOOK, {"queues": "nothing"}, "queues: There is no queue"),
        (HOOK, {"secret": "marker"}, "write whsec_"),
    ],
)
@pytest.mark.on("sqlite", "server")
def test_a_mistake_is_an_error_when_subscribing(tray, queue, key, to, options, says):
    with pytest.raises(worktray.Error, match=says) as refusal:
        tray.subscribe("wrong", to, **options)
    assert ("marker" in str(refusal.value), tray.subscriptions()) == (False, [])


def test_an_outside_address_needs_the_key(tray):
    with pytest.raises(worktray.InvalidInput, match="WORKTRAY_KEY"):
        tray.subscribe("hook", HOOK)


def test_mail_needs_the_extra(tray, key, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    with pytest.raises(worktray.InvalidInput, match="'notify' extra"):
        tray.subscribe("mail", "mailtos://robot:password@example.org")


@pytest.mark.parametrize("address", ["169.254.169.254", "fe80::1", "::ffff:169.254.0.1", "fd00:ec2::254"])
def test_a_name_that_leads_to_a_link_local_address_is_refused(monkeypatch, address):
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", (each, 0)) for each in ("192.0.2.1", address)]
    )
    with pytest.raises(worktray.InvalidInput, match="link-local"):
        refuse_link_local("hooks.example.org", look_up=True)


@pytest.mark.parametrize("back", [["a"], ["b"], None])
def test_a_circle_is_refused(tray, back):
    for name in "ab":
        tray.create_queue(name)
    tray.subscribe("there", "queue:b", queues="a")
    with pytest.raises(worktray.InvalidInput, match="circle"):
        tray.subscribe("back", "queue:a", queues=back)
    assert [each.name for each in tray.subscriptions()] == ["there"]


def test_a_target_queue_cannot_be_deleted_while_it_is_subscribed(tray, queue):
    tray.subscribe("follow", "queue:invoices")
    with pytest.raises(worktray.WrongStatus, match="subscription 'follow'"):
        queue.delete(force=True)
    tray.unsubscribe("follow")
    queue.delete()
    assert tray.queues() == []


def test_nothing_is_told_or_kept_after_unsubscribing(tray, queue, key, database_url):
    tray.subscribe("hook", HOOK)
    queue.add_many([{"batch": "march"}] * 2)
    queue.take().fail("down")
    with pytest.raises(worktray.InvalidInput, match="Did you mean 'hook'"):
        tray.unsubscribe("hok")
    tray.unsubscribe("hook")
    queue.take().fail("down")
    assert [contents(database_url)[table] for table in ("subscriptions", "deliveries", "open_batches")] == [[], [], []]


@pytest.mark.on("server")
@pytest.mark.parametrize(("role", "queues"), [("operator", None), ("admin", "invoices")])
def test_only_an_admin_of_all_queues_sees_subscriptions(tray, queue, url, role, queues):
    with (
        worktray.connect(url, token=tray.tokens.create("other", role, queues=queues)) as other,
        pytest.raises(worktray.NotAllowed),
    ):
        other.subscriptions()


def test_a_file_removes_only_its_own_subscriptions(tray, queue):
    tray.subscribe("by hand", "queue:invoices")
    declared = {"follow": {"to": "queue:invoices", "on": ["failed"]}}
    changes = [tray.apply("payments", {}, subscriptions=each) for each in (declared, declared, {})]
    assert [[change.action for change in each] for each in changes] == [["add"], [], ["remove"]]
    assert [each.name for each in tray.subscriptions()] == ["by hand"]


def test_a_files_webhook_needs_a_secret_that_its_receiver_can_know(tray, key):
    with pytest.raises(worktray.InvalidInput, match=r"subscriptions\.erp\.secret: give one"):
        tray.apply("payments", {}, subscriptions={"erp": {"to": HOOK}})
    assert tray.subscriptions() == []


def test_a_subscription_gets_only_the_approvals_of_its_groups(tray, queue, listen):
    def heard():
        asking(queue)
        for group in ("finance", "legal"):
            asking_approval(queue, of=group)
        queue.take(id=queue.add().id).fail("No", business=True)
        return [data.get("of", kind) for kind, data in news()]

    news = listen(of="finance")
    assert heard() == ["finance"]
    assert tray.edit_subscription("listener", on=["asking", "failed"]).of == ["finance"]
    assert heard() == ["finance", "failed"]
    tray.edit_subscription("listener", of=["legal", "sales"])
    assert heard() == ["legal", "failed"]
    for mistake in ({"on": "failed"}, {"of": []}):
        with pytest.raises(worktray.InvalidInput, match=r"^of: "):
            tray.edit_subscription("listener", **mistake)
    assert tray.edit_subscription("listener", of=None).of is None
    assert heard() == [None, "finance", "legal", "failed"]
