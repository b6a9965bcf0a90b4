"""The caller of an operation, and its principal: a token, or a person with their grants."""

import os
from collections.abc import Iterable
from datetime import datetime
from typing import Self

from msgspec import Struct, field
from msgspec.structs import replace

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
    same_as: list[str]
    """The ids that count as this one: those of a person and of the tokens that name them."""


class TokenInfo(Principal):
    created_at: datetime
    revoked_at: datetime | None
    expires: datetime | None
    last_used_at: datetime | None
    """To within five minutes."""
    person: str | None
    """Whose token it is, as it was given."""
    person_name: str | None
    """None until that person has signed in."""
    lacks_person: bool = False
    """Set in a list, once there are grants, for a token that can change or approve items and names no person."""

    @property
    def needs_person(self) -> bool:
        """Whether somebody could use this token for an edit and their sign-in for its approval, or the reverse."""
        return not (self.person or self.revoked_at) and (self.role.covers(Role.OPERATOR) or bool(self.groups))


class NewToken(RedactedRepr, TokenInfo):
    token: str = ""


class Grant(Struct):
    """The rights of everybody whose claim has the value `member`."""

    member: str
    role: Role
    queues: list[str] | None
    """The only queues that it covers, or None for all."""
    groups: list[str]
    """The groups whose approvals it may give, in those queues."""


def member_key(member: str) -> str:
    """Mail addresses match in any letter case. Only ASCII ones, because other letters can fold into them."""
    return member.lower() if "@" in member and member.isascii() else member


def grants_for(values: Iterable[str], grants: list[Grant]) -> list[Grant]:
    keys = set(map(member_key, values))
    return [grant for grant in grants if member_key(grant.member) in keys]


class SignInRequest(Struct):
    """What was sent to the provider, and what its answer must match."""

    state: str
    nonce: str
    code_verifier: str
    redirect_uri: str


class Identity(Struct):
    """What the provider says of a person. The issuer and the subject say who it is, and the rest may change."""

    issuer: str
    subject: str
    name: str
    email: str | None
    """None unless the provider has verified it."""
    member_of: list[str]
    """The values of the claim, when the provider was last asked."""


class PersonInfo(Identity):
    id: str
    signed_in_at: datetime
    sessions: int
    """How many browsers they are signed in on."""


class Person(Principal):
    """Somebody who is signed in. `role` holds for all of `queues`, and a call gets its own pair from `for_role`."""

    grants: list[Grant]

    @classmethod
    def with_grants(cls, id: str, name: str, same_as: list[str], grants: list[Grant]) -> Self:
        role = _strongest(grant.role for grant in grants)
        return cls(id, name, role, None, _groups_of(grants), same_as, grants).for_role(role)

    def for_role(self, role: Role) -> Self:
        """Only the queues in which a grant gives the role. Its own role is the strongest that it has in all of them."""
        queues = self._queues_with(role)
        roles = [each.role for each in self.grants if each.role.covers(role) and self._queues_with(each.role) == queues]
        return replace(self, role=_strongest(roles), queues=queues) if roles else self

    def in_queue(self, queue: str) -> Self:
        """The role and the groups that they have in this queue."""
        grants = [grant for grant in self.grants if grant.queues is None or queue in grant.queues]
        role = _strongest(grant.role for grant in grants)
        return replace(self, role=role, queues=[queue] if grants else [], groups=_groups_of(grants))

    def _queues_with(self, role: Role) -> list[str] | None:
        limits = [grant.queues for grant in self.grants if grant.role.covers(role)]
        return None if None in limits else sorted({queue for queues in limits for queue in queues or ()})


def _strongest(roles: Iterable[Role]) -> Role:
    return max(roles, key=list(Role).index, default=Role.APPROVER)


def _groups_of(grants: list[Grant]) -> list[str]:
    return sorted({group for grant in grants for group in grant.groups})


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
    def is_dispatcher(self) -> bool:
        return self.principal is not None and self.principal.role == Role.DISPATCHER

    @property
    def is_operator(self) -> bool:
        return self.principal is not None and self.principal.role == Role.OPERATOR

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
        """The principal's id, if it could ever approve. A robot cannot, unless its token counts as a person."""
        principal = self.principal
        return principal.id if principal and (principal.role != Role.ROBOT or principal.same_as) else None

    @property
    def own_ids(self) -> list[str]:
        return [self.principal.id, *self.principal.same_as] if self.principal else []

    def counts_as(self, principal_id: str | None) -> bool:
        """Whether a stored id means this caller. Four eyes and every ownership are decided here."""
        return principal_id in self.own_ids

    @property
    def who(self) -> str:
        """The caller's name in the history. Anyone can claim a worker's name, so the principal's name is added."""
        if self.principal is None:
            return self.worker
        names = [name for name in (self.principal.name, self.token and self.token.person_name) if name]
        others = ", ".join(name for name in names if name != self.worker)
        return f"{self.worker} ({others})" if others else self.worker

    def for_role(self, role: Role) -> Self:
        return replace(self, principal=self.principal.for_role(role)) if isinstance(self.principal, Person) else self

    def in_queue(self, queue: str) -> Self:
        return replace(self, principal=self.principal.in_queue(queue)) if isinstance(self.principal, Person) else self

    def has_role(self, role: Role) -> bool:
        return self.principal is None or self.principal.role.covers(role)


def new_token() -> str:
    return f"wt_{os.urandom(24).hex()}"
