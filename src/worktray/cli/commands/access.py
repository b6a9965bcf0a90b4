"""The tokens that give access to the server."""

import click

from worktray import Role
from worktray.cli import output
from worktray.cli.connection import open_tray
from worktray.cli.declaring import Group, command, json_option
from worktray.cli.tables import say_list
from worktray.model.access import TokenInfo

token = Group("token", help="Manage the tokens that give access to the server.", epilog="worktray token list")


@command(
    "worktray token create pay-robot --role robot --queue invoices",
    "worktray token create anna --role approver --group finance",
    under=token,
)
@click.argument("name")
@click.option("--role", required=True, type=click.Choice([*map(str, Role)], case_sensitive=False), help="Its rights.")
@click.option("--queue", "queues", metavar="QUEUE", multiple=True, help="Limit it to this queue. May be repeated.")
@click.option(
    "--group", "groups", metavar="GROUP", multiple=True, help="Let it approve for this group. May be repeated."
)
def create(name: str, role: str, queues: tuple[str, ...], groups: tuple[str, ...]) -> None:
    """Make a token, and print it. It cannot be shown again."""
    output.say(open_tray(create=True).tokens.create(name, role, queues=queues or None, groups=groups))


@command("worktray token list", under=token)
@json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens, also the revoked ones."""
    say_list(open_tray().tokens.list(), _token_row, as_json, "No tokens.")


def _token_row(each: TokenInfo) -> dict[str, object]:
    queues = "(all)" if each.queues is None else ", ".join(each.queues)
    return {
        "name": each.name,
        "role": each.role,
        "queues": queues,
        "groups": ", ".join(each.groups),
        "created": each.created_at,
        "revoked": each.revoked_at,
    }


@command("worktray token revoke pay-robot", under=token)
@click.argument("name")
def revoke(name: str) -> None:
    """Revoke the token with this name or id, at once."""
    output.say(f"Revoked the token {open_tray().tokens.revoke(name).name!r}.")
