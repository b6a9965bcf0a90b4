"""The caller of an operation, and its principal."""

import os
from datetime import datetime

from msgspec import Struct, field

from worktray.model.enums import Role
from worktray.model.parsing.digits import is_keeping_digits
from worktray.support.redacted_repr import RedactedRepr


class Principal(Struct):
    """Who makes a call, and with which rights."""

    id: str
    """Never changes, and is never used again."""
    name: str
    role: Role
    queues: list[str] | None
    """The only queues that it may use, or None for all."""
    groups: list[str]
    """The groups whose approvals it may give."""


class TokenInfo(Principal):
    created_at: datetime
    revoked_at: datetime | None


class NewToken(RedactedRepr, TokenInfo):
    token: str = ""


class Caller(Struct, frozen=True):
    worker: str
    principal: Principal | None = None
    """None for a program that has opened the database itself, and so may do anything."""
    asks_for_digits: bool = field(default_factory=is_keeping_digits)

    @property
    def keeps_digits(self) -> bool:
        """Whether numbers keep their stored digits. Always true on a server, which only passes JSON on."""
        return self.asks_for_digits or self.principal is not None

    @property
    def queues(self) -> list[str] | None:
        return self.principal.queues if self.principal else None

    @property
    def groups(self) -> list[str]:
        return self.principal.groups if self.principal else []

    @property
    def is_approver(self) -> bool:
        return self.principal is not None and self.principal.role == Role.APPROVER

    @property
    def token(self) -> TokenInfo | None:
        return self.principal if isinstance(self.principal, TokenInfo) else None

    @property
    def token_id(self) -> str | None:
        return self.principal.id if isinstance(self.principal, TokenInfo) else None

    @property
    def principal_id(self) -> str | None:
        """What to store as an owner. Compare it with `counts_as`."""
        return self.principal.id if self.principal else None

    @property
    def author_id(self) -> str | None:
        """The principal's id, if it could ever approve. Nothing need be kept about a robot, which cannot."""
        return self.principal.id if self.principal and self.principal.role != Role.ROBOT else None

    def counts_as(self, principal_id: str | None) -> bool:
        """Whether a stored id means this caller. Four eyes and every ownership are decided here."""
        return self.principal is not None and self.principal.id == principal_id

    @property
    def who(self) -> str:
        """The caller's name in the history. Anyone can claim a worker's name, so the principal's name is added."""
        if self.principal is None or self.principal.name == self.worker:
            return self.worker
        return f"{self.worker} ({self.principal.name})"

    def has_role(self, role: Role) -> bool:
        return self.principal is None or self.principal.role.covers(role)


def new_token() -> str:
    return f"wt_{os.urandom(24).hex()}"
