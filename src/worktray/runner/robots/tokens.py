"""The token that robots get, which never has more than the robot role."""

import os
import platform
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from worktray import Error, NotAllowed, Role, Tray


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


@contextmanager
def token_for_robots(tray: Tray, file_name: str) -> Iterator[str | None]:
    """Yields the robots' token, or None if they open the database. A token created for them is revoked at the end."""
    if not needs_a_new_token(tray):
        yield os.environ["WORKTRAY_TOKEN"] if tray.tokens.current() else None
        return
    stem = f"up-{platform.node()}-{zlib.crc32(ascii((file_name, _process_id_scope())).encode()):08x}-"
    _revoke_leftovers(tray, stem)
    name = f"{stem}{os.getpid()}"
    try:
        yield tray.tokens.create(name, Role.ROBOT)
    finally:
        with suppress(Error):  # the next start revokes it
            tray.tokens.revoke(name)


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
