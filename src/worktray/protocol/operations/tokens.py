"""Operations on what gives access to a server: tokens, and grants for the people who sign in."""

from contextlib import suppress
from typing import Annotated, ClassVar

from msgspec import UNSET, UnsetType, field

from worktray.model.access import Grant, NewToken, PersonInfo, TokenInfo, new_token
from worktray.model.enums import Role
from worktray.model.errors import InvalidInput, shown
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.fields import Label, Name, NameOrGuid, Names
from worktray.model.parsing.times import When, parse_end_time, parse_positive_duration
from worktray.protocol.operations.base import Operation, Repeatable, route
from worktray.support.redacted_repr import RedactedRepr


def _parse_token(value: object) -> str:
    if not (isinstance(value, str) and value.isascii() and value.isidentifier() and 40 <= len(value) <= 128):
        raise InvalidInput("leave it out, or give 40 to 128 random letters and digits that start with a letter.")
    return value


def _parse_expiry(value: object) -> When:
    with suppress(InvalidInput):
        return parse_end_time(value)
    with suppress(InvalidInput):
        return When(parse_positive_duration(value), from_now=True)
    raise InvalidInput(f"{shown(value)} is neither a time nor a duration. Give one such as 2027-12-31 or 90d.")


Expiry = Annotated[When, _parse_expiry]


def require_sound_rights(role: Role, queues: list[str] | None, groups: list[str]) -> None:
    if queues == []:
        raise InvalidInput("name at least one, or leave it out for all queues.", field="queues")
    if groups and role == Role.ROBOT:
        raise InvalidInput("groups: a robot's token cannot have groups, because a robot must not approve its own work.")
    if groups and role == Role.DISPATCHER:
        raise InvalidInput("a dispatcher sees only its own items, and so could approve none.", field="groups")
    if not groups and role == Role.APPROVER:
        raise InvalidInput("an approver needs at least one, such as finance.", field="groups")


class OnTokens(Checked):
    needs_all_queues: ClassVar[bool] = True


@route("POST /v1/tokens", Role.ADMIN, created=True, audit="token created")
class CreateToken(RedactedRepr, OnTokens, Repeatable, Operation[NewToken], kw_only=True):
    """Create a token. Only this answer shows it, because only its hash is stored."""

    name: Name
    role: Role
    queues: Names | None = None
    groups: Names = field(default_factory=list)
    """The groups whose approvals it may give."""
    expires: Expiry | None = None
    """A time, or a duration from now such as 90d."""
    person: Label | None = None
    """Whose token it is: their verified email or their subject at the provider. It then counts as them."""
    token: Annotated[str, _parse_token] = field(default_factory=new_token)

    def __post_init__(self) -> None:
        require_sound_rights(self.role, self.queues, self.groups)


@route("PATCH /v1/tokens/{name}", Role.ADMIN, audit="token changed")
class UpdateToken(OnTokens, Operation[TokenInfo], kw_only=True):
    """Change the token with this name or id. What is left out stays, and null removes a limit."""

    name: NameOrGuid
    role: Role | UnsetType = UNSET
    queues: Names | UnsetType | None = UNSET
    groups: Names | UnsetType | None = UNSET
    expires: Expiry | UnsetType | None = UNSET
    person: Label | UnsetType | None = UNSET


@route("GET /v1/tokens", Role.ADMIN)
class ListTokens(OnTokens, Operation[list[TokenInfo]]):
    """Every token, revoked ones too."""


@route("DELETE /v1/tokens/{name}", Role.ADMIN, audit="token revoked")
class RevokeToken(OnTokens, Operation[TokenInfo], kw_only=True):
    """Revoke the token with this name or id."""

    name: NameOrGuid


@route("GET /v1/token", Role.VIEWER, dispatchers=True)
class GetOwnToken(Checked, Operation[TokenInfo | None]):
    """The caller's own token: its name, role and queues."""


@route("PUT /v1/grants/{member}", Role.ADMIN, audit="grant set")
class SetGrant(OnTokens, Operation[Grant], kw_only=True):
    """Give these rights to everybody who signs in with this value in their claim. It replaces the member's grant."""

    member: Name
    role: Role
    queues: Names | None = None
    groups: Names = field(default_factory=list)
    """The groups whose approvals it may give."""

    def __post_init__(self) -> None:
        if self.role in (Role.ROBOT, Role.DISPATCHER):
            raise InvalidInput(f"a grant is for people. Give a {self.role} a token.", field="role")
        require_sound_rights(self.role, self.queues, self.groups)


@route("GET /v1/grants", Role.ADMIN)
class ListGrants(OnTokens, Operation[list[Grant]]):
    """Every grant."""


@route("DELETE /v1/grants/{member}", Role.ADMIN, audit="grant deleted")
class DeleteGrant(OnTokens, Operation[Grant], kw_only=True):
    """Delete this member's grant."""

    member: Name


@route("GET /v1/people", Role.ADMIN)
class ListPeople(OnTokens, Operation[list[PersonInfo]]):
    """Everybody who has signed in at the provider."""


@route("DELETE /v1/people/{person}/sessions", Role.ADMIN, audit="sessions ended")
class EndSessions(OnTokens, Operation[PersonInfo], kw_only=True):
    """Sign out the person with this email, subject, id or name, in every browser."""

    person: Name
