"""The tokens that give access to a tray's server."""

import builtins
from collections.abc import Iterable

from worktray.client.link import Link
from worktray.model.access import TokenInfo
from worktray.protocol.operations.tokens import CreateToken, GetOwnToken, ListTokens, RevokeToken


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
    ) -> str:
        """Makes a token and returns it. It cannot be shown again: only its hash is stored.

        `groups` are the groups whose approvals it may give.
        """
        arguments = {"name": name, "role": role, "queues": queues, "groups": groups or []}
        return self._link.call(CreateToken.parse(arguments)).token

    def list(self) -> builtins.list[TokenInfo]:
        """Every token, revoked ones too."""
        return self._link.call(ListTokens())

    def current(self) -> TokenInfo | None:
        """The token with which this tray is connected, or None if it has opened the database itself."""
        return self._link.call(GetOwnToken())

    def revoke(self, name: str) -> TokenInfo:
        """Revokes the token with this name or id, at once and on every server."""
        return self._link.call(RevokeToken.parse({"name": name}))
