"""Asking, answering and deciding."""

from collections.abc import Iterator
from typing import Any

import click
from msgspec import UNSET

from worktray.cli import output
from worktray.cli.connection import open_tray
from worktray.cli.declaring import command, json_option
from worktray.cli.options import claim_option, item_argument
from worktray.cli.tables import brief, say_table
from worktray.cli.targets import report_status
from worktray.cli.values import DURATION, NUMBER, VALUE
from worktray.model.errors import shown
from worktray.model.progress import Question

_form_option = click.option("--form", type=VALUE, metavar="JSON", help="A JSON Schema that the value must fit.")
_timeout_option = click.option("--timeout", type=DURATION, help="How long to wait. Default: forever.")
_version_option = click.option(
    "--version", type=NUMBER, help="The question's version as you saw it. Needed to approve an item that asks again."
)


@command("worktray ask 17 signature --claim CLAIM --timeout 3d --default false")
@item_argument
@click.argument("name")
@claim_option
@_form_option
@_timeout_option
@click.option("--default", help="The value once the timeout passes. Without it, the item then fails.", metavar="VALUE")
@json_option
def ask(
    item_id: str, name: str, claim: str | None, form: Any, timeout: float | None, default: str | None, as_json: bool
) -> None:
    """Postpone a held item until the message NAME is answered."""
    value = UNSET if default is None else VALUE.read(default)
    report_status(as_json, open_tray().item(item_id, claim).ask(name, form=form, timeout=timeout, default=value))


@command("worktray ask-approval 17 amount 'Pay 12,000?' --of finance --claim CLAIM", name="ask-approval")
@item_argument
@click.argument("name")
@click.argument("text")
@click.option("--of", required=True, metavar="GROUP", help="The group that may approve.")
@claim_option
@_form_option
@_timeout_option
@json_option
def ask_approval(
    item_id: str, name: str, text: str, of: str, claim: str | None, form: Any, timeout: float | None, as_json: bool
) -> None:
    """Postpone a held item until a person approves or rejects it."""
    report_status(as_json, open_tray().item(item_id, claim).ask_approval(name, text, of=of, form=form, timeout=timeout))


@command("worktray questions --of finance")
@click.option("--of", metavar="GROUP", multiple=True, help="Only the approvals of this group. May be repeated.")
@click.option("--queue", metavar="QUEUE", help="Only this queue's.")
@click.option("--limit", type=NUMBER, default=100, help="The most items to show. Default: 100.")
@click.option("--offset", type=NUMBER, default=0, help="Skip this many.")
@json_option
def questions(of: tuple[str, ...], queue: str | None, limit: int, offset: int, as_json: bool) -> None:
    """List the items that wait for an approval or a message, oldest first."""
    items = open_tray().questions(of=of or None, queue=queue, limit=limit, offset=offset)
    if as_json:
        output.say_json([item.to_dict() for item in items])
        return
    rows = [
        {"number": item.number, "queue": item.queue, "name": item.name, "question": asked.name, "of": asked.of}
        | {"since": asked.asked_at, "timeout": asked.timeout_at, "version": asked.version, "text": brief(asked.text)}
        for item in items
        if (asked := item.question)
    ]
    say_table(rows, "No item waits for an answer.")
    for item in items:
        for warning in _warnings(item.question) if item.question else ():
            output.say(f"Item {item.number}: {warning}")


def _warnings(question: Question) -> Iterator[str]:
    if earlier := question.earlier:
        note = f", with the note {shown(earlier.note)}" if earlier.note else ""
        yield f"{earlier.by} {'approved' if earlier.approved else 'rejected'} {shown(earlier.text)} earlier{note}."
        for each in earlier.changes or ():
            yield f"since then, {shown(each.field)} has changed from {shown(each.before)} to {shown(each.after)}."
    if other := question.other_values:
        file = shown(other.file) if other.file else "an imported file"
        for each in other.changes:
            yield f"{shown(each.field)} is {shown(each.before)} in the item, but {shown(each.after)} in {file}."


@command("""worktray answer 17 signature '{"signed": true}'""")
@item_argument
@click.argument("name")
@click.argument("value", type=VALUE)
@click.option("--note", help="A remark that goes with the answer.")
@json_option
def answer(item_id: str, name: str, value: Any, note: str | None, as_json: bool) -> None:
    """Answer an item's message NAME, even before it is asked."""
    report_status(as_json, open_tray().item(item_id).answer(name, value, note=note))


@command("worktray approve 17 --version 1 --note 'as ordered'")
@item_argument
@click.option("--value", type=VALUE, help="What the question's form asks for.")
@click.option("--note", help="A remark that goes with the approval.")
@_version_option
@json_option
def approve(item_id: str, value: Any, note: str | None, version: int | None, as_json: bool) -> None:
    """Give the approval that an item waits for."""
    item = open_tray().item(item_id)
    text = item.question and item.question.text
    item.approve(value, note=note, version=version)
    output.report(as_json, item.to_dict(), f"Approved item {item.number}" + (f": {text}" if text else "."))


@command("worktray reject 17 --note 'we never ordered this'")
@item_argument
@click.option("--note", required=True, help="The reason.")
@_version_option
@json_option
def reject(item_id: str, note: str, version: int | None, as_json: bool) -> None:
    """Refuse the approval that an item waits for, which fails the item."""
    report_status(as_json, open_tray().item(item_id).reject(note, version=version))
