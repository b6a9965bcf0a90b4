"""The caller of an operation, and its access token."""

import os
from datetime import datetime

from msgspec import Struct, field

from worktray.model.enums import Role
from worktray.model.parsing.digits import is_keeping_digits
from worktray.support.redacted_repr import RedactedRepr


class TokenInfo(Struct):
    id: str
    name: str
    role: Role
    queues: list[str] | None
    """The only queues that it may use, or None for all."""
    created_at: datetime
    revoked_at: datetime | None
    groups: list[str] = field(default_factory=list)
    """The groups whose approvals it may give."""


class NewToken(RedactedRepr, TokenInfo):
    token: str = ""


class Caller(Struct, frozen=True):
    worker: str
    token: TokenInfo | None = None
    """None for a program that has opened the database itself, and so may do anything."""
    asks_for_digits: bool = field(default_factory=is_keeping_digits)

    @property
    def keeps_digits(self) -> bool:
        """Whether numbers keep their stored digits. Always true on a server, which only passes JSON on."""
        return self.asks_for_digits or self.token is not None

    @property
    def queues(self) -> list[str] | None:
        return self.token.queues if self.token else None

    @property
    def groups(self) -> list[str]:
        return self.token.groups if self.token else []

    @property
    def is_approver(self) -> bool:
        return self.token is not None and self.token.role == Role.APPROVER

    @property
    def token_id(self) -> str | None:
        return self.token.id if self.token else None

    @property
    def who(self) -> str:
        """The caller's name in the history. Anyone can claim a worker's name, so the token's name is added."""
        if self.token is None or self.token.name == self.worker:
            return self.worker
        return f"{self.worker} ({self.token.name})"

    def has_token_of(self, who: str) -> bool:
        """Whether the `who` of an earlier call names this caller's token."""
        return self.token is not None and (who == self.token.name or who.endswith(f" ({self.token.name})"))

    def has_role(self, role: Role) -> bool:
        return self.token is None or self.token.role.covers(role)


def new_token() -> str:
    return f"wt_{os.urandom(24).hex()}"
