"""The token that robots get, which is never higher than a robot's."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from worktray import Error, NotAllowed, Role, Tray


def needs_a_new_token(tray: Tray) -> bool:
    """Whether robots need another token than the one of `up`. Raises `NotAllowed` if it cannot make one."""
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
def token_for_robots(tray: Tray) -> Iterator[str | None]:
    """None where they open the database itself. One that is made for them is revoked at the end."""
    if not needs_a_new_token(tray):
        yield os.environ["WORKTRAY_TOKEN"] if tray.tokens.current() else None
        return
    name = f"up-{platform.node()}-{os.urandom(3).hex()}"
    try:
        yield tray.tokens.create(name, Role.ROBOT)
    finally:
        with suppress(Error):  # nobody knows it once the robots have ended
            tray.tokens.revoke(name)
