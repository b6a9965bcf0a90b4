"""The `--redo` and `--done` options, for items with steps."""

from typing import Any

import click

from worktray.cli.declaring import OptionSet
from worktray.cli.values import VALUE
from worktray.runner.options import repeated, switch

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
