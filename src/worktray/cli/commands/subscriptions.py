"""Subscriptions, which tell people and programs of events."""

import time
from typing import Any

import click

from worktray import Subscription, Tray
from worktray.cli import output
from worktray.cli.connection import current_connection, open_tray
from worktray.cli.declaring import Group, OptionSet, command, json_option
from worktray.cli.tables import brief, say_list
from worktray.cli.values import VALUE
from worktray.client.waiting import time_left
from worktray.runner import options
from worktray.runner.serving import delivering
from worktray.support.plurals import counted

subscription = Group("subscription", help="Tell people and programs of events.", epilog="worktray subscription list")
_TEST_SECONDS = 60
_CHOICE = OptionSet("choice", "Which events", options.EVENTS)


@command(
    "worktray subscription set follow-up queue:problems --on failed,abandoned",
    "worktray subscription set team - < address.txt",
    sets=[_CHOICE],
    under=subscription,
)
@click.argument("name")
@click.argument("to", type=VALUE)
@json_option
def set_subscription(name: str, to: str, choice: dict[str, Any], as_json: bool) -> None:
    """Make or replace a subscription. For a new webhook, this prints its signing secret.

    TO is queue:NAME, a webhook's URL or an Apprise URL. Give - to read one with a password from standard input.
    """
    _report(open_tray().subscribe(name, to, **choice), as_json)


@command(
    "worktray subscription edit team --on failed,abandoned",
    "worktray subscription edit team --to - < address.txt",
    sets=[_CHOICE],
    under=subscription,
)
@click.argument("name")
@click.option("--to", type=VALUE, help="A new address. - reads it from standard input.")
@click.option("--all-queues", is_flag=True, help="Get the events of all queues again.")
@click.option("--all-groups", is_flag=True, help="Get every question again.")
@click.option("--new-secret", is_flag=True, help="Give a webhook a new signing secret, and print it.")
@json_option
def edit(
    name: str,
    to: str | None,
    all_queues: bool,
    all_groups: bool,
    new_secret: bool,
    choice: dict[str, Any],
    as_json: bool,
) -> None:
    """Change what is given, and keep the rest and the events that wait."""
    if all_queues and choice.setdefault("queues", None):
        raise click.UsageError("Give --queues or --all-queues, not both.")
    if all_groups and choice.setdefault("of", None):
        raise click.UsageError("Give --of or --all-groups, not both.")
    _report(open_tray().edit_subscription(name, to=to, new_secret=new_secret, **choice), as_json)


def _report(made: Subscription, as_json: bool) -> None:
    if made.secret and not as_json:
        output.remark("This is the webhook's signing secret. Keep it: it cannot be shown again.")
    output.report(as_json, made, made.secret or f"{made.name} gets: {_events(made)}.")


def _events(found: Subscription) -> str:
    groups = f" (of {', '.join(found.of)})" if found.of else ""
    return ", ".join(event + groups if event == "asking" else event for event in found.on)


@command("worktray subscription list", under=subscription)
@json_option
def list_subscriptions(as_json: bool) -> None:
    """List the subscriptions, with their delivery status."""
    say_list(open_tray().subscriptions(), _row, as_json, "No subscriptions.")


def _row(found: Subscription) -> dict[str, object]:
    return {
        "name": found.name,
        "to": found.target,
        "on": brief(_events(found)),
        "queues": brief(", ".join(found.queues or ["all"])),
        "waiting": found.waiting,
        "undelivered": found.undelivered,
        "delivered": found.delivered_at,
        "error": found.error,
    }


@command("worktray subscription test team", under=subscription)
@click.argument("name")
def test(name: str) -> None:
    """Send a test event, and say whether it arrived."""
    tray = open_tray()
    before = tray.send_test(name)
    if before.kind != "queue":
        with delivering(current_connection(), say=lambda _: None):
            _wait_for_try(tray, before)
    output.say(f"The test reached {name}.")


def _wait_for_try(tray: Tray, before: Subscription) -> None:
    for left in time_left(_TEST_SECONDS):
        for now in tray.subscriptions():
            if now.name == before.name and now.tried_at != before.tried_at:
                if now.error:
                    raise click.ClickException(f"The test did not reach {now.name}. {now.error}")
                return
        time.sleep(min(left, 0.1))
    raise click.ClickException("The test has not been sent yet. Check the server's log.")


@command("worktray subscription resend team", under=subscription)
@click.argument("name")
def resend(name: str) -> None:
    """Retry the undelivered events for another three days."""
    output.say(f"{counted(open_tray().resend(name), 'event')} will be sent again.")


@command("worktray subscription delete team", under=subscription)
@click.argument("name")
def delete(name: str) -> None:
    """Remove a subscription, with the events that wait for it."""
    open_tray().unsubscribe(name)
    output.say(f"Removed the subscription {name!r}.")
