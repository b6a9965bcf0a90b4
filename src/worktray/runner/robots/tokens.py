"""The token that robots get, which never has more than the robot role."""

import os
import platform
import uuid
import zlib
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from worktray import Error, NotAllowed, Role, Tray
from worktray.model.machines import ROBOTS_TOKEN_SECONDS


def needs_a_new_token(tray: Tray) -> bool:
    """Whether robots need a different token from that of `up`. Raises `NotAllowed` if `up` cannot create one."""
    own = tray.tokens.current()
    if own is None or own.role == Role.ROBOT:
        return False
    if own.role != Role.ADMIN or own.queues is not None:
        raise NotAllowed(
            f"Robots get only a robot's token, and the token {own.name!r} neither is one nor can make one. "
            "Run the robots with a robot's token, or with an admin's that is not limited to some queues."
        )
    return True


class RobotToken:
    """Makes a token for the robots if they need one. It expires unless check-ins renew it, and `close` revokes it."""

    def __init__(self, tray: Tray, file_name: str) -> None:
        self._tray = tray
        self._stem = f"up-{platform.node()}-{zlib.crc32(ascii((file_name, _process_id_scope())).encode()):08x}-"
        self._name = f"{self._stem}{os.getpid()}"
        self._made: str | None = None

    @property
    def name_if_made(self) -> str | None:
        return self._name if self._made else None

    def get(self) -> str | None:
        """None if the robots open the database."""
        if self._made is None:
            if not needs_a_new_token(self._tray):
                return os.environ["WORKTRAY_TOKEN"] if self._tray.tokens.current() else None
            _revoke_leftovers(self._tray, self._stem)
            self._made = self._tray.tokens.create(
                self._name, Role.ROBOT, expires=timedelta(seconds=ROBOTS_TOKEN_SECONDS)
            )
        return self._made

    def close(self) -> None:
        if self._made:
            with suppress(Error):  # the next start revokes it
                self._tray.tokens.revoke(self._name)


def _process_id_scope() -> tuple[int, int]:
    """The network card and the pid namespace. A cloned machine or a container may share our host name, but not both."""
    namespace = Path("/proc/self/ns/pid")
    return uuid.getnode(), namespace.stat().st_ino if namespace.exists() else 0


def _revoke_leftovers(tray: Tray, stem: str) -> None:
    """Revokes the tokens of earlier runs of this file on this machine that were killed."""
    import psutil

    for token in tray.tokens.list():
        pid = token.name.removeprefix(stem)
        is_ours = token.name.startswith(stem) and pid.isdecimal() and not token.revoked_at
        # In a container, each run has the same process id.
        if is_ours and (int(pid) == os.getpid() or not psutil.pid_exists(int(pid))):
            tray.tokens.revoke(token.id)
