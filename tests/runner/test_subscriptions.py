from pathlib import Path

import pytest

import worktray
from tests.support.needs import eventually
from tests.support.receivers import Hook, mail_server
from worktray.protocol.operations.subscriptions import new_signing_secret

FILE = """
    [queues.invoices.inbox]
    folder = "inbox"
    quiet_for = 0

    [subscriptions.team]
    to = "${TEAM_URL}"
    on = ["file_refused"]
"""


@pytest.mark.on("sqlite", "postgres")  # through a server, that server delivers
def test_up_tells_a_webhook_of_a_refused_file(up, key, monkeypatch):
    with Hook() as hook:
        hook.secret = new_signing_secret()
        monkeypatch.setenv("TEAM_URL", hook.url)
        running = up(f'{FILE}    secret = "{hook.secret}"')
        Path("inbox/broken.xlsx").write_bytes(b"PK\x03\x04 no workbook")
        eventually(lambda: hook.accepted)
        running.wait_for("Delivered 1 event to team.")
        running.stop()
    assert (hook.accepted[0]["type"], "broken" in hook.accepted[0]["data"]["file"]) == ("file_refused", True)
    assert ("add subscriptions.team (Webhook)" in running.log, "marker" in running.log) == (True, False)


def test_once_sends_its_mail_before_it_exits(bare_cli, write, key, monkeypatch):
    write("worktray.toml", FILE)
    Path("inbox").mkdir()
    Path("inbox/broken.xlsx").write_bytes(b"PK\x03\x04 no workbook")
    with mail_server() as mailbox:
        monkeypatch.setenv("TEAM_URL", mailbox.url)
        bare_cli("up", "--once", status=1)
    assert [mail["Subject"] for mail in mailbox.mails] == ["worktray: 1 file refused for invoices"]


def test_check_tells_every_mistake_of_the_subscriptions_beside_the_others(bare_cli, write, monkeypatch):
    monkeypatch.delenv("WORKTRAY_KEY", raising=False)
    file = """
        queues.invoices.max_retries = "two"
        subscriptions.hook.to = "https://example.org/hook"
        subscriptions.robots.to = "queue:alarms"
        subscriptions.good = { to = "queue:invoices" }
        subscriptions.team = { to = "queue:invoices", on = "faled" }
    """
    write("worktray.toml", file)
    _, *mistakes = bare_cli("up", "--check", status=1).err.splitlines()
    assert [mistake.partition(":")[0].strip() for mistake in mistakes] == [
        "queues.invoices.max_retries",
        "subscriptions.team.on",
        "subscriptions.hook.to",
        "subscriptions.hook.secret",
        "subscriptions.robots.to",
    ]


@pytest.mark.parametrize("option", ["--check", "--once"])
@pytest.mark.parametrize(
    ("address", "says"),
    [
        ("nonsense://marker", "subscriptions.team.to: this address is unsupported"),
        ("https://example.org/marker", "subscriptions.team.secret: give one"),
    ],
)
def test_a_bad_subscription_is_told_with_its_key_and_nothing_is_applied(
    bare_cli, write, key, monkeypatch, option, address, says
):
    write("worktray.toml", FILE)
    monkeypatch.setenv("TEAM_URL", address)
    done = bare_cli("up", option, status=1)
    assert (says in done.err, "marker" in done.err + done.out) == (True, False)
    with worktray.connect() as tray:
        assert tray.queues() == []


@pytest.mark.on("sqlite")
def test_a_file_names_the_groups_whose_approvals_are_heard(tray, queue):
    def apply(**more):
        tray.apply("ap", {}, subscriptions={"team": {"to": "queue:invoices", **more}})
        return [each.of for each in tray.subscriptions()]

    assert (apply(of=["finance"]), apply()) == ([["finance"]], [None])
