"""What gives access to the server: tokens, and grants for the people who sign in."""

from typing import Any

import click

from worktray import Role
from worktray.cli import output
from worktray.cli.connection import open_tray
from worktray.cli.declaring import Group, command, json_option
from worktray.cli.tables import say_list
from worktray.model.access import Grant, PersonInfo, TokenInfo

token = Group("token", help="Manage the tokens that give access to the server.", epilog="worktray token list")
grant = Group("grant", help="Manage the rights of the people who sign in.", epilog="worktray grant list")
people = Group("people", help="See who has signed in, and sign them out.", epilog="worktray people list")

_ROLES = click.Choice([*map(str, Role)], case_sensitive=False)
_role = click.option("--role", required=True, type=_ROLES, help="Its rights.")
_queues = click.option(
    "--queue", "queues", metavar="QUEUE", multiple=True, help="Limit it to this queue. May be repeated."
)
_groups = click.option(
    "--group", "groups", metavar="GROUP", multiple=True, help="Let it approve for this group. May be repeated."
)
_expires = click.option("--expires", metavar="TIME", help="A time, or a duration such as 90d.")
_person = click.option("--person", metavar="EMAIL", help="Count it as this person: their verified email or subject.")


@command(
    "worktray token create pay-robot --role robot --queue invoices",
    "worktray token create anna --role operator --person anna@example.com --expires 90d",
    under=token,
)
@click.argument("name")
@_role
@_queues
@_groups
@_expires
@_person
def create(name: str, role: str, queues: tuple[str, ...], **options: Any) -> None:
    """Make a token, and print it. It cannot be shown again."""
    output.say(open_tray(create=True).tokens.create(name, role, queues=queues or None, **options))


@command("worktray token update anna --expires 90d", "worktray token update anna --remove expires", under=token)
@click.argument("name")
@click.option("--role", type=_ROLES, help="Its rights.")
@_queues
@_groups
@_expires
@_person
@click.option("--remove", multiple=True, type=click.Choice(["queues", "groups", "expires", "person"]), help="Unset it.")
def update(name: str, remove: tuple[str, ...], **options: Any) -> None:
    """Change the token with this name or id. Queues and groups that are given replace the old ones."""
    changes: dict[str, Any] = dict.fromkeys(remove) | {key: value for key, value in options.items() if value}
    if not changes:
        raise click.UsageError("Say what to change.")
    output.say(f"Changed the token {open_tray().tokens.update(name, **changes).name!r}.")


@command("worktray token list", under=token)
@json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens, also the revoked ones."""
    say_list(open_tray().tokens.list(), _token_row, as_json, "No tokens.")


def _rights(each: TokenInfo | Grant) -> dict[str, object]:
    queues = "(all)" if each.queues is None else ", ".join(each.queues)
    return {"role": each.role, "queues": queues, "groups": ", ".join(each.groups)}


def _token_row(each: TokenInfo) -> dict[str, object]:
    person = each.person_name or (each.person and f"{each.person} (matches no sign-in)")
    times = {"created": each.created_at, "used": each.last_used_at, "expires": each.expires, "revoked": each.revoked_at}
    return {"name": each.name, **_rights(each), "person": "(missing)" if each.lacks_person else person, **times}


@command("worktray token revoke pay-robot", under=token)
@click.argument("name")
def revoke(name: str) -> None:
    """Revoke the token with this name or id, at once."""
    output.say(f"Revoked the token {open_tray().tokens.revoke(name).name!r}.")


@command(
    "worktray grant set Accounting --role approver --group finance",
    "worktray grant set RPA-Team --role operator --queue invoices",
    under=grant,
)
@click.argument("member")
@_role
@_queues
@_groups
def set_grant(member: str, role: str, queues: tuple[str, ...], groups: tuple[str, ...]) -> None:
    """Give rights to everybody who signs in with MEMBER in their claim, such as a group of the directory."""
    made = open_tray(create=True).grants.set(member, role, queues=queues or None, groups=groups)
    output.say(f"Members of {made.member!r} have the role {made.role}.")


@command("worktray grant list", under=grant)
@json_option
def list_grants(as_json: bool) -> None:
    """List the grants."""
    say_list(open_tray().grants.list(), lambda each: {"member": each.member, **_rights(each)}, as_json, "No grants.")


@command("worktray grant delete Accounting", under=grant)
@click.argument("member")
def delete(member: str) -> None:
    """Delete this member's grant, at once."""
    output.say(f"Deleted the grant for {open_tray().grants.delete(member).member!r}.")


@command("worktray people list", under=people)
@json_option
def list_people(as_json: bool) -> None:
    """List everybody who has signed in at the provider."""
    say_list(open_tray().people.list(), _person_row, as_json, "Nobody has signed in at a provider.")


def _person_row(each: PersonInfo) -> dict[str, object]:
    names = {"name": each.name, "email": each.email, "subject": each.subject}
    return {**names, "signed in": each.signed_in_at, "sessions": each.sessions}


@command("worktray people sign-out anna@example.com", under=people, name="sign-out")
@click.argument("person")
def sign_out(person: str) -> None:
    """End all sessions of the person with this email, subject, id or name."""
    output.say(f"Signed out {open_tray().people.sign_out(person).name}.")
