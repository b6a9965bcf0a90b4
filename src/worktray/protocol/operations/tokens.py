"""Operations on the tokens that give access to a server."""

from typing import Annotated, ClassVar

from msgspec import field

from worktray.model.access import NewToken, TokenInfo, new_token
from worktray.model.enums import Role
from worktray.model.errors import InvalidInput
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.fields import Name, NameOrGuid, Names
from worktray.protocol.operations.base import Operation, Repeatable, route
from worktray.support.redacted_repr import RedactedRepr


def _parse_token(value: object) -> str:
    if not (isinstance(value, str) and value.isascii() and value.isidentifier() and 40 <= len(value) <= 128):
        raise InvalidInput("leave it out, or give 40 to 128 random letters and digits that start with a letter.")
    return value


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
    token: Annotated[str, _parse_token] = field(default_factory=new_token)

    def __post_init__(self) -> None:
        if self.queues == []:
            raise InvalidInput("name at least one, or leave it out for all queues.", field="queues")
        if self.groups and self.role == Role.ROBOT:
            raise InvalidInput(
                "groups: a robot's token cannot have groups, because a robot must not approve its own work."
            )
        if not self.groups and self.role == Role.APPROVER:
            raise InvalidInput("an approver needs at least one, such as finance.", field="groups")


@route("GET /v1/tokens", Role.ADMIN)
class ListTokens(OnTokens, Operation[list[TokenInfo]]):
    """Every token, revoked ones too."""


@route("DELETE /v1/tokens/{name}", Role.ADMIN, audit="token revoked")
class RevokeToken(OnTokens, Operation[TokenInfo], kw_only=True):
    """Revoke the token with this name or id."""

    name: NameOrGuid


@route("GET /v1/token", Role.VIEWER)
class GetOwnToken(Checked, Operation[TokenInfo | None]):
    """The caller's own token: its name, role and queues."""
