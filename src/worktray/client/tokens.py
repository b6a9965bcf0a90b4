"""What gives access to a tray's server: tokens, and grants for the people who sign in."""

import builtins
from collections.abc import Iterable

from msgspec import UNSET, UnsetType

from worktray.client.link import Link
from worktray.model.access import Grant, PersonInfo, TokenInfo
from worktray.model.parsing.times import DurationLike, TimeLike
from worktray.protocol.operations.tokens import (
    CreateToken,
    DeleteGrant,
    EndSessions,
    GetOwnToken,
    ListGrants,
    ListPeople,
    ListTokens,
    RevokeToken,
    SetGrant,
    UpdateToken,
)


class Tokens:
    def __init__(self, link: Link) -> None:
        self._link = link

    def create(
        self,
        name: str,
        role: str,
        *,
        queues: str | Iterable[str] | None = None,
        groups: str | Iterable[str] | None = None,
        expires: TimeLike | DurationLike | None = None,
        person: str | None = None,
    ) -> str:
        """Makes a token and returns it. It cannot be shown again: only its hash is stored.

        `groups` are the groups whose approvals it may give. `expires` is a time, or a duration such as "90d".
        With a `person`, given by their verified email or their subject, the token counts as them.
        """
        arguments = {"name": name, "role": role, "queues": queues, "groups": groups or []}
        return self._link.call(CreateToken.parse(arguments | {"expires": expires, "person": person})).token

    def update(
        self,
        name: str,
        *,
        role: str | UnsetType = UNSET,
        queues: str | Iterable[str] | UnsetType | None = UNSET,
        groups: str | Iterable[str] | UnsetType | None = UNSET,
        expires: TimeLike | DurationLike | UnsetType | None = UNSET,
        person: str | UnsetType | None = UNSET,
    ) -> TokenInfo:
        """Changes the token with this name or id, at once. What is left out stays, and None removes a value."""
        given = {"name": name, "role": role, "queues": queues, "groups": groups, "expires": expires, "person": person}
        return self._link.call(UpdateToken.parse({key: value for key, value in given.items() if value is not UNSET}))

    def list(self) -> builtins.list[TokenInfo]:
        """Every token, revoked ones too."""
        return self._link.call(ListTokens())

    def current(self) -> TokenInfo | None:
        """The token with which this tray is connected, or None if it has opened the database itself."""
        return self._link.call(GetOwnToken())

    def revoke(self, name: str) -> TokenInfo:
        """Revokes the token with this name or id, at once and on every server."""
        return self._link.call(RevokeToken.parse({"name": name}))


class Grants:
    def __init__(self, link: Link) -> None:
        self._link = link

    def set(
        self,
        member: str,
        role: str,
        *,
        queues: str | Iterable[str] | None = None,
        groups: str | Iterable[str] | None = None,
    ) -> Grant:
        """Gives these rights to everybody who signs in with `member` in their claim. It replaces the member's grant."""
        return self._link.call(
            SetGrant.parse({"member": member, "role": role, "queues": queues, "groups": groups or []})
        )

    def list(self) -> builtins.list[Grant]:
        """Every grant."""
        return self._link.call(ListGrants())

    def delete(self, member: str) -> Grant:
        """Deletes the member's grant, at once and on every server."""
        return self._link.call(DeleteGrant.parse({"member": member}))


class People:
    def __init__(self, link: Link) -> None:
        self._link = link

    def list(self) -> builtins.list[PersonInfo]:
        """Everybody who has signed in at the provider."""
        return self._link.call(ListPeople())

    def sign_out(self, person: str) -> PersonInfo:
        """Ends all sessions of the person with this email, subject, id or name."""
        return self._link.call(EndSessions.parse({"person": person}))
