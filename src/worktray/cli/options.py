"""The sets of options that several commands share."""

from typing import Any

import click

from worktray import Priority, Status
from worktray.cli.declaring import OptionSet, one, several, switch
from worktray.cli.values import DURATION, NUMBER, PAST_TIME, TIME, VALUE, VALUE_FILE, Value
from worktray.model import settings
from worktray.model.errors import did_you_mean
from worktray.model.filters import Postponed
from worktray.model.items import CHANGEABLE
from worktray.model.setting_kinds import Setting

FILTERS = OptionSet(
    "filters",
    "Filters",
    [
        several("--id", ",", "The item's GUID or number.", "ID"),
        one("--name", str, "The name. * and ? are wildcards.", "PATTERN"),
        one("--type", str, "The type. * and ? are wildcards.", "PATTERN"),
        several("--status", ",", f"Any of {', '.join(Status)}.", "STATUS"),
        several("--postponed", ",", f"Postponed for any of these reasons: {', '.join(Postponed)}.", "REASON"),
        several("--not-postponed", ",", "Leave out the items that are postponed for these reasons.", "REASON"),
        several("--priority", ",", f"Any of {', '.join(Priority)}.", "PRIORITY"),
        one("--stage", str, "The stage."),
        several("--tags", ";", "'+eu;-vip' needs eu and rules out vip.", "TAG"),
        one("--batch", str, "The batch's label.", "LABEL"),
        one("--worker", str, "Who took the item.", "NAME"),
        one("--created-from", PAST_TIME, "Added at this time or later."),
        one("--created-to", PAST_TIME, "Added at this time or earlier."),
        one("--finished-from", PAST_TIME, "Ended at this time or later."),
        one("--finished-to", PAST_TIME, "Ended at this time or earlier."),
        one("--deadline-from", TIME, "With a deadline at this time or later."),
        one("--deadline-to", TIME, "With a deadline at this time or earlier."),
        switch("--overdue/--no-overdue", "Whether it is past its deadline, and is still waiting or held."),
        switch("--settled/--no-settled", "Whether a person set its outcome."),
        one("--payload", VALUE, "Top-level values of the payload that must be equal.", "JSON"),
        one("--search", str, "Text anywhere in the name, payload or error, in any letter case."),
        switch("--all-attempts", "Also the attempts that have been retried."),
    ],
)


def _setting_option(setting: Setting) -> click.Option:
    word, kind = setting.name.replace("_", "-"), setting.kind
    if kind.entered_as == "switch":
        return switch(f"--{word}/--no-{word}", setting.help)
    if kind.entered_as == "statuses":
        return several(f"--{word}", ",", setting.help, kind.placeholder)
    value = {"count": NUMBER, "duration": DURATION, "json": VALUE_FILE}.get(
        kind.entered_as, Value(kind.placeholder, str)
    )
    return one(f"--{word}", value.or_none(setting.empty) if setting.default is None else value, setting.help)


SETTINGS = OptionSet("settings", "Queue settings", [*map(_setting_option, settings.SETTINGS)])


def _read_header(text: str) -> object:
    words = {"yes": True, "true": True, "no": False, "false": False}
    return words[text.lower()] if text.lower() in words else NUMBER.read(text)


IMPORTING = OptionSet(
    "importing",
    "Import options",
    [
        one("--name", str, "Names each item from its row, such as '{Vendor}/{Invoice No}'.", "PATTERN"),
        one("--batch", str, "The items' batch. Default: the file's name and the time.", "LABEL"),
        one("--sheet", str, "The sheet to read.", "NAME"),
        one("--header", Value("yes|no|ROW", _read_header), "Whether there is a header, or the number of its row."),
        one("--encoding", str, "Such as windows-1250.", "NAME"),
        switch("--day-first/--month-first", "How to read a date such as 03/04/2027."),
        switch("--plain", "Treat all columns as data, so that none sets a field of the item."),
        switch("--again/--no-again", "For a file that is partly known: add every row, or only the unknown ones."),
        one("--changed", str, "What to do with rows that changed since they were imported.", "skip|update"),
        switch("--hidden-rows/--no-hidden-rows", "Import a sheet's hidden and filtered rows, or leave them out."),
        several("--skip", ",", "Skip these rows. The last is -1.", "ROW"),
        several("--keep", ",", "Import these rows, even if they look like a total or a note.", "ROW"),
    ],
)

_NOT_TEXT = {"payload": VALUE, "result": VALUE, "deadline": TIME, "not_before": TIME}


def _read_changes(ctx: click.Context, param: click.Parameter, assignments: tuple[str, ...]) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        name = name.replace("-", "_")
        if not equals or name not in CHANGEABLE:
            hint = "" if name in CHANGEABLE else did_you_mean(name, CHANGEABLE)
            raise click.BadParameter(f"write FIELD=VALUE, with one of {', '.join(CHANGEABLE)}.{hint}")
        if name in changes:
            raise click.BadParameter(f"{name} is given more than once.")
        changes[name] = _NOT_TEXT.get(name, click.STRING).convert(text, param, ctx) if text else None
    return changes


changes_option = click.option(
    "--set",
    "changes",
    metavar="FIELD=VALUE",
    multiple=True,
    callback=_read_changes,
    help=f"Replace one of {', '.join(CHANGEABLE)}, as a whole. An empty value clears it. May be repeated.",
)
claim_option = click.option("--claim", metavar="CLAIM", help="The proof that you hold the item, as take printed it.")
note_option = click.option("--note", help="Why, for the history.")
parked_option = click.option("--parked", is_flag=True, help="Take parked items, not new ones.")
item_argument = click.argument("item_id", metavar="ID")
