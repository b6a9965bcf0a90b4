import pytest

from tests.support.receivers import Hook


def test_a_subscription_is_made_listed_and_removed(cli, tray, queue):
    tray.create_queue("problems")
    assert (
        cli("subscription", "set", "follow", "queue:problems", "--on", "failed,abandoned", "--queues", "invoices").out
        == "follow gets: failed, abandoned.\n"
    )
    assert [(each["target"], each["queues"]) for each in cli.json("subscription", "list")] == [
        ("queue:problems", ["invoices"])
    ]
    cli("subscription", "test", "follow")
    assert tray.queue("problems").take().type == "test"
    cli("subscription", "delete", "follow")
    assert cli("subscription", "list").out == "No subscriptions.\n"


@pytest.mark.on("sqlite", "postgres")
def test_a_test_says_whether_it_arrived(cli, queue, key):
    with Hook() as hook:
        hook.secret = cli("subscription", "set", "hook", hook.url).out.strip()
        assert cli("subscription", "test", "hook").out == "The test reached hook.\n"
        hook.usual = 500
        assert "It answered 500." in cli("subscription", "test", "hook", status=1).err
    assert [event["type"] for event in hook.accepted] == ["test"]


@pytest.mark.on("sqlite")
def test_a_subscription_is_edited(cli, tray, queue, key):
    secret = tray.subscribe("hook", "http://127.0.0.1:1/", queues="invoices").secret
    assert cli.json("subscription", "edit", "hook", "--on", "failed")["queues"] == ["invoices"]
    cli("subscription", "edit", "hook", "--all-queues", "--queues", "invoices", status=2)
    printed = cli("subscription", "edit", "hook", "--all-queues", "--new-secret").out.strip()
    assert (printed.startswith("whsec_"), printed != secret, tray.subscriptions()[0].queues) == (True, True, None)


@pytest.mark.on("sqlite")
def test_a_subscription_is_for_some_groups_and_then_for_all(cli, queue):
    assert cli("subscription", "set", "a", "queue:invoices", "--of", "b,c").out == "a gets: asking (of b, c).\n"
    cli("subscription", "edit", "a", "--all-groups", "--of", "b", status=2)
    assert cli("subscription", "edit", "a", "--all-groups").out == "a gets: asking.\n"
