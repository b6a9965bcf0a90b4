"""The sets of options that several commands share."""

from typing import Any

import click

from worktray.cli.declaring import OptionSet
from worktray.cli.values import TIME, VALUE
from worktray.model.errors import did_you_mean
from worktray.model.items import CHANGEABLE
from worktray.runner import options
from worktray.runner.options import repeated, switch

FILTERS = OptionSet("filters", "Filters", options.FILTERS)
SETTINGS = OptionSet("settings", "Queue settings", options.SETTINGS)
IMPORTING = OptionSet("importing", "Import options", options.IMPORTING)
ITEM_FIELDS = OptionSet("fields", "The item", options.ITEM_FIELDS)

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
CLAIM_HELP = "The proof that you hold the item, as take printed it."
claim_option = click.option("--claim", metavar="CLAIM", help=CLAIM_HELP)
required_claim_option = click.option("--claim", required=True, metavar="CLAIM", help=CLAIM_HELP)
note_option = click.option("--note", help="Why, for the history.")
parked_option = click.option("--parked", is_flag=True, help="Take parked items, not new ones.")
item_argument = click.argument("item_id", metavar="ID")


REDO = OptionSet(
    "steps",
    "For an item with steps",
    [
        repeated("--redo", "redo", "Run this step again. May be repeated.", "STEP"),
        switch("--no-redo", "Keep the results of all finished steps, in spite of the correction."),
    ],
)


def redo_argument(steps: dict[str, Any]) -> dict[str, Any]:
    """The `REDO` options as a keyword argument."""
    if len(steps) > 1:
        raise click.UsageError("Give --redo or --no-redo, not both.")
    return {"redo": list(steps.get("redo", ()))} if steps else {}


def _read_done(ctx: click.Context, param: click.Parameter, findings: tuple[str, ...]) -> dict[str, Any]:
    pairs = (finding.partition("=") for finding in findings)
    return {name: VALUE.convert(result, param, ctx) if result else None for name, _, result in pairs}


done_option = click.option(
    "--done",
    metavar="STEP[=RESULT]",
    multiple=True,
    callback=_read_done,
    help="This open step took effect, with this result. May be repeated.",
)
